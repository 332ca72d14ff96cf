#include "exporters/http/reply.h"

#include <assert.h>

#include "exporters/gzip.h"

static const char *phrase_of(enum http_code status)
{
    switch (status) {
    case HTTP_CODE_OK:
        return "OK";
    case HTTP_CODE_BAD_REQUEST:
        return "Bad Request";
    case HTTP_CODE_UNAUTHORIZED:
        return "Unauthorized";
    case HTTP_CODE_NOT_FOUND:
        return "Not Found";
    case HTTP_CODE_WRONG_METHOD:
        return "Method Not Allowed";
    case HTTP_CODE_HEAD_TOO_LARGE:
        return "Request Header Fields Too Large";
    case HTTP_CODE_UNAVAILABLE:
        break;
    }
    return "Service Unavailable";
}

/* Short of memory, it leaves the body as it is, which every client accepts. */
static bool compress_body(struct buffer *body)
{
    struct buffer packed = {0};
    gzip_compress(body->data, body->length, &packed);
    if (packed.failed) {
        buffer_deinit(&packed);
        return false;
    }
    buffer_deinit(body);
    *body = packed;
    return true;
}

size_t http_reply_finish(struct http_reply *reply, bool may_gzip, bool is_last,
                         char head[HTTP_REPLY_HEAD_SIZE])
{
    if (reply->body.failed) {
        buffer_deinit(&reply->body);
        *reply = (struct http_reply){.status = HTTP_CODE_UNAVAILABLE};
    }
    bool compressed = reply->is_negotiated && may_gzip && compress_body(&reply->body);
    char challenge[64] = "";
    if (reply->challenge != NULL) {
        (void)snprintf(challenge, sizeof challenge, "WWW-Authenticate: %s realm=\"etwmeter\"\r\n",
                       reply->challenge);
    }
    int length = snprintf(
        head, HTTP_REPLY_HEAD_SIZE,
        "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
        "X-Content-Type-Options: nosniff\r\n%s%s%s%s%s\r\n",
        (int)reply->status, phrase_of(reply->status),
        reply->content_type != NULL ? reply->content_type : "text/plain; charset=utf-8",
        reply->body.length, reply->is_negotiated ? "Vary: Accept, Accept-Encoding\r\n" : "",
        compressed ? "Content-Encoding: gzip\r\n" : "",
        reply->status == HTTP_CODE_WRONG_METHOD ? "Allow: GET, HEAD\r\n" : "", challenge,
        is_last ? "Connection: close\r\n" : "");
    assert(length > 0 && length < HTTP_REPLY_HEAD_SIZE);
    return (size_t)length;
}
