/* client.h: runs libcurl transfers on a libuv loop, with a shared pool of connections. */
#ifndef EXPORTERS_HTTP_CLIENT_H
#define EXPORTERS_HTTP_CLIENT_H

#include <curl/curl.h>
#include <stdbool.h>
#include <uv.h>

struct http_client;

/* Gets the transfer's CURLOPT_PRIVATE. It may start a transfer, but not close the client. */
typedef void http_client_done(void *owner, CURLcode result);

/* NULL when memory runs out. The caller holds the libraries open (see libraries.h). */
struct http_client *http_client_open(uv_loop_t *loop, http_client_done *done);

/* After a success, `done` follows from the loop unless the transfer is cancelled. */
bool http_client_start(struct http_client *client, CURL *transfer);
void http_client_cancel(struct http_client *client, CURL *transfer);

/* No transfer may be under way. The memory is released as the loop drains. Accepts NULL. */
void http_client_close(struct http_client *client);

#endif
