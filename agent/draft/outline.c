#include "draft/outline.h"

#include <stdio.h>

#include "base/text.h"
#include "draft/labels.h"
#include "draft/quoting.h"

enum { MAX_LABEL_SETS = 100, MAX_ALIAS_BYTES = 20 };
enum { LEVEL_WARNING = 3, LEVEL_VERBOSE = 5 };

struct maker {
    struct outline *outline;
    struct survey *survey;
    struct map names; /* Each begins with a letter for its section. */
    bool has_failed;
};

/* Adds a number to a name that is taken. */
static struct words claim(struct maker *maker, char section, const struct words *wanted)
{
    struct words name = *wanted;
    for (unsigned number = 2;; number++) {
        char key[WORDS_SIZE + 1];
        size_t length = (size_t)snprintf(key, sizeof key, "%c%s", section, name.text);
        if (map_find(&maker->names, key, length) == NULL) {
            maker->has_failed |= map_insert(&maker->names, key, length) == NULL;
            return name;
        }
        (void)snprintf(name.text, WORDS_SIZE, "%.60s_%u", wanted->text, number);
    }
}

/* Whether a pack that gives the name gets this provider, with no manifest and on any host. */
static bool is_known_by_name(const struct survey *survey, const struct survey_provider *provider)
{
    struct guid guid;
    if (provider->name == NULL || catalog_find_provider(survey->builtin, provider->name, &guid)) {
        return provider->name != NULL && guid_equal(&guid, &provider->guid);
    }
    struct suggestion nearest = suggestion_for(provider->name);
    catalog_suggest_provider(survey->builtin, &nearest);
    guid = catalog_guid_from_name(provider->name);
    return guid_equal(&guid, &provider->guid) && nearest.distance > SUGGESTION_SLIP_DISTANCE &&
           ascii_is_letter(provider->name[0]) && quoting_can_keep(provider->name) &&
           strchr(provider->name, '/') == NULL &&
           strspn(provider->name, "-0123456789abcdefABCDEF") < strlen("00112233") &&
           !text_starts_with_nocase(provider->name, "Microsoft-Windows-");
}

static struct words alias_for(const struct survey_provider *provider)
{
    char guid[GUID_TEXT_SIZE];
    guid_format(&provider->guid, guid)[strlen("00112233")] = '\0';
    struct words words = words_split(provider->name != NULL ? provider->name : "");
    words = words_without(&words, "microsoft windows span timeout rows");
    words = words_tail(&words, strlen(words_tail(&words, 3).text) <= MAX_ALIAS_BYTES ? 3 : 2);
    if (provider->name == NULL) {
        (void)snprintf(words.text, WORDS_SIZE, "provider_%s", guid);
    }
    return words_to_name(&words, "provider");
}

static struct outline_provider *find_provider(const struct outline *outline,
                                              const struct survey_kind *kind)
{
    for (size_t i = 0; i < outline->provider_count; i++) {
        if (outline->providers[i].provider == kind->provider) {
            return &outline->providers[i];
        }
    }
    return NULL;
}

static struct outline_provider *use_kind(struct maker *maker, const struct survey_kind *kind)
{
    struct outline *outline = maker->outline;
    struct outline_provider *used = find_provider(outline, kind);
    if (used == NULL) {
        struct words alias = alias_for(kind->provider);
        used = &outline->providers[outline->provider_count++];
        used->provider = kind->provider;
        used->alias = claim(maker, 'p', &alias);
        used->is_known_by_name = is_known_by_name(maker->survey, kind->provider);
        used->level = 1;
    }
    used->needs_settings |= !kind->is_builtin && !kind->provider->is_kernel_class;
    used->level = kind->level > used->level ? kind->level : used->level;
    used->any |= kind->keywords;
    return used;
}

static bool have_same_entries(const struct schema_map *a, const struct schema_map *b)
{
    bool are_same = a->count == b->count;
    for (size_t i = 0; are_same && i < a->count; i++) {
        are_same = a->entries[i].value == b->entries[i].value &&
                   strcmp(a->entries[i].name, b->entries[i].name) == 0;
    }
    return are_same;
}

static const struct outline_map *use_map(struct maker *maker, const struct outline_label *label)
{
    struct outline *outline = maker->outline;
    const struct schema_map *map = labels_short_map(label->field);
    if (map == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < outline->map_count; i++) {
        if (have_same_entries(outline->maps[i].map, map)) {
            return &outline->maps[i];
        }
    }
    struct words name;
    (void)snprintf(name.text, WORDS_SIZE, "%.50s_names", label->name.text);
    outline->maps[outline->map_count] = (struct outline_map){map, claim(maker, 'm', &name)};
    return &outline->maps[outline->map_count++];
}

static bool is_in_use(const struct outline_item *item, const struct outline_label *label)
{
    const struct survey_field *const *key = item->pair != NULL ? item->pair->key->fields : NULL;
    bool is_used = key != NULL && (label->field == key[0] || label->field == key[1]);
    for (size_t i = 0; i < item->label_count; i++) {
        is_used |= strcmp(item->labels[i].name.text, label->name.text) == 0;
    }
    return is_used || label->field == item->duration;
}

/* Fields that were seen to vary go first. */
static void choose_labels(struct maker *maker, struct outline_item *item)
{
    const struct survey_kind *kinds[] = {item->kind,
                                         item->pair != NULL ? item->pair->ends[1] : NULL};
    size_t label_sets = 1;
    for (size_t turn = 0; turn < 2 * COUNT_OF(kinds); turn++) {
        const struct survey_kind *kind = kinds[turn % COUNT_OF(kinds)];
        bool takes_constants = turn >= COUNT_OF(kinds);
        for (size_t i = 0; kind != NULL && i < kind->field_count; i++) {
            struct words words = words_split(kind->fields[i].schema->name);
            struct outline_label label = {kind, &kind->fields[i], NULL,
                                          words_to_name(&words, "field")};
            size_t values = labels_count_values(kind, label.field);
            if (values > 0 && (values == 1) == takes_constants && !is_in_use(item, &label) &&
                item->label_count < OUTLINE_MAX_LABELS && label_sets * values <= MAX_LABEL_SETS) {
                label.map = use_map(maker, &label);
                item->labels[item->label_count++] = label;
                label_sets *= values;
            }
        }
    }
}

static const struct survey_field *find_duration(const struct survey_kind *kind)
{
    for (size_t i = 0; i < kind->field_count; i++) {
        if (labels_duration_unit(&kind->fields[i]) != NULL) {
            return &kind->fields[i];
        }
    }
    return NULL;
}

static void add_item(struct maker *maker, const struct survey_kind *kind, const struct pair *pair)
{
    struct outline_item *item = &maker->outline->items[maker->outline->item_count++];
    struct outline_provider *provider = use_kind(maker, kind);
    *item = (struct outline_item){.provider = provider, .pair = pair, .kind = kind};
    if (pair != NULL) {
        use_kind(maker, pair->ends[1]);
    } else {
        item->duration = find_duration(kind);
        provider->event_count++;
    }
    choose_labels(maker, item);
}

static int interest_of(const struct survey_kind *kind)
{
    struct words words = words_split(kind->name);
    bool has_label = false;
    for (size_t i = 0; i < kind->field_count; i++) {
        has_label |= labels_count_values(kind, &kind->fields[i]) > 1;
    }
    bool is_trouble = kind->level > 0 && kind->level <= LEVEL_WARNING;
    return 6 * (find_duration(kind) != NULL) + 4 * is_trouble + 4 * (kind->name[0] != '\0') +
           2 * has_label - 3 * (kind->level >= LEVEL_VERBOSE) -
           12 * words_have(&words, "dc rundown");
}

struct contender {
    const struct survey_kind *kind; /* NULL once it is chosen. */
    int interest;
};

/* Each choice counts against its provider, so that a talkative one does not take every place. */
static struct contender *best_contender(const struct outline *outline, struct contender *all,
                                        size_t count)
{
    struct contender *best = NULL;
    int best_score = 0;
    for (struct contender *one = all; one < all + count; one++) {
        if (one->kind == NULL) {
            continue;
        }
        const struct outline_provider *provider = find_provider(outline, one->kind);
        int score = one->interest - (provider != NULL ? (int)provider->event_count : 0);
        if (best == NULL || score > best_score ||
            (score == best_score && one->kind->count > best->kind->count)) {
            best = one;
            best_score = score;
        }
    }
    return best;
}

static bool is_described(const struct survey_kind *kind)
{
    return kind->name[0] != '\0' || kind->field_count > 0;
}

static bool has_described_kind(const struct survey *survey)
{
    const struct survey_kind *kind = map_oldest(&survey->kinds);
    while (kind != NULL && !is_described(kind)) {
        kind = map_newer(kind);
    }
    return kind != NULL;
}

/* A count of events that are only a number says little, so it is a last resort. */
static void add_events(struct maker *maker, size_t limit)
{
    struct survey *survey = maker->survey;
    struct contender *all = arena_array(&survey->arena, survey->kinds.count, sizeof *all);
    size_t count = 0;
    if (all == NULL) {
        maker->has_failed = true;
        return;
    }
    size_t untaken = 0;
    bool has_better = has_described_kind(survey);
    for (const struct survey_kind *kind = map_oldest(&survey->kinds); kind != NULL;
         kind = map_newer(kind)) {
        untaken += !kind->is_taken;
        if (!kind->is_taken && (is_described(kind) || !has_better)) {
            all[count++] = (struct contender){kind, interest_of(kind)};
        }
    }
    struct contender *best = NULL;
    size_t taken = 0;
    for (; taken < limit && (best = best_contender(maker->outline, all, count)) != NULL; taken++) {
        add_item(maker, best->kind, NULL);
        best->kind = NULL;
    }
    maker->outline->events_left_out = untaken - taken;
}

/* "Request/Request", from a task and an opcode, says it once. */
static struct words without_echo(const struct words *words)
{
    struct words once = *words;
    size_t half = strlen(once.text) / 2;
    if (once.text[half] == '_' && strncmp(once.text, once.text + half + 1, half) == 0) {
        once.text[half] = '\0';
    }
    return once;
}

/* The pack's name stands for its first provider, so only the others are named. */
static void name_item(struct maker *maker, struct outline_item *item)
{
    const struct pair *pair = item->pair;
    struct words words = pair != NULL ? pair->stem : words_split(item->kind->name);
    /* Prometheus would show x and x_total as one counter. The others are from _V2 and win:Info. */
    words = words_without(&words, "v total win");
    words = without_echo(&words);
    if (words.text[0] == '\0' && item->kind->name[0] != '\0' && pair != NULL) {
        words = words_tail(&item->provider->alias, 1);
    } else if (words.text[0] == '\0') {
        (void)snprintf(words.text, WORDS_SIZE, "event_%d", item->kind->id);
    }
    const char *alias = item->provider->alias.text;
    bool repeats_alias = text_starts_with(words.text, alias) && words.text[strlen(alias)] == '_';
    char name[3 * WORDS_SIZE];
    (void)snprintf(name, sizeof name, "%s %s %s",
                   item->provider == maker->outline->providers ? "" : alias,
                   words.text + (repeats_alias ? strlen(alias) : 0),
                   pair != NULL && pair->is_lifetime ? "lifetime" : "");
    words = words_split(name);
    words = words_to_name(&words, "event");
    item->name = claim(maker, 'i', &words);
}

static struct words name_pack(const struct outline *outline, const char *name)
{
    struct words words = name != NULL ? words_split(name) : outline->providers[0].alias;
    words = words_without(&words, "etwmeter all"); /* Both have a meaning. */
    return words_to_name(&words, "app");
}

bool outline_make(struct outline *outline, struct survey *survey, const struct pairs *pairs,
                  const char *name, size_t limit, struct error *err)
{
    struct arena *arena = &survey->arena;
    *outline = (struct outline){
        .providers = arena_array(arena, 2 * limit, sizeof *outline->providers),
        .items = arena_array(arena, 2 * limit, sizeof *outline->items),
        .maps = arena_array(arena, 2 * limit * OUTLINE_MAX_LABELS, sizeof *outline->maps),
        .span_count = pairs->count < limit ? pairs->count : limit,
        .has_events = survey->has_events,
    };
    if (outline->providers == NULL || outline->items == NULL || outline->maps == NULL) {
        return error_no_memory(err);
    }
    struct maker maker = {.outline = outline, .survey = survey};
    map_init(&maker.names, sizeof(char));
    for (size_t i = 0; i < outline->span_count; i++) {
        add_item(&maker, pairs->items[i]->ends[0], pairs->items[i]);
    }
    outline->pairs_left_out = pairs->count - outline->span_count;
    add_events(&maker, limit);
    for (size_t i = 0; i < outline->item_count; i++) {
        name_item(&maker, &outline->items[i]);
    }
    outline->pack = name_pack(outline, name);
    map_deinit(&maker.names);
    return !maker.has_failed || error_no_memory(err);
}
