/* tls.h: the server's side of TLS, from bytes to bytes: nothing here touches a socket or waits. One
 * thread uses an acceptor and its sessions. */
#ifndef EXPORTERS_HTTP_TLS_H
#define EXPORTERS_HTTP_TLS_H

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

enum { TLS_MAX_ALLOWED_NAMES = 64 };

struct tls_options {
    const char *cert_file;
    const char *key_file;
    const char *client_ca_file; /* With it, a client must show a certificate that these issued, */
    const char *const *allowed_names; /* and with these, one that has such an alternative name. */
    size_t allowed_name_count;
    bool refuses_tls12;
    bool refuses_tls13;
};

struct tls_acceptor;
struct tls_session;

/* Copies the options. An error in one is of kind USAGE, and starts with its name. */
struct tls_acceptor *tls_acceptor_create(const struct tls_options *options, struct error *err);

/* Takes up files that have changed, for the sessions that start from now on. */
void tls_acceptor_renew(struct tls_acceptor *acceptor, uint64_t now_ms);

/* Its sessions go first. Accepts NULL. */
void tls_acceptor_destroy(struct tls_acceptor *acceptor);

/* Whether a connection that starts with this byte can be TLS. */
bool tls_starts_with(uint8_t first);

/* The session takes the client's bytes from `input` and appends its own to `output`, and borrows
 * both. NULL when memory runs out. */
struct tls_session *tls_session_create(struct tls_acceptor *acceptor, struct cursor *input,
                                       struct buffer *output);

enum tls_step { TLS_STEP_DONE, TLS_STEP_NEEDS_INPUT, TLS_STEP_CLOSED, TLS_STEP_FAILED };

/* A failure fills `err`, and may leave an alert for the client in the output. */
enum tls_step tls_session_handshake(struct tls_session *session, struct error *err);

/* With TLS_STEP_DONE, `*count` is above zero. */
enum tls_step tls_session_read(struct tls_session *session, char *plain, size_t capacity,
                               size_t *count);

bool tls_session_write(struct tls_session *session, const void *plain, size_t count);

/* Tells the client that nothing more follows. */
void tls_session_finish(struct tls_session *session);

/* Whether the files have been renewed since it began. */
bool tls_session_is_outdated(const struct tls_session *session);

/* Accepts NULL. */
void tls_session_destroy(struct tls_session *session);

#endif
