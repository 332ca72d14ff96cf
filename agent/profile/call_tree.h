/* call_tree.h: counts stacks, which share their outer frames. One thread. */
#ifndef PROFILE_CALL_TREE_H
#define PROFILE_CALL_TREE_H

#include "base/map.h"
#include "event/stack_join.h"
#include "stacks/code_map.h"

/* Stands for the inner frames that found no room. */
#define CALL_TREE_TRUNCATED "[truncated]"

/* A process, a whole stack and an instruction pointer. */
enum { CALL_TREE_MAX_DEPTH = 2 * STACK_MAX_HALF_FRAMES + 2 };

struct call_node {
    struct call_node *parent;
    struct call_node *child; /* These two are set by call_tree_finish. */
    struct call_node *sibling;
    struct code_frame frame;
    size_t depth;
    uint64_t total;
    uint64_t self;      /* Stacks that end here, */
    uint64_t truncated; /* and those that went on when there was no room. */
};

struct call_tree {
    struct call_node root; /* It has no frame, and its total is that of all stacks. */
    uint64_t truncated;
    size_t max_nodes;
    struct map nodes;
    struct map names;
};

/* The tree must not move afterwards. */
void call_tree_init(struct call_tree *tree, size_t max_nodes);
void call_tree_deinit(struct call_tree *tree);

/* Counts one stack, whose outermost frame comes first. It copies the names. */
void call_tree_add(struct call_tree *tree, const struct code_frame *frames, size_t count);

/* Call it once, after the last stack. Children are then in order of name and offset. */
void call_tree_finish(struct call_tree *tree);

/* Visits parents before their children, starting from the root. NULL at the end. */
const struct call_node *call_tree_next(const struct call_node *node);

/* Appends the node's lines of folded text: "outer;inner count". */
void call_tree_append_folded(struct buffer *out, const struct call_node *node);

#endif
