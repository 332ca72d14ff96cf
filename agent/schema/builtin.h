/* builtin.h: reads the tables of config/schemas. docs/schemas.md describes their format. */
#ifndef SCHEMA_BUILTIN_H
#define SCHEMA_BUILTIN_H

#include "base/embedded.h"
#include "base/error.h"
#include "schema/schema_set.h"

bool builtin_load(struct schema_set *set, const struct embedded_file *file, struct error *err);

#endif
