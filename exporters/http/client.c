#include "exporters/http/client.h"

#include "base/mem.h"

enum { RECOVERY_MS = 50 };

struct watcher {
    uv_poll_t poll;
    curl_socket_t socket;
    struct http_client *client;
    struct watcher *next;
};

struct http_client {
    uv_timer_t timer;
    CURLM *multi;
    http_client_done *done;
    struct watcher *watchers; /* A few at most. */
};

static void on_timer(uv_timer_t *timer);

static void free_owner(uv_handle_t *handle)
{
    mem_free(handle->data);
}

static void act(struct http_client *client, curl_socket_t socket, int events)
{
    int count = 0;
    if (curl_multi_socket_action(client->multi, socket, events, &count) != CURLM_OK) {
        /* Short of memory, libcurl returns without asking to be called again. */
        (void)uv_timer_start(&client->timer, on_timer, RECOVERY_MS, 0);
    }
    const CURLMsg *message = NULL;
    while ((message = curl_multi_info_read(client->multi, &count)) != NULL) {
        if (message->msg == CURLMSG_DONE) {
            CURL *transfer = message->easy_handle;
            CURLcode result = message->data.result;
            char *owner = NULL;
            (void)curl_easy_getinfo(transfer, CURLINFO_PRIVATE, &owner);
            http_client_cancel(client, transfer);
            client->done(owner, result);
        }
    }
}

static void on_timer(uv_timer_t *timer)
{
    act(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    const struct watcher *watcher = poll->data;
    /* After an error, libcurl learns the cause by trying the socket. */
    bool readable = status < 0 || (events & UV_READABLE) != 0;
    bool writable = status < 0 || (events & UV_WRITABLE) != 0;
    act(watcher->client, watcher->socket,
        (readable ? CURL_CSELECT_IN : 0) | (writable ? CURL_CSELECT_OUT : 0));
}

static int set_timer(CURLM *multi, long timeout_ms, void *context)
{
    (void)multi;
    struct http_client *client = context;
    if (timeout_ms < 0) {
        (void)uv_timer_stop(&client->timer);
    } else {
        (void)uv_timer_start(&client->timer, on_timer, (uint64_t)timeout_ms, 0);
    }
    return 0;
}

static struct watcher *create_watcher(struct http_client *client, curl_socket_t socket)
{
    struct watcher *watcher = mem_zalloc(sizeof *watcher);
    if (watcher == NULL || uv_poll_init_socket(client->timer.loop, &watcher->poll, socket) != 0) {
        mem_free(watcher);
        return NULL;
    }
    watcher->poll.data = watcher;
    watcher->socket = socket;
    watcher->client = client;
    return watcher;
}

static void remove_watcher(struct watcher **link)
{
    struct watcher *watcher = *link;
    *link = watcher->next;
    uv_close((uv_handle_t *)&watcher->poll, free_owner);
}

/* A socket that cannot be watched lets its own transfer time out. Reporting the failure to libcurl
 * would end every transfer. */
static int watch_socket(CURL *transfer, curl_socket_t socket, int what, void *context, void *slot)
{
    (void)transfer;
    (void)slot;
    struct http_client *client = context;
    struct watcher **link = &client->watchers;
    while (*link != NULL && (*link)->socket != socket) {
        link = &(*link)->next;
    }
    if (*link == NULL && what != CURL_POLL_REMOVE) {
        *link = create_watcher(client, socket);
    }
    if (*link != NULL && what == CURL_POLL_REMOVE) {
        remove_watcher(link);
    } else if (*link != NULL) {
        int events = ((what & CURL_POLL_IN) != 0 ? UV_READABLE : 0) |
                     ((what & CURL_POLL_OUT) != 0 ? UV_WRITABLE : 0);
        (void)uv_poll_start(&(*link)->poll, events, on_poll);
    }
    return 0;
}

struct http_client *http_client_open(uv_loop_t *loop, http_client_done *done)
{
    struct http_client *client = mem_zalloc(sizeof *client);
    CURLM *multi = client == NULL ? NULL : curl_multi_init();
    if (multi == NULL) {
        mem_free(client);
        return NULL;
    }
    client->multi = multi;
    client->done = done;
    (void)uv_timer_init(loop, &client->timer);
    client->timer.data = client;
    (void)curl_multi_setopt(multi, CURLMOPT_TIMERDATA, client);
    (void)curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer);
    (void)curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, client);
    (void)curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    /* Closing must not wait for a thread that hangs in DNS. */
    (void)curl_multi_setopt(multi, CURLMOPT_QUICK_EXIT, 1L);
    return client;
}

bool http_client_start(struct http_client *client, CURL *transfer)
{
    return curl_multi_add_handle(client->multi, transfer) == CURLM_OK;
}

void http_client_cancel(struct http_client *client, CURL *transfer)
{
    (void)curl_multi_remove_handle(client->multi, transfer);
}

void http_client_close(struct http_client *client)
{
    if (client == NULL) {
        return;
    }
    (void)curl_multi_cleanup(client->multi);
    while (client->watchers != NULL) {
        remove_watcher(&client->watchers);
    }
    uv_close((uv_handle_t *)&client->timer, free_owner);
}
