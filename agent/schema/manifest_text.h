/* manifest_text.h: a manifest's string table, and the maps that draw on it. */
#ifndef SCHEMA_MANIFEST_TEXT_H
#define SCHEMA_MANIFEST_TEXT_H

#include "base/map.h"
#include "schema/schema.h"
#include "schema/xml.h"

/* What is asked for is copied to `arena`, once. Every call returns false when memory runs out. */
struct manifest_text {
    struct arena *arena;
    struct map strings;
    struct map maps; /* Those of one provider. */
};

/* Takes the strings for en-US, else those that come first. The document must outlive `text`, which
 * needs its deinit after a failure too. */
bool manifest_text_init(struct manifest_text *text, struct arena *arena,
                        const struct xml_element *root);
void manifest_text_deinit(struct manifest_text *text);

bool manifest_text_enter_provider(struct manifest_text *text, const struct xml_element *provider);

/* Each gives NULL if the element lacks the attribute, or the manifest lacks what it names. */
bool manifest_text_message(struct manifest_text *text, const struct xml_element *element,
                           const char **message);
bool manifest_text_map(struct manifest_text *text, const struct xml_element *data,
                       const struct schema_map **map);

#endif
