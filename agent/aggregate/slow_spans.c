#include "aggregate/slow_spans.h"

#include <string.h>

#include "base/utf.h"

#define ELLIPSIS "\xE2\x80\xA6"

enum { MAX_TEXT_BYTES = 240, TEXT_ROOM = MAX_TEXT_BYTES + sizeof ELLIPSIS };

bool slow_spans_is_current(const struct slow_spans *slow, const struct slow_span *span,
                           int64_t now_unix_ns)
{
    return slow->is_for_all_time ||
           timestamp_subtract(now_unix_ns, span->end_unix_ns) <= SLOW_SPANS_RECENT_NS;
}

static struct slow_span *find_place(struct slow_spans *slow, int64_t now_unix_ns,
                                    int64_t duration_ns)
{
    if (slow->count < SLOW_SPANS_MAX) {
        return &slow->spans[slow->count++];
    }
    struct slow_span *fastest = slow->spans;
    for (struct slow_span *span = slow->spans; span < slow->spans + SLOW_SPANS_MAX; span++) {
        if (!slow_spans_is_current(slow, span, now_unix_ns)) {
            return span;
        }
        fastest = span->duration_ns < fastest->duration_ns ? span : fastest;
    }
    return duration_ns > fastest->duration_ns ? fastest : NULL;
}

struct slow_span *slow_spans_admit(struct slow_spans *slow, int64_t end_unix_ns,
                                   int64_t duration_ns)
{
    struct slow_span *span = find_place(slow, end_unix_ns, duration_ns);
    if (span != NULL) {
        *span = (struct slow_span){.end_unix_ns = end_unix_ns, .duration_ns = duration_ns};
    }
    return span;
}

static char *put_text(struct slow_span *span, char *out, struct value value)
{
    char room[VALUE_TEXT_SIZE];
    struct value text = value_to_text(value, room);
    size_t length = utf8_cut(text.text, text.length, MAX_TEXT_BYTES);
    const char *ending = length < text.length ? ELLIPSIS : "";
    if (length > 0) {
        memcpy(out, text.text, length);
    }
    memcpy(out + length, ending, strlen(ending) + 1);
    span->text_count++;
    return out + length + strlen(ending) + 1;
}

static size_t room_for(struct value value)
{
    size_t length = value.type == VALUE_STR ? value.length + 1U : VALUE_TEXT_SIZE;
    return length > MAX_TEXT_BYTES ? TEXT_ROOM : length;
}

void slow_span_describe(struct slow_span *span, const char *pack, struct value name,
                        const struct attribute *attributes, size_t count)
{
    char *out = put_text(span, span->texts, value_str(pack, strlen(pack)));
    out = put_text(span, out, name);
    for (size_t i = 0; i < count; i++) {
        struct value key = value_str(attributes[i].key, strlen(attributes[i].key));
        size_t left = sizeof span->texts - (size_t)(out - span->texts);
        if (attributes[i].value.type != VALUE_NULL &&
            room_for(key) + room_for(attributes[i].value) <= left) {
            out = put_text(span, put_text(span, out, key), attributes[i].value);
        }
    }
}
