#include "exporters/http/offer.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* The first of `stops` outside quotes, or the end. */
static const char *skip_to(const char *text, const char *stops)
{
    for (bool quoted = false; *text != '\0' && (quoted || strchr(stops, *text) == NULL); text++) {
        quoted ^= *text == '"';
    }
    return text;
}

static bool starts_with_word(const char *text, const char *word)
{
    return strcspn(text, " \t;,=\"") == strlen(word) && text_starts_with_nocase(text, word);
}

/* The start of a parameter's value, or NULL. */
static const char *find_value(const char *text, const char *parameter)
{
    for (text = skip_to(text, ";,"); *text == ';'; text = skip_to(text, ";,")) {
        text += strspn(text, "; \t");
        if (starts_with_word(text, parameter)) {
            text += strlen(parameter);
            return text + strspn(text, "=\"");
        }
    }
    return NULL;
}

bool http_offer_next(const char **list, struct http_offer *offer)
{
    const char *text = *list + strspn(*list, " \t,");
    const char *weight = find_value(text, "q");
    *offer = (struct http_offer){text, weight != NULL ? strtod(weight, NULL) : 1};
    *list = skip_to(text, ",");
    return *text != '\0';
}

bool http_offer_is(const struct http_offer *offer, const char *name)
{
    return starts_with_word(offer->text, name);
}

bool http_offer_has(const struct http_offer *offer, const char *parameter, const char *value)
{
    const char *found = find_value(offer->text, parameter);
    return found != NULL && (value == NULL || starts_with_word(found, value));
}
