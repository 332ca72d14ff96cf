/* providers_show.h: one provider's description, for people and as JSON. */
#ifndef CLI_PROVIDERS_SHOW_H
#define CLI_PROVIDERS_SHOW_H

#include "schema/description.h"

/* `is_known_by_name` says whether a pack that names the provider finds it. */
void providers_show_table(const struct description *description, bool is_known_by_name,
                          struct buffer *out);

/* The members that follow "guid" and "name" in the provider's object, each after a comma. */
void providers_show_json(const struct description *description, struct buffer *out);

#endif
