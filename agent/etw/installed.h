/* installed.h: the providers and schemas that are installed on this host, as TDH tells them. */
#ifndef ETW_INSTALLED_H
#define ETW_INSTALLED_H

#include "schema/host_details.h"

/* For catalog_set_host. NULL on any system but Windows. This call does not reach TDH yet. */
const struct schema_host *installed_schemas(void);

enum installed_as { INSTALLED_AS_NOTHING, INSTALLED_AS_MOF, INSTALLED_AS_MANIFEST };

/* A provider that has both MOF classes and a manifest counts as the latter. */
enum installed_as installed_as(const struct guid *provider);

/* This and the next are only for where installed_schemas is not NULL. */
const struct host_details *installed_details(void);

/* Visits those that have a manifest, then those that have MOF classes. */
bool installed_visit_providers(void (*visit)(void *context, const struct guid *provider,
                                             const char *name),
                               void *context, struct error *err);

#endif
