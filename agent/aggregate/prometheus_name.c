#include "aggregate/prometheus_name.h"

#include <stdio.h>
#include <string.h>

#include "base/compiler.h"
#include "base/text.h"

struct name {
    char *text;
    size_t length;
};

static const struct unit {
    const char *symbol;
    const char *many;
    const char *one; /* After "per". */
} units[] = {
    {"s", "seconds", "second"},
    {"ms", "milliseconds", "millisecond"},
    {"us", "microseconds", "microsecond"},
    {"ns", "nanoseconds", "nanosecond"},
    {"min", "minutes", "minute"},
    {"h", "hours", "hour"},
    {"d", "days", "day"},
    {"By", "bytes", "byte"},
    {"KiBy", "kibibytes", "kibibyte"},
    {"MiBy", "mebibytes", "mebibyte"},
    {"Hz", "hertz", "hertz"},
    {"%", "percent", "percent"},
    {"1", "", ""},
};

/* Whatever is not a letter or digit becomes one underscore between words. */
static void add_words(struct name *name, const char *text)
{
    bool gap = true;
    for (; *text != '\0' && name->length + 2 < PROMETHEUS_NAME_SIZE; text++) {
        if (!ascii_is_letter(*text) && !ascii_is_digit(*text)) {
            gap = true;
            continue;
        }
        if (gap && name->length > 0) {
            name->text[name->length++] = '_';
        }
        name->text[name->length++] = *text;
        gap = false;
    }
    name->text[name->length] = '\0';
}

static bool ends_with_words(const struct name *name, const char *words)
{
    size_t length = strlen(words);
    return name->length > length && name->text[name->length - length - 1] == '_' &&
           strcmp(name->text + name->length - length, words) == 0;
}

static const char *spell(const char *symbol, bool after_per)
{
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcmp(symbol, units[i].symbol) == 0) {
            return after_per ? units[i].one : units[i].many;
        }
    }
    return symbol;
}

static void spell_unit(const struct metric_info *info, struct name *words)
{
    char unit[METRIC_MAX_UNIT_BYTES + 1];
    size_t length = 0;
    bool in_braces = false;
    for (const char *c = info->unit; c != NULL && *c != '\0' && length + 1 < sizeof unit; c++) {
        in_braces |= *c == '{';
        if (!in_braces) {
            unit[length++] = *c;
        }
        in_braces &= *c != '}';
    }
    unit[length] = '\0';
    char *slash = strchr(unit, '/');
    if (slash != NULL) {
        *slash = '\0';
    }
    bool is_ratio = slash == NULL && strcmp(unit, "1") == 0 && info->type == METRIC_GAUGE;
    add_words(words, is_ratio ? "ratio" : spell(unit, false));
    if (slash != NULL && slash[1] != '\0') {
        add_words(words, "per");
        add_words(words, spell(slash + 1, true));
    }
}

char *prometheus_name_of_unit(const struct metric_info *info, char out[PROMETHEUS_NAME_SIZE])
{
    spell_unit(info, &(struct name){.text = out});
    return out;
}

char *prometheus_name_of_family(const struct metric_info *info, char out[PROMETHEUS_NAME_SIZE])
{
    char unit[PROMETHEUS_NAME_SIZE];
    prometheus_name_of_unit(info, unit);
    struct name name = {.text = out};
    add_words(&name, info->name);
    if (info->type == METRIC_COUNTER && ends_with_words(&name, "total")) {
        name.length -= strlen("_total");
        out[name.length] = '\0';
    }
    add_words(&name, ends_with_words(&name, unit) ? "" : unit);
    return out;
}

char *prometheus_name_of_metric(const struct metric_info *info, char out[PROMETHEUS_NAME_SIZE])
{
    struct name name = {out, strlen(prometheus_name_of_family(info, out))};
    add_words(&name, info->type == METRIC_COUNTER ? "total" : "");
    return out;
}

char *prometheus_name_of_label(const char *key, char out[PROMETHEUS_NAME_SIZE])
{
    add_words(&(struct name){.text = out}, key);
    return out;
}

/* What may follow the name of a family. OpenMetrics reserves "_created", sent or not. */
static const char *const *suffixes_of(enum metric_type type)
{
    static const char *const counter[] = {"", "_total", "_created", NULL};
    static const char *const histogram[] = {"", "_bucket", "_sum", "_count", "_created", NULL};
    static const char *const gauge[] = {"", NULL};
    if (type == METRIC_HISTOGRAM || type == METRIC_EXP_HISTOGRAM) {
        return histogram;
    }
    return type == METRIC_COUNTER ? counter : gauge;
}

static bool claims(const char *family, enum metric_type type, const char *name)
{
    if (!text_starts_with(name, family)) {
        return false;
    }
    const char *const *suffix = suffixes_of(type);
    while (*suffix != NULL && strcmp(name + strlen(family), *suffix) != 0) {
        suffix++;
    }
    return *suffix != NULL;
}

/* No suffix ends in another, so two samples can be equal only if their families are. */
bool prometheus_names_clash(const struct metric_info *a, const struct metric_info *b)
{
    char first[PROMETHEUS_NAME_SIZE];
    char second[PROMETHEUS_NAME_SIZE];
    prometheus_name_of_family(a, first);
    prometheus_name_of_family(b, second);
    return claims(first, a->type, second) || claims(second, b->type, first);
}

bool prometheus_name_is_reserved(const struct metric_info *info)
{
    char name[PROMETHEUS_NAME_SIZE];
    prometheus_name_of_family(info, name);
    return strcmp(name, "target") == 0 || strcmp(name, "target_info") == 0 ||
           text_starts_with_nocase(prometheus_name_of_metric(info, name), "etwmeter_");
}

const struct prometheus_ladder *prometheus_ladder_for(const struct metric_info *info)
{
    static const struct prometheus_ladder seconds = {.first = -14, .step = 1, .count = 21};
    static const struct prometheus_ladder general = {.first = 0, .step = 2, .count = 17};
    return strcmp(info->unit, "s") == 0 ? &seconds : &general;
}

size_t prometheus_series_count(const struct metric_info *info)
{
    enum { INF_SUM_AND_COUNT = 3 };
    if (info->type == METRIC_EXP_HISTOGRAM) {
        return prometheus_ladder_for(info)->count + INF_SUM_AND_COUNT;
    }
    return info->type == METRIC_HISTOGRAM ? info->bound_count + INF_SUM_AND_COUNT : 1;
}
