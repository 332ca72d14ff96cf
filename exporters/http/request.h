/* request.h: reads the heads of the requests on one connection, in fixed memory. */
#ifndef EXPORTERS_HTTP_REQUEST_H
#define EXPORTERS_HTTP_REQUEST_H

#include <llhttp.h>
#include <stdbool.h>
#include <stddef.h>

/* Only the start of a text is kept. There is room for more than any path, header name or
 * credential that is looked for, so a text that was cut equals none of them. */
enum { HTTP_NAME_SIZE = 256, HTTP_VALUE_SIZE = 2048 };

enum http_verb { HTTP_VERB_OTHER, HTTP_VERB_GET, HTTP_VERB_HEAD };

struct http_request {
    enum http_verb verb;
    const char *path;             /* Without the query. */
    char accept[HTTP_VALUE_SIZE]; /* "" if it is absent, as is the next. */
    char authorization[HTTP_VALUE_SIZE];
    bool accepts_gzip;
    bool is_last; /* Nothing more is to be read from the connection. */
    size_t bytes; /* Read of this request so far. */

    llhttp_t parser;
    size_t max_bytes;
    char target[HTTP_NAME_SIZE];
    char name[HTTP_NAME_SIZE];
    char accept_encoding[HTTP_NAME_SIZE];
    char *value;       /* Where the current header goes, or NULL, */
    size_t value_size; /* and the room there. */
};

enum http_step { HTTP_STEP_MORE, HTTP_STEP_DONE, HTTP_STEP_MALFORMED, HTTP_STEP_TOO_LARGE };

/* Prepares for the next request. The struct must not move afterwards. */
void http_request_init(struct http_request *request, size_t max_bytes);

/* Reads no further than the end of one request, and sets `*used` to the bytes that it took. */
enum http_step http_request_read(struct http_request *request, const char *bytes, size_t length,
                                 size_t *used);

#endif
