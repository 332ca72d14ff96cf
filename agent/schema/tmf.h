/* tmf.h: schemas of WPP messages, from the .tmf files that are made from a program's symbols. */
#ifndef SCHEMA_TMF_H
#define SCHEMA_TMF_H

#include "base/error.h"
#include "schema/schema_set.h"

enum {
    TMF_MAX_LINE_BYTES = 64 * 1024,
    TMF_MAX_ARGUMENTS = 90,
    TMF_MAX_SCHEMA_MIB = 64, /* What one file's schemas take: a comma in a list is an entry. */
};

/* Loads a file, or each *.tmf file below a folder. Finding no message is an error. After a failure
 * the set may hold a part of the file. */
bool tmf_load(struct schema_set *set, const char *path, struct error *err);

#endif
