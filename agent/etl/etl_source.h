/* etl_source.h: trace files as one source of events, merged by time. */
#ifndef ETL_ETL_SOURCE_H
#define ETL_ETL_SOURCE_H

#include "event/source.h"

enum { ETL_SOURCE_MAX_FILES = 512 };

/* Each file is one session, in the order given. `paths` is borrowed for the call only, and the
 * caller releases the result with its `close`. Only the files' headers are read here; on failure,
 * returns NULL and `err` names the file.
 *
 * Events with equal stamps come in the order of their files, then of their CPUs, then as written.
 * Damage between buffers is reported before the first event, damage within one when it is met. */
struct source *etl_source_open(const char *const *paths, size_t count, struct error *err);

#endif
