/* packs.h: the `packs` section of the configuration. */
#ifndef CONFIG_PACKS_H
#define CONFIG_PACKS_H

#include "config/config.h"

/* Adds an entry of the list, or the value of --pack. */
bool packs_add(struct config *config, const struct node *entry, struct error *err);

#endif
