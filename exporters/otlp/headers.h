/* headers.h: the headers of a signal's requests, kept in step with the file that holds some. */
#ifndef EXPORTERS_OTLP_HEADERS_H
#define EXPORTERS_OTLP_HEADERS_H

#include <curl/curl.h>

#include "base/buffer.h"
#include "exporters/otlp/options.h"

struct otlp_headers {
    struct curl_slist *list;
    struct buffer secrets; /* Of the list (see secrets.h). */
    struct buffer fixed;   /* What no file gives: a name, a NUL, a value, a NUL, and so on. */
    char *file;
    uint64_t stamp;         /* Of the file that was loaded, */
    uint64_t refused_stamp; /* and of the one that was warned of. */
    bool is_plain;
};

/* Fills zeroed headers, which need otlp_headers_deinit after a failure too. */
bool otlp_headers_init(struct otlp_headers *headers, const struct otlp_signal_options *options,
                       struct error *err);

/* Returns whether the list was replaced. A wrong file leaves it as it is, with one warning. */
bool otlp_headers_renew(struct otlp_headers *headers);

void otlp_headers_deinit(struct otlp_headers *headers);

#endif
