#include "etw/installed.h"

#include "base/text.h"
#include "base/utf.h"
#include "etw/answer.h"
#include "schema/schema.h"
#include "schema/walk.h"

enum { LIST_HEADER_BYTES = 8, SOURCE_MANIFEST = 0 };

static bool is_named(struct cursor list, uint32_t offset, const char *name)
{
    char text[SCHEMA_MAX_NAME_BYTES + 1];
    if (offset == 0 || cursor_take(&list, offset) == NULL) {
        return false;
    }
    size_t units = walk_text_size(list.next, list.left, 2) / 2;
    text[utf8_from_utf16le(text, sizeof text - 1, list.next, units)] = '\0';
    return text_equal_nocase(text, name);
}

struct entry {
    struct guid guid;
    bool is_manifest;
};

/* By name, or by GUID if `name` is NULL. Some providers have both a MOF class and a manifest, and
 * the manifest wins. */
static bool find_entry(const char *name, struct entry *entry)
{
    struct answer list = {0};
    answer_ask(&list, ETW_ASK_INSTALLED_PROVIDERS, &(struct etw_record){0});
    struct cursor entries = list.bytes;
    uint32_t count = cursor_u32le(&entries);
    cursor_take(&entries, LIST_HEADER_BYTES - sizeof count);
    bool is_found = false;
    for (uint32_t i = 0; i < count && !entries.overrun; i++) {
        const struct guid *guid = (const void *)cursor_take(&entries, sizeof *guid);
        bool is_manifest = cursor_u32le(&entries) == SOURCE_MANIFEST;
        uint32_t name_offset = cursor_u32le(&entries);
        if (!entries.overrun && (is_manifest || !is_found) &&
            (name != NULL ? is_named(list.bytes, name_offset, name)
                          : guid_equal(guid, &entry->guid))) {
            *entry = (struct entry){*guid, is_manifest};
            is_found = true;
        }
    }
    answer_deinit(&list);
    return is_found;
}

static bool find_provider(const char *name, struct guid *guid)
{
    struct entry entry = {0};
    bool is_found = find_entry(name, &entry);
    if (is_found) {
        *guid = entry.guid;
    }
    return is_found;
}

bool installed_is_mof(const struct guid *provider)
{
    struct entry entry = {.guid = *provider};
    return find_entry(NULL, &entry) && !entry.is_manifest;
}

static bool read_descriptor(struct cursor *entries, struct etw_record *subject)
{
    subject->id = cursor_u16le(entries);
    subject->version = cursor_u8(entries);
    subject->channel = cursor_u8(entries);
    subject->level = cursor_u8(entries);
    subject->opcode = cursor_u8(entries);
    subject->task = cursor_u16le(entries);
    subject->keywords = cursor_u64le(entries);
    return !entries->overrun;
}

static bool visit_events(const struct guid *provider, schema_host_visitor *visit, void *context)
{
    struct etw_record subject = {.provider = *provider};
    struct answer list = {0};
    struct answer info = {0};
    bool ok = answer_ask(&list, ETW_ASK_INSTALLED_EVENTS, &subject) != ETW_NO_MEMORY;
    struct cursor entries = list.bytes;
    uint32_t count = cursor_u32le(&entries);
    cursor_take(&entries, LIST_HEADER_BYTES - sizeof count);
    for (uint32_t i = 0; ok && i < count && read_descriptor(&entries, &subject); i++) {
        uint32_t code = answer_ask(&info, ETW_ASK_INSTALLED_SCHEMA, &subject);
        ok = code == ETW_OK ? visit(context, info.bytes) : code != ETW_NO_MEMORY;
    }
    answer_deinit(&info);
    answer_deinit(&list);
    return ok;
}

const struct schema_host *installed_schemas(void)
{
    static const struct schema_host host = {find_provider, visit_events};
    return etw_is_available() ? &host : NULL;
}
