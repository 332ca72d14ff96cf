#include "profile/flame.h"

#include <inttypes.h>
#include <string.h>

#include "base/json.h"

struct flame {
    struct buffer *out;
    struct map names; /* The address of a name -> its index */
    uint64_t least;   /* The smallest total that is shown. */
    size_t count;
};

static uint64_t hidden_below(const struct call_node *node, uint64_t least)
{
    uint64_t hidden = node->truncated;
    for (const struct call_node *child = node->child; child != NULL; child = child->sibling) {
        hidden += child->total < least ? child->total : 0;
    }
    return hidden;
}

static size_t count_frames(const struct call_node *root, uint64_t least)
{
    size_t count = 0;
    for (const struct call_node *node = root; node != NULL; node = call_tree_next(node)) {
        if (node->total >= least) {
            count += hidden_below(node, least) > 0 ? 2 : 1;
        }
    }
    return count;
}

static void append_frame(struct flame *flame, size_t depth, const struct code_frame *frame,
                         uint64_t total)
{
    size_t *index = map_find(&flame->names, &frame->name, sizeof frame->name);
    if (index == NULL) {
        index = map_insert(&flame->names, &frame->name, sizeof frame->name);
        if (index == NULL) {
            flame->out->failed = true;
            return;
        }
        *index = flame->names.count - 1;
    }
    buffer_printf(flame->out, "%s[%" PRIu64 ",%" PRIu64 ",", flame->count++ > 0 ? "," : "",
                  (uint64_t)depth, (uint64_t)*index);
    if (frame->is_bare) {
        buffer_append_text(flame->out, "null");
    } else {
        buffer_printf(flame->out, "\"%" PRIx64 "\"", frame->offset);
    }
    buffer_printf(flame->out, ",%" PRIu64 "]", total);
}

static void append_frames(struct flame *flame, const struct call_node *root)
{
    static const struct code_frame truncated = {CALL_TREE_TRUNCATED, 0, true};
    for (const struct call_node *node = root; node != NULL; node = call_tree_next(node)) {
        if (node->total < flame->least) {
            continue;
        }
        if (node != root) {
            append_frame(flame, node->depth, &node->frame, node->total);
        }
        uint64_t hidden = hidden_below(node, flame->least);
        if (hidden > 0) {
            append_frame(flame, node->depth + 1, &truncated, hidden);
        }
    }
}

static void append_names(const struct flame *flame)
{
    for (const size_t *index = map_oldest(&flame->names); index != NULL; index = map_newer(index)) {
        const char *name = NULL;
        size_t size = 0;
        memcpy(&name, map_key(&flame->names, index, &size), sizeof name);
        buffer_append_text(flame->out, *index > 0 ? "," : "");
        json_append_string(flame->out, name);
    }
}

void flame_write_json(const struct profile *profile, struct buffer *out)
{
    const struct call_node *root = &profile->tree.root;
    struct flame flame = {.out = out, .least = 1};
    while (count_frames(root, flame.least) > FLAME_MAX_FRAMES) {
        flame.least *= 2;
    }
    map_init(&flame.names, sizeof(size_t));
    buffer_printf(out,
                  "{\"unit\":\"%s\",\"total\":%" PRIu64 ",\"idle\":%" PRIu64
                  ",\"stackless\":%" PRIu64 ",\"halved\":%" PRIu64 ",\"unnamed\":%" PRIu64
                  ",\"frames\":[",
                  profile->is_sampled ? "sample" : "event", root->total, profile->idle,
                  profile->stackless, profile->undefined + profile->refused, profile->unmapped);
    append_frames(&flame, root);
    buffer_append_text(out, "],\"names\":[");
    append_names(&flame);
    buffer_append_text(out, "]}");
    map_deinit(&flame.names);
}
