/* folder.h: folders that the agent writes to, and makes when it needs them. Errors give the cause
 * only. The checks tell what shows without trying, and change nothing. */
#ifndef BASE_FOLDER_H
#define BASE_FOLDER_H

#include "base/error.h"

/* Whether the folder exists or could be made. */
bool folder_check(const char *folder, struct error *err);

/* Whether something could be made at a path where nothing is yet. */
bool folder_check_above(const char *path, struct error *err);

/* Makes the folder that is to hold `path`, unless it exists. */
bool folder_make_above(const char *path, struct error *err);

#endif
