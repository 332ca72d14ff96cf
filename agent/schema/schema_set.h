/* schema_set.h: schemas by provider, id and version, and the names of their providers. */
#ifndef SCHEMA_SCHEMA_SET_H
#define SCHEMA_SCHEMA_SET_H

#include "base/arena.h"
#include "base/map.h"
#include "schema/schema.h"

/* What selects a schema. It has no padding, so it is compared and hashed as bytes. */
struct schema_key {
    struct guid provider;
    uint16_t id;
    uint16_t version;
    uint16_t kind;    /* An enum event_kind. */
    uint16_t session; /* 0 where it makes no difference. */
};

static inline struct schema_key schema_key_of(const struct schema *schema)
{
    return (struct schema_key){schema->provider, schema->id, schema->version, schema->kind, 0};
}

struct declared_term {
    const struct declared_term *next;
    struct guid provider;
    enum schema_term_kind kind;
    struct schema_term term;
};

struct schema_set {
    struct arena arena;   /* The schemas, and their names and fields. */
    struct map schemas;   /* struct schema_key -> const struct schema * */
    struct map providers; /* struct guid -> const char * */
    const struct declared_term *terms;
};

void schema_set_init(struct schema_set *set);
void schema_set_deinit(struct schema_set *set);

/* Each replaces what the set had under that key, but an unknown layout never replaces a known one.
 * What `schema` points to must be in the set's arena. False when memory runs out. */
bool schema_set_add(struct schema_set *set, const struct schema *schema);
bool schema_set_add_provider(struct schema_set *set, const struct guid *guid, const char *name);

/* The term's name must be in the set's arena. False when memory runs out. */
bool schema_set_add_term(struct schema_set *set, const struct guid *provider,
                         enum schema_term_kind kind, struct schema_term term);

/* Each returns NULL if there is none. The key's session is ignored. */
const struct schema *schema_set_find(const struct schema_set *set, struct schema_key key);
const char *schema_set_provider_name(const struct schema_set *set, const struct guid *guid);

/* Ignores case. */
bool schema_set_find_provider(const struct schema_set *set, const char *name, struct guid *guid);

#endif
