#include "draft/labels.h"

#include "base/text.h"

enum { MAX_TEXT_BYTES = 90, MAX_WORD_BYTES = 20, MAX_DIGITS = 3, MAX_MAP_ENTRIES = 24 };
enum { REPEATS_AS_PROOF = 10, EXPECTED_VALUES = 8 };

/* A field with one of these in its name is never a label, however few values a trace shows. */
static const char private_parts[] =
    "passw pwd secret token credential cookie auth apikey signature private sql query statement "
    "command cmd url path user account email address header payload connectionstring";
static const char private_words[] =
    "key pass pin otp salt hash cert nonce uri file dir directory folder arg args argument "
    "arguments param params parameter parameters text message msg description data value body "
    "content login owner customer person first last full display phone ssn card addr ip port host "
    "hostname server machine computer domain session time timestamp date";
static const char identity_words[] = "id ids guid uuid luid sid pid tid handle ptr pointer irp key "
                                     "cookie context ctx object obj correlator sequence seq";
static const char category_words[] =
    "status result hresult hr ntstatus outcome error code reason type kind state method verb "
    "operation op action mode category phase stage direction protocol generation depth severity";
/* What Prometheus or an expression would misread. */
static const char reserved_words[] = "le quantile otel null true false job instance";

/* Random text changes between letter cases and digits far more often than words do. */
static bool is_wordy(const char *text, size_t length)
{
    size_t digits = 0;
    size_t humps = 0;
    size_t run = 0;
    for (size_t i = 0; i < length; i++) {
        bool is_lower = ascii_is_letter(text[i]) && ascii_lower(text[i]) == text[i];
        bool was_lower =
            i > 0 && ascii_is_letter(text[i - 1]) && ascii_lower(text[i - 1]) == text[i - 1];
        bool is_hump = was_lower && !is_lower && ascii_is_letter(text[i]);
        digits += ascii_is_digit(text[i]);
        humps += is_hump;
        run = ascii_is_letter(text[i]) && !is_hump ? run + 1 : 0;
        if (run > MAX_WORD_BYTES) {
            return false;
        }
    }
    return digits <= MAX_DIGITS && humps <= 1 + length / 6;
}

bool labels_is_plain_text(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (!ascii_is_word(text[i]) && text[i] != '.' && text[i] != '-') {
            return false;
        }
    }
    return length <= MAX_TEXT_BYTES && is_wordy(text, length);
}

const struct schema_map *labels_short_map(const struct survey_field *field)
{
    const struct schema_map *map = field->schema->map;
    bool is_short = map != NULL && !map->is_bits && map->count > 0 && map->count <= MAX_MAP_ENTRIES;
    return is_short && schema_field_type(field->schema) == VALUE_INT ? map : NULL;
}

static bool is_pointer(const struct schema_field *field)
{
    return field->in_type == FIELD_IN_POINTER || field->in_type == FIELD_IN_HEX64;
}

bool labels_is_identity(const struct survey_field *field)
{
    struct words words = words_split(field->schema->name);
    return is_pointer(field->schema) || field->schema->in_type == FIELD_IN_GUID ||
           words_end_with(&words, identity_words);
}

/* DiagnosticSource sends all events through a few, and tells them apart by such fields. */
static bool names_a_category(const struct words *words)
{
    struct words rest = words_without(words, "name");
    return words_end_with(&rest, category_words) || strcmp(words->text, "event_name") == 0 ||
           strcmp(words->text, "source_name") == 0;
}

static bool may_be_label(const struct survey_field *field, const struct words *words)
{
    enum value_type type = schema_field_type(field->schema);
    /* Neither a truth value nor one of a map's few alternatives can give anything away. */
    bool is_harmless = type == VALUE_BOOL || labels_short_map(field) != NULL;
    return field->is_usable && words_without(words, reserved_words).text[0] != '\0' &&
           !words_have(words, "otel") && !labels_is_identity(field) &&
           (is_harmless ||
            ((type == VALUE_INT || type == VALUE_STR) && !field->has_odd_text &&
             !words_contain(words, private_parts) && !words_have(words, private_words) &&
             !words_have(words, identity_words)));
}

size_t labels_count_values(const struct survey_kind *kind, const struct survey_field *field)
{
    struct words words = words_split(field->schema->name);
    enum value_type type = schema_field_type(field->schema);
    const struct schema_map *map = labels_short_map(field);
    if (!may_be_label(field, &words) || field->value_count > SURVEY_MAX_VALUES) {
        return 0;
    }
    if (type == VALUE_BOOL || map != NULL) {
        size_t possible = map != NULL ? map->count : 2;
        return kind->count > 0 ? field->value_count : possible;
    }
    if (kind->count == 0) {
        return type == VALUE_INT && names_a_category(&words) ? EXPECTED_VALUES : 0;
    }
    bool repeats = field->value_count > 1 && kind->count >= REPEATS_AS_PROOF * field->value_count;
    bool always_differs = field->value_count > 2 && field->value_count == kind->count;
    return (names_a_category(&words) && !always_differs) || (type == VALUE_STR && repeats)
               ? field->value_count
               : 0;
}

const char *labels_duration_unit(const struct survey_field *field)
{
    static const struct {
        const char *unit;
        const char *endings;
    } units[] = {{"ns", "ns nsec nanoseconds"},
                 {"us", "us usec microseconds"},
                 {"ms", "ms msec millis milliseconds"},
                 {"s", "sec secs seconds"}};
    struct words words = words_split(field->schema->name);
    enum value_type type = schema_field_type(field->schema);
    /* Split at its hump, "MSec" would read as seconds, and "100Ns" as nanoseconds. */
    if (!field->is_usable || (type != VALUE_INT && type != VALUE_FLOAT) ||
        !words_have(&words, "duration elapsed latency took") ||
        words_have(&words, "m u n milli micro nano") || words_contain(&words, "100")) {
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (words_end_with(&words, units[i].endings)) {
            return units[i].unit;
        }
    }
    return NULL;
}
