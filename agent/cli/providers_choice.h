/* providers_choice.h: the providers that a source offers, and those of them that are asked for. */
#ifndef CLI_PROVIDERS_CHOICE_H
#define CLI_PROVIDERS_CHOICE_H

#include "base/arena.h"
#include "base/map.h"
#include "feed/tally.h"

struct candidate {
    struct guid guid;
    const char *name; /* NULL if it is not known. */
    bool is_offered;  /* Otherwise only its exact name or GUID finds it. */
    bool is_chosen;
};

struct choice {
    struct candidate **chosen; /* By name, with the nameless last. */
    size_t count;
    bool is_exact; /* Each name was a provider's own, or its GUID. */

    struct arena arena;
    struct map candidates; /* struct guid -> struct candidate */
    bool has_failed;       /* Memory ran out. */
};

void choice_init(struct choice *choice);
void choice_deinit(struct choice *choice);

/* Offers all of the catalog's providers. */
void choice_offer_all(struct choice *choice, const struct catalog *catalog);

/* Adds those that the host has installed. */
bool choice_offer_installed(struct choice *choice, struct error *err);

/* Offers those that the tally has seen, and those of which the catalog knows more than is built
 * in. */
void choice_offer_given(struct choice *choice, const struct catalog *catalog,
                        const struct tally *tally);

/* With no names, chooses all that are offered. A name that matches nothing is an error. */
bool choice_make(struct choice *choice, const char *const *names, size_t count, struct error *err);

#endif
