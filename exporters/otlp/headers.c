#include "exporters/otlp/headers.h"

#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"
#include "exporters/otlp/secrets.h"

enum { MAX_FILE_BYTES = OTLP_MAX_HEADERS * OTLP_MAX_HEADER_BYTES };

static bool is_token(const char *text)
{
    for (const char *c = text; *c != '\0'; c++) {
        if (!ascii_is_letter(*c) && !ascii_is_digit(*c) && strchr("!#$%&'*+-.^_`|~", *c) == NULL) {
            return false;
        }
    }
    return *text != '\0';
}

static const char *find_header_fault(const struct otlp_header *header)
{
    static const char *const own[] = {"Content-Type", "Content-Encoding", "Content-Length",
                                      "Transfer-Encoding", "Accept-Encoding"};
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        if (text_equal_nocase(header->name, own[i])) {
            return "cannot be changed";
        }
    }
    for (const char *c = header->value; *c != '\0'; c++) {
        if (((unsigned char)*c < ' ' && *c != '\t') || *c == '\x7F') {
            return "has a line break or another control character in its value";
        }
    }
    bool too_long = strlen(header->name) + strlen(header->value) > OTLP_MAX_HEADER_BYTES;
    return too_long ? "is longer than 8 KiB" : NULL;
}

static bool check_header(const struct otlp_header *header, size_t number, struct error *err)
{
    if (number > OTLP_MAX_HEADERS) {
        return error_set(err, ERROR_KIND_USAGE, "there are more than %d", OTLP_MAX_HEADERS);
    }
    /* A wrong name is not shown: it may be a whole line, with its secret. */
    if (!is_token(header->name)) {
        return error_set(err, ERROR_KIND_USAGE,
                         "the name of header %zu must be one word, such as Authorization", number);
    }
    const char *fault = find_header_fault(header);
    return fault == NULL || error_set(err, ERROR_KIND_USAGE, "%.100s %s", header->name, fault);
}

static bool add_line(struct otlp_headers *headers, const char *line, struct error *err)
{
    struct curl_slist *longer = curl_slist_append(headers->list, line);
    if (longer == NULL) {
        return error_no_memory(err);
    }
    headers->list = longer;
    return true;
}

static bool add_header(struct otlp_headers *headers, const struct otlp_header *header,
                       struct error *err)
{
    /* To libcurl, "Name;" is an empty header and "Name:" is none. */
    const char *value = header->value + strspn(header->value, " \t");
    char line[OTLP_MAX_HEADER_BYTES + sizeof ": "];
    (void)snprintf(line, sizeof line, "%s%s%s", header->name, *value == '\0' ? ";" : ": ", value);
    otlp_secrets_add(&headers->secrets, value);
    return (!headers->secrets.failed || error_no_memory(err)) && add_line(headers, line, err);
}

static bool has_header(const struct curl_slist *list, const char *name)
{
    while (list != NULL && (strcspn(list->data, ":;") != strlen(name) ||
                            !text_starts_with_nocase(list->data, name))) {
        list = list->next;
    }
    return list != NULL;
}

static bool add_lines(struct otlp_headers *headers, char *text, struct error *err)
{
    size_t count = 0;
    for (size_t number = 1; text != NULL; number++) {
        char *line = text + strspn(text, " \t");
        char *end = line + strcspn(line, "\n");
        text = *end == '\0' ? NULL : end + 1;
        while (end > line && strchr(" \t\r", end[-1]) != NULL) {
            end--;
        }
        *end = '\0';
        if (*line == '\0' || *line == '#') {
            continue;
        }
        char *colon = strchr(line, ':');
        if (colon == NULL || colon[1] == '\0') {
            return error_set(err, ERROR_KIND_USAGE, "line %zu: expected 'Name: value'", number);
        }
        *colon = '\0';
        const struct otlp_header header = {line, colon + 1};
        if (!check_header(&header, ++count, err) || !add_header(headers, &header, err)) {
            return error_wrap(err, "line %zu", number);
        }
    }
    return count > 0 || error_set(err, ERROR_KIND_USAGE, "it holds no header");
}

static bool add_file(struct otlp_headers *headers, struct error *err)
{
    struct buffer text = {0};
    headers->stamp = file_stamp(headers->file);
    bool ok = file_read_text(headers->file, MAX_FILE_BYTES, &text, err) &&
              add_lines(headers, text.data, err);
    buffer_deinit(&text);
    if (!ok && err->kind != ERROR_KIND_MEMORY) {
        err->kind = ERROR_KIND_USAGE;
    }
    return ok || error_wrap(err, "headers_file %s", headers->file);
}

static bool build_list(struct otlp_headers *headers, struct error *err)
{
    bool ok = headers->file == NULL || add_file(headers, err);
    for (size_t at = 0; ok && at < headers->fixed.length;) {
        const char *name = headers->fixed.data + at;
        const struct otlp_header header = {name, name + strlen(name) + 1};
        at += strlen(header.name) + strlen(header.value) + 2;
        ok = has_header(headers->list, name) || add_header(headers, &header, err);
    }
    return ok && add_line(headers, "Content-Type: application/x-protobuf", err) &&
           (headers->is_plain || add_line(headers, "Content-Encoding: gzip", err)) &&
           add_line(headers, "Expect:", err);
}

static void release_list(struct otlp_headers *headers)
{
    curl_slist_free_all(headers->list);
    buffer_deinit(&headers->secrets);
}

bool otlp_headers_init(struct otlp_headers *headers, const struct otlp_signal_options *options,
                       struct error *err)
{
    for (size_t i = 0; i < options->header_count; i++) {
        const struct otlp_header *header = &options->headers[i];
        if (!check_header(header, i + 1, err)) {
            return error_wrap(err, "headers");
        }
        buffer_append(&headers->fixed, header->name, strlen(header->name) + 1);
        buffer_append(&headers->fixed, header->value, strlen(header->value) + 1);
    }
    headers->is_plain = options->is_plain;
    headers->file = options->headers_file == NULL ? NULL : mem_strdup(options->headers_file);
    if (headers->fixed.failed || (options->headers_file != NULL && headers->file == NULL)) {
        return error_no_memory(err);
    }
    return build_list(headers, err);
}

bool otlp_headers_renew(struct otlp_headers *headers)
{
    if (headers->file == NULL || file_stamp(headers->file) == headers->stamp) {
        return false;
    }
    struct otlp_headers fresh = {
        .fixed = headers->fixed, .file = headers->file, .is_plain = headers->is_plain};
    struct error err;
    if (!build_list(&fresh, &err)) {
        /* The stamp of a missing file is 0, as is the field before any warning. */
        if (~fresh.stamp != headers->refused_stamp) {
            log_warning("%s (the headers that were loaded before stay in use)", err.message);
        }
        headers->refused_stamp = ~fresh.stamp;
        release_list(&fresh);
        return false;
    }
    release_list(headers);
    *headers = fresh;
    return true;
}

void otlp_headers_deinit(struct otlp_headers *headers)
{
    release_list(headers);
    buffer_deinit(&headers->fixed);
    mem_free(headers->file);
    *headers = (struct otlp_headers){0};
}
