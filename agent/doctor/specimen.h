/* specimen.h: the events that the doctor writes through its own providers, the pack that reads
 * them, and what must come of them. */
#ifndef DOCTOR_SPECIMEN_H
#define DOCTOR_SPECIMEN_H

#include "aggregate/snapshot.h"
#include "aggregate/span_batch.h"
#include "base/error.h"

enum specimen_form { SPECIMEN_MANIFEST, SPECIMEN_TRACELOGGING, SPECIMEN_FORMS };
enum { SPECIMEN_TOKEN_LENGTH = 16 };

extern const char specimen_pack[];

/* A start and a stop event in each form. */
struct specimen {
    uint64_t handles[SPECIMEN_FORMS];
    char token[SPECIMEN_TOKEN_LENGTH + 1]; /* Random: any process can write as these providers. */
    struct specimen_timing {
        int64_t start_unix_ns;
        int64_t shortest_ns; /* Each event was stamped between two readings of the clock. */
        int64_t longest_ns;
    } timings[SPECIMEN_FORMS];
};

/* Registers the providers. Close a zeroed specimen, and after a failure, too. */
bool specimen_open(struct specimen *specimen, struct error *err);
void specimen_close(struct specimen *specimen);

bool specimen_write(struct specimen *specimen, enum specimen_form form, struct error *err);

/* NULL if it has not come. */
const struct span_record *specimen_find_span(const struct specimen *specimen,
                                             enum specimen_form form,
                                             const struct span_batch *spans);

/* Whether the counter and the span are what was written. */
bool specimen_verify(const struct specimen *specimen, enum specimen_form form,
                     const struct snapshot *metrics, const struct span_batch *spans,
                     struct error *err);

#endif
