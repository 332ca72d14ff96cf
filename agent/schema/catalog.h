/* catalog.h: every schema that is known, and which of them describes an event. One thread. */
#ifndef SCHEMA_CATALOG_H
#define SCHEMA_CATALOG_H

#include "base/error.h"
#include "base/suggestion.h"
#include "schema/host.h"
#include "schema/schema.h"

struct catalog;

/* Starts with the built-in schemas. */
struct catalog *catalog_create(struct error *err);
void catalog_destroy(struct catalog *catalog);

/* Loads a manifest, or each *.man and *.xml file below a folder. A later layout of an event goes
 * before an earlier one. After a failure the catalog may hold a part of the file. */
bool catalog_load_manifests(struct catalog *catalog, const char *path, struct error *err);

/* The same for the .tmf files that describe WPP messages. */
bool catalog_load_tmf(struct catalog *catalog, const char *path, struct error *err);

/* Lets the next two functions ask the host. Accepts NULL, as does a catalog without this call. */
void catalog_set_host(struct catalog *catalog, const struct schema_host *host);

/* Finds a provider that is installed on the host by name, ignoring case. */
bool catalog_find_installed(struct catalog *catalog, const char *name, struct guid *guid);

/* Loads all schemas that the host has installed for a provider, once, so that
 * catalog_visit_schemas sees them. It may have none. Fails only when memory runs out. */
bool catalog_load_installed(struct catalog *catalog, const struct guid *provider,
                            struct error *err);

/* Whether the host's schema for such an event would be used, and is not here yet. */
bool catalog_lacks_host_schema(const struct catalog *catalog, const struct event *event);

/* Takes the host's TRACE_EVENT_INFO for such an event. One that is malformed or over a limit is
 * counted as refused. */
void catalog_add_host_schema(struct catalog *catalog, const struct event *event,
                             struct cursor info);

/* Whether the provider's schemas are known from any place but its own events. */
bool catalog_describes_provider(const struct catalog *catalog, const struct guid *provider);

/* From now on, the records with which merging describes events teach nothing. In a live session
 * any process can write one. */
void catalog_ignore_embedded(struct catalog *catalog);

/* Show it every event, in order: it takes in those that carry schemas, and costs the others a few
 * instructions. */
void catalog_observe(struct catalog *catalog, const struct event *event);

/* The event's schema, or NULL. A TraceLogging event is read by its own metadata. For the others
 * the order is: the user's manifests, schemas embedded in the same trace, the host's, the built-in
 * ones, those embedded in another trace, the manifest that the event's process sent. The built-in
 * kernel classes come right after the user's, and a schema whose layout is unknown last of all.
 * Where layouts differ, the first that ends with the payload wins, else the first whose fields are
 * all there, else the first. */
const struct schema *catalog_find(struct catalog *catalog, const struct event *event);

/* The same, for a caller that remembers answers. If `is_lasting` is set, this one holds for all
 * events of the same provider, id, version, kind and session, until the generation changes. */
const struct schema *catalog_find_lasting(struct catalog *catalog, const struct event *event,
                                          bool *is_lasting);

/* Where the catalog keeps a number, never 0, that changes whenever its answers may have. */
const uint64_t *catalog_generation(const struct catalog *catalog);

/* For made-up events: the schema of any event whose layout nothing else gives. It is borrowed, and
 * NULL ends that. */
void catalog_assume(struct catalog *catalog, const struct schema *schema);

/* Schemas in the trace that were malformed or over a limit. */
uint64_t catalog_refused_count(const struct catalog *catalog);

/* Finds a provider by name, ignoring case, among the user's manifests and the built-in schemas.
 * Kernel classes are named "kernel/Process" and so on. */
bool catalog_find_provider(const struct catalog *catalog, const char *name, struct guid *guid);

/* NULL if it is not known. A name that came from a trace is valid UTF-8, but untrusted. */
const char *catalog_provider_name(const struct catalog *catalog, const struct guid *guid);

void catalog_suggest_provider(const struct catalog *catalog, struct suggestion *suggestion);

/* Calls `visit`, in a fixed order, for each schema of a provider that catalog_find could return
 * before any event has been seen. */
void catalog_visit_schemas(const struct catalog *catalog, const struct guid *provider,
                           void (*visit)(void *context, const struct schema *schema),
                           void *context);

/* Calls `visit` once for each provider that has a name or a schema so far, from any source, in a
 * fixed order. `name` may be NULL. False when memory runs out. */
bool catalog_visit_providers(const struct catalog *catalog,
                             void (*visit)(void *context, const struct guid *provider,
                                           const char *name),
                             void *context);

/* Like catalog_visit_schemas, but with those that events have taught so far: one for each id and
 * version, and each distinct TraceLogging schema that catalog_find has returned. */
void catalog_visit_all_schemas(const struct catalog *catalog, const struct guid *provider,
                               void (*visit)(void *context, const struct schema *schema),
                               void *context);

/* Calls `visit`, in order of value and then name, for each distinct keyword, level, task, opcode or
 * channel that the provider's manifest declares or one of its schemas names. False when memory
 * runs out. */
bool catalog_visit_terms(const struct catalog *catalog, const struct guid *provider,
                         enum schema_term_kind kind,
                         void (*visit)(void *context, const struct schema_term *term),
                         void *context);

/* The GUID that TraceLogging and EventSource derive from a provider's name, which is UTF-8. Only
 * ASCII letters may differ in case from the provider's own spelling. */
struct guid catalog_guid_from_name(const char *name);

#endif
