/* companion.h: the files of kernel events that a recording keeps beside its main one. */
#ifndef ETL_COMPANION_H
#define ETL_COMPANION_H

#include "base/buffer.h"

enum companion { COMPANION_KERNEL, COMPANION_RUNDOWN, COMPANION_COUNT };

/* Looks for NAME.kernel.etl or NAME.kernelRundown.etl beside NAME.etl, in any letter case, and
 * likewise for .etl.gz and .etlgz. `found` must be empty, and stays so if there is none. False only
 * if memory ran out. */
bool companion_find(const char *path, enum companion kind, struct buffer *found);

#endif
