#include "cli/service_install.h"

#include <string.h>
#include <uv.h>

#include "base/file.h"
#include "base/json.h"
#include "base/log.h"
#include "config/packs.h"
#include "live/service.h"
#include "service/manager.h"
#include "setup/setup.h"

/* In quotes, and with each dollar sign doubled so that nothing is expanded. */
static void write_value(struct buffer *out, const char *text, size_t length)
{
    buffer_append_char(out, '"');
    for (size_t at = 0, run = 0; at < length; at += run) {
        const char *dollar = memchr(text + at, '$', length - at);
        run = dollar == NULL ? length - at : (size_t)(dollar - text) + 1 - at;
        json_append_escaped(out, text + at, run, true);
        buffer_append_text(out, dollar == NULL ? "" : "$");
    }
    buffer_append_text(out, "\"\r\n");
}

/* The service would look for a relative path beside its configuration. */
static void write_pack_file(struct buffer *out, const char *path)
{
    uv_fs_t request;
    const char *full = uv_fs_realpath(NULL, &request, path, NULL) == 0 ? request.ptr : path;
    buffer_append_text(out, "  - ");
    write_value(out, full, strlen(full));
    uv_fs_req_cleanup(&request);
}

/* An installer's property holds several names. */
static void write_pack_names(struct buffer *out, const char *names)
{
    static const char separators[] = ",; ";
    for (names += strspn(names, separators); *names != '\0'; names += strspn(names, separators)) {
        size_t length = strcspn(names, separators);
        buffer_append_text(out, "  - ");
        write_value(out, names, length);
        names += length;
    }
}

static void write_config(struct buffer *out, const struct invocation *invocation)
{
    const char *listen = invocation->values[FLAG_LISTEN];
    const char *otlp = invocation->values[FLAG_OTLP];
    const char *pack = NULL;
    buffer_append_text(
        out, "# The settings of the etwmeter service. Upgrades leave this file alone.\r\n"
             "# 'etwmeter service reload' applies an edit, or says what is wrong.\r\n\r\n");
    buffer_append_text(out, invocation->values[FLAG_PACK] != NULL
                                ? "packs:\r\n"
                                : "# With no packs named, the always-on ones run.\r\n"
                                  "# packs: [process, disk, httpsys, dotnet]\r\n");
    for (size_t i = 0; (pack = invocation_value(invocation, "--pack", i)) != NULL; i++) {
        if (packs_is_path(pack)) {
            write_pack_file(out, pack);
        } else {
            write_pack_names(out, pack);
        }
    }
    buffer_append_text(out, "\r\nexporters:\r\n  prometheus:\r\n    listen: ");
    listen = listen != NULL ? listen : CONFIG_DEFAULT_LISTEN;
    write_value(out, listen, strlen(listen));
    if (otlp != NULL) {
        buffer_append_text(out, "  otlp:\r\n    queue_dir: queue\r\n    endpoint: ");
        write_value(out, otlp, strlen(otlp));
    }
}

static bool check_config(const char *path, struct error *err)
{
    struct config config;
    struct setup setup = {0};
    config_init(&config);
    bool ok = config_load(&config, path, err) && setup_init(&setup, &config, SETUP_FOR_CHECK, err);
    setup_deinit(&setup);
    config_deinit(&config);
    return ok;
}

/* A wrong one is removed, or the next attempt would keep it. */
static bool make_config(const struct invocation *invocation, const char *path, struct error *err)
{
    if (file_exists(path)) {
        if (invocation->given_count > 0) {
            log_warning("%s exists and stays as it is; the flags only fill a new one", path);
        }
        return trust_check(path, err);
    }
    struct buffer text = {0};
    write_config(&text, invocation);
    bool is_written =
        (text.failed ? error_no_memory(err) : file_write_all(path, text.data, text.length, err)) ||
        error_wrap(err, "write %s", path);
    buffer_deinit(&text);
    if (is_written && !check_config(path, err)) {
        struct error ignored;
        (void)file_remove(path, &ignored);
        return false;
    }
    return is_written;
}

bool service_install(const struct invocation *invocation, struct error *err)
{
    struct service_paths paths;
    char program[TRUST_MAX_PATH];
    if (!manager_find_program(program, sizeof program, err)) {
        return false;
    }
    if (!trust_check(program, err)) {
        return error_append(err, "; install from a copy under Program Files");
    }
    bool ok = service_find_paths(&paths, err) && service_prepare_folders(&paths, err) &&
              make_config(invocation, paths.config, err) && manager_install(program, err);
    if (ok) {
        log_info("the service is installed, and reads %s", paths.config);
    }
    return ok;
}
