#include "exporters/prometheus/target.h"

#include <stdlib.h>
#include <string.h>

#include "aggregate/prometheus_name.h"
#include "base/buffer.h"
#include "base/text.h"

struct entry {
    char label[PROMETHEUS_NAME_SIZE];
    const struct attribute *attribute;
};

/* A label cannot start with a digit, nor be empty. */
static void name_label(const char *key, char label[PROMETHEUS_NAME_SIZE])
{
    if (!ascii_is_letter(*prometheus_name_of_label(key, label))) {
        char longer[PROMETHEUS_NAME_SIZE];
        (void)snprintf(longer, sizeof longer, "key_%.*s", METRIC_MAX_NAME_BYTES, label);
        prometheus_name_of_label(longer, label);
    }
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    int order = strcmp(a->label, b->label);
    return order != 0 ? order : strcmp(a->attribute->key, b->attribute->key);
}

/* Makes one label of the first entries, and returns how many it took; 0 if memory ran out. */
static size_t join(struct arena *arena, const struct entry *entries, size_t count,
                   struct attribute *label)
{
    struct buffer joined = {0};
    size_t taken = 0;
    for (; taken < count && strcmp(entries[taken].label, entries->label) == 0; taken++) {
        char storage[VALUE_TEXT_SIZE];
        struct value text = value_to_text(entries[taken].attribute->value, storage);
        buffer_append_text(&joined, taken > 0 ? ";" : "");
        buffer_append(&joined, text.text, text.length);
    }
    const char *copy = joined.failed ? NULL : arena_copy(arena, joined.data, joined.length);
    *label = (struct attribute){entries->label, value_str(copy, joined.length)};
    buffer_deinit(&joined);
    return copy != NULL ? taken : 0;
}

static bool build_labels(struct arena *arena, const struct attribute *resource, size_t count,
                         struct snapshot_point *point)
{
    struct entry *entries = arena_array(arena, count, sizeof *entries);
    struct attribute *labels = arena_array(arena, count, sizeof *labels);
    if (entries == NULL || labels == NULL) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        entries[i].attribute = &resource[i];
        name_label(resource[i].key, entries[i].label);
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    point->attributes = labels;
    size_t taken = 1;
    for (size_t i = 0; i < count && taken > 0; i += taken) {
        taken = join(arena, entries + i, count - i, &labels[point->attribute_count++]);
    }
    return taken > 0;
}

struct snapshot *prometheus_target_create(const struct attribute *resource, size_t count)
{
    static const struct metric_info info = {.name = "target.info",
                                            .unit = "",
                                            .help = "The attributes of the host and the agent.",
                                            .type = METRIC_GAUGE};
    struct arena arena = {0};
    struct snapshot_point point = {.number = value_int(1)};
    struct snapshot *snapshot =
        build_labels(&arena, resource, count, &point) ? snapshot_create(0) : NULL;
    if (count > 0) {
        snapshot_add_metric(snapshot, &info, 1);
        snapshot_add_point(snapshot, &point);
    }
    arena_deinit(&arena);
    return snapshot_finish(snapshot);
}
