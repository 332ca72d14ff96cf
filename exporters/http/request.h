/* request.h: reads the heads of the requests on one connection, in fixed memory. */
#ifndef EXPORTERS_HTTP_REQUEST_H
#define EXPORTERS_HTTP_REQUEST_H

#include <llhttp.h>
#include <stdbool.h>
#include <stddef.h>

/* The start of a text. It has room for more than any path or header name that is looked for, so a
 * text that was cut equals none of them. */
struct http_field {
    char text[256];
    size_t length;
};

enum http_verb { HTTP_VERB_OTHER, HTTP_VERB_GET, HTTP_VERB_HEAD };

struct http_request {
    enum http_verb verb;
    const char *path; /* Without the query. */
    bool accepts_gzip;
    bool is_last; /* Nothing more is to be read from the connection. */
    size_t bytes; /* Read of this request so far. */

    llhttp_t parser;
    size_t max_bytes;
    struct http_field target;
    struct http_field name;
    struct http_field value;
};

enum http_step { HTTP_STEP_MORE, HTTP_STEP_DONE, HTTP_STEP_MALFORMED, HTTP_STEP_TOO_LARGE };

/* Prepares for the next request. The struct must not move afterwards. */
void http_request_init(struct http_request *request, size_t max_bytes);

/* Reads no further than the end of one request, and sets `*used` to the bytes that it took. */
enum http_step http_request_read(struct http_request *request, const char *bytes, size_t length,
                                 size_t *used);

#endif
