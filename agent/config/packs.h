/* packs.h: the `packs` section of the configuration. */
#ifndef CONFIG_PACKS_H
#define CONFIG_PACKS_H

#include "config/config.h"

/* Whether the text means a file, and not a built-in pack. */
bool packs_is_path(const char *text);

/* Adds an entry of the list, or the value of --pack. */
bool packs_add(struct config *config, const struct node *entry, struct error *err);

#endif
