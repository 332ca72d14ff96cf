/* sessions.h: the `sessions` section of the configuration. */
#ifndef CONFIG_SESSIONS_H
#define CONFIG_SESSIONS_H

#include "config/config.h"

/* Adds the two sessions that always have a name. */
void sessions_init(struct config *config);

bool sessions_read(struct config *config, const struct node *section, struct error *err);

/* Finds the session that a pack asks for. An absent node leaves `*index` alone. */
bool sessions_find(const struct config *config, const struct node *key, size_t *index,
                   struct error *err);

#endif
