#include "etw/boot.h"

#include <inttypes.h>

#include "base/text.h"
#include "etw/ownership.h"
#include "etw/provider.h"
#include "etw/registry.h"

enum { MAX_NAME_BYTES = 255, KEY_SIZE = 1024, FLAG_WORDS = 8 };

#define AUTOLOGGERS "Autologger"

/* The Global Logger has no GUID to mark it by. It is ours while this value equals its flags. */
#define GLOBAL_MARK "EtwmeterKernelFlags"

/* The first failure sticks. */
struct writer {
    char key[KEY_SIZE];
    uint32_t code;
};

bool boot_is_global(const char *name)
{
    return text_equal_nocase(name, BOOT_GLOBAL_LOGGER);
}

const char *boot_session_name(const char *name)
{
    return boot_is_global(name) ? SESSION_LEGACY_KERNEL_NAME : name;
}

static void name_key(const char *name, char key[KEY_SIZE])
{
    (void)snprintf(key, KEY_SIZE, "%s%.800s", boot_is_global(name) ? "" : AUTOLOGGERS "\\", name);
}

static bool read_value(const char *key, const char *name, enum registry_type type, void *data,
                       size_t size)
{
    return registry_read(key, &(struct registry_value){name, type, data, size}) == ETW_OK;
}

static bool is_ours(const char *name, const char *key)
{
    if (boot_is_global(name)) {
        uint32_t flags[FLAG_WORDS] = {0};
        uint32_t mark[FLAG_WORDS] = {0};
        return read_value(key, "EnableKernelFlags", REGISTRY_BYTES, flags, sizeof flags) &&
               read_value(key, GLOBAL_MARK, REGISTRY_BYTES, mark, sizeof mark) &&
               memcmp(flags, mark, sizeof mark) == 0;
    }
    char text[2 * GUID_TEXT_SIZE];
    struct guid found;
    struct guid ours = ownership_guid(SESSION_ROLE_BOOT, name);
    return read_value(key, "Guid", REGISTRY_TEXT, text, sizeof text) && guid_parse(text, &found) &&
           guid_equal(&found, &ours);
}

static bool explain(uint32_t code, const char *action, const char *key, struct error *err)
{
    if (code == ETW_ACCESS_DENIED) {
        error_set(err, ERROR_KIND_IO, "access denied; run as an administrator");
    } else {
        error_set(err, ERROR_KIND_IO, "Windows error %" PRIu32, code);
    }
    return error_wrap(err, "cannot %s HKLM\\SYSTEM\\CurrentControlSet\\Control\\WMI\\%.300s",
                      action, key);
}

static bool check_name(const char *name, struct error *err)
{
    size_t length = strlen(name);
    if (length == 0 || length > MAX_NAME_BYTES || strpbrk(name, "\\/:*?\"<>|") != NULL) {
        return error_set(err, ERROR_KIND_USAGE,
                         "a boot session's name has 1 to %d bytes, and none of \\/:*?\"<>|",
                         MAX_NAME_BYTES);
    }
    return !ownership_is_legacy_name(name) ||
           error_set(err, ERROR_KIND_USAGE, "at boot, '%s' is set up as " BOOT_GLOBAL_LOGGER, name);
}

/* Succeeds if there is none of that name afterwards. */
static bool clear(const char *name, const char *key, struct error *err)
{
    uint32_t code = registry_find(key);
    if (code == ETW_OK && !is_ours(name, key)) {
        return error_set(err, ERROR_KIND_IO,
                         "the boot session '%s' is another program's, and is left alone", name);
    }
    code = code == ETW_OK ? registry_remove(key) : code;
    return code == ETW_OK || code == ETW_NOT_FOUND || explain(code, "remove", key, err);
}

static void put(struct writer *writer, const char *name, enum registry_type type, void *data,
                size_t size)
{
    if (writer->code == ETW_OK) {
        writer->code =
            registry_write(writer->key, &(struct registry_value){name, type, data, size});
    }
}

static void put_u32(struct writer *writer, const char *name, uint32_t number)
{
    put(writer, name, REGISTRY_U32, &number, sizeof number);
}

static void put_u64(struct writer *writer, const char *name, uint64_t number)
{
    put(writer, name, REGISTRY_U64, &number, sizeof number);
}

static void put_provider(struct writer *session, const struct provider_subscription *provider)
{
    char guid[GUID_TEXT_SIZE];
    struct writer writer = {.code = session->code};
    (void)snprintf(writer.key, sizeof writer.key, "%.900s\\{%s}", session->key,
                   guid_format(&provider->guid, guid));
    put_u32(&writer, "EnableLevel", provider->level != 0 ? provider->level : UINT8_MAX);
    put_u32(&writer, "EnableProperty", provider_properties(provider));
    put_u32(&writer, "EnableFlags", (uint32_t)provider->any);
    put_u64(&writer, "MatchAnyKeyword", provider->any);
    put_u64(&writer, "MatchAllKeyword", provider->all);
    put_u32(&writer, "Enabled", 1);
    session->code = writer.code;
}

static void put_autologger(struct writer *writer, const struct session_options *options)
{
    struct guid guid = ownership_guid(SESSION_ROLE_BOOT, options->name);
    char digits[GUID_TEXT_SIZE];
    char text[GUID_TEXT_SIZE + 2];
    (void)snprintf(text, sizeof text, "{%s}", guid_format(&guid, digits));
    put(writer, "Guid", REGISTRY_TEXT, text, 0);
    /* Stamps of an earlier boot mean nothing on this one's counter. */
    put_u32(writer, "DisableRealtimePersistence", 1);
    for (size_t i = 0; i < options->subscription->provider_count; i++) {
        const struct provider_subscription *provider = &options->subscription->providers[i];
        if (provider->is_enabled && !provider->is_kernel_class) {
            put_provider(writer, provider);
        }
    }
}

static void put_global_logger(struct writer *writer, const struct session_options *options)
{
    uint32_t flags[FLAG_WORDS] = {options->subscription->kernel_flags};
    put(writer, GLOBAL_MARK, REGISTRY_BYTES, flags, sizeof flags);
    put(writer, "EnableKernelFlags", REGISTRY_BYTES, flags, sizeof flags);
}

static void put_output(struct writer *writer, const struct session_options *options,
                       const char *file, uint32_t max_file_mib)
{
    struct session_sizes sizes = session_options_sizes(options, etw_cpu_count());
    put_u32(writer, "BufferSize", sizes.buffer_kib);
    put_u32(writer, "MinimumBuffers", sizes.min_buffers);
    put_u32(writer, "MaximumBuffers", sizes.max_buffers);
    put_u32(writer, "FlushTimer", file == NULL ? sizes.flush_seconds : 0);
    put_u32(writer, "ClockType", ETW_CLOCK_COUNTER);
    put_u32(writer, "LogFileMode",
            ETW_MODE_INDEPENDENT | (file == NULL ? ETW_MODE_REAL_TIME : ETW_MODE_SEQUENTIAL));
    put_u32(writer, "MaxFileSize", max_file_mib);
    if (file != NULL) {
        char path[ETW_PATH_SIZE];
        (void)snprintf(path, sizeof path, "%s", file);
        put(writer, "FileName", REGISTRY_TEXT, path, 0);
    }
}

/* At the next boot it would take the name from whoever uses it now. */
static bool check_name_is_free(const char *name, struct error *err)
{
    struct etw_session running;
    struct guid ours = ownership_guid(SESSION_ROLE_BOOT, name);
    return boot_is_global(name) || etw_control(name, ETW_QUERY, &running) != ETW_OK ||
           guid_equal(&running.guid, &ours) ||
           error_set(err, ERROR_KIND_IO, "a running session is named '%s'; choose another name",
                     name);
}

bool boot_add(const struct session_options *options, const char *file, uint32_t max_file_mib,
              struct error *err)
{
    struct writer writer = {0};
    name_key(options->name, writer.key);
    if (!check_name(options->name, err) || !check_name_is_free(options->name, err) ||
        !clear(options->name, writer.key, err)) {
        return false;
    }
    /* The mark comes first and the switch last, so one that is cut short is ours and is off. */
    if (boot_is_global(options->name)) {
        put_global_logger(&writer, options);
    } else {
        put_autologger(&writer, options);
    }
    put_output(&writer, options, file, max_file_mib);
    put_u32(&writer, "Start", 1);
    if (writer.code != ETW_OK) {
        (void)registry_remove(writer.key);
        return explain(writer.code, "write", writer.key, err);
    }
    return true;
}

bool boot_remove(const char *name, struct error *err)
{
    char key[KEY_SIZE];
    name_key(name, key);
    if (!check_name(name, err)) {
        return false;
    }
    if (registry_find(key) == ETW_NOT_FOUND) {
        return error_set(err, ERROR_KIND_IO,
                         "no boot session is named '%s'; 'etwmeter boot' lists them", name);
    }
    return clear(name, key, err);
}

struct listing {
    boot_visitor *visit;
    void *context;
};

static void describe(void *context, const char *name)
{
    const struct listing *listing = context;
    char key[KEY_SIZE];
    name_key(name, key);
    uint32_t start = 0;
    struct boot_entry entry = {.name = name, .is_ours = is_ours(name, key)};
    entry.starts = read_value(key, "Start", REGISTRY_U32, &start, sizeof start) && start != 0;
    entry.has_status = read_value(key, "Status", REGISTRY_U32, &entry.status, sizeof entry.status);
    listing->visit(listing->context, &entry);
}

bool boot_list(boot_visitor *visit, void *context, struct error *err)
{
    struct listing listing = {visit, context};
    if (registry_find(BOOT_GLOBAL_LOGGER) == ETW_OK) {
        describe(&listing, BOOT_GLOBAL_LOGGER);
    }
    uint32_t code = registry_list(AUTOLOGGERS, describe, &listing);
    return code == ETW_OK || code == ETW_NOT_FOUND || explain(code, "read", AUTOLOGGERS, err);
}
