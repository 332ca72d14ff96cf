#include "doctor/verdicts.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "base/utf.h"
#include "base/version.h"

enum { MAX_DETAIL_BYTES = 2048, JSON_FORMAT = 1 };

struct verdict {
    enum verdict_status status;
    struct fault fault; /* Without trouble, only its check is set. */
    const char *detail;
    struct verdict *next;
};

static const char *const check_names[CHECK_COUNT] = {
    [CHECK_CONFIGURATION] = "configuration",
    [CHECK_SERVICE] = "service",
    [CHECK_FOLDERS] = "folders",
    [CHECK_RIGHTS] = "rights",
    [CHECK_SESSIONS] = "sessions",
    [CHECK_LEFTOVERS] = "leftovers",
    [CHECK_PROVIDERS] = "providers",
    [CHECK_PORT] = "port",
    [CHECK_OTLP] = "otlp",
    [CHECK_CERTIFICATES] = "certificates",
    [CHECK_SELF_TEST] = "self-test",
};

static const char *const status_names[VERDICT_STATUSES] = {"pass", "warn", "fail", "skip"};

bool verdicts_init(struct verdicts *verdicts, struct error *err)
{
    *verdicts = (struct verdicts){0};
    return uv_mutex_init(&verdicts->lock) == 0 || error_no_memory(err);
}

void verdicts_deinit(struct verdicts *verdicts)
{
    arena_deinit(&verdicts->arena);
    uv_mutex_destroy(&verdicts->lock);
}

/* Names of sessions and replies of servers come from strangers. */
static void clean(const char *text, char *out, size_t size)
{
    out[utf8_repair(out, size - 1, (const uint8_t *)text, strlen(text))] = '\0';
    text_make_printable(out);
}

PRINTF_LIKE(4, 0)
static void add(struct verdicts *verdicts, enum verdict_status status, const struct fault *fault,
                const char *format, va_list args)
{
    char raw[MAX_DETAIL_BYTES];
    char detail[MAX_DETAIL_BYTES];
    (void)vsnprintf(raw, sizeof raw, format, args);
    clean(raw, detail, sizeof detail);

    enum check check = fault->check;
    uv_mutex_lock(&verdicts->lock);
    verdicts->totals[status]++;
    verdicts->failures[check] += status == VERDICT_FAIL;
    const char *copy = arena_strdup(&verdicts->arena, detail);
    struct verdict *verdict = copy == NULL ? NULL : arena_alloc(&verdicts->arena, sizeof *verdict);
    if (verdict != NULL) {
        *verdict = (struct verdict){.status = status, .fault = *fault, .detail = copy};
        *(verdicts->last[check] != NULL ? &verdicts->last[check]->next : &verdicts->first[check]) =
            verdict;
        verdicts->last[check] = verdict;
    }
    verdicts->lacks_some |= verdict == NULL;
    uv_mutex_unlock(&verdicts->lock);
}

void verdicts_pass(struct verdicts *verdicts, enum check check, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add(verdicts, VERDICT_PASS, &(struct fault){.check = check}, format, args);
    va_end(args);
}

void verdicts_skip(struct verdicts *verdicts, enum check check, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add(verdicts, VERDICT_SKIP, &(struct fault){.check = check}, format, args);
    va_end(args);
}

void verdicts_warn(struct verdicts *verdicts, const struct fault *fault, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add(verdicts, VERDICT_WARN, fault, format, args);
    va_end(args);
}

void verdicts_fail(struct verdicts *verdicts, const struct fault *fault, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add(verdicts, VERDICT_FAIL, fault, format, args);
    va_end(args);
}

void verdicts_skip_rest(struct verdicts *verdicts, enum check first, enum check last,
                        const char *reason)
{
    for (enum check check = first; check <= last; check++) {
        if (verdicts->first[check] == NULL) {
            verdicts_skip(verdicts, check, "%s", reason);
        }
    }
}

void verdicts_write_text(const struct verdicts *verdicts, struct buffer *out)
{
    static const char *const marks[VERDICT_STATUSES] = {"pass", "WARN", "FAIL", "skip"};
    for (size_t check = 0; check < CHECK_COUNT; check++) {
        for (const struct verdict *each = verdicts->first[check]; each != NULL; each = each->next) {
            buffer_printf(out, "%s  %-13s  ", marks[each->status], check_names[check]);
            json_append_escaped(out, each->detail, strlen(each->detail), false);
            buffer_append_char(out, '\n');
            const char *remedy = each->fault.remedy;
            if (remedy != NULL && (each->next == NULL || each->next->fault.remedy != remedy)) {
                buffer_printf(out, "%21s-> %s\n", "", remedy);
            }
        }
    }
    const size_t *totals = verdicts->totals;
    buffer_printf(out, "\n%zu passed, %zu warned, %zu failed, %zu skipped\n", totals[VERDICT_PASS],
                  totals[VERDICT_WARN], totals[VERDICT_FAIL], totals[VERDICT_SKIP]);
}

static void write_system(struct buffer *out)
{
    uv_utsname_t name = {0};
    char raw[sizeof name];
    char system[sizeof name];
    (void)uv_os_uname(&name); /* On Windows, `version` is the name of the product. */
    (void)snprintf(raw, sizeof raw, "%s %s %s",
                   text_starts_with(name.version, "Windows") ? name.version : name.sysname,
                   name.release, name.machine);
    clean(raw, system, sizeof system);
    json_append_string(out, system);
}

static enum verdict_status worst_of(const struct verdicts *verdicts)
{
    if (verdicts->totals[VERDICT_FAIL] > 0) {
        return VERDICT_FAIL;
    }
    return verdicts->totals[VERDICT_WARN] > 0 ? VERDICT_WARN : VERDICT_PASS;
}

void verdicts_write_json(const struct verdicts *verdicts, struct buffer *out)
{
    buffer_printf(out, "{\n  \"format\": %d,\n  \"version\": \"%s\",\n  \"system\": ", JSON_FORMAT,
                  ETWMETER_VERSION);
    write_system(out);
    buffer_printf(out, ",\n  \"status\": \"%s\",\n  \"findings\": [",
                  status_names[worst_of(verdicts)]);
    const char *separator = "";
    for (size_t check = 0; check < CHECK_COUNT; check++) {
        for (const struct verdict *each = verdicts->first[check]; each != NULL; each = each->next) {
            buffer_printf(out,
                          "%s\n    {\"check\": \"%s\", \"status\": \"%s\", \"cause\": ", separator,
                          check_names[check], status_names[each->status]);
            json_append_string(out, each->fault.cause);
            buffer_append_text(out, ", \"detail\": ");
            json_append_string(out, each->detail);
            buffer_append_text(out, ", \"remedy\": ");
            json_append_string(out, each->fault.remedy);
            buffer_append_char(out, '}');
            separator = ",";
        }
    }
    buffer_append_text(out, "\n  ]\n}\n");
}
