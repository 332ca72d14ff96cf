/* target.h: the resource as the one series `target_info`. */
#ifndef EXPORTERS_PROMETHEUS_TARGET_H
#define EXPORTERS_PROMETHEUS_TARGET_H

#include "aggregate/snapshot.h"

/* A snapshot of that series alone, or of none without attributes; NULL if memory ran out. Keys may
 * be any text. Those that become one label join their values with ';', in the order of the keys. */
struct snapshot *prometheus_target_create(const struct attribute *resource, size_t count);

#endif
