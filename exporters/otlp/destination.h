/* destination.h: one signal's options, checked and in the form that libcurl takes. The caller holds
 * the libraries open (see libraries.h). */
#ifndef EXPORTERS_OTLP_DESTINATION_H
#define EXPORTERS_OTLP_DESTINATION_H

#include "exporters/otlp/headers.h"

struct otlp_destination {
    struct buffer url;   /* Up to its query. */
    struct buffer shown; /* The same, safe to log. */
    struct buffer query; /* With its question mark, or empty. It may hold a secret. */
    struct buffer proxy; /* Empty for none. So may this. */
    struct buffer no_proxy;
    struct buffer secrets; /* Of the URL and the proxy (see secrets.h). */
    bool uses_tls;
    long timeout_ms;
    struct otlp_headers headers;
    struct tls_credentials credentials;
    struct buffer roots; /* The system's, if there is no ca_file. */
    uint64_t next_roots_ms;
};

/* Fills a zeroed destination, which needs otlp_destination_deinit after a failure too. */
bool otlp_destination_init(struct otlp_destination *destination, const struct otlp_options *options,
                           enum otlp_signal signal, struct error *err);

/* For HTTPS with no ca_file, takes the authorities from the system. */
bool otlp_destination_load_roots(struct otlp_destination *destination, struct error *err);

/* Takes up renewed certificates and headers, and while requests fail, new roots too. True if
 * anything was replaced; the transfers that were made before can then only be released. */
bool otlp_destination_renew(struct otlp_destination *destination, bool is_failing, uint64_t now_ms);

/* A transfer that borrows from the destination. NULL when memory runs out. */
CURL *otlp_destination_create_transfer(const struct otlp_destination *destination);

void otlp_destination_deinit(struct otlp_destination *destination);

#endif
