/* labels.h: what a field is good for, by its name, its type and the values that were seen. */
#ifndef DRAFT_LABELS_H
#define DRAFT_LABELS_H

#include "draft/survey.h"

/* Whether text reads as a name from a short list, such as "GET" or "System.TimeoutException", and
 * not as a path, address, sentence, statement, id or token. */
bool labels_is_plain_text(const char *text, size_t length);

/* How many values the field would have as a label, seen or else expected. 0 if it must not be
 * one. */
size_t labels_count_values(const struct survey_kind *kind, const struct survey_field *field);

/* The field's map if that is a short list of alternatives, else NULL. */
const struct schema_map *labels_short_map(const struct survey_field *field);

/* Whether the field seems to tell one operation or object from another. */
bool labels_is_identity(const struct survey_field *field);

/* For a number whose name says that it is a duration, and in which unit: "ns", "us", "ms" or "s".
 * Else NULL. */
const char *labels_duration_unit(const struct survey_field *field);

#endif
