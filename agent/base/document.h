/* document.h: a YAML file as a tree whose nodes know their place. Anchors and aliases work; tags,
 * merge keys, duplicate keys and a second document are refused. A GUID in braces is text. */
#ifndef BASE_DOCUMENT_H
#define BASE_DOCUMENT_H

#include "base/arena.h"
#include "base/findings.h"

enum {
    DOCUMENT_MAX_BYTES = 1024 * 1024,
    DOCUMENT_MAX_DEPTH = 32,
    /* These two count with every alias expanded. */
    DOCUMENT_MAX_NODES = 100000,
    DOCUMENT_MAX_TEXT_BYTES = 4 * DOCUMENT_MAX_BYTES,
};

/* The tree lives in `arena`. `name` is what errors call the file. An empty document is an empty
 * map. */
struct node *document_parse(struct arena *arena, const char *name, const char *text, size_t length,
                            struct error *err);

/* The same for a file. With `findings` it goes on after a mistake that leaves the structure clear,
 * such as a duplicate key. No error quotes a value of a private file. */
struct node *document_read(struct arena *arena, const char *path, bool is_private,
                           struct findings *findings, struct error *err);

#endif
