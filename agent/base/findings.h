/* findings.h: collects the mistakes in a configuration and its packs, so that one run can report
 * them all. A zeroed collector is ready for use. Where a function takes NULL for it, the first
 * mistake ends the work. */
#ifndef BASE_FINDINGS_H
#define BASE_FINDINGS_H

#include "base/buffer.h"
#include "base/node.h"

enum { FINDINGS_MAX = 100 };

struct findings {
    struct buffer kept; /* Of struct error: by file as first met, then by line and column. */
    size_t count;
    size_t offered; /* Repeats included, so it tells whether a stage of loading went wrong. */
    bool is_cut;    /* Work stopped, as there were too many. */
};

/* Whether work can go on after a step whose result is `ok`. It can after a mistake of the user's,
 * which is then kept, once however often it is met. It cannot after any other kind of error or a
 * mistake too many; `err` is left for the caller. */
bool findings_keep(struct findings *findings, bool ok, const struct error *err);

/* As node_check_map, but each unknown key is kept, and is then no failure. */
bool findings_check_map(struct findings *findings, const struct node *node, const char *const *keys,
                        struct error *err);

/* Each as a compiler would show it: the place and the cause, the line, and a caret. */
void findings_write(const struct findings *findings, struct buffer *out);

void findings_deinit(struct findings *findings);

#endif
