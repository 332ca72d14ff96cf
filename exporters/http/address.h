/* address.h: the address that a server listens on. No name but localhost is resolved, so starting
 * never waits for DNS. */
#ifndef EXPORTERS_HTTP_ADDRESS_H
#define EXPORTERS_HTTP_ADDRESS_H

#include <uv.h>

#include "base/error.h"

enum { HTTP_ADDRESS_TEXT_SIZE = 64 };

struct http_address {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    };
    bool every_interface; /* No host was named; `v6` is the wildcard, which takes IPv4 too. */
};

/* Reads "IPV4:PORT", "[IPV6]:PORT", "localhost:PORT" or ":PORT". */
bool http_address_parse(const char *text, struct http_address *address, struct error *err);

void http_address_format(const struct http_address *address, char out[HTTP_ADDRESS_TEXT_SIZE]);

#endif
