/* tmf_item.h: the types of a WPP message's arguments, such as ItemLong. */
#ifndef SCHEMA_TMF_ITEM_H
#define SCHEMA_TMF_ITEM_H

#include "schema/schema.h"

/* A field without a name. An unknown type hides this argument and the later ones. */
struct schema_field tmf_item_field(const char *type);

/* Unsigned integers are logged as ItemLong and the like too; only the insert of that number in the
 * message's format tells them apart. */
void tmf_item_apply_sign(struct schema_field *field, size_t number, const char *format);

#endif
