#include "exporters/http/auth.h"

#include <mbedtls/base64.h>
#include <mbedtls/constant_time.h>
#include <mbedtls/platform_util.h>
#include <mbedtls/sha256.h>
#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"

enum {
    MAX_FILE_BYTES = 16 * 1024,
    PAIR_SIZE = HTTP_MAX_USERNAME_BYTES + HTTP_MAX_SECRET_BYTES + 2
};

static const char blanks[] = " \t\r\n";

/* Moves `*text` past leading white space, and returns its length without the trailing one. */
static size_t trim(const char **text)
{
    *text += strspn(*text, blanks);
    size_t length = strlen(*text);
    while (length > 0 && strchr(blanks, (*text)[length - 1]) != NULL) {
        length--;
    }
    return length;
}

static bool check_secret(const struct http_auth *auth, const char *secret, size_t length,
                         struct error *err)
{
    if (length == 0 || length > HTTP_MAX_SECRET_BYTES) {
        return error_set(err, ERROR_KIND_USAGE, "it must have 1 to %d bytes",
                         HTTP_MAX_SECRET_BYTES);
    }
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)secret[i];
        if (c < ' ' || c == 0x7F) {
            return error_set(err, ERROR_KIND_USAGE,
                             "it must be one line without control characters");
        }
        if (auth->username == NULL && (c == ' ' || c > 0x7F)) {
            return error_set(err, ERROR_KIND_USAGE, "a token must be ASCII without spaces");
        }
    }
    return true;
}

/* Digests have one length, so comparing them hides the secret's too. */
static void digest_of(const void *bytes, size_t length, uint8_t digest[32])
{
    (void)mbedtls_sha256(bytes, length, digest, 0); /* Only a hardware driver could fail. */
}

static bool set_secret(struct http_auth *auth, const char *secret, struct error *err)
{
    size_t length = trim(&secret);
    if (!check_secret(auth, secret, length, err)) {
        return false;
    }
    if (auth->username == NULL) {
        digest_of(secret, length, auth->digest);
        return true;
    }
    char pair[PAIR_SIZE];
    unsigned char encoded[2 * PAIR_SIZE];
    (void)snprintf(pair, sizeof pair, "%s:%.*s", auth->username, (int)length, secret);
    (void)mbedtls_base64_encode(encoded, sizeof encoded, &length, (unsigned char *)pair,
                                strlen(pair));
    digest_of(encoded, length, auth->digest);
    mbedtls_platform_zeroize(pair, sizeof pair);
    mbedtls_platform_zeroize(encoded, sizeof encoded);
    return true;
}

static bool read_secret(struct http_auth *auth, struct error *err)
{
    struct buffer text = {0};
    bool ok = file_read_text(auth->secret_file, MAX_FILE_BYTES, &text, err) &&
              set_secret(auth, text.length > 0 ? text.data : "", err);
    mbedtls_platform_zeroize(text.data, text.length);
    buffer_deinit(&text);
    if (!ok && err->kind != ERROR_KIND_MEMORY) {
        err->kind = ERROR_KIND_USAGE;
    }
    return ok ||
           error_wrap(err, "%s %s", auth->username != NULL ? "password_file" : "bearer_token_file",
                      auth->secret_file);
}

static bool copy_text(const char *text, char **copy, struct error *err)
{
    *copy = text == NULL ? NULL : mem_strdup(text);
    return text == NULL || *copy != NULL || error_no_memory(err);
}

bool http_auth_init(struct http_auth *auth, const struct http_auth_options *options,
                    struct error *err)
{
    *auth = (struct http_auth){0};
    const char *username = options->username;
    if (options->secret == NULL && options->secret_file == NULL) {
        return true;
    }
    if (username != NULL &&
        (strlen(username) > HTTP_MAX_USERNAME_BYTES || strchr(username, ':') != NULL)) {
        return error_set(err, ERROR_KIND_USAGE, "username: it may have %d bytes, and no colon",
                         HTTP_MAX_USERNAME_BYTES);
    }
    auth->scheme = username != NULL ? "Basic" : "Bearer";
    if (!copy_text(username, &auth->username, err) ||
        !copy_text(options->secret_file, &auth->secret_file, err)) {
        return false;
    }
    if (auth->secret_file != NULL) {
        auth->stamp = file_stamp(auth->secret_file);
        return read_secret(auth, err);
    }
    return set_secret(auth, options->secret, err) ||
           error_wrap(err, "%s", username != NULL ? "password" : "bearer_token");
}

/* A file that cannot be used is tried again at each look, but warned of once. */
static void renew(struct http_auth *auth, uint64_t now_ms)
{
    if (auth->secret_file == NULL || now_ms < auth->next_check_ms) {
        return;
    }
    auth->next_check_ms = now_ms + HTTP_AUTH_CHECK_MS;
    uint64_t stamp = file_stamp(auth->secret_file);
    struct error err;
    bool is_new = stamp != auth->stamp;
    if (is_new || auth->is_outdated) {
        auth->stamp = stamp;
        auth->is_outdated = !read_secret(auth, &err);
        if (!auth->is_outdated) {
            log_info("loaded the new secret in %s", auth->secret_file);
        } else if (is_new) {
            log_warning("%s (the secret that was loaded before stays in use)", err.message);
        }
    }
}

bool http_auth_admits(struct http_auth *auth, const char *authorization, uint64_t now_ms)
{
    if (auth->scheme == NULL) {
        return true;
    }
    renew(auth, now_ms);
    size_t scheme_length = strlen(auth->scheme);
    if (!text_starts_with_nocase(authorization, auth->scheme) ||
        authorization[scheme_length] != ' ') {
        return false;
    }
    const char *shown = authorization + scheme_length;
    size_t length = trim(&shown);
    uint8_t digest[sizeof auth->digest];
    digest_of(shown, length, digest);
    return mbedtls_ct_memcmp(digest, auth->digest, sizeof digest) == 0;
}

void http_auth_deinit(struct http_auth *auth)
{
    mem_free(auth->username);
    mem_free(auth->secret_file);
    mbedtls_platform_zeroize(auth, sizeof *auth);
}
