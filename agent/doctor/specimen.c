#include "doctor/specimen.h"

#include <inttypes.h>
#include <uv.h>

#include "base/hash.h"
#include "base/timestamp.h"
#include "etw/writer.h"
#include "schema/catalog.h"

/* A pack selects a provider's events by id or by name, never both, so each form has its own. */
#define PROVIDER "Etwmeter-Doctor"
#define TRACELOGGING_PROVIDER PROVIDER "-TraceLogging"

/* Stamps of different CPUs may differ a little, and the wall clock may be corrected meanwhile. */
#define DURATION_SLACK_NS (5 * NS_PER_MS)
#define WALL_SLACK_NS (2 * NS_PER_SECOND)

enum { LEVEL = 4, KEYWORD = 0x1, OPCODE_START = 1, OPCODE_STOP = 2, PAUSE_MS = 50 };
enum { IN_TYPE_UTF16 = 1, IN_TYPE_U32 = 8 };

/* config/schemas/doctor.yaml describes the events 1 and 2. */
const char specimen_pack[] =
    "pack: doctor\n"
    "providers:\n"
    "  p: {name: " PROVIDER ", level: 4, any: 1}\n"
    "  t: {name: " TRACELOGGING_PROVIDER ", level: 4, any: 1}\n"
    "spans:\n"
    "  manifest:\n"
    "    start: {from: p/1, set: {token: Token}}\n"
    "    stop: {from: p/2}\n"
    "    trace: {name: token}\n"
    "  tracelogging:\n"
    "    start: {from: t/Begin, set: {token: Token}}\n"
    "    stop: {from: t/End}\n"
    "    trace: {name: token}\n"
    "metrics:\n"
    "  - {counter: manifest, from: p/1-2, value: Amount, labels: {token: Token}}\n"
    "  - {counter: tracelogging, from: [t/Begin, t/End], value: Amount, labels: {token: Token}}\n";

/* Of each form's span and counter. */
static const char *const rule_names[SPECIMEN_FORMS] = {"manifest", "tracelogging"};

/* Of the start and the stop. No sum of others equals a form's own. */
static const uint32_t amounts[SPECIMEN_FORMS][2] = {{70001, 20}, {300, 4000}};

/* Its size, which counts itself, and the name. */
static const struct {
    uint16_t size;
    char name[sizeof TRACELOGGING_PROVIDER];
} traits = {sizeof(uint16_t) + sizeof TRACELOGGING_PROVIDER, TRACELOGGING_PROVIDER};

static bool check_code(uint32_t code, const char *call, struct error *err)
{
    return code == ETW_OK ||
           error_set(err, ERROR_KIND_IO, "%s: Windows error %" PRIu32, call, code);
}

bool specimen_open(struct specimen *specimen, struct error *err)
{
    struct hash_key key = hash_random_key();
    (void)snprintf(specimen->token, sizeof specimen->token, "%016" PRIx64,
                   hash_bytes(&key, PROVIDER, sizeof PROVIDER));
    static const char *const names[SPECIMEN_FORMS] = {PROVIDER, TRACELOGGING_PROVIDER};
    for (size_t form = 0; form < SPECIMEN_FORMS; form++) {
        struct guid provider = catalog_guid_from_name(names[form]);
        if (!check_code(writer_register(&provider, &specimen->handles[form]), "EventRegister",
                        err)) {
            return false;
        }
    }
    return check_code(
        writer_set_traits(specimen->handles[SPECIMEN_TRACELOGGING], &traits, traits.size),
        "EventSetInformation", err);
}

void specimen_close(struct specimen *specimen)
{
    for (size_t form = 0; form < SPECIMEN_FORMS; form++) {
        if (specimen->handles[form] != 0) {
            writer_unregister(specimen->handles[form]);
        }
    }
}

/* Its size, no tags, the event's name, and each field's name and type. Returns the size. */
static size_t describe(const char *event, uint8_t *metadata, size_t room)
{
    int size = snprintf((char *)metadata, room, "..%c%s%cToken%c%cAmount%c%c", 0, event, 0, 0,
                        IN_TYPE_UTF16, 0, IN_TYPE_U32);
    metadata[0] = (uint8_t)size;
    metadata[1] = 0;
    return (size_t)size;
}

static bool write_event(const struct specimen *specimen, enum specimen_form form, bool is_stop,
                        struct error *err)
{
    uint16_t token[SPECIMEN_TOKEN_LENGTH + 1];
    for (size_t i = 0; i < COUNT_OF(token); i++) {
        token[i] = (uint8_t)specimen->token[i];
    }
    struct guid activity;
    memcpy(activity.bytes, specimen->token, sizeof activity.bytes);
    uint8_t metadata[64];
    const struct writer_part parts[] = {
        {&traits, traits.size, WRITER_TRAITS},
        {metadata, describe(is_stop ? "End" : "Begin", metadata, sizeof metadata), WRITER_METADATA},
        {token, sizeof token, WRITER_DATA},
        {&amounts[form][is_stop], sizeof(uint32_t), WRITER_DATA},
    };
    bool is_manifest = form == SPECIMEN_MANIFEST;
    uint8_t opcode = is_stop ? OPCODE_STOP : OPCODE_START;
    struct writer_descriptor descriptor = {
        .id = is_manifest ? opcode : 0,
        .channel = is_manifest ? 0 : WRITER_TRACELOGGING_CHANNEL,
        .level = LEVEL,
        .opcode = opcode,
        .keywords = KEYWORD,
    };
    size_t first = is_manifest ? 2 : 0;
    return check_code(writer_write(specimen->handles[form], &descriptor, &activity, parts + first,
                                   COUNT_OF(parts) - first),
                      "EventWriteTransfer", err);
}

bool specimen_write(struct specimen *specimen, enum specimen_form form, struct error *err)
{
    struct specimen_timing *timing = &specimen->timings[form];
    timing->start_unix_ns = timestamp_now();
    uint64_t before_start_ns = uv_hrtime();
    if (!write_event(specimen, form, false, err)) {
        return false;
    }
    uint64_t after_start_ns = uv_hrtime();
    uv_sleep(PAUSE_MS);
    timing->shortest_ns = (int64_t)(uv_hrtime() - after_start_ns);
    bool ok = write_event(specimen, form, true, err);
    timing->longest_ns = (int64_t)(uv_hrtime() - before_start_ns);
    return ok;
}

static bool is_token(const struct specimen *specimen, const struct value *value)
{
    return value->type == VALUE_STR && value->length == SPECIMEN_TOKEN_LENGTH &&
           memcmp(value->text, specimen->token, SPECIMEN_TOKEN_LENGTH) == 0;
}

const struct span_record *specimen_find_span(const struct specimen *specimen,
                                             enum specimen_form form,
                                             const struct span_batch *spans)
{
    const struct span_record *span = spans->first;
    while (span != NULL &&
           !(strcmp(span->rule, rule_names[form]) == 0 && is_token(specimen, &span->name))) {
        span = span->next;
    }
    return span;
}

static double count_of(const struct specimen *specimen, enum specimen_form form,
                       const struct snapshot *metrics)
{
    for (const struct snapshot_metric *each = metrics->metrics; each != NULL; each = each->next) {
        for (size_t i = 0; i < each->point_count; i++) {
            const struct snapshot_point *point = &each->points[i];
            if (strcmp(each->info.name, rule_names[form]) == 0 && point->attribute_count == 1 &&
                is_token(specimen, &point->attributes[0].value)) {
                return point->number.type == VALUE_FLOAT ? point->number.f
                                                         : (double)point->number.i;
            }
        }
    }
    return 0;
}

static double ms_of(int64_t ns)
{
    return (double)ns / (double)NS_PER_MS;
}

static bool verify_times(const struct specimen_timing *timing, const struct span_record *span,
                         struct error *err)
{
    int64_t duration_ns = timestamp_subtract(span->end_unix_ns, span->start_unix_ns);
    if (duration_ns < timing->shortest_ns - DURATION_SLACK_NS ||
        duration_ns > timing->longest_ns + DURATION_SLACK_NS) {
        return error_set(err, ERROR_KIND_CORRUPT, "the span lasts %.1f ms, not %.1f to %.1f",
                         ms_of(duration_ns), ms_of(timing->shortest_ns), ms_of(timing->longest_ns));
    }
    int64_t offset_ns = timestamp_subtract(span->start_unix_ns, timing->start_unix_ns);
    return (offset_ns >= -WALL_SLACK_NS && offset_ns <= timing->longest_ns + WALL_SLACK_NS) ||
           error_set(err, ERROR_KIND_CORRUPT, "the span's start is %.0f ms off the wall clock",
                     ms_of(offset_ns));
}

bool specimen_verify(const struct specimen *specimen, enum specimen_form form,
                     const struct snapshot *metrics, const struct span_batch *spans,
                     struct error *err)
{
    double count = count_of(specimen, form, metrics);
    uint32_t expected = amounts[form][0] + amounts[form][1];
    if (count != expected) {
        return error_set(err, ERROR_KIND_CORRUPT, "the counter is %.0f, not %" PRIu32, count,
                         expected);
    }
    const struct span_record *span = specimen_find_span(specimen, form, spans);
    if (span == NULL) {
        return error_set(err, ERROR_KIND_CORRUPT, "the start and the stop made no span");
    }
    return verify_times(&specimen->timings[form], span, err);
}
