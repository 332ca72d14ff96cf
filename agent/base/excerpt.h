/* excerpt.h: finds places in the text of a YAML file, and quotes the line of one. */
#ifndef BASE_EXCERPT_H
#define BASE_EXCERPT_H

#include "base/node.h"

/* The character at a node's place. */
static inline const char *excerpt_find(const struct node *node)
{
    return node->source->text + node->offset;
}

/* The start of the node's line, or a place some KiB before the node if the line is longer. */
const char *excerpt_find_line(const struct node *node);

/* Moves a node's place on to `at`, which points into its source. */
void excerpt_move(struct node *node, const char *at);

/* The same to a line and column, counted as libyaml does but from 1. */
void excerpt_move_to(struct node *node, uint32_t line, uint32_t column);

/* Where the byte at `offset` of a scalar's text is written, whatever quotes, escapes and folded
 * lines come before it. */
const char *excerpt_find_in_scalar(const struct node *node, size_t offset);

/* Gives `err` the node's line and a caret. From a private source come only keys and punctuation,
 * and the value at the caret if the message shows it anyway. */
void excerpt_quote(const struct node *node, struct error *err);

#endif
