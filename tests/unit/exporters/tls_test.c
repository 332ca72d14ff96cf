#include "exporters/http/tls.h"

#include <mbedtls/psa_util.h>
#include <mbedtls/ssl.h>

#include "base/file.h"
#include "exporters/libraries.h"
#include "support/sweep.h"

#define RANDOM mbedtls_psa_get_random, MBEDTLS_PSA_RANDOM_STATE

enum { REPLY_BYTES = 40000 }; /* More than two records. */

static const struct tls_options options = {.cert_file = "cert.pem", .key_file = "key.pem"};

static void write_identity(void)
{
    unsigned char pem[2048];
    struct error err;
    mbedtls_pk_context key;
    mbedtls_pk_init(&key);
    assert_int_equal(mbedtls_pk_setup(&key, mbedtls_pk_info_from_type(MBEDTLS_PK_ECKEY)), 0);
    assert_int_equal(mbedtls_ecp_gen_key(MBEDTLS_ECP_DP_SECP256R1, mbedtls_pk_ec(key), RANDOM), 0);
    assert_int_equal(mbedtls_pk_write_key_pem(&key, pem, sizeof pem), 0);
    assert_true(file_write_all(options.key_file, pem, strlen((char *)pem), &err));

    mbedtls_x509write_cert draft;
    mbedtls_x509write_crt_init(&draft);
    mbedtls_x509write_crt_set_subject_key(&draft, &key);
    mbedtls_x509write_crt_set_issuer_key(&draft, &key);
    mbedtls_x509write_crt_set_md_alg(&draft, MBEDTLS_MD_SHA256);
    assert_int_equal(mbedtls_x509write_crt_set_subject_name(&draft, "CN=test"), 0);
    assert_int_equal(mbedtls_x509write_crt_set_issuer_name(&draft, "CN=test"), 0);
    assert_int_equal(mbedtls_x509write_crt_set_serial_raw(&draft, (unsigned char[]){1}, 1), 0);
    assert_int_equal(mbedtls_x509write_crt_set_validity(&draft, "20200101000000", "99991231235959"),
                     0);
    assert_int_equal(mbedtls_x509write_crt_pem(&draft, pem, sizeof pem, RANDOM), 0);
    assert_true(file_write_all(options.cert_file, pem, strlen((char *)pem), &err));
    mbedtls_x509write_crt_free(&draft);
    mbedtls_pk_free(&key);
}

/* A client and a session, joined by two buffers. */
struct pair {
    mbedtls_ssl_config config;
    mbedtls_ssl_context client;
    struct tls_session *session;
    char sent[4096]; /* By the client. */
    size_t sent_length;
    size_t fed;
    struct cursor input;
    struct buffer output;
    size_t taken;
};

static int client_send(void *context, const unsigned char *bytes, size_t count)
{
    struct pair *pair = context;
    assert_true(count <= sizeof pair->sent - pair->sent_length);
    memcpy(pair->sent + pair->sent_length, bytes, count);
    pair->sent_length += count;
    return (int)count;
}

static int client_receive(void *context, unsigned char *bytes, size_t capacity)
{
    struct pair *pair = context;
    size_t left = pair->output.length - pair->taken;
    size_t count = left < capacity ? left : capacity;
    if (count == 0) {
        return MBEDTLS_ERR_SSL_WANT_READ;
    }
    memcpy(bytes, pair->output.data + pair->taken, count);
    pair->taken += count;
    return (int)count;
}

static void pair_init(struct pair *pair, mbedtls_ssl_protocol_version version)
{
    *pair = (struct pair){0};
    mbedtls_ssl_config_init(&pair->config);
    mbedtls_ssl_init(&pair->client);
    assert_int_equal(mbedtls_ssl_config_defaults(&pair->config, MBEDTLS_SSL_IS_CLIENT,
                                                 MBEDTLS_SSL_TRANSPORT_STREAM,
                                                 MBEDTLS_SSL_PRESET_DEFAULT),
                     0);
    mbedtls_ssl_conf_rng(&pair->config, RANDOM);
    mbedtls_ssl_conf_authmode(&pair->config, MBEDTLS_SSL_VERIFY_NONE);
    mbedtls_ssl_conf_max_tls_version(&pair->config, version);
    assert_int_equal(mbedtls_ssl_setup(&pair->client, &pair->config), 0);
    mbedtls_ssl_set_bio(&pair->client, pair, client_send, client_receive, NULL);
    assert_int_equal(mbedtls_ssl_handshake(&pair->client), MBEDTLS_ERR_SSL_WANT_READ);
}

static void pair_deinit(struct pair *pair)
{
    tls_session_destroy(pair->session);
    buffer_deinit(&pair->output);
    mbedtls_ssl_free(&pair->client);
    mbedtls_ssl_config_free(&pair->config);
}

static void feed_one_byte(struct pair *pair)
{
    assert_int_equal(pair->input.left, 0);
    assert_true(pair->fed < pair->sent_length);
    pair->input = cursor_over(pair->sent + pair->fed++, 1);
}

static const struct version_case {
    const char *name;
    mbedtls_ssl_protocol_version version;
} version_cases[] = {{"TLS 1.2", MBEDTLS_SSL_VERSION_TLS1_2},
                     {"TLS 1.3", MBEDTLS_SSL_VERSION_TLS1_3}};

static struct tls_acceptor *start(void)
{
    struct error err;
    assert_true(libraries_acquire(&err));
    write_identity();
    struct tls_acceptor *acceptor = tls_acceptor_create(&options, &err);
    assert_non_null(acceptor);
    libraries_release();
    return acceptor;
}

static void serves_a_client_that_sends_byte_by_byte(void **state)
{
    struct tls_acceptor *acceptor = start();
    struct pair pair;
    struct error err;
    pair_init(&pair, ((const struct version_case *)*state)->version);
    pair.session = tls_session_create(acceptor, &pair.input, &pair.output);
    while (tls_session_handshake(pair.session, &err) == TLS_STEP_NEEDS_INPUT) {
        (void)mbedtls_ssl_handshake(&pair.client);
        feed_one_byte(&pair);
    }
    assert_int_equal(mbedtls_ssl_write(&pair.client, (const unsigned char *)"GET", 3), 3);
    char request[8] = "";
    size_t count = 0;
    while (tls_session_read(pair.session, request, sizeof request, &count) ==
           TLS_STEP_NEEDS_INPUT) {
        feed_one_byte(&pair);
    }
    assert_string_equal(request, "GET");

    static unsigned char reply[REPLY_BYTES];
    reply[REPLY_BYTES - 1] = 7; /* As an initialiser, this takes clang-tidy minutes. */
    unsigned char received[REPLY_BYTES];
    assert_true(tls_session_write(pair.session, reply, sizeof reply));
    tls_session_finish(pair.session);
    for (size_t done = 0; done < sizeof received;) {
        int status = mbedtls_ssl_read(&pair.client, received + done, sizeof received - done);
        assert_true(status > 0);
        done += (size_t)status;
    }
    assert_memory_equal(received, reply, sizeof reply);
    assert_int_equal(mbedtls_ssl_read(&pair.client, received, 1),
                     MBEDTLS_ERR_SSL_PEER_CLOSE_NOTIFY);
    pair_deinit(&pair);
    tls_acceptor_destroy(acceptor);
}

/* The arithmetic of a handshake allocates thousands of times, so later allocations are sampled. */
static void a_handshake_fails_cleanly_without_memory(void **state)
{
    struct tls_acceptor *acceptor = start();
    struct pair pair;
    pair_init(&pair, ((const struct version_case *)*state)->version);
    bool reached = true;
    for (uint64_t nth = 1; reached; nth += 1 + nth / 4) {
        struct error err;
        uint64_t refusals = mem_refusal_count();
        pair.input = cursor_over(pair.sent, pair.sent_length);
        mem_fail_at(nth, true);
        struct tls_session *session = tls_session_create(acceptor, &pair.input, &pair.output);
        bool failed = session == NULL || tls_session_handshake(session, &err) == TLS_STEP_FAILED;
        mem_fail_at(0, false);
        reached = mem_refusal_count() != refusals;
        assert_int_equal(failed, reached);
        tls_session_destroy(session);
        buffer_deinit(&pair.output);
    }
    pair_deinit(&pair);
    tls_acceptor_destroy(acceptor);
}

/* The authorities are read last, after the thousands of allocations that check the key. */
static void loads_every_authority_or_fails(void **state)
{
    (void)state;
    tls_acceptor_destroy(start());
    struct buffer pem = {0};
    struct error err;
    assert_true(file_read_all(options.cert_file, 4096, &pem, &err) &&
                file_read_all(options.cert_file, 4096, &pem, &err) &&
                file_write_all("two.pem", pem.data, pem.length, &err));
    buffer_deinit(&pem);
    struct tls_options mutual = options;
    mutual.client_ca_file = "two.pem";
    uint64_t before = mem_allocation_count();
    tls_acceptor_destroy(tls_acceptor_create(&mutual, &err));
    struct sweep sweep = {.spared = mem_allocation_count() - before - 30};
    while (sweep_next(&sweep)) {
        sweep_begin(&sweep);
        struct tls_acceptor *acceptor = tls_acceptor_create(&mutual, &err);
        assert_int_equal(acceptor == NULL, sweep_end(&sweep));
        tls_acceptor_destroy(acceptor);
    }
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(serves_a_client_that_sends_byte_by_byte, version_cases),
        UNIT_ROWS(a_handshake_fails_cleanly_without_memory, version_cases),
        UNIT_TEST(loads_every_authority_or_fails),
    };
    return UNIT_RUN(tests);
}
