#include "fuzz/rules_checks.h"

#include "base/file.h"
#include "base/log.h"
#include "base/utf.h"
#include "fuzz/fuzz.h"
#include "schema/catalog_state.h"

static const char *const *readable_files;

static bool is_readable(const char *path, struct error *err)
{
    for (const char *const *name = readable_files; *name != NULL; name++) {
        if (strcmp(path, *name) == 0) {
            return true;
        }
    }
    return error_set(err, ERROR_KIND_IO, "not a file of this target");
}

static void take_message(enum log_level level, const char *message)
{
    (void)level;
    FUZZ_CHECK(*message != '\0');
}

void rules_checks_start(const char *const *readable)
{
    readable_files = readable;
    file_set_guard(is_readable);
    log_divert(take_message);
}

void rules_checks_forget(struct catalog *catalog)
{
    uint64_t generation = catalog->learnt.generation;
    learnt_deinit(&catalog->learnt);
    catalog->learnt = (struct learnt){0};
    learnt_init(&catalog->learnt);
    catalog->learnt.generation = generation + 1;
}

static bool is_utf8(const char *text, size_t length)
{
    return utf8_valid_length((const uint8_t *)text, length) == length;
}

bool rules_checks_refusal(const struct error *err, const char *secret)
{
    FUZZ_CHECK(err->kind != ERROR_KIND_NONE && strlen(err->message) > err->place.prefix_length);
    FUZZ_CHECK(secret == NULL || strstr(err->message, secret) == NULL);
    return false;
}

void rules_checks_findings(const struct findings *findings, const char *secret)
{
    struct buffer text = {0};
    findings_write(findings, &text);
    FUZZ_CHECK(is_utf8(text.data, text.length));
    FUZZ_CHECK(text.length == 0 || strchr(text.data, '\x1B') == NULL);
    FUZZ_CHECK(text.length == 0 || secret == NULL || strstr(text.data, secret) == NULL);
    buffer_deinit(&text);
}

void rules_checks_attributes(const struct attribute *attributes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct value value = attributes[i].value;
        FUZZ_CHECK(value.type >= VALUE_BOOL && value.type <= VALUE_STR);
        FUZZ_CHECK(value.type != VALUE_STR || is_utf8(value.text, value.length));
    }
}

static void check_histogram(const struct histogram_point *histogram)
{
    uint64_t count = histogram->zero_count;
    for (size_t i = 0; i < histogram->bucket_count; i++) {
        count += histogram->buckets[i];
    }
    FUZZ_CHECK(count == histogram->count);
}

void rules_checks_snapshot(struct snapshot *snapshot)
{
    snapshot = snapshot_finish(snapshot);
    FUZZ_CHECK(snapshot != NULL);
    for (struct snapshot_metric *metric = snapshot->metrics; metric != NULL;
         metric = metric->next) {
        for (size_t i = 0; i < metric->point_count; i++) {
            const struct snapshot_point *point = &metric->points[i];
            rules_checks_attributes(point->attributes, point->attribute_count);
            FUZZ_CHECK(i == 0 || snapshot_compare_points(point - 1, point) < 0);
            if (point->histogram != NULL) {
                check_histogram(point->histogram);
            }
        }
    }
    snapshot_release(snapshot);
}
