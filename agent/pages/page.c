#include "pages/page.h"

#include <assert.h>
#include <mbedtls/base64.h>
#include <mbedtls/sha256.h>
#include <string.h>

#include "base/embedded.h"
#include "base/text.h"
#include "base/version.h"

struct pieces {
    const struct page *page;
    const struct buffer *data;
    struct buffer style;
    struct buffer script;
};

static const char *text_of(const char *name)
{
    const struct embedded_file *file = embedded_web;
    while (file->name != NULL && strcmp(file->name, name) != 0) {
        file++;
    }
    assert(file->name != NULL);
    return file->name != NULL ? file->text : "";
}

static void add_part(struct pieces *pieces, const char *name)
{
    buffer_append_text(strstr(name, ".css") != NULL ? &pieces->style : &pieces->script,
                       text_of(name));
}

static void append_hash(struct buffer *out, const char *directive, const struct buffer *text)
{
    unsigned char digest[32];
    unsigned char encoded[48];
    size_t length = 0;
    if (mbedtls_sha256((const unsigned char *)text->data, text->length, digest, 0) != 0 ||
        mbedtls_base64_encode(encoded, sizeof encoded, &length, digest, sizeof digest) != 0) {
        out->failed = true;
        return;
    }
    buffer_printf(out, "%s 'sha256-%s'", directive, (const char *)encoded);
}

/* JSON has '<' only within strings, and without it no text can end the element that holds it. */
static void append_data(struct buffer *out, const struct buffer *data)
{
    for (const char *text = data->data; text != NULL && *text != '\0';) {
        size_t length = strcspn(text, "<");
        buffer_append(out, text, length);
        text += length;
        if (*text == '<') {
            buffer_append_text(out, "\\u003c");
            text++;
        }
    }
}

static void fill_slot(const struct pieces *pieces, const char *slot, struct buffer *out)
{
    if (text_starts_with(slot, "{{sources}}")) {
        append_hash(out, "style-src", &pieces->style);
        append_hash(out, "; script-src", &pieces->script);
        buffer_append_text(out, pieces->page->may_fetch ? "; connect-src 'self'" : "");
    } else if (text_starts_with(slot, "{{version}}")) {
        buffer_append_text(out, ETWMETER_VERSION);
    } else if (text_starts_with(slot, "{{style}}")) {
        buffer_append_text(out, pieces->style.data);
    } else if (text_starts_with(slot, "{{script}}")) {
        buffer_append_text(out, pieces->script.data);
    } else {
        assert(text_starts_with(slot, "{{data}}"));
        append_data(out, pieces->data);
    }
}

void page_write(const struct page *page, const struct buffer *data, struct buffer *out)
{
    struct pieces pieces = {.page = page, .data = data};
    add_part(&pieces, "page.css");
    add_part(&pieces, "page.js");
    for (const char *const *name = page->parts; *name != NULL; name++) {
        add_part(&pieces, *name);
    }
    out->failed |= data->failed || pieces.style.failed || pieces.script.failed;
    const char *rest = text_of("page.html");
    for (const char *slot = strstr(rest, "{{"); slot != NULL && !out->failed;
         slot = strstr(rest, "{{")) {
        buffer_append(out, rest, (size_t)(slot - rest));
        fill_slot(&pieces, slot, out);
        rest = strstr(slot, "}}") + 2;
    }
    buffer_append_text(out, rest);
    buffer_deinit(&pieces.style);
    buffer_deinit(&pieces.script);
}
