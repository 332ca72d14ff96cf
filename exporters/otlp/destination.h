/* destination.h: checked options in the form that libcurl takes. The caller holds the libraries
 * open (see libraries.h). */
#ifndef EXPORTERS_OTLP_DESTINATION_H
#define EXPORTERS_OTLP_DESTINATION_H

#include <curl/curl.h>

#include "base/buffer.h"
#include "exporters/otlp/options.h"

struct otlp_destination {
    struct buffer base;  /* The URL up to a final slash. Safe to log. */
    struct buffer query; /* With its question mark, or empty. It may hold a secret. */
    bool uses_tls;
    long timeout_ms;
    struct curl_slist *headers;
    struct buffer authorities; /* PEM, as are the next two. */
    struct buffer chain;
    struct buffer key;
};

/* Fills a zeroed destination, which needs otlp_destination_deinit after a failure too. */
bool otlp_destination_init(struct otlp_destination *destination, const struct otlp_options *options,
                           struct error *err);

/* For HTTPS with no ca_file, takes the authorities from the system. */
bool otlp_destination_load_roots(struct otlp_destination *destination, struct error *err);

/* A transfer that posts to `path` below the base, and borrows from the destination. NULL when
 * memory runs out. */
CURL *otlp_destination_create_transfer(const struct otlp_destination *destination,
                                       const char *path);

void otlp_destination_deinit(struct otlp_destination *destination);

#endif
