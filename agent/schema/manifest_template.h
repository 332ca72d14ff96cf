/* manifest_template.h: the fields of a manifest's <template>. */
#ifndef SCHEMA_MANIFEST_TEMPLATE_H
#define SCHEMA_MANIFEST_TEMPLATE_H

#include "schema/layout.h"
#include "schema/manifest_text.h"

/* The fields live in the arena of `text`. On failure `*culprit` is the element at fault. */
bool manifest_template_read(struct manifest_text *text, const struct xml_element *template,
                            struct layout *layout, const struct xml_element **culprit,
                            struct error *err);

/* What manifests call a TDH_INTYPE or a TDH_OUTTYPE, or NULL. */
const char *manifest_in_type_name(unsigned number);
const char *manifest_out_type_name(unsigned number);

#endif
