/* pack_metrics.c: a pack's metrics. Whatever would make the Prometheus page invalid is refused. */
#include <string.h>

#include "aggregate/histogram.h"
#include "aggregate/prometheus_name.h"
#include "aggregate/top.h"
#include "base/quantity.h"
#include "base/text.h"
#include "rules/loader.h"

enum { DEFAULT_MAX_SERIES = 1000, MAX_SERIES = 1000000 };

/* The first four are in the order of enum metric_type. */
static const char *const entry_keys[] = {"counter", "updown", "gauge", "histogram", "unit",
                                         "help",    "from",   "if",    "once",      "value",
                                         "labels",  "top",    "max",   "buckets",   NULL};

static bool read_name(struct loader *loader, const struct node *entry, struct metric_def *draft)
{
    for (unsigned type = METRIC_COUNTER; type <= METRIC_HISTOGRAM; type++) {
        const struct node *name = node_get(entry, entry_keys[type]);
        if (name != NULL && draft->node != NULL) {
            return node_fail(name, loader->err,
                             "an entry defines one metric, and this is a second");
        }
        if (name != NULL) {
            draft->node = name;
            draft->options.info = (struct metric_info){name->text, "", "", type, NULL, 0};
        }
    }
    if (draft->node == NULL) {
        return node_fail(entry, loader->err,
                         "one of 'counter', 'updown', 'gauge' and 'histogram' is missing");
    }
    return true;
}

static bool read_unit_and_help(struct loader *loader, const struct node *entry,
                               struct metric_info *info)
{
    const struct node *unit = node_get(entry, "unit");
    /* Unquoted, {request} reads as a map with one key. */
    if (unit != NULL && unit->kind == NODE_MAP) {
        return node_fail(unit, loader->err, "put a unit in braces in quotes: \"{request}\"");
    }
    if (!node_read_text(unit, &info->unit, loader->err)) {
        return false;
    }
    bool ok = strlen(info->unit) <= METRIC_MAX_UNIT_BYTES;
    for (const char *c = info->unit; ok && *c != '\0'; c++) {
        ok = *c > ' ' && *c <= '~';
    }
    if (!ok) {
        return node_fail(unit, loader->err, "a unit has up to %d ASCII characters and no spaces",
                         METRIC_MAX_UNIT_BYTES);
    }
    return node_read_text(node_get(entry, "help"), &info->help, loader->err);
}

static bool read_buckets(struct loader *loader, const struct node *node, struct metric_info *info)
{
    if (info->type != METRIC_HISTOGRAM) {
        return node == NULL || node_fail(node, loader->err, "only a histogram has buckets");
    }
    if (node == NULL || text_equal_nocase(node->text, "exp")) {
        info->type = METRIC_EXP_HISTOGRAM;
        return true;
    }
    if (node->kind != NODE_LIST || node->count == 0 || node->count > HISTOGRAM_MAX_BOUNDS) {
        return node_fail(node, loader->err, "expected 'exp' or a list of 1 to %d bounds",
                         HISTOGRAM_MAX_BOUNDS);
    }
    double *bounds = loader_alloc(loader, node->count, sizeof *bounds);
    for (size_t i = 0; bounds != NULL && i < node->count; i++) {
        struct value bound = value_int(-1);
        bool is_number = quantity_parse(node->items[i]->text, &bound);
        bounds[i] = value_to_double(bound);
        if (bound.type == VALUE_DUR && strcmp(info->unit, "s") != 0) {
            return node_fail(node->items[i], loader->err,
                             "a duration is a bound in seconds, so the metric needs 'unit: s'");
        }
        if (!is_number || bounds[i] < 0 || (i > 0 && bounds[i] <= bounds[i - 1])) {
            return node_fail(node->items[i], loader->err,
                             "bounds are numbers or durations that rise from 0 or more, and "
                             "'%.80s' does not fit",
                             node->items[i]->text);
        }
    }
    info->bounds = bounds;
    info->bound_count = node->count;
    return bounds != NULL;
}

static bool check_label(struct loader *loader, const struct node *labels, size_t index)
{
    static const char *const reserved[] = {"le", "quantile", "otel_metric_overflow"};
    const struct node *key = labels->keys[index];
    char name[PROMETHEUS_NAME_SIZE];
    char other[PROMETHEUS_NAME_SIZE];
    if (!loader_check_dotted_name(loader, key)) {
        return false;
    }
    prometheus_name_of_label(key->text, name);
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        if (strcmp(name, reserved[i]) == 0) {
            return node_fail(key, loader->err, "the label '%s' is reserved", key->text);
        }
    }
    for (size_t i = 0; i < index; i++) {
        if (strcmp(name, prometheus_name_of_label(labels->keys[i]->text, other)) == 0) {
            return node_fail(key, loader->err, "'%s' and '%s' are both '%s' to Prometheus",
                             labels->keys[i]->text, key->text, name);
        }
    }
    return true;
}

static bool read_top(struct loader *loader, const struct pack *pack, const struct node *top,
                     size_t index, struct metric_def *draft)
{
    const char *key = top->keys[index]->text;
    int slot = slots_find(&draft->label_slots, key);
    return slot < 0
               ? slots_fail_unknown(&draft->label_slots, top->keys[index], "label", key,
                                    loader->err)
               : pack_read_uint(loader, pack, top, key, TOP_MAX_PLACES, &draft->labels[slot].top);
}

static bool read_labels(struct loader *loader, const struct pack *pack, const struct node *entry,
                        const struct node **labels, struct metric_def *draft)
{
    const struct node *top = NULL;
    struct slots *slots = &draft->label_slots;
    bool ok = pack_read_kept(loader, pack, entry, "labels", labels) &&
              slots_add_keys(loader, slots, *labels, METRIC_MAX_LABELS) &&
              pack_read_kept(loader, pack, entry, "top", &top);
    draft->options.label_count = slots->count;
    for (size_t i = 0; ok && i < slots->count; i++) {
        draft->labels[i].key = slots->names[i];
        ok = loader_keep(loader, check_label(loader, *labels, i));
    }
    for (size_t i = 0; ok && top != NULL && i < top->count; i++) {
        ok = loader_keep(loader, read_top(loader, pack, top, i, draft));
    }
    return ok;
}

/* What keeps a later entry from adding to a metric, or NULL. It may leave out `top` and `max`. */
static const char *difference(const struct metric_def *first, const struct metric_def *later)
{
    const struct metric_info *a = &first->options.info;
    const struct metric_info *b = &later->options.info;
    if (a->type != b->type || a->bound_count != b->bound_count ||
        (a->bound_count > 0 &&
         memcmp(a->bounds, b->bounds, a->bound_count * sizeof(double)) != 0)) {
        return a->type >= METRIC_HISTOGRAM && b->type >= METRIC_HISTOGRAM ? "buckets" : "type";
    }
    if (strcmp(a->unit, b->unit) != 0) {
        return "unit";
    }
    for (size_t i = 0; i < later->label_slots.count; i++) {
        int slot = slots_find(&first->label_slots, later->labels[i].key);
        if (slot < 0) {
            return "labels";
        }
        if (later->labels[i].top != 0 && later->labels[i].top != first->labels[slot].top) {
            return "top";
        }
    }
    if (later->options.max_series != 0 && later->options.max_series != first->options.max_series) {
        return "max";
    }
    return first->label_slots.count != later->label_slots.count ? "labels" : NULL;
}

static struct metric_def *conflict(struct loader *loader, const struct metric_def *draft,
                                   const struct metric_def *other, const char *what)
{
    node_fail(draft->node, loader->err, "metric %s conflicts with %s at %s:%u in its %s",
              draft->node->text, other->node->text, other->node->file, (unsigned)other->node->line,
              what);
    return NULL;
}

/* Quick, where the exact test is not: names clash only if one starts with the other's family. */
static bool may_clash(const char *a, const char *b)
{
    size_t shorter = strnlen(a, strlen(b));
    size_t common = shorter > strlen("_total") ? shorter - strlen("_total") : 0;
    if (memcmp(a, b, common) != 0) {
        return false;
    }
    while (a[common] != '\0' && a[common] == b[common]) {
        common++;
    }
    return text_ends_with_nocase("_total", a + common) ||
           text_ends_with_nocase("_total", b + common);
}

/* Finds the metric that an entry adds to, or defines it. */
static struct metric_def *settle(struct loader *loader, struct metric_def *draft)
{
    struct ruleset *set = loader->set;
    char name[PROMETHEUS_NAME_SIZE];
    draft->prometheus_name = prometheus_name_of_metric(&draft->options.info, name);
    if (prometheus_name_is_reserved(&draft->options.info)) {
        node_fail(draft->node, loader->err, "'%s' is reserved for the agent's own metrics",
                  draft->node->text);
        return NULL;
    }
    char key[METRIC_MAX_NAME_BYTES];
    size_t length = 0;
    for (; length < sizeof key && draft->node->text[length] != '\0'; length++) {
        key[length] = ascii_lower(draft->node->text[length]);
    }
    struct metric_def **known = map_find(&loader->metrics, key, length);
    if (known != NULL) {
        const char *what = difference(*known, draft);
        return what == NULL ? *known : conflict(loader, draft, *known, what);
    }
    for (const struct metric_def *other = set->metrics; other != NULL; other = other->next) {
        if (may_clash(name, other->prometheus_name) &&
            prometheus_names_clash(&draft->options.info, &other->options.info)) {
            return conflict(loader, draft, other, "Prometheus name");
        }
    }
    draft->prometheus_name = loader_copy(loader, name, strlen(name));
    struct metric_def *added = loader_alloc(loader, 1, sizeof *added);
    known = added == NULL || draft->prometheus_name == NULL
                ? NULL
                : map_insert(&loader->metrics, key, length);
    if (known == NULL) {
        error_no_memory(loader->err);
        return NULL;
    }
    *known = added;
    *added = *draft;
    added->options.labels = added->labels;
    added->options.max_series += draft->options.max_series == 0 ? DEFAULT_MAX_SERIES : 0;
    added->index = set->metric_count++;
    LIST_APPEND(metric_def, set->metrics, added);
    return added;
}

static bool check_levels(struct loader *loader, const struct rule *rule, bool is_first_entry)
{
    struct metric_options *options = &rule->metric->options;
    for (const struct selector *from = rule->selectors; from != NULL; from = from->next) {
        bool is_level = from->kind == SELECT_OPEN_SPANS || from->kind == SELECT_ROWS;
        if (is_first_entry && from == rule->selectors) {
            options->is_level = is_level;
        }
        if (is_level != options->is_level) {
            return node_fail(from->node, loader->err,
                             "a metric reads either rows/ or events and spans, not both");
        }
        if (is_level &&
            ((options->info.type != METRIC_UPDOWN && options->info.type != METRIC_GAUGE) ||
             rule->once_key.count > 0)) {
            return node_fail(from->node, loader->err,
                             "rows/ gives a level, which takes 'updown' or 'gauge' and no 'once'");
        }
    }
    return true;
}

/* An entry with a mistake is left with a metric of its own, so that it conflicts with no other and
 * its expressions can still be checked. */
static struct metric_def *define(struct loader *loader, const struct pack *pack,
                                 const struct node *entry, const struct node **labels,
                                 struct metric_def *draft)
{
    struct metric_options *options = &draft->options;
    size_t mistakes = loader_count_mistakes(loader);
    if (!loader_keep(loader, loader_check_dotted_name(loader, draft->node)) ||
        !loader_keep(loader, read_unit_and_help(loader, entry, &options->info)) ||
        !loader_keep(loader, read_buckets(loader, node_get(entry, "buckets"), &options->info)) ||
        !loader_keep(loader, read_labels(loader, pack, entry, labels, draft)) ||
        !loader_keep(
            loader, pack_read_uint(loader, pack, entry, "max", MAX_SERIES, &options->max_series))) {
        return NULL;
    }
    if (loader_count_mistakes(loader) == mistakes) {
        struct metric_def *metric = settle(loader, draft);
        if (metric != NULL || !loader_keep(loader, false)) {
            return metric;
        }
    }
    struct metric_def *alone = loader_alloc(loader, 1, sizeof *alone);
    return alone == NULL ? NULL : memcpy(alone, draft, sizeof *alone);
}

static bool read_entry(struct loader *loader, struct pack *pack, const struct node *entry)
{
    struct metric_def draft = {0};
    if (!loader_check_keys(loader, entry, entry_keys) || !read_name(loader, entry, &draft)) {
        return false;
    }
    if (pack_disables(pack, draft.node->text)) {
        return true;
    }
    const struct node *labels = NULL;
    struct metric_def *metric = define(loader, pack, entry, &labels, &draft);
    struct rule *rule =
        metric == NULL ? NULL
                       : rule_create(loader, pack, entry, ACTION_MEASURE, "", metric->node->text);
    if (rule == NULL) {
        return false;
    }
    rule->metric = metric;
    return rule_read_trigger(loader, rule) &&
           loader_keep(loader, check_levels(loader, rule, metric->entry_count++ == 0)) &&
           loader_keep(loader, expr_parse(loader, rule, node_get(entry, "value"), &rule->value)) &&
           rule_read_fills(loader, rule, labels, &metric->label_slots) &&
           (metric->options.info.type <= METRIC_UPDOWN || metric->options.is_level ||
            rule->is_broken || node_require(entry, "value", loader->err) != NULL);
}

bool pack_read_metrics(struct loader *loader, struct pack *pack)
{
    return pack_read_entries(loader, pack, "metrics", read_entry);
}
