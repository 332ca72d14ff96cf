/* etl_source.h: trace files as one source of events, merged by time. */
#ifndef ETL_ETL_SOURCE_H
#define ETL_ETL_SOURCE_H

#include "etl/inputs.h"
#include "event/sieve.h"
#include "event/source.h"

enum { ETL_SOURCE_MAX_FILES = INPUTS_MAX_TRACES };

/* Each file, and each trace in an archive, is one session, in the order given. `paths` is borrowed
 * for the call only, and the caller releases the result with its `close`. Archives are unpacked
 * here, and of traces only the headers are read; on failure, returns NULL and `err` names the file.
 *
 * Events with equal stamps come in the order of their files, then of their CPUs, then as written.
 * Damage between buffers is reported before the first event, damage within one when it is met. */
struct source *etl_source_open(const char *const *paths, size_t count, struct error *err);

/* Another reader of the traces of `first`, from their start. It unpacks nothing, and must be
 * closed before `first`. */
struct source *etl_source_open_again(const struct source *first, struct error *err);

/* From now on the source may count the events that `sieve` stops without handing them out. It
 * still gives those with extended data, and the first and last of the input. Borrows `sieve`. */
void etl_source_sift(struct source *source, const struct sieve *sieve);

#endif
