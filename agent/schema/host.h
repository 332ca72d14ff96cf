/* host.h: what a catalog may ask of the machine that it runs on. The calls may be slow. */
#ifndef SCHEMA_HOST_H
#define SCHEMA_HOST_H

#include "base/cursor.h"
#include "base/guid.h"

/* `info` is a TRACE_EVENT_INFO, borrowed for the call. Returns false to end the visit. */
typedef bool schema_host_visitor(void *context, struct cursor info);

struct schema_host {
    /* Ignores case. */
    bool (*find_provider)(const char *name, struct guid *guid);
    /* Visits each event of the provider's installed manifest, if it has one. False if memory ran
     * out or the visitor ended it. */
    bool (*visit_events)(const struct guid *provider, schema_host_visitor *visit, void *context);
};

#endif
