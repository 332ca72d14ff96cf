/* manifest.h: schemas from the XML of an instrumentation manifest. */
#ifndef SCHEMA_MANIFEST_H
#define SCHEMA_MANIFEST_H

#include "schema/schema_set.h"
#include "schema/xml.h"

enum { MANIFEST_MAX_ELEMENTS = 250000 };

/* Events share templates, but each costs time and may cost memory for each of its fields. So the
 * fields of all events together are bounded too, at this multiple of the most elements. */
enum { MANIFEST_FIELDS_PER_ELEMENT = 4 };

/* The version of the etwmeter: attributes, with which an export says what a manifest cannot. */
enum { MANIFEST_EXPORT_FORMAT = 1 };

/* Adds every event provider of the document, under whatever root, and adds their number to
 * `*provider_count`. After a failure the set may hold some of them. */
bool manifest_parse(struct schema_set *set, enum schema_source source,
                    const struct xml_input *input, size_t *provider_count, struct error *err);

/* The same for a file, or each *.man and *.xml file below a folder. Finding no provider is an
 * error. */
bool manifest_load(struct schema_set *set, const char *path, struct error *err);

#endif
