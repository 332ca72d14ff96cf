/* manifest_names.h: what the events of one provider of a manifest refer to by name. */
#ifndef SCHEMA_MANIFEST_NAMES_H
#define SCHEMA_MANIFEST_NAMES_H

#include "base/buffer.h"
#include "schema/layout.h"
#include "schema/schema_set.h"
#include "schema/xml.h"

struct manifest_names {
    struct schema_set *set;
    struct guid provider;
    struct error *err; /* Every failure goes here, without a place. */
    uint64_t next_channel;
    struct map definitions;
    struct buffer key;
};

struct manifest_named {
    const struct xml_element *element;
    struct layout layout; /* For the caller to keep a template's fields in. Zeroed at first. */
};

void manifest_names_init(struct manifest_names *names, struct schema_set *set,
                         const struct guid *provider, struct error *err);
void manifest_names_deinit(struct manifest_names *names);

/* Takes note of the element if it declares a template or a term. A term is also added to the set.
 */
bool manifest_names_define(struct manifest_names *names, const struct xml_element *element);

/* `element` is "level", "task", "opcode", "channel" or "keyword", and `task` is the event's or "".
 * A term that is undeclared but can be assumed has no name. */
bool manifest_names_find_term(struct manifest_names *names, const char *element, const char *task,
                              const char *name, size_t length, struct schema_term *term);

struct manifest_named *manifest_names_find_template(struct manifest_names *names, const char *name);

#endif
