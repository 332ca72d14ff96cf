/* event_info.h: schemas from TRACE_EVENT_INFO, the form in which Windows describes an event and
 * in which merging writes that description into a trace. */
#ifndef SCHEMA_EVENT_INFO_H
#define SCHEMA_EVENT_INFO_H

#include "base/arena.h"
#include "base/error.h"
#include "schema/map_store.h"

/* The names and fields live in `arena`. Without `maps`, no field has a map. */
bool event_info_parse(struct arena *arena, struct map_store *maps, struct cursor info,
                      struct schema *schema, struct error *err);

/* Writes the provider's name without a terminator, and returns its length: 0 if there is none. */
size_t event_info_provider_name(struct cursor info, char out[SCHEMA_MAX_NAME_BYTES]);

/* These two are for an `info` that has been parsed. The count includes the members of structs, and
 * the offset is 0 for a field without a map. */
size_t event_info_field_count(struct cursor info);
uint32_t event_info_map_name_offset(struct cursor info, size_t field);

/* Writes the UTF-16 text at `offset` as UTF-8, without a terminator or the white space that Windows
 * leaves at its end, and returns its length. */
size_t event_info_text(struct cursor info, uint32_t offset, char *out, size_t capacity);

#endif
