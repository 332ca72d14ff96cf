/* excerpt.h: finds places in the text of a YAML file, and quotes the line of one. */
#ifndef BASE_EXCERPT_H
#define BASE_EXCERPT_H

#include "base/node.h"

/* The start of a line, counted from 1 as libyaml counts them, or the end of the text. */
const char *excerpt_find_line(const struct node_source *source, uint32_t line);

/* The character at a node's line and column. */
const char *excerpt_find(const struct node *node);

/* Moves a node's line and column on to `at`, which points into its source. */
void excerpt_move(struct node *node, const char *at);

/* Where the byte at `offset` of a scalar's text is written, whatever quotes, escapes and folded
 * lines come before it. */
const char *excerpt_find_in_scalar(const struct node *node, size_t offset);

/* Gives `err` the node's line and a caret. From a private source come only keys and punctuation,
 * and the value at the caret if the message shows it anyway. */
void excerpt_quote(const struct node *node, struct error *err);

#endif
