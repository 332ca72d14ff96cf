/* node.h: one node of a YAML document, and typed reads whose errors name the file and line.
 * Reads accept NULL for an absent key: they succeed and leave the result as it was. */
#ifndef BASE_NODE_H
#define BASE_NODE_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum node_kind { NODE_SCALAR, NODE_LIST, NODE_MAP };

/* The text of a file, for errors to quote. */
struct node_source {
    const char *text;
    bool is_private; /* Any value in it may be a secret. */
};

struct node {
    const char *file;
    const struct node_source *source; /* NULL for a value from the command line. */
    uint32_t line;                    /* From 1, as is the column. */
    uint32_t column;
    uint32_t offset;     /* The same place, in bytes of the source's text. */
    const char *text;    /* A scalar's; "" for the other kinds. */
    const char *written; /* If variables were expanded in `text`, what errors show in its stead. */
    enum node_kind kind;
    bool quoted;
    bool is_refused;     /* A finding has been kept for its text, so others would be sequels. */
    size_t count;        /* Items of a list, or pairs of a map. */
    struct node **keys;  /* A map's, all scalars. */
    struct node **items; /* A list's items, or a map's values. */
};

/* Fills `err` with "FILE:LINE:COLUMN: message" and an excerpt, and returns false. */
bool node_fail(const struct node *node, struct error *err, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* As node_fail, for a mistake at byte `offset` of a scalar's text. */
bool node_fail_at(const struct node *node, size_t offset, struct error *err, const char *format,
                  ...) PRINTF_LIKE(4, 5);

/* Puts the node's place in front of an error that has none, and returns false. */
bool node_wrap(const struct node *node, struct error *err);

/* The value of a key, ignoring case. NULL if it is absent or `map` is no map. */
const struct node *node_get(const struct node *map, const char *key);

/* The same, but absence is an error. */
const struct node *node_require(const struct node *map, const char *key, struct error *err);

/* Checks for a map with no key outside the NULL-ended `keys`; NULL allows any. A key written
 * without a value counts as an empty map. */
bool node_check_map(const struct node *node, const char *const *keys, struct error *err);

/* The same for one key of a map. */
bool node_check_key(const struct node *map, size_t index, const char *const *keys,
                    struct error *err);

/* For places that take one item or a list of them. */
size_t node_list_count(const struct node *node);
const struct node *node_list_item(const struct node *node, size_t index);

/* Text that is not empty. */
bool node_read_text(const struct node *node, const char **text, struct error *err);
bool node_read_bool(const struct node *node, bool *truth, struct error *err);

bool node_read_uint(const struct node *node, uint64_t min, uint64_t max, uint64_t *number,
                    struct error *err);
bool node_read_size(const struct node *node, uint64_t min, uint64_t max, uint64_t *bytes,
                    struct error *err);
bool node_read_duration(const struct node *node, int64_t min_ns, int64_t max_ns, int64_t *ns,
                        struct error *err);

/* The index of the node's text in the NULL-ended `names`, ignoring case. */
bool node_read_choice(const struct node *node, const char *const *names, size_t *index,
                      struct error *err);

#endif
