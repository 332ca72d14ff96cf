/* folder.h: a test's own folder of files. */
#ifndef SUPPORT_FOLDER_H
#define SUPPORT_FOLDER_H

#include <stdbool.h>

/* Removes the files in it, if it exists. */
bool folder_empty(const char *path);

#endif
