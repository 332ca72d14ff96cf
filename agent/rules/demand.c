#include "rules/demand.h"

#include "base/buffer.h"
#include "event/keywords.h"

struct known_event {
    uint64_t keywords;
    uint16_t id;
    uint8_t level;
};

struct known_events {
    const struct known_event *items;
    size_t count;
};

static void note_schema(void *list, const struct schema *schema)
{
    struct known_event event = {schema->keywords & ~RESERVED_KEYWORDS, schema->id, schema->level};
    buffer_append(list, &event, sizeof event);
}

static bool knows_any_of(struct known_events known, const struct selector *from)
{
    for (size_t i = 0; from->kind == SELECT_IDS && i < known.count; i++) {
        if (known.items[i].id >= from->first_id && known.items[i].id <= from->last_id) {
            return true;
        }
    }
    return false;
}

static void add_selector(struct demand *demand, const struct selector *from,
                         struct known_events known)
{
    bool selects_any = from->kind == SELECT_NAME;
    demand->wants_tracelogging |= selects_any;
    for (uint32_t id = from->first_id; from->kind == SELECT_IDS && id <= from->last_id; id++) {
        if (provider_admits(from->provider, (uint16_t)id)) {
            id_set_add(&demand->ids, (uint16_t)id);
            selects_any = true;
        }
    }
    demand->is_used |= selects_any;
    if (selects_any && demand->unknown == NULL && !knows_any_of(known, from)) {
        demand->unknown = from;
    }
}

/* How many more unwanted events the bit would let through. */
static size_t cost_of(const struct demand *demand, struct known_events known, uint64_t bit)
{
    size_t cost = 0;
    for (size_t i = 0; i < known.count; i++) {
        const struct known_event *event = &known.items[i];
        cost += (event->keywords & bit) != 0 && (event->keywords & demand->any) == 0 &&
                event->level <= demand->level && !id_set_has(&demand->ids, event->id);
    }
    return cost;
}

static uint64_t cheapest_of(const struct demand *demand, struct known_events known, uint64_t bits)
{
    uint64_t best = 0;
    size_t best_cost = SIZE_MAX;
    for (; bits != 0; bits &= bits - 1) {
        uint64_t bit = bits & (0 - bits);
        size_t cost = cost_of(demand, known, bit);
        if (cost < best_cost) {
            best = bit;
            best_cost = cost;
        }
    }
    return best;
}

/* A version without keywords does not count if another has some. */
static bool wants_event_without_keywords(const struct demand *demand, struct known_events known)
{
    struct id_set with_keywords = {{0}};
    for (size_t i = 0; i < known.count; i++) {
        if (known.items[i].keywords != 0) {
            id_set_add(&with_keywords, known.items[i].id);
        }
    }
    for (size_t i = 0; i < known.count; i++) {
        uint16_t id = known.items[i].id;
        if (id_set_has(&demand->ids, id) && !id_set_has(&with_keywords, id)) {
            return true;
        }
    }
    return false;
}

/* Events with the fewest keywords choose first, since their bits often serve the others too. */
static void choose_keywords(struct demand *demand, struct known_events known)
{
    uint64_t defined = 0;
    for (int choices = 1; choices <= OWN_KEYWORD_BITS; choices++) {
        for (size_t i = 0; i < known.count; i++) {
            const struct known_event *event = &known.items[i];
            defined |= event->keywords;
            if (__builtin_popcountll(event->keywords) == choices &&
                id_set_has(&demand->ids, event->id) && (event->keywords & demand->any) == 0) {
                demand->any |= cheapest_of(demand, known, event->keywords);
            }
        }
    }
    demand->defines_keywords = defined != 0;
    if (!demand->defines_keywords) {
        demand->any = UINT64_MAX;
    } else if (demand->any == 0 || wants_event_without_keywords(demand, known)) {
        demand->any |= RESERVED_KEYWORDS;
    }
}

bool demand_derive(struct demand *demand, const struct ruleset *set,
                   const struct provider *provider, const struct catalog *catalog,
                   const bool *paused)
{
    struct buffer list = {0};
    catalog_visit_schemas(catalog, &provider->guid, note_schema, &list);
    struct known_events known = {(const void *)list.data, list.length / sizeof *known.items};
    *demand = (struct demand){.level = 1};
    for (const struct rule *rule = set->rules; rule != NULL; rule = rule->next) {
        for (const struct selector *from = rule->selectors; from != NULL; from = from->next) {
            if (rule->is_active && (paused == NULL || !paused[rule->index]) &&
                from->provider == provider) {
                add_selector(demand, from, known);
                demand->extended |= rule->extended & ~(unsigned)EXTENDED_STACK;
            }
        }
    }
    for (size_t i = 0; i < known.count; i++) {
        const struct known_event *event = &known.items[i];
        if (id_set_has(&demand->ids, event->id)) {
            demand->level = event->level > demand->level ? event->level : demand->level;
            demand->any |= provider->is_kernel_class ? event->keywords : 0;
        }
    }
    if (!provider->is_kernel_class) {
        choose_keywords(demand, known);
    }
    bool ok = !list.failed;
    buffer_deinit(&list);
    return ok;
}
