/* offer.h: the entries of an Accept or Accept-Encoding header. Comparisons ignore case. */
#ifndef EXPORTERS_HTTP_OFFER_H
#define EXPORTERS_HTTP_OFFER_H

#include <stdbool.h>

struct http_offer {
    const char *text; /* Borrowed. It runs on to the end of the header. */
    double weight;    /* 0 refuses. */
};

/* Takes the first entry off a header's value. False if there is none. */
bool http_offer_next(const char **list, struct http_offer *offer);

bool http_offer_is(const struct http_offer *offer, const char *name);

/* Whether it has a parameter with this value, or with any if `value` is NULL. */
bool http_offer_has(const struct http_offer *offer, const char *parameter, const char *value);

#endif
