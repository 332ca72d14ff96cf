#include "draft/pairs.h"

#include <stdlib.h>

#include "base/timestamp.h"
#include "draft/labels.h"

enum { START, STOP, NEITHER };
enum { OPCODE_START = 1, OPCODE_STOP = 2, LEVEL_VERBOSE = 5, MAX_OPEN = 200000 };

#define STARTS "start started starting begin began enter"
#define STOPS "stop stopped end ended complete completed finish finished exit leave done"
#define CREATES "create created open opened"
#define DESTROYS "destroy destroyed delete deleted close closed"

/* How one kind of event could take part in a pair. */
struct role {
    struct survey_kind *kind;
    int end;
    bool is_declared;
    bool is_lifetime;
    struct words stem;
};

static struct role role_of(struct survey_kind *kind)
{
    struct words words = words_split(kind->name);
    struct role role = {kind, NEITHER, false, false, words_without(&words, STARTS " " STOPS " v")};
    bool starts = words_have(&words, STARTS);
    bool creates = words_have(&words, CREATES);
    if (kind->opcode == OPCODE_START || kind->opcode == OPCODE_STOP) {
        role.end = kind->opcode == OPCODE_START ? START : STOP;
        role.is_declared = true;
    } else if (words_have(&words, "dc rundown")) {
        role.end = NEITHER;
    } else if (starts != words_have(&words, STOPS)) {
        role.end = starts ? START : STOP;
    } else if (creates != words_have(&words, DESTROYS)) {
        role.end = creates ? START : STOP;
        role.is_lifetime = true;
        role.stem = words_without(&words, CREATES " " DESTROYS " v");
    }
    return role;
}

static bool belong_together(const struct role *start, const struct role *stop)
{
    bool are_declared = start->is_declared && stop->is_declared;
    if (stop->end != STOP || start->kind->provider != stop->kind->provider ||
        start->is_lifetime != stop->is_lifetime) {
        return false;
    }
    if (start->stem.text[0] != '\0' && strcmp(start->stem.text, stop->stem.text) == 0) {
        return true;
    }
    bool are_nameless = start->stem.text[0] == '\0' && stop->stem.text[0] == '\0';
    return are_declared && start->kind->task == stop->kind->task &&
           (are_nameless || (start->kind->task != 0 && !start->kind->is_named));
}

static void add_key(struct pair *pair, enum pair_key_kind kind, const struct survey_field *start,
                    const struct survey_field *stop)
{
    if (pair->key_count < PAIR_MAX_KEYS) {
        pair->keys[pair->key_count++] = (struct pair_key){.kind = kind, .fields = {start, stop}};
    }
}

/* The stop's field of the same name and type, if such a field can be a key. */
static const struct survey_field *twin_of(const struct pair *pair, const struct survey_field *field)
{
    const struct survey_field *twin = survey_find_field(pair->ends[STOP], field->schema->name);
    enum value_type type = schema_field_type(field->schema);
    bool fits = field->is_usable && twin != NULL && schema_field_type(twin->schema) == type;
    return fits && (type == VALUE_INT || type == VALUE_GUID || type == VALUE_STR) ? twin : NULL;
}

static void list_keys(struct pair *pair)
{
    const struct survey_kind *start = pair->ends[START];
    if (!pair->is_lifetime) {
        add_key(pair, PAIR_KEY_ACTIVITY, NULL, NULL);
        add_key(pair, PAIR_KEY_THREAD, NULL, NULL);
    }
    for (int round = 0; round < 2; round++) {
        for (const struct survey_field *field = start->fields;
             start->field_count > 0 && field < start->fields + start->field_count; field++) {
            const struct survey_field *twin = twin_of(pair, field);
            if (twin != NULL && labels_is_identity(field) == (round == 0)) {
                add_key(pair, PAIR_KEY_PROCESS_AND_FIELD, field, twin);
                add_key(pair, PAIR_KEY_FIELD, field, twin);
            }
        }
    }
}

/* A small number is unique only within its process, but the kernel logs in anyone's. */
static bool needs_process(const struct pair *pair, const struct schema_field *field)
{
    const char *provider = pair->ends[START]->provider->name;
    struct words words = words_split(provider != NULL ? provider : "");
    return field->in_type != FIELD_IN_GUID && field->in_type != FIELD_IN_POINTER &&
           field->in_type != FIELD_IN_HEX64 && !words_have(&words, "kernel");
}

static const struct pair_key *guess_key(struct pair *pair)
{
    for (size_t i = 0; i < pair->key_count; i++) {
        const struct pair_key *key = &pair->keys[i];
        const struct survey_field *field = key->fields[START];
        struct words words = words_split(field != NULL ? field->schema->name : "");
        if (field != NULL && labels_is_identity(field) && !words_have(&words, "instance") &&
            (key->kind == PAIR_KEY_PROCESS_AND_FIELD) == needs_process(pair, field->schema)) {
            return key;
        }
    }
    pair->keys[0] = (struct pair_key){.kind = PAIR_KEY_ACTIVITY_OR_THREAD};
    return pair->is_lifetime ? NULL : &pair->keys[0];
}

static uint64_t merit(const struct pair_key *key)
{
    return key->matched > key->replaced ? key->matched - key->replaced : 0;
}

/* Among keys that join equally well: a field that never changed joins only what did not overlap. */
static int trust(const struct pair_key *key)
{
    if (key->fields[START] == NULL) {
        return 1;
    }
    return key->varies ? 2 + labels_is_identity(key->fields[START]) : 0;
}

/* The activity id is the provider's own word. It stands unless another key joins twice as many. */
static const struct pair_key *best_key(const struct pair *pair)
{
    const struct pair_key *best = &pair->keys[0];
    for (const struct pair_key *key = best; key < pair->keys + pair->key_count; key++) {
        if (merit(key) > merit(best) || (merit(key) == merit(best) && trust(key) > trust(best))) {
            best = key;
        }
    }
    if (pair->keys[0].kind == PAIR_KEY_ACTIVITY && 2 * merit(&pair->keys[0]) > merit(best)) {
        best = &pair->keys[0];
    }
    return merit(best) > 0 ? best : NULL;
}

struct trial {
    struct hash_key hash_key;
    struct map open; /* The times of starts that wait, by pair, key and value. */
    bool has_failed;
};

/* 0 if the event has no such key. */
static uint64_t hash_of(const struct trial *trial, const struct pair_key *key, int end,
                        const struct survey_sample *sample)
{
    const struct event *event = sample->event;
    if (key->kind == PAIR_KEY_ACTIVITY) {
        return event->activity == NULL || guid_is_zero(event->activity)
                   ? 0
                   : 1 | hash_bytes(&trial->hash_key, event->activity, sizeof *event->activity);
    }
    if (key->kind == PAIR_KEY_THREAD) {
        return event->tid == EVENT_NO_ID ? 0 : (uint64_t)event->tid + 1;
    }
    bool lacks_process = key->kind == PAIR_KEY_PROCESS_AND_FIELD && event->pid == EVENT_NO_ID;
    return lacks_process ? 0 : sample->hashes[key->fields[end] - sample->kind->fields];
}

static void try_key(struct trial *trial, struct pair *pair, size_t index, int end,
                    const struct survey_sample *sample)
{
    struct pair_key *key = &pair->keys[index];
    uint64_t hash = hash_of(trial, key, end, sample);
    if (hash == 0) {
        return;
    }
    const uint64_t entry[] = {pair->index * PAIR_MAX_KEYS + index, hash,
                              key->kind == PAIR_KEY_PROCESS_AND_FIELD ? sample->event->pid : 0};
    int64_t now_ns = event_time(sample->event);
    int64_t *open = map_find(&trial->open, entry, sizeof entry);
    if (end == STOP) {
        if (open != NULL) {
            int64_t took_ns = timestamp_subtract(now_ns, *open);
            key->longest_ns = took_ns > key->longest_ns ? took_ns : key->longest_ns;
            key->matched++;
            map_remove(&trial->open, open);
        }
        return;
    }
    key->varies |= key->last_hash != 0 && key->last_hash != hash;
    key->last_hash = hash;
    key->replaced += open != NULL;
    if (open == NULL && trial->open.count == MAX_OPEN) {
        map_remove(&trial->open, map_oldest(&trial->open));
    }
    open = open != NULL ? open : map_insert(&trial->open, entry, sizeof entry);
    trial->has_failed |= open == NULL;
    if (open != NULL) {
        *open = now_ns;
    }
}

static void try_sample(void *context, const struct survey_sample *sample)
{
    for (struct pair *pair = sample->kind->pairs; pair != NULL;) {
        int end = pair->ends[START] == sample->kind ? START : STOP;
        for (size_t i = 0; i < pair->key_count; i++) {
            try_key(context, pair, i, end, sample);
        }
        pair = pair->next_of[end];
    }
}

static bool try_keys(struct survey *survey, const struct feed *feed, struct error *err)
{
    struct trial trial = {.hash_key = survey->hash_key};
    map_init(&trial.open, sizeof(int64_t));
    bool ok = survey_visit_events(survey, feed, try_sample, &trial, err);
    map_deinit(&trial.open);
    return ok && (!trial.has_failed || error_no_memory(err));
}

static bool add_pair(struct pairs *pairs, struct arena *arena, const struct role *start,
                     const struct role *stop)
{
    if (pairs->count == PAIRS_MAX) {
        pairs->untried++;
        return true;
    }
    struct pair *pair = arena_alloc(arena, sizeof *pair);
    if (pair == NULL) {
        return false;
    }
    *pair = (struct pair){.ends = {start->kind, stop->kind},
                          .stem = start->stem,
                          .is_declared = start->is_declared && stop->is_declared,
                          .is_lifetime = start->is_lifetime,
                          .next_of = {start->kind->pairs, stop->kind->pairs},
                          .index = pairs->count};
    start->kind->pairs = stop->kind->pairs = pairs->items[pairs->count++] = pair;
    list_keys(pair);
    return true;
}

static bool list_candidates(struct pairs *pairs, struct survey *survey)
{
    struct role *roles = arena_array(&survey->arena, survey->kinds.count, sizeof *roles);
    size_t count = 0;
    *pairs = (struct pairs){.items = arena_array(&survey->arena, PAIRS_MAX, sizeof(struct pair *))};
    bool ok = roles != NULL && pairs->items != NULL;
    for (struct survey_kind *kind = map_oldest(&survey->kinds); ok && kind != NULL;
         kind = map_newer(kind)) {
        roles[count] = role_of(kind);
        count += roles[count].end != NEITHER;
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; ok && roles[i].end == START && j < count; j++) {
            ok = !belong_together(&roles[i], &roles[j]) ||
                 add_pair(pairs, &survey->arena, &roles[i], &roles[j]);
        }
    }
    return ok;
}

/* Lower is likelier. A stop's id usually follows that of its start. */
static uint32_t distance(const struct pair *pair)
{
    int step = pair->ends[STOP]->id - pair->ends[START]->id;
    return (uint32_t)(step >= 0 ? 2 * step : 1 - 2 * step);
}

static int compare_pairs(const void *left, const void *right)
{
    const struct pair *both[] = {*(struct pair *const *)left, *(struct pair *const *)right};
    uint64_t orders[2][7];
    for (size_t i = 0; i < 2; i++) {
        const struct pair *pair = both[i];
        const uint64_t order[] = {!pair->is_declared,
                                  UINT64_MAX - merit(pair->key),
                                  pair->ends[START]->level >= LEVEL_VERBOSE,
                                  pair->key->fields[START] == NULL,
                                  pair->is_lifetime,
                                  distance(pair),
                                  pair->index};
        memcpy(orders[i], order, sizeof order);
    }
    for (size_t i = 0; i < COUNT_OF(orders[0]); i++) {
        if (orders[0][i] != orders[1][i]) {
            return orders[0][i] < orders[1][i] ? -1 : 1;
        }
    }
    return 0;
}

static void keep_best(struct pairs *pairs, bool were_tried)
{
    size_t count = 0;
    for (size_t i = 0; i < pairs->count; i++) {
        struct pair *pair = pairs->items[i];
        pair->key = were_tried ? best_key(pair) : guess_key(pair);
        pairs->items[count] = pair;
        count += pair->key != NULL;
    }
    qsort((void *)pairs->items, count, sizeof(struct pair *), compare_pairs);
    pairs->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct pair *pair = pairs->items[i];
        if (!pair->ends[START]->is_taken && !pair->ends[STOP]->is_taken) {
            pair->ends[START]->is_taken = pair->ends[STOP]->is_taken = true;
            pairs->items[pairs->count++] = pair;
        }
    }
}

bool pairs_find(struct pairs *pairs, struct survey *survey, const struct feed *feed,
                struct error *err)
{
    if (!list_candidates(pairs, survey)) {
        return error_no_memory(err);
    }
    if (feed != NULL && pairs->count > 0 && !try_keys(survey, feed, err)) {
        return false;
    }
    keep_best(pairs, feed != NULL);
    return true;
}
