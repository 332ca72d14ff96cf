#include "runtime/resource.h"

#include <mbedtls/sha1.h>
#include <string.h>
#include <uv.h>

#include "base/guid.h"
#include "base/log.h"
#include "base/pairs.h"
#include "base/utf.h"
#include "base/version.h"
#include "runtime/machine.h"

enum { VARIABLE_MAX_BYTES = 8192 };

static size_t find(const struct resource *resource, const char *key)
{
    size_t at = 0;
    while (at < resource->count && strcmp(resource->attributes[at].key, key) != 0) {
        at++;
    }
    return at;
}

const char *resource_get(const struct resource *resource, const char *key)
{
    size_t at = find(resource, key);
    return at < resource->count ? resource->attributes[at].value.text : "";
}

static void set(struct resource *resource, const char *key, const char *value)
{
    size_t length = strlen(value);
    char *text = arena_alloc(&resource->arena, UTF8_MAX_GROWTH * length + 1);
    const char *own_key = arena_strdup(&resource->arena, key);
    if (text == NULL || own_key == NULL) {
        resource->failed = true;
        return;
    }
    length = utf8_repair(text, UTF8_MAX_GROWTH * length, (const uint8_t *)value, length);
    size_t at = find(resource, key);
    resource->attributes[at] = (struct attribute){own_key, value_str(text, length)};
    resource->count += at == resource->count;
}

static const char *architecture(const char *machine)
{
    return strcmp(machine, "x86_64") == 0    ? "amd64"
           : strcmp(machine, "aarch64") == 0 ? "arm64"
                                             : machine;
}

static void detect(struct resource *resource)
{
    char name[UV_MAXHOSTNAMESIZE] = "";
    char id[MACHINE_ID_SIZE];
    uv_utsname_t system;
    (void)uv_os_gethostname(name, &(size_t){sizeof name});
    machine_read_id(id);
    set(resource, "service.name", "etwmeter");
    set(resource, "service.version", ETWMETER_VERSION);
    set(resource, "host.name", name);
    set(resource, "host.id", id);
    set(resource, "os.type", machine_os_type());
    if (uv_os_uname(&system) == 0) {
        set(resource, "host.arch", architecture(system.machine));
        set(resource, "os.version", system.release);
        set(resource, "os.description", system.version);
    }
}

/* False if it is unset, empty or too long. */
static bool read_variable(const char *name, char value[VARIABLE_MAX_BYTES + 1])
{
    int result = uv_os_getenv(name, value, &(size_t){VARIABLE_MAX_BYTES + 1});
    if (result == UV_ENOBUFS) {
        log_warning("%s is ignored: it has more than %d bytes", name, VARIABLE_MAX_BYTES);
    }
    return result == 0 && value[0] != '\0';
}

/* As the specification asks, one mistake discards the whole list. */
static void set_list(struct resource *resource, char *list)
{
    struct config_pair pairs[CONFIG_MAX_PAIRS + 1];
    size_t count = 0;
    for (;; count++) {
        enum pairs_step step = pairs_next(&list, &pairs[count].name, &pairs[count].value);
        if (step == PAIRS_STEP_END) {
            break;
        }
        if (step == PAIRS_STEP_MALFORMED) {
            log_warning("OTEL_RESOURCE_ATTRIBUTES is ignored: entry %zu is not a percent-encoded "
                        "name=value",
                        count + 1);
            return;
        }
        if (count == CONFIG_MAX_PAIRS) {
            log_warning("OTEL_RESOURCE_ATTRIBUTES is ignored: it has more than %d entries",
                        CONFIG_MAX_PAIRS);
            return;
        }
    }
    for (size_t i = 0; i < count; i++) {
        set(resource, pairs[i].name, pairs[i].value);
    }
}

/* A version 5 UUID in the namespace of the semantic conventions, so that a restart keeps its
 * series. The name is part of it because machines cloned from one image can share an id. */
static void set_instance(struct resource *resource)
{
    static const uint8_t name_space[] = {0x4D, 0x63, 0x00, 0x9A, 0x8D, 0x0F, 0x11, 0xEE,
                                         0xAA, 0xD7, 0x4C, 0x79, 0x6E, 0xD8, 0xE3, 0x20};
    const char *parts[] = {resource_get(resource, "host.id"), "/",
                           resource_get(resource, "host.name")};
    mbedtls_sha1_context sha1;
    uint8_t digest[20];
    mbedtls_sha1_init(&sha1);
    (void)mbedtls_sha1_starts(&sha1);
    (void)mbedtls_sha1_update(&sha1, name_space, sizeof name_space);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        (void)mbedtls_sha1_update(&sha1, (const uint8_t *)parts[i], strlen(parts[i]));
    }
    (void)mbedtls_sha1_finish(&sha1, digest);
    mbedtls_sha1_free(&sha1);
    digest[6] = (uint8_t)((digest[6] & 0x0F) | 0x50);
    digest[8] = (uint8_t)((digest[8] & 0x3F) | 0x80);

    struct guid guid = {
        {digest[3], digest[2], digest[1], digest[0], digest[5], digest[4], digest[7], digest[6]}};
    char text[GUID_TEXT_SIZE];
    memcpy(guid.bytes + 8, digest + 8, 8);
    set(resource, "service.instance.id", guid_format(&guid, text));
}

static void remove_empty(struct resource *resource)
{
    size_t kept = 0;
    for (size_t i = 0; i < resource->count; i++) {
        if (resource->attributes[i].value.length > 0) {
            resource->attributes[kept++] = resource->attributes[i];
        }
    }
    resource->count = kept;
}

bool resource_init(struct resource *resource, const struct config *config, struct error *err)
{
    char value[VARIABLE_MAX_BYTES + 1];
    *resource = (struct resource){0};
    detect(resource);
    if (read_variable("OTEL_RESOURCE_ATTRIBUTES", value)) {
        set_list(resource, value);
    }
    if (read_variable("OTEL_SERVICE_NAME", value)) {
        set(resource, "service.name", value);
    }
    for (size_t i = 0; i < config->resource_count; i++) {
        set(resource, config->resource[i].name, config->resource[i].value);
    }
    if (find(resource, "service.instance.id") == resource->count) {
        set_instance(resource);
    }
    remove_empty(resource);
    return !resource->failed || error_no_memory(err);
}

void resource_deinit(struct resource *resource)
{
    arena_deinit(&resource->arena);
}
