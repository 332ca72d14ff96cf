/* host_details.h: an installed provider in full, with what only people need: the names of its
 * keywords and levels, and its maps. */
#ifndef SCHEMA_HOST_DETAILS_H
#define SCHEMA_HOST_DETAILS_H

#include "base/buffer.h"
#include "schema/catalog.h"

/* Each appends Windows' answer to `out`, or nothing if it has none. The calls may be slow. */
struct host_details {
    /* A PROVIDER_FIELD_INFOARRAY, for keywords or levels. */
    void (*read_terms)(const struct guid *provider, enum schema_term_kind kind, struct buffer *out);
    /* An EVENT_MAP_INFO. `name` is UTF-16, with its terminator. */
    void (*read_map)(const struct schema *schema, const void *name, struct buffer *out);
};

/* In place of catalog_load_installed, for a catalog that has a host and is shown no events. `name`
 * may be NULL. What is malformed or over a limit counts as refused. False when memory runs out. */
bool host_details_load(struct catalog *catalog, const struct host_details *details,
                       const struct guid *provider, const char *name);

#endif
