#include "etw/installed.h"

#include "base/text.h"
#include "etw/answer.h"
#include "schema/event_info.h"

enum { LIST_HEADER_BYTES = 8, SOURCE_MANIFEST = 0 };

typedef void provider_visitor(void *context, const struct guid *provider, const char *name);

static void visit_list(struct cursor list, bool of_manifests, provider_visitor *visit,
                       void *context)
{
    struct cursor entries = list;
    uint32_t count = cursor_u32le(&entries);
    cursor_take(&entries, LIST_HEADER_BYTES - sizeof count);
    for (uint32_t i = 0; i < count && !entries.overrun; i++) {
        const uint8_t *bytes = cursor_take(&entries, sizeof(struct guid));
        bool is_manifest = cursor_u32le(&entries) == SOURCE_MANIFEST;
        uint32_t name_offset = cursor_u32le(&entries);
        if (!entries.overrun && is_manifest == of_manifests) {
            struct guid guid;
            memcpy(&guid, bytes, sizeof guid);
            char name[SCHEMA_MAX_NAME_BYTES + 1];
            name[event_info_text(list, name_offset, name, sizeof name - 1)] = '\0';
            visit(context, &guid, name);
        }
    }
}

bool installed_visit_providers(provider_visitor *visit, void *context, struct error *err)
{
    struct answer list = {0};
    uint32_t code = answer_ask(&list, ETW_ASK_INSTALLED_PROVIDERS, &(struct etw_record){0});
    visit_list(list.bytes, true, visit, context);
    visit_list(list.bytes, false, visit, context);
    answer_deinit(&list);
    if (code == ETW_NO_MEMORY) {
        return error_no_memory(err);
    }
    return code == ETW_OK ||
           error_set(err, ERROR_KIND_IO, "list the host's providers: Windows error %u",
                     (unsigned)code);
}

struct search {
    const char *name;
    struct guid *guid;
    bool is_found;
};

static void compare_name(void *context, const struct guid *provider, const char *name)
{
    struct search *search = context;
    if (!search->is_found && name[0] != '\0' && text_equal_nocase(name, search->name)) {
        *search->guid = *provider;
        search->is_found = true;
    }
}

/* Some names belong to both a MOF class and a manifest. The manifest comes first, and wins. */
static bool find_provider(const char *name, struct guid *guid)
{
    struct search search = {name, guid, false};
    struct error err;
    return installed_visit_providers(compare_name, &search, &err) && search.is_found;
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

static void append_answer(enum etw_question question, const struct etw_record *subject,
                          struct buffer *out)
{
    struct answer answer = {0};
    out->failed |= answer_ask(&answer, question, subject) == ETW_NO_MEMORY;
    buffer_append(out, answer.bytes.next, answer.bytes.left);
    answer_deinit(&answer);
}

static void read_terms(const struct guid *provider, enum schema_term_kind kind, struct buffer *out)
{
    append_answer(kind == SCHEMA_TERM_KEYWORD ? ETW_ASK_INSTALLED_KEYWORDS
                                              : ETW_ASK_INSTALLED_LEVELS,
                  &(struct etw_record){.provider = *provider}, out);
}

static void read_map(const struct schema *schema, const void *name, struct buffer *out)
{
    struct etw_record subject = {.provider = schema->provider,
                                 .id = schema->id,
                                 .version = (uint8_t)schema->version,
                                 .payload = name};
    append_answer(ETW_ASK_INSTALLED_MAP, &subject, out);
}

const struct host_details *installed_details(void)
{
    static const struct host_details details = {read_terms, read_map};
    return &details;
}

struct sighting {
    const struct guid *provider;
    bool is_seen;
};

static void note_sighting(void *context, const struct guid *provider, const char *name)
{
    (void)name;
    struct sighting *sighting = context;
    sighting->is_seen |= guid_equal(provider, sighting->provider);
}

enum installed_as installed_as(const struct guid *provider)
{
    struct answer list = {0};
    struct sighting manifest = {.provider = provider};
    struct sighting mof = {.provider = provider};
    answer_ask(&list, ETW_ASK_INSTALLED_PROVIDERS, &(struct etw_record){0});
    visit_list(list.bytes, true, note_sighting, &manifest);
    visit_list(list.bytes, false, note_sighting, &mof);
    answer_deinit(&list);
    if (manifest.is_seen) {
        return INSTALLED_AS_MANIFEST;
    }
    return mof.is_seen ? INSTALLED_AS_MOF : INSTALLED_AS_NOTHING;
}
