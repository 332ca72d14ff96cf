#include "profile/call_tree.h"

#include <inttypes.h>
#include <string.h>

void call_tree_init(struct call_tree *tree, size_t max_nodes)
{
    *tree = (struct call_tree){.max_nodes = max_nodes};
    map_init(&tree->nodes, sizeof(struct call_node));
    map_init(&tree->names, sizeof(char));
}

void call_tree_deinit(struct call_tree *tree)
{
    map_deinit(&tree->nodes);
    map_deinit(&tree->names);
}

static void *find_or_add(const struct call_tree *tree, struct map *map, const void *key,
                         size_t size)
{
    void *value = map_find(map, key, size);
    return value != NULL || tree->nodes.count >= tree->max_nodes ? value
                                                                 : map_insert(map, key, size);
}

static struct call_node *descend(struct call_tree *tree, struct call_node *parent,
                                 struct code_frame frame)
{
    size_t size = strlen(frame.name) + 1;
    const void *entry = find_or_add(tree, &tree->names, frame.name, size);
    if (entry == NULL) {
        return NULL;
    }
    frame.name = map_key(&tree->names, entry, &size);
    const uint64_t key[] = {(uintptr_t)parent, (uintptr_t)entry + frame.is_bare, frame.offset};
    struct call_node *node = find_or_add(tree, &tree->nodes, key, sizeof key);
    if (node != NULL && node->parent == NULL) {
        *node = (struct call_node){.parent = parent, .frame = frame, .depth = parent->depth + 1};
    }
    return node;
}

void call_tree_add(struct call_tree *tree, const struct code_frame *frames, size_t count)
{
    struct call_node *node = &tree->root;
    node->total++;
    for (size_t i = 0; i < count; i++) {
        struct call_node *child = i < CALL_TREE_MAX_DEPTH ? descend(tree, node, frames[i]) : NULL;
        if (child == NULL) {
            node->truncated++;
            tree->truncated++;
            return;
        }
        node = child;
        node->total++;
    }
    node->self++;
}

static bool is_before(const struct call_node *a, const struct call_node *b)
{
    int order = a->frame.name == b->frame.name ? 0 : strcmp(a->frame.name, b->frame.name);
    return order != 0 ? order < 0 : a->frame.offset <= b->frame.offset;
}

static struct call_node *merge(struct call_node *a, struct call_node *b)
{
    struct call_node *first = NULL;
    struct call_node **link = &first;
    while (a != NULL && b != NULL) {
        struct call_node **taken = is_before(a, b) ? &a : &b;
        *link = *taken;
        link = &(*taken)->sibling;
        *taken = *link;
    }
    *link = a != NULL ? a : b;
    return first;
}

/* A merge sort, as it needs no memory: a full tree may have taken the last. */
static struct call_node *sort_siblings(struct call_node *rest)
{
    struct call_node *runs[64] = {NULL}; /* Each is empty, or twice as long as the one before. */
    while (rest != NULL) {
        struct call_node *run = rest;
        rest = run->sibling;
        run->sibling = NULL;
        size_t at = 0;
        for (; runs[at] != NULL; at++) {
            run = merge(runs[at], run);
            runs[at] = NULL;
        }
        runs[at] = run;
    }
    for (size_t at = 0; at < COUNT_OF(runs); at++) {
        rest = merge(runs[at], rest);
    }
    return rest;
}

void call_tree_finish(struct call_tree *tree)
{
    for (struct call_node *node = map_oldest(&tree->nodes); node != NULL; node = map_newer(node)) {
        node->sibling = node->parent->child;
        node->parent->child = node;
    }
    tree->root.child = sort_siblings(tree->root.child);
    for (struct call_node *node = map_oldest(&tree->nodes); node != NULL; node = map_newer(node)) {
        node->child = sort_siblings(node->child);
    }
}

const struct call_node *call_tree_next(const struct call_node *node)
{
    if (node->child != NULL) {
        return node->child;
    }
    while (node != NULL && node->sibling == NULL) {
        node = node->parent;
    }
    return node == NULL ? NULL : node->sibling;
}

static void append_path(struct buffer *out, const struct call_node *node)
{
    const struct call_node *path[CALL_TREE_MAX_DEPTH];
    size_t count = 0;
    for (; node->parent != NULL; node = node->parent) {
        path[count++] = node;
    }
    while (count-- > 0) {
        code_frame_append(out, &path[count]->frame);
        buffer_append_text(out, count > 0 ? ";" : "");
    }
}

void call_tree_append_folded(struct buffer *out, const struct call_node *node)
{
    if (node->self > 0) {
        append_path(out, node);
        buffer_printf(out, " %" PRIu64 "\n", node->self);
    }
    if (node->truncated > 0) {
        append_path(out, node);
        buffer_printf(out, "%s" CALL_TREE_TRUNCATED " %" PRIu64 "\n",
                      node->parent == NULL ? "" : ";", node->truncated);
    }
}
