#include "live/service.h"

#include <uv.h>

#include "base/file.h"
#include "base/timestamp.h"
#include "base/version.h"
#include "config/otlp_environment.h"
#include "exporters/file/rotation.h"
#include "live/live.h"
#include "service/host.h"
#include "service/manager.h"

enum { LOG_BYTES = 4 * 1024 * 1024, OLD_LOGS = 2 };

static struct service_paths own_paths;
static struct rotation log_file = {.max_bytes = LOG_BYTES, .keep = OLD_LOGS};
static uv_mutex_t log_lock;

bool service_find_paths(struct service_paths *paths, struct error *err)
{
    if (!manager_find_home(paths->home, sizeof paths->home, err)) {
        return false;
    }
    (void)snprintf(paths->config, sizeof paths->config, "%s\\etwmeter.yaml", paths->home);
    (void)snprintf(paths->log_folder, sizeof paths->log_folder, "%s\\logs", paths->home);
    (void)snprintf(paths->log, sizeof paths->log, "%s\\logs\\etwmeter.log", paths->home);
    return true;
}

bool service_prepare_folders(const struct service_paths *paths, struct error *err)
{
    return trust_make_folder(paths->home, err) && trust_make_folder(paths->log_folder, err) &&
           trust_check(paths->log, err);
}

/* A line that the file does not take is still in the Event Log. */
static void write_log(enum log_level level, const char *message)
{
    char time[TIMESTAMP_TEXT_SIZE];
    char line[TIMESTAMP_TEXT_SIZE + LOG_MAX_MESSAGE + 16];
    struct error ignored;
    host_report(level, message);
    int length = snprintf(line, sizeof line, "%s %s%s\r\n", timestamp_format(timestamp_now(), time),
                          log_prefix(level), message);
    uv_mutex_lock(&log_lock);
    if (log_file.path != NULL) {
        (void)rotation_append(&log_file, line, (size_t)length, &ignored);
    }
    uv_mutex_unlock(&log_lock);
}

static bool read_config(const void *path, struct config *config, struct error *err)
{
    return config_load(config, path, err) && otlp_environment_apply(config, err);
}

static bool collect(struct error *err)
{
    struct reloader_options options = {read_config, own_paths.config, SETUP_FOR_RUN};
    bool is_complete = false;
    return live_run(&options, &is_complete, err);
}

static int serve(void)
{
    struct error err = {0};
    bool ok = service_find_paths(&own_paths, &err) && service_prepare_folders(&own_paths, &err);
    if (ok) {
        log_file.path = own_paths.log;
        log_info("version " ETWMETER_VERSION " starts with %s", own_paths.config);
        file_set_guard(trust_check);
    }
    if (ok && collect(&err)) {
        log_info("stopped");
        return 0;
    }
    log_error("%s", err.message);
    manager_note_failure(err.message);
    return err.kind == ERROR_KIND_USAGE ? 2 : 1;
}

bool service_run(struct error *err)
{
    if (uv_mutex_init(&log_lock) != 0) {
        return error_no_memory(err);
    }
    log_divert(write_log);
    bool ok = host_run(serve, err);
    log_divert(NULL);
    uv_mutex_destroy(&log_lock);
    return ok;
}
