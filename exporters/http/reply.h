/* reply.h: the answer to a request, and its form on the wire. */
#ifndef EXPORTERS_HTTP_REPLY_H
#define EXPORTERS_HTTP_REPLY_H

#include "base/buffer.h"

enum http_code {
    HTTP_CODE_OK = 200,
    HTTP_CODE_BAD_REQUEST = 400,
    HTTP_CODE_UNAUTHORIZED = 401,
    HTTP_CODE_NOT_FOUND = 404,
    HTTP_CODE_WRONG_METHOD = 405,
    HTTP_CODE_HEAD_TOO_LARGE = 431,
    HTTP_CODE_UNAVAILABLE = 503,
};

enum { HTTP_REPLY_HEAD_SIZE = 512 };

struct http_reply {
    enum http_code status;
    const char *content_type; /* Static, and under 128 bytes. NULL for plain text. */
    const char *challenge;    /* The scheme that a 401 asks for. */
    bool is_negotiated;       /* It depends on Accept, and is worth compressing. */
    struct buffer body;
};

/* Gives the body its final form and writes the head, whose length it returns. If memory ran out
 * for the body, the reply becomes an empty 503. */
size_t http_reply_finish(struct http_reply *reply, bool may_gzip, bool is_last,
                         char head[HTTP_REPLY_HEAD_SIZE]);

#endif
