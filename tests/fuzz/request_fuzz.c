/* request_fuzz.c: what a client sends to the HTTP server. An input is the size of a piece, in one
 * byte, and a stream of requests. Read whole and in pieces, it must get the same replies. */
#include <string.h>

#include "base/cursor.h"
#include "base/text.h"
#include "exporters/http/auth.h"
#include "exporters/http/reply.h"
#include "exporters/http/request.h"
#include "exporters/prometheus/format.h"
#include "fuzz/fuzz.h"

#define TOKEN "t0k"
#define PAIR_IN_BASE64 "dTpw"

enum { HEAD_BYTES = 3000 };

static struct http_auth bearer;
static struct http_auth basic;

void fuzz_start(void)
{
    struct error err;
    FUZZ_CHECK(http_auth_init(&bearer, &(struct http_auth_options){.secret = TOKEN}, &err));
    FUZZ_CHECK(http_auth_init(&basic, &(struct http_auth_options){"u", "p", NULL}, &err));
    fuzz_seed_text("\1GET /metrics HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer " TOKEN "\r\n"
                   "Accept: application/openmetrics-text;version=1.0.0;q=0.5,text/plain;q=0.3\r\n"
                   "Accept-Encoding: br, gzip;q=0.1\r\n\r\n"
                   "HEAD http://a/-/ready?x#y HTTP/1.0\r\n\r\n");
    fuzz_seed_text("\7GET / HTTP/1.1\r\nauthorization: basic  " PAIR_IN_BASE64 " \r\n"
                   "Accept: application/vnd.google.protobuf;encoding=\"delimited\";"
                   "proto=io.prometheus.client.MetricFamily\r\nAccept: */*;q=0.1\r\n"
                   "Accept-Encoding: *\r\nConnection: close\r\n\r\n");
    fuzz_seed_text("\3POST /metrics HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n");
}

/* The header must be the scheme, a space and the secret, but for case and white space. */
static bool is_admitted(struct http_auth *auth, const char *header, const char *secret)
{
    char scheme[16];
    char word[16];
    char more = '\0';
    bool is_right = sscanf(header, "%15[^ ]%*[ ]%15s %c", scheme, word, &more) == 2 &&
                    text_equal_nocase(scheme, auth->scheme) && strcmp(word, secret) == 0;
    FUZZ_CHECK(http_auth_admits(auth, header, 0) == is_right);
    return is_right;
}

static void answer(const struct http_request *request, struct buffer *replies)
{
    struct http_reply reply = {.status = HTTP_CODE_OK,
                               .content_type =
                                   prometheus_format_choose(request->accept)->content_type};
    if (!is_admitted(&bearer, request->authorization, TOKEN) &&
        !is_admitted(&basic, request->authorization, PAIR_IN_BASE64)) {
        reply.status = HTTP_CODE_UNAUTHORIZED;
        reply.challenge = basic.scheme;
    }
    FUZZ_CHECK(request->bytes <= HEAD_BYTES && strpbrk(request->path, "?# \r\n") == NULL);
    char head[HTTP_REPLY_HEAD_SIZE];
    buffer_append(replies, head, http_reply_finish(&reply, false, request->is_last, head));
    buffer_printf(replies, "%d %s %d %zu\n", request->verb, request->path, request->accepts_gzip,
                  request->bytes);
}

/* Returns whether the stream ended well. */
static bool serve(struct cursor stream, size_t piece_bytes, struct buffer *replies)
{
    struct http_request request;
    http_request_init(&request, HEAD_BYTES);
    while (stream.left > 0) {
        /* A block of its own shows a read past the piece, or of one that is gone. */
        size_t length = stream.left < piece_bytes ? stream.left : piece_bytes;
        char *piece = malloc(length);
        FUZZ_CHECK(piece != NULL);
        size_t used = 0;
        enum http_step step =
            http_request_read(&request, memcpy(piece, stream.next, length), length, &used);
        free(piece);
        FUZZ_CHECK(used <= length && (step != HTTP_STEP_MORE || used == length));
        (void)cursor_take(&stream, used);
        if (step == HTTP_STEP_DONE) {
            answer(&request, replies);
            if (request.is_last) {
                return true;
            }
            http_request_init(&request, HEAD_BYTES);
        } else if (step != HTTP_STEP_MORE) {
            return false;
        }
    }
    return false;
}

bool fuzz_one(const uint8_t *data, size_t size)
{
    struct cursor stream = cursor_over(data, size);
    size_t piece_bytes = 1 + (size_t)cursor_u8(&stream);
    struct buffer whole = {0};
    struct buffer pieced = {0};
    bool is_accepted = serve(stream, SIZE_MAX, &whole);
    FUZZ_CHECK(serve(stream, piece_bytes, &pieced) == is_accepted);
    FUZZ_CHECK(text_equal_or_absent(whole.data, pieced.data));
    buffer_deinit(&whole);
    buffer_deinit(&pieced);
    return is_accepted;
}
