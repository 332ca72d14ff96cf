/* xml.h: an XML document as a tree of elements and attributes. Text is left out. A document type
 * declaration is refused, so no entity is ever expanded. */
#ifndef SCHEMA_XML_H
#define SCHEMA_XML_H

#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

enum { XML_MAX_DEPTH = 64, XML_MAX_ATTRIBUTES = 64 /* Of one element. */ };

struct xml_element {
    const char *name;        /* Without its namespace prefix. */
    const char **attributes; /* Names and values in turn, then NULL. */
    struct xml_element *parent;
    struct xml_element *first_child;
    struct xml_element *next; /* Sibling. */
    uint32_t line;
};

struct xml_input {
    const char *name; /* What errors call the file. */
    const char *text; /* UTF-8, whatever its declaration says. */
    size_t length;    /* Below 2 GiB. */
    size_t max_elements;
};

/* Returns the root, which lives in `arena`. */
const struct xml_element *xml_parse(struct arena *arena, const struct xml_input *input,
                                    struct error *err);

/* If it is absent, these give NULL, "", and NULL with an error that has no place yet. */
const char *xml_attribute(const struct xml_element *element, const char *name);
const char *xml_attribute_or_empty(const struct xml_element *element, const char *name);
const char *xml_require(const struct xml_element *element, const char *name, struct error *err);

bool xml_is(const struct xml_element *element, const char *name);

/* The element after `element` in document order, or NULL when that is outside `top`. */
const struct xml_element *xml_following(const struct xml_element *element,
                                        const struct xml_element *top);

/* What follows the prefix of a name such as win:Start. */
const char *xml_local_name(const char *name);

#endif
