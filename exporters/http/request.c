#include "exporters/http/request.h"

#include <string.h>

#include "base/text.h"
#include "exporters/http/offer.h"

static int append(char *text, size_t size, const char *bytes, size_t length)
{
    size_t used = strlen(text);
    size_t kept = length < size - 1 - used ? length : size - 1 - used;
    memcpy(text + used, bytes, kept);
    text[used + kept] = '\0';
    return HPE_OK;
}

static bool allows_gzip(const char *list)
{
    bool by_wildcard = false;
    struct http_offer offer;
    while (http_offer_next(&list, &offer)) {
        if (http_offer_is(&offer, "gzip")) {
            return offer.weight > 0;
        }
        by_wildcard |= http_offer_is(&offer, "*") && offer.weight > 0;
    }
    return by_wildcard;
}

/* A target is a path, or a whole URL when it comes through a proxy. */
static const char *path_of(char *target)
{
    target[strcspn(target, "?#")] = '\0';
    const char *scheme_end = strstr(target, "://");
    if (*target == '/' || scheme_end == NULL) {
        return target;
    }
    const char *path = strchr(scheme_end + strlen("://"), '/');
    return path != NULL ? path : "/";
}

static int on_target(llhttp_t *parser, const char *bytes, size_t length)
{
    struct http_request *request = parser->data;
    return append(request->target, sizeof request->target, bytes, length);
}

static int on_name(llhttp_t *parser, const char *bytes, size_t length)
{
    struct http_request *request = parser->data;
    return append(request->name, sizeof request->name, bytes, length);
}

/* A header that comes twice is one list. */
static void keep_in(struct http_request *request, char *value, size_t size)
{
    request->value = value;
    request->value_size = size;
    if (*value != '\0') {
        (void)append(value, size, ",", 1);
    }
}

static int on_name_complete(llhttp_t *parser)
{
    struct http_request *request = parser->data;
    request->value = NULL;
    if (text_equal_nocase(request->name, "Accept")) {
        keep_in(request, request->accept, sizeof request->accept);
    } else if (text_equal_nocase(request->name, "Accept-Encoding")) {
        keep_in(request, request->accept_encoding, sizeof request->accept_encoding);
    } else if (text_equal_nocase(request->name, "Authorization")) {
        keep_in(request, request->authorization, sizeof request->authorization);
    }
    request->name[0] = '\0';
    return HPE_OK;
}

static int on_value(llhttp_t *parser, const char *bytes, size_t length)
{
    struct http_request *request = parser->data;
    return request->value == NULL ? HPE_OK
                                  : append(request->value, request->value_size, bytes, length);
}

static int on_head_complete(llhttp_t *parser)
{
    struct http_request *request = parser->data;
    if (parser->method == HTTP_GET) {
        request->verb = HTTP_VERB_GET;
    } else if (parser->method == HTTP_HEAD) {
        request->verb = HTTP_VERB_HEAD;
    }
    request->path = path_of(request->target);
    request->accepts_gzip = allows_gzip(request->accept_encoding);
    /* No route reads a body. Ending the connection spares skipping one of any size. */
    bool has_body = parser->content_length > 0 || (parser->flags & F_TRANSFER_ENCODING) != 0;
    bool is_http_1_1 = parser->http_major == 1 && parser->http_minor == 1;
    request->is_last =
        has_body || parser->upgrade != 0 || !is_http_1_1 || !llhttp_should_keep_alive(parser);
    return HPE_PAUSED;
}

void http_request_init(struct http_request *request, size_t max_bytes)
{
    static const llhttp_settings_t settings = {
        .on_url = on_target,
        .on_header_field = on_name,
        .on_header_field_complete = on_name_complete,
        .on_header_value = on_value,
        .on_headers_complete = on_head_complete,
    };
    *request = (struct http_request){.max_bytes = max_bytes};
    llhttp_init(&request->parser, HTTP_REQUEST, &settings);
    request->parser.data = request;
}

enum http_step http_request_read(struct http_request *request, const char *bytes, size_t length,
                                 size_t *used)
{
    llhttp_errno_t status = llhttp_execute(&request->parser, bytes, length);
    *used =
        status == HPE_PAUSED ? (size_t)(llhttp_get_error_pos(&request->parser) - bytes) : length;
    request->bytes += *used;
    if (status != HPE_OK && status != HPE_PAUSED) {
        return HTTP_STEP_MALFORMED;
    }
    if (request->bytes > request->max_bytes) {
        return HTTP_STEP_TOO_LARGE;
    }
    return status == HPE_PAUSED ? HTTP_STEP_DONE : HTTP_STEP_MORE;
}
