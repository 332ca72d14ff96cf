/* spool.h: the folder of the disk queue, with a file for each batch. docs/delivery.md gives the
 * format. It logs its own failures, at a limited rate. One thread uses a spool. */
#ifndef EXPORTERS_OTLP_SPOOL_H
#define EXPORTERS_OTLP_SPOOL_H

#include "base/error.h"
#include "exporters/otlp/batch.h"
#include "exporters/otlp/stats.h"

struct otlp_spool;

/* Makes the folder if need be, and keeps other agents out of it. */
struct otlp_spool *otlp_spool_open(const char *folder, struct error *err);

/* Takes over a stub. */
typedef void otlp_spool_found(void *context, enum otlp_signal signal, struct otlp_batch *stub);

/* Reports the batches in the folder, oldest first, from their names alone. Call it once, before
 * any write. After a failure none was reported. */
bool otlp_spool_list(struct otlp_spool *spool, otlp_spool_found *found, void *context,
                     struct error *err);

/* What a batch's file takes of the disk. */
uint64_t otlp_spool_cost(const struct otlp_batch *batch);

/* Sets `batch->file`. A failure leaves no file behind. A folder that is gone is made again. */
bool otlp_spool_write(struct otlp_spool *spool, enum otlp_signal signal, struct otlp_batch *batch);

/* A copy of the stub with its body, to release with mem_free. Else NULL, and `failure` is CORRUPT
 * if the file is gone or damaged; the other kinds may pass. */
struct otlp_batch *otlp_spool_read(struct otlp_spool *spool, enum otlp_signal signal,
                                   const struct otlp_batch *stub, enum error_kind *failure);

bool otlp_spool_remove(struct otlp_spool *spool, enum otlp_signal signal,
                       const struct otlp_batch *batch);

/* Leaves the files. Accepts NULL. */
void otlp_spool_close(struct otlp_spool *spool);

#endif
