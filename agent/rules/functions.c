#include "rules/functions.h"

#include <inttypes.h>
#include <string.h>

#include "base/quantity.h"
#include "base/text.h"
#include "rules/operators.h"
#include "rules/raw.h"
#include "rules/status_names.h"

static struct value slice(struct value text, size_t start, size_t end)
{
    return start == end ? value_str("", 0) : value_str(text.text + start, end - start);
}

static struct value keep(const struct call *call, struct value text)
{
    char *copy = scratch_take(call->scratch, text.length);
    return copy == NULL ? value_null()
                        : value_str(memcpy(copy, text.text, text.length), text.length);
}

/* `set` is a literal, so that this becomes a few comparisons. */
static inline bool is_one_of(char c, const char *set)
{
    return c == set[0] || (set[1] != '\0' && c == set[1]);
}

/* The first place from `start` that holds the character, or the end. */
static inline size_t find_char(struct value text, size_t start, char wanted)
{
    const char *found =
        start < text.length ? memchr(text.text + start, wanted, text.length - start) : NULL;
    return found == NULL ? text.length : (size_t)(found - text.text);
}

/* The place after the last of one or two characters, or 0. */
static inline size_t after_last(struct value text, const char *set)
{
    size_t end = text.length;
    while (end > 0 && !is_one_of(text.text[end - 1], set)) {
        end--;
    }
    return end;
}

static struct value run_lower(const struct call *call)
{
    struct value text = call->args[0];
    char *lower = scratch_take(call->scratch, text.length);
    for (size_t i = 0; lower != NULL && i < text.length; i++) {
        lower[i] = ascii_lower(text.text[i]);
    }
    return lower == NULL ? value_null() : value_str(lower, text.length);
}

static struct value run_basename(const struct call *call)
{
    return slice(call->args[0], after_last(call->args[0], "/\\"), call->args[0].length);
}

static struct value run_ext(const struct call *call)
{
    struct value name = run_basename(call);
    size_t start = after_last(name, ".");
    return slice(name, start > 0 ? start : name.length, name.length);
}

/* Matching can take the product of both lengths, and an event may bring the pattern too. */
static struct value run_glob(const struct call *call)
{
    enum { MAX_PATTERN_BYTES = 512 };
    const struct value *args = call->args;
    if (args[1].length > MAX_PATTERN_BYTES) {
        return value_null();
    }
    return value_bool(text_glob(args[0].text, args[0].length, args[1].text, args[1].length));
}

static size_t find_text(struct value text, size_t start, struct value wanted)
{
    for (; start + wanted.length <= text.length; start++) {
        if (text.text[start] == wanted.text[0] &&
            (wanted.length == 1 || memcmp(text.text + start, wanted.text, wanted.length) == 0)) {
            return start;
        }
    }
    return text.length;
}

static struct value run_part(const struct call *call)
{
    struct value text = call->args[0];
    struct value separator = call->args[1];
    if (separator.length == 0) {
        return value_null();
    }
    /* A negative index wraps around to the right one, or to one that no text has. */
    uint64_t index = call->args[2].u;
    for (size_t start = 0; call->args[2].negative && start <= text.length; index++) {
        start = find_text(text, start, separator) + separator.length;
    }
    for (size_t start = 0; start <= text.length; index--) {
        size_t end = find_text(text, start, separator);
        if (index == 0) {
            return slice(text, start, end);
        }
        start = end + separator.length;
    }
    return value_null();
}

/* A URL without its query and fragment, as the next two functions take it. */
static inline struct value bare_url(struct value url)
{
    url = value_str(url.text, find_char(url, 0, '?'));
    return value_str(url.text, find_char(url, 0, '#'));
}

/* Where the host part of a URL starts; 0 if the URL is a bare path. */
static inline size_t authority_start(struct value url)
{
    size_t slash = find_char(url, 0, '/');
    bool has_host = slash + 1 < url.length && memcmp(url.text + slash, "//", 2) == 0 &&
                    (slash == 0 || url.text[slash - 1] == ':');
    return has_host ? slash + 2 : 0;
}

/* The host and port of a URL that has a host. */
static struct value host_and_port(struct value url, size_t start)
{
    struct value authority = slice(url, start, find_char(url, start, '/'));
    return slice(authority, after_last(authority, "@"), authority.length);
}

static struct value run_url_host(const struct call *call)
{
    struct value url = bare_url(call->args[0]);
    size_t start = authority_start(url);
    if (start == 0) {
        return value_null();
    }
    struct value host = host_and_port(url, start);
    if (host.length > 0 && host.text[0] == '[') {
        return slice(host, 1, find_char(host, 1, ']'));
    }
    return slice(host, 0, find_char(host, 0, ':'));
}

static struct value default_port(struct value url)
{
    if (text_glob(url.text, url.length, "https:*", strlen("https:*"))) {
        return value_uint(443);
    }
    return text_glob(url.text, url.length, "http:*", strlen("http:*")) ? value_uint(80)
                                                                       : value_null();
}

static struct value run_url_port(const struct call *call)
{
    struct value url = bare_url(call->args[0]);
    size_t start = authority_start(url);
    if (start == 0) {
        return value_null();
    }
    struct value host = host_and_port(url, start);
    size_t digits = find_char(host, after_last(host, "]"), ':') + 1;
    if (digits >= host.length) {
        return default_port(call->args[0]);
    }
    uint64_t port = 0;
    for (size_t i = digits; i < host.length; i++) {
        port = port * 10 + (uint64_t)(host.text[i] - '0');
        if (!ascii_is_digit(host.text[i]) || port > UINT16_MAX) {
            return value_null();
        }
    }
    return value_uint(port);
}

static struct value run_url_path(const struct call *call)
{
    struct value url = bare_url(call->args[0]);
    size_t start = find_char(url, authority_start(url), '/');
    return start == url.length ? value_str("/", 1) : slice(url, start, url.length);
}

static struct value run_str(const struct call *call)
{
    char room[VALUE_TEXT_SIZE];
    struct value value = call->args[0];
    return value.type == VALUE_STR ? value : keep(call, value_to_text(value, room));
}

static struct value run_ip(const struct call *call)
{
    struct call without_port = *call;
    without_port.args[0].port = 0;
    return run_str(&without_port);
}

static struct value run_port(const struct call *call)
{
    return value_uint(call->args[0].port);
}

static struct value run_int(const struct call *call)
{
    struct value value = call->args[0];
    if (value.type == VALUE_STR) {
        char text[VALUE_TEXT_SIZE] = "";
        if (value.length == 0 || value.length >= sizeof text) {
            return value_null();
        }
        memcpy(text, value.text, value.length);
        if (!quantity_parse(text, &value) || value.type == VALUE_DUR) {
            return value_null();
        }
    }
    if (value.type == VALUE_FLOAT) {
        return operator_truncate(value.f);
    }
    return value.type == VALUE_BOOL ? value_uint(value.u) : value;
}

/* Status codes are signed in some schemas, and then have only 32 bits. */
static uint64_t bits_of(struct value value)
{
    return value.negative && value.i >= INT32_MIN ? (uint32_t)value.u : value.u;
}

static struct value run_hex(const struct call *call)
{
    char text[VALUE_TEXT_SIZE];
    (void)snprintf(text, sizeof text, "0x%" PRIX64, bits_of(call->args[0]));
    return keep(call, value_str(text, strlen(text)));
}

static struct value convert_ticks(const struct call *call, enum value_type type)
{
    struct value ticks = call->args[0];
    if (!ticks.negative && ticks.u > INT64_MAX) {
        return value_null();
    }
    int64_t ns = type == VALUE_DUR ? event_clock_ticks(call->event->clock, ticks.i)
                                   : event_clock_time(call->event->clock, ticks.i);
    return ns == INT64_MAX || ns == INT64_MIN ? value_null()
                                              : (struct value){.type = (uint8_t)type, .i = ns};
}

static struct value run_ticks(const struct call *call)
{
    return convert_ticks(call, VALUE_DUR);
}

static struct value run_stamp(const struct call *call)
{
    return convert_ticks(call, VALUE_TIME);
}

static struct value name_or_hex(const struct call *call, const char *name)
{
    return name != NULL ? value_str(name, strlen(name)) : run_hex(call);
}

static struct value run_ntstatus(const struct call *call)
{
    return name_or_hex(call, status_names_nt(bits_of(call->args[0])));
}

static struct value run_win32(const struct call *call)
{
    return name_or_hex(call, status_names_win32(bits_of(call->args[0])));
}

static struct value run_nt_failed(const struct call *call)
{
    return value_bool(bits_of(call->args[0]) >> 30 == 3);
}

enum {
    AN_INT = TYPE_BIT(TYPE_INT),
    A_STR = TYPE_BIT(TYPE_STR),
    AN_ADDR = TYPE_BIT(TYPE_ADDR),
    A_NUMBER = AN_INT | TYPE_BIT(TYPE_FLOAT),
    ANYTHING = TYPE_BIT(TYPE_ANY) - TYPE_BIT(TYPE_BOOL),
};

static const struct function functions[] = {
    {"lower", run_lower, 1, {A_STR}, TYPE_STR, FUNCTION_PLAIN},
    {"basename", run_basename, 1, {A_STR}, TYPE_STR, FUNCTION_PLAIN},
    {"ext", run_ext, 1, {A_STR}, TYPE_STR, FUNCTION_PLAIN},
    {"glob", run_glob, 2, {A_STR, A_STR}, TYPE_BOOL, FUNCTION_TAKES_LIST},
    {"part", run_part, 3, {A_STR, A_STR, AN_INT}, TYPE_STR, FUNCTION_PLAIN},
    {"url_host", run_url_host, 1, {A_STR}, TYPE_STR, FUNCTION_PLAIN},
    {"url_port", run_url_port, 1, {A_STR}, TYPE_INT, FUNCTION_PLAIN},
    {"url_path", run_url_path, 1, {A_STR}, TYPE_STR, FUNCTION_PLAIN},
    {"ip", run_ip, 1, {AN_ADDR}, TYPE_STR, FUNCTION_PLAIN},
    {"port", run_port, 1, {AN_ADDR}, TYPE_INT, FUNCTION_PLAIN},
    {"str", run_str, 1, {ANYTHING}, TYPE_STR, FUNCTION_PLAIN},
    {"int", run_int, 1, {A_NUMBER | A_STR | TYPE_BIT(TYPE_BOOL)}, TYPE_INT, FUNCTION_PLAIN},
    {"hex", run_hex, 1, {AN_INT}, TYPE_STR, FUNCTION_PLAIN},
    {"ticks", run_ticks, 1, {AN_INT}, TYPE_DUR, FUNCTION_NEEDS_EVENT},
    {"stamp", run_stamp, 1, {AN_INT}, TYPE_TIME, FUNCTION_NEEDS_EVENT},
    {"u16", raw_u16, 1, {AN_INT}, TYPE_INT, FUNCTION_NEEDS_EVENT},
    {"u32", raw_u32, 1, {AN_INT}, TYPE_INT, FUNCTION_NEEDS_EVENT},
    {"u64", raw_u64, 1, {AN_INT}, TYPE_INT, FUNCTION_NEEDS_EVENT},
    {"wstr", raw_wstr, 1, {AN_INT}, TYPE_STR, FUNCTION_NEEDS_EVENT},
    {"bytes", raw_bytes, 2, {AN_INT, AN_INT}, TYPE_STR, FUNCTION_NEEDS_EVENT},
    {"ntstatus", run_ntstatus, 1, {AN_INT}, TYPE_STR, FUNCTION_PLAIN},
    {"win32", run_win32, 1, {AN_INT}, TYPE_STR, FUNCTION_PLAIN},
    {"nt_failed", run_nt_failed, 1, {AN_INT}, TYPE_BOOL, FUNCTION_PLAIN},
};

const struct function *function_find(const char *name, struct suggestion *nearest)
{
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        if (strcmp(functions[i].name, name) == 0) {
            return &functions[i];
        }
    }
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        suggestion_offer(nearest, functions[i].name);
    }
    return NULL;
}
