/* number.h: a number as manifests and .tmf files write it: decimal, or hex after 0x. */
#ifndef SCHEMA_NUMBER_H
#define SCHEMA_NUMBER_H

#include "schema/xml.h"

bool number_parse(const char *text, uint64_t max, uint64_t *number);

/* The attribute is required. An error has no place yet. */
bool number_read_attribute(const struct xml_element *element, const char *attribute, uint64_t max,
                           uint64_t *number, struct error *err);

#endif
