#include "exporters/http/request.h"

#include <string.h>

#include "base/text.h"

static int append(struct http_field *field, const char *bytes, size_t length)
{
    size_t room = sizeof field->text - 1 - field->length;
    size_t kept = length < room ? length : room;
    memcpy(field->text + field->length, bytes, kept);
    field->length += kept;
    field->text[field->length] = '\0';
    return HPE_OK;
}

static void clear(struct http_field *field)
{
    field->length = 0;
    field->text[0] = '\0';
}

/* `rest` follows a coding's name. A weight refuses the coding unless it has a digit above 0. */
static bool has_weight(const char *rest)
{
    rest += strspn(rest, " \t;");
    return !text_starts_with_nocase(rest, "q=") || strcspn(rest, "123456789") < strcspn(rest, ",");
}

static bool allows_gzip(const char *list)
{
    bool by_wildcard = false;
    while (*list != '\0') {
        list += strspn(list, " \t,");
        size_t length = strcspn(list, " \t;,");
        if (length == strlen("gzip") && text_starts_with_nocase(list, "gzip")) {
            return has_weight(list + length);
        }
        if (length == 1 && *list == '*') {
            by_wildcard = has_weight(list + length);
        }
        list += strcspn(list, ",");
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
    return append(&request->target, bytes, length);
}

static int on_name(llhttp_t *parser, const char *bytes, size_t length)
{
    struct http_request *request = parser->data;
    return append(&request->name, bytes, length);
}

static int on_value(llhttp_t *parser, const char *bytes, size_t length)
{
    struct http_request *request = parser->data;
    return append(&request->value, bytes, length);
}

static int on_header_complete(llhttp_t *parser)
{
    struct http_request *request = parser->data;
    if (text_equal_nocase(request->name.text, "Accept-Encoding")) {
        request->accepts_gzip |= allows_gzip(request->value.text);
    }
    clear(&request->name);
    clear(&request->value);
    return HPE_OK;
}

static int on_head_complete(llhttp_t *parser)
{
    struct http_request *request = parser->data;
    if (parser->method == HTTP_GET) {
        request->verb = HTTP_VERB_GET;
    } else if (parser->method == HTTP_HEAD) {
        request->verb = HTTP_VERB_HEAD;
    }
    request->path = path_of(request->target.text);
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
        .on_header_value = on_value,
        .on_header_value_complete = on_header_complete,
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
