/* auth.h: the one credential that a server asks of its clients. No message shows a secret. */
#ifndef EXPORTERS_HTTP_AUTH_H
#define EXPORTERS_HTTP_AUTH_H

#include <stdint.h>

#include "base/error.h"

enum { HTTP_MAX_SECRET_BYTES = 1024, HTTP_MAX_USERNAME_BYTES = 256, HTTP_AUTH_CHECK_MS = 1000 };

/* With neither a secret nor a file, anyone is let in. */
struct http_auth_options {
    const char *username; /* NULL if the secret is a bearer token, not a password. */
    const char *secret;
    const char *secret_file; /* In place of `secret`. It is read again when it changes. */
};

struct http_auth {
    const char *scheme; /* NULL if anyone is let in. */
    uint8_t digest[32]; /* Of what must follow the scheme. */
    char *username;
    char *secret_file;
    uint64_t stamp;   /* Of the file, when it was last read. */
    bool is_outdated; /* That reading failed. */
    uint64_t next_check_ms;
};

/* Call http_auth_deinit after a failure too. An error starts with the option's name. */
bool http_auth_init(struct http_auth *auth, const struct http_auth_options *options,
                    struct error *err);

/* Judges an Authorization header, or "", in a time that tells nothing of the secret. */
bool http_auth_admits(struct http_auth *auth, const char *authorization, uint64_t now_ms);

void http_auth_deinit(struct http_auth *auth);

#endif
