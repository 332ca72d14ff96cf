#include "exporters/http/tls.h"

#include <mbedtls/error.h>
#include <mbedtls/psa_util.h>
#include <mbedtls/ssl.h>
#include <string.h>

#include "base/arena.h"
#include "base/mem.h"
#include "exporters/libraries.h"
#include "exporters/tls/credentials.h"

/* One reading of the files. It lasts as long as a session that began with it. */
struct identity {
    size_t references;
    mbedtls_x509_crt chain;
    mbedtls_pk_context key;
    mbedtls_x509_crt authorities;
    mbedtls_ssl_config config;
};

struct tls_acceptor {
    struct tls_credentials credentials;
    struct identity *identity;
    bool is_behind; /* The identity is older than the credentials. */
    bool refuses_tls12;
    bool refuses_tls13;
    struct arena arena;
    const char *allowed_names[TLS_MAX_ALLOWED_NAMES];
    size_t allowed_name_count;
};

struct tls_session {
    struct tls_acceptor *acceptor;
    struct identity *identity;
    struct cursor *input;
    struct buffer *output;
    mbedtls_ssl_context ssl;
};

/* Forward secrecy and authenticated encryption only. */
static const int suites[] = {
    MBEDTLS_TLS1_3_AES_128_GCM_SHA256,
    MBEDTLS_TLS1_3_AES_256_GCM_SHA384,
    MBEDTLS_TLS1_3_CHACHA20_POLY1305_SHA256,
    MBEDTLS_TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,
    MBEDTLS_TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,
    MBEDTLS_TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,
    MBEDTLS_TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,
    MBEDTLS_TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,
    MBEDTLS_TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256,
    0,
};

/* The default adds finite fields of up to 8192 bits, with which one client could hold the thread
 * far longer than with any curve. */
static const uint16_t groups[] = {
    MBEDTLS_SSL_IANA_TLS_GROUP_X25519,    MBEDTLS_SSL_IANA_TLS_GROUP_SECP256R1,
    MBEDTLS_SSL_IANA_TLS_GROUP_SECP384R1, MBEDTLS_SSL_IANA_TLS_GROUP_SECP521R1,
    MBEDTLS_SSL_IANA_TLS_GROUP_NONE,
};

static bool is_named(const mbedtls_x509_buf *name, const char *text)
{
    unsigned char address[16];
    const void *bytes = text;
    size_t length = strlen(text);
    int kind = name->tag & MBEDTLS_ASN1_TAG_VALUE_MASK;
    if (kind == MBEDTLS_X509_SAN_IP_ADDRESS) {
        length = mbedtls_x509_crt_parse_cn_inet_pton(text, address);
        bytes = address;
    } else if (kind != MBEDTLS_X509_SAN_DNS_NAME && kind != MBEDTLS_X509_SAN_RFC822_NAME &&
               kind != MBEDTLS_X509_SAN_UNIFORM_RESOURCE_IDENTIFIER) {
        return false;
    }
    return length > 0 && name->len == length && memcmp(name->p, bytes, length) == 0;
}

static bool is_allowed(const struct tls_acceptor *acceptor, const mbedtls_x509_crt *certificate)
{
    for (size_t i = 0; i < acceptor->allowed_name_count; i++) {
        for (const mbedtls_x509_sequence *name = &certificate->subject_alt_names; name != NULL;
             name = name->next) {
            if (is_named(&name->buf, acceptor->allowed_names[i])) {
                return true;
            }
        }
    }
    return acceptor->allowed_name_count == 0;
}

static int on_verify(void *context, mbedtls_x509_crt *certificate, int depth, uint32_t *flags)
{
    if (depth == 0 && !is_allowed(context, certificate)) {
        *flags |= MBEDTLS_X509_BADCERT_CN_MISMATCH;
    }
    return 0;
}

static void release_identity(struct identity *identity)
{
    if (identity != NULL && --identity->references == 0) {
        mbedtls_ssl_config_free(&identity->config);
        mbedtls_x509_crt_free(&identity->authorities);
        mbedtls_pk_free(&identity->key);
        mbedtls_x509_crt_free(&identity->chain);
        mem_free(identity);
    }
}

static int parse_certificates(mbedtls_x509_crt *certificates, const struct buffer *pem)
{
    return mbedtls_x509_crt_parse(certificates, (const unsigned char *)pem->data, pem->length + 1);
}

/* mbedTLS passes over an authority that it cannot read, even if only memory was lacking. */
static bool parse_authorities(mbedtls_x509_crt *authorities, const struct buffer *pem)
{
    uint64_t refusals = mem_refusal_count();
    int unread = pem->length == 0 ? 0 : parse_certificates(authorities, pem);
    return unread == 0 || (unread > 0 && mem_refusal_count() == refusals);
}

static bool parse_credentials(struct identity *identity, const struct tls_credentials *pem)
{
    return parse_certificates(&identity->chain, &pem->chain) == 0 &&
           mbedtls_pk_parse_key(&identity->key, (const unsigned char *)pem->key.data,
                                pem->key.length + 1, NULL, 0, mbedtls_psa_get_random,
                                MBEDTLS_PSA_RANDOM_STATE) == 0 &&
           parse_authorities(&identity->authorities, &pem->authorities);
}

static bool configure(struct identity *identity, struct tls_acceptor *acceptor)
{
    mbedtls_ssl_config *config = &identity->config;
    if (mbedtls_ssl_config_defaults(config, MBEDTLS_SSL_IS_SERVER, MBEDTLS_SSL_TRANSPORT_STREAM,
                                    MBEDTLS_SSL_PRESET_DEFAULT) != 0) {
        return false;
    }
    mbedtls_ssl_conf_rng(config, mbedtls_psa_get_random, MBEDTLS_PSA_RANDOM_STATE);
    mbedtls_ssl_conf_ciphersuites(config, suites);
    mbedtls_ssl_conf_groups(config, groups);
    mbedtls_ssl_conf_min_tls_version(config, acceptor->refuses_tls12 ? MBEDTLS_SSL_VERSION_TLS1_3
                                                                     : MBEDTLS_SSL_VERSION_TLS1_2);
    mbedtls_ssl_conf_max_tls_version(config, acceptor->refuses_tls13 ? MBEDTLS_SSL_VERSION_TLS1_2
                                                                     : MBEDTLS_SSL_VERSION_TLS1_3);
    if (acceptor->credentials.files.ca_file != NULL) {
        mbedtls_ssl_conf_authmode(config, MBEDTLS_SSL_VERIFY_REQUIRED);
        mbedtls_ssl_conf_ca_chain(config, &identity->authorities, NULL);
        mbedtls_ssl_conf_verify(config, on_verify, acceptor);
    }
    return mbedtls_ssl_conf_own_cert(config, &identity->chain, &identity->key) == 0;
}

/* The credentials have been checked, so only memory can be lacking. */
static bool adopt_credentials(struct tls_acceptor *acceptor)
{
    struct identity *identity = mem_alloc(sizeof *identity);
    if (identity == NULL) {
        return false;
    }
    identity->references = 1;
    mbedtls_x509_crt_init(&identity->chain);
    mbedtls_pk_init(&identity->key);
    mbedtls_x509_crt_init(&identity->authorities);
    mbedtls_ssl_config_init(&identity->config);
    if (!parse_credentials(identity, &acceptor->credentials) || !configure(identity, acceptor)) {
        release_identity(identity);
        return false;
    }
    release_identity(acceptor->identity);
    acceptor->identity = identity;
    return true;
}

static bool copy_policy(struct tls_acceptor *acceptor, const struct tls_options *options)
{
    acceptor->refuses_tls12 = options->refuses_tls12;
    acceptor->refuses_tls13 = options->refuses_tls13;
    acceptor->allowed_name_count = options->allowed_name_count;
    bool ok = options->allowed_name_count <= TLS_MAX_ALLOWED_NAMES;
    for (size_t i = 0; ok && i < options->allowed_name_count; i++) {
        acceptor->allowed_names[i] = arena_strdup(&acceptor->arena, options->allowed_names[i]);
        ok = acceptor->allowed_names[i] != NULL;
    }
    return ok;
}

struct tls_acceptor *tls_acceptor_create(const struct tls_options *options, struct error *err)
{
    if (!libraries_acquire(err)) {
        return NULL;
    }
    struct tls_acceptor *acceptor = mem_zalloc(sizeof *acceptor);
    if (acceptor == NULL) {
        libraries_release();
        error_no_memory(err);
        return NULL;
    }
    const struct tls_files files = {.ca_file = options->client_ca_file,
                                    .cert_file = options->cert_file,
                                    .key_file = options->key_file,
                                    .ca_option = "client_ca_file"};
    if (tls_credentials_init(&acceptor->credentials, &files, err) &&
        ((copy_policy(acceptor, options) && adopt_credentials(acceptor)) || error_no_memory(err))) {
        return acceptor;
    }
    tls_acceptor_destroy(acceptor);
    return NULL;
}

void tls_acceptor_renew(struct tls_acceptor *acceptor, uint64_t now_ms)
{
    if (tls_credentials_renew(&acceptor->credentials, now_ms) || acceptor->is_behind) {
        acceptor->is_behind = !adopt_credentials(acceptor);
    }
}

void tls_acceptor_destroy(struct tls_acceptor *acceptor)
{
    if (acceptor != NULL) {
        release_identity(acceptor->identity);
        tls_credentials_deinit(&acceptor->credentials);
        arena_deinit(&acceptor->arena);
        mem_free(acceptor);
        libraries_release();
    }
}

bool tls_starts_with(uint8_t first)
{
    return first == MBEDTLS_SSL_MSG_HANDSHAKE;
}

static int on_send(void *context, const unsigned char *bytes, size_t count)
{
    struct buffer *output = ((struct tls_session *)context)->output;
    buffer_append(output, bytes, count);
    return output->failed ? MBEDTLS_ERR_SSL_ALLOC_FAILED : (int)count;
}

static int on_receive(void *context, unsigned char *bytes, size_t capacity)
{
    struct cursor *input = ((struct tls_session *)context)->input;
    size_t count = input->left < capacity ? input->left : capacity;
    const uint8_t *taken = cursor_take(input, count);
    if (count == 0 || taken == NULL) {
        return MBEDTLS_ERR_SSL_WANT_READ;
    }
    memcpy(bytes, taken, count);
    return (int)count;
}

struct tls_session *tls_session_create(struct tls_acceptor *acceptor, struct cursor *input,
                                       struct buffer *output)
{
    struct tls_session *session = mem_alloc(sizeof *session);
    if (session == NULL) {
        return NULL;
    }
    *session = (struct tls_session){
        .acceptor = acceptor, .identity = acceptor->identity, .input = input, .output = output};
    session->identity->references++;
    mbedtls_ssl_init(&session->ssl);
    mbedtls_ssl_set_bio(&session->ssl, session, on_send, on_receive, NULL);
    if (mbedtls_ssl_setup(&session->ssl, &session->identity->config) != 0) {
        tls_session_destroy(session);
        return NULL;
    }
    return session;
}

static const char *explain_verdict(uint32_t flags)
{
    if ((flags & MBEDTLS_X509_BADCERT_NOT_TRUSTED) != 0) {
        return "no authority in client_ca_file issued its certificate";
    }
    if ((flags & (MBEDTLS_X509_BADCERT_EXPIRED | MBEDTLS_X509_BADCERT_FUTURE)) != 0) {
        return "its certificate has expired or is not valid yet";
    }
    if ((flags & MBEDTLS_X509_BADCERT_CN_MISMATCH) != 0) {
        return "its certificate has no name of client_allowed_sans";
    }
    if ((flags & (MBEDTLS_X509_BADCERT_KEY_USAGE | MBEDTLS_X509_BADCERT_EXT_KEY_USAGE)) != 0) {
        return "its certificate is not meant for a client";
    }
    return "its certificate is too weak, or otherwise not acceptable";
}

static void explain(const struct tls_session *session, int status, struct error *err)
{
    char storage[160];
    const char *cause = storage;
    if (status == MBEDTLS_ERR_SSL_NO_CLIENT_CERTIFICATE) {
        cause = "it showed no certificate";
    } else if (status == MBEDTLS_ERR_X509_CERT_VERIFY_FAILED ||
               status == MBEDTLS_ERR_SSL_BAD_CERTIFICATE) {
        cause = explain_verdict(mbedtls_ssl_get_verify_result(&session->ssl));
    } else if (status == MBEDTLS_ERR_SSL_FATAL_ALERT_MESSAGE) {
        cause = "it broke off, as one does that does not trust cert_file";
    } else {
        mbedtls_strerror(status, storage, sizeof storage);
    }
    error_set(err, ERROR_KIND_CORRUPT, "%s", cause);
}

/* mbedTLS also asks for input after a record that it ignored, whether or not there is more. */
static bool can_go_on(const struct tls_session *session, size_t left_before)
{
    return session->input->left > 0 && session->input->left < left_before;
}

enum tls_step tls_session_handshake(struct tls_session *session, struct error *err)
{
    int status = 0;
    size_t before = 0;
    do {
        before = session->input->left;
        status = mbedtls_ssl_handshake(&session->ssl);
    } while (status == MBEDTLS_ERR_SSL_WANT_READ && can_go_on(session, before));
    if (status == 0 || status == MBEDTLS_ERR_SSL_WANT_READ) {
        return status == 0 ? TLS_STEP_DONE : TLS_STEP_NEEDS_INPUT;
    }
    explain(session, status, err);
    return TLS_STEP_FAILED;
}

enum tls_step tls_session_read(struct tls_session *session, char *plain, size_t capacity,
                               size_t *count)
{
    int status = 0;
    size_t before = 0;
    do {
        before = session->input->left;
        status = mbedtls_ssl_read(&session->ssl, (unsigned char *)plain, capacity);
    } while ((status == 0 || status == MBEDTLS_ERR_SSL_WANT_READ) && can_go_on(session, before));
    *count = status > 0 ? (size_t)status : 0;
    if (status > 0) {
        return TLS_STEP_DONE;
    }
    if (status == 0 || status == MBEDTLS_ERR_SSL_WANT_READ) {
        return TLS_STEP_NEEDS_INPUT;
    }
    return status == MBEDTLS_ERR_SSL_PEER_CLOSE_NOTIFY ? TLS_STEP_CLOSED : TLS_STEP_FAILED;
}

bool tls_session_write(struct tls_session *session, const void *plain, size_t count)
{
    for (size_t done = 0; done < count;) {
        int written =
            mbedtls_ssl_write(&session->ssl, (const unsigned char *)plain + done, count - done);
        if (written <= 0) {
            return false;
        }
        done += (size_t)written;
    }
    return true;
}

void tls_session_finish(struct tls_session *session)
{
    (void)mbedtls_ssl_close_notify(&session->ssl);
}

bool tls_session_is_outdated(const struct tls_session *session)
{
    return session->identity != session->acceptor->identity;
}

void tls_session_destroy(struct tls_session *session)
{
    if (session != NULL) {
        mbedtls_ssl_free(&session->ssl);
        release_identity(session->identity);
        mem_free(session);
    }
}
