/* tree.h: nested fields on one line, as the members of a JSON object or as name=value for people.
 * The caller writes what encloses them. */
#ifndef DUMP_TREE_H
#define DUMP_TREE_H

#include "dump/writer.h"

enum tree_style { TREE_JSON, TREE_TEXT };

struct decoder_result tree_put_fields(struct writer *writer, const struct record *record,
                                      enum tree_style style, struct buffer *out);

/* False if there was nothing to write. */
bool tree_put_extended(const struct event *event, enum tree_style style, struct buffer *out);

#endif
