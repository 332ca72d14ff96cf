#include "stacks/facts.h"

#include <stdio.h>

#include "base/file.h"
#include "base/text.h"
#include "base/utf.h"
#include "event/classes.h"
#include "schema/plan.h"

enum { MAX_TEXT_BYTES = 8192 };

static const struct guid kernel = GUID_INIT(0x22fb2cd6, 0x0e7b, 0x422b, 0xa0c7, 0x2fad1fd0e716);
static const struct guid clr = GUID_INIT(0xe13c0d23, 0xccbc, 0x4e12, 0x931b, 0xd9cc2eee27e4);
static const struct guid rundown = GUID_INIT(0xa669021c, 0xc450, 0x4609, 0xa035, 0x5af59af4df18);

static const struct teller {
    const struct guid *provider;
    enum fact_subject subject;
    uint16_t ids[4]; /* It begins, it ends, and two rundowns. 0 is none. */
} tellers[] = {
    {&class_process, FACT_PROCESS, {1, 2, 3, 4}}, {&kernel, FACT_PROCESS, {1, 2, 15}},
    {&class_image, FACT_MODULE, {10, 2, 3, 4}},   {&kernel, FACT_MODULE, {5, 6}},
    {&class_thread, FACT_THREAD, {1, 2, 3, 4}},   {&kernel, FACT_THREAD, {3, 4}},
    {&clr, FACT_METHOD, {143, 144, 139, 140}},    {&rundown, FACT_METHOD, {0, 0, 143, 144}},
};

enum role { ROLE_PID, ROLE_BASE, ROLE_SIZE, ROLE_NAME, ROLE_PREFIX, ROLE_COUNT };

static const char *const field_names[][ROLE_COUNT][2] = {
    [FACT_PROCESS] = {{"ProcessId", "ProcessID"}, [ROLE_NAME] = {"ImageFileName", "ImageName"}},
    [FACT_MODULE] = {{"ProcessId", "ProcessID"},
                     {"ImageBase"},
                     {"ImageSize"},
                     {"FileName", "ImageName"}},
    [FACT_THREAD] = {{"ProcessId", "ProcessID"}, {"TThreadId", "ThreadID"}},
    [FACT_METHOD] = {[ROLE_BASE] = {"MethodStartAddress"},
                     {"MethodSize"},
                     {"MethodName"},
                     {"MethodNamespace"}},
};

struct layout {
    const struct plan *plan; /* NULL if the schema lacks a field. */
    size_t count;
    const struct schema_field *fields[ROLE_COUNT];
    enum role roles[ROLE_COUNT];
};

void fact_reader_init(struct fact_reader *reader, struct catalog *catalog)
{
    *reader = (struct fact_reader){.catalog = catalog};
    map_init(&reader->layouts, sizeof(struct layout));
}

void fact_reader_deinit(struct fact_reader *reader)
{
    map_deinit(&reader->layouts);
    arena_deinit(&reader->plans);
}

static bool classify(const struct event *event, enum fact_subject last, struct fact *fact)
{
    static const enum fact_verb verbs[] = {FACT_BEGINS, FACT_ENDS, FACT_EXISTS, FACT_EXISTS};
    for (size_t i = 0; i < COUNT_OF(tellers) && tellers[i].subject <= last; i++) {
        if (event->id == 0 || !guid_equal(event->provider, tellers[i].provider)) {
            continue;
        }
        for (size_t at = 0; at < COUNT_OF(verbs); at++) {
            if (tellers[i].ids[at] == event->id) {
                fact->subject = tellers[i].subject;
                fact->verb = verbs[at];
                return true;
            }
        }
    }
    return false;
}

/* Without a field for the process, it is the header's. */
static void plan_layout(struct fact_reader *reader, struct layout *layout,
                        const struct schema *schema, enum fact_subject subject,
                        uint8_t pointer_size)
{
    struct field_path paths[ROLE_COUNT];
    for (unsigned role = 0; role < ROLE_COUNT; role++) {
        const char *const *names = field_names[subject][role];
        int index = names[0] == NULL ? -1 : schema_find_field(schema, names[0]);
        index = index >= 0 || names[1] == NULL ? index : schema_find_field(schema, names[1]);
        if (index >= 0 && schema_field_type(&schema->fields[index]) ==
                              (role >= ROLE_NAME ? VALUE_STR : VALUE_INT)) {
            paths[layout->count] = (struct field_path){1, {{.field = (uint16_t)index}}};
            layout->fields[layout->count] = &schema->fields[index];
            layout->roles[layout->count++] = (enum role)role;
        } else if (names[0] != NULL && role != ROLE_PID) {
            return;
        }
    }
    layout->plan = plan_create(&reader->plans, schema, pointer_size, paths, layout->count);
}

static const struct layout *find_layout(struct fact_reader *reader, const struct event *event,
                                        enum fact_subject subject)
{
    const struct schema *schema = catalog_find(reader->catalog, event);
    if (schema == NULL) {
        return NULL;
    }
    const uint64_t key[] = {(uintptr_t)schema, event->pointer_size};
    struct layout *layout = map_find(&reader->layouts, key, sizeof key);
    if (layout == NULL) {
        layout = map_insert(&reader->layouts, key, sizeof key);
        if (layout != NULL) {
            plan_layout(reader, layout, schema, subject, event->pointer_size);
        }
    }
    return layout != NULL && layout->plan != NULL ? layout : NULL;
}

/* A method's name ends its frame, where a space and digits would pass for a count. */
static void make_safe(char *name, bool keeps_spaces)
{
    text_make_printable(name);
    for (char *at = name; *at != '\0'; at++) {
        if (*at == ';') {
            *at = ':';
        } else if (*at == ' ' && !keeps_spaces) {
            *at = '_';
        } else if (text_starts_with(at, "\xE2\x80\xA8") || text_starts_with(at, "\xE2\x80\xA9")) {
            memset(at, '?', 3);
        }
    }
}

static void set_name(struct fact *fact, struct value prefix, struct value name)
{
    char text[MAX_TEXT_BYTES];
    bool is_method = fact->subject == FACT_METHOD;
    /* The type of a generic method can be so long that it would leave no room for the name. */
    size_t kept =
        prefix.length == 0 ? 0 : utf8_cut(prefix.text, prefix.length, FACT_NAME_SIZE - 80);
    (void)snprintf(text, sizeof text, "%.*s%s%.*s", (int)kept, kept > 0 ? prefix.text : "",
                   kept > 0 ? "." : "", (int)name.length, name.length > 0 ? name.text : "");
    const char *start = is_method ? text : file_base_name(text);
    start = *start == '\0' ? "?" : start;
    size_t length = utf8_cut(start, strlen(start), FACT_NAME_SIZE - 1);
    memcpy(fact->name, start, length);
    fact->name[length] = '\0';
    make_safe(fact->name, !is_method);
}

static bool read_fields(const struct layout *layout, const struct event *event, struct fact *fact)
{
    char text[MAX_TEXT_BYTES];
    struct scratch scratch = {text, sizeof text};
    struct value values[ROLE_COUNT] = {[ROLE_PID] = value_uint(event->pid)};
    struct field_place places[ROLE_COUNT];
    plan_locate(layout->plan, event->payload, event->payload_size, places);
    for (size_t i = 0; i < layout->count; i++) {
        if (places[i].bytes == NULL) {
            return false;
        }
        values[layout->roles[i]] = field_read(layout->fields[i], places[i], &scratch);
    }
    fact->pid = (uint32_t)values[ROLE_PID].u;
    fact->base = values[ROLE_BASE].u;
    fact->size = values[ROLE_SIZE].u;
    set_name(fact, values[ROLE_PREFIX], values[ROLE_NAME]);
    return true;
}

bool fact_read(struct fact_reader *reader, const struct event *event, enum fact_subject last,
               struct fact *fact)
{
    if (!classify(event, last, fact)) {
        return false;
    }
    const struct layout *layout = find_layout(reader, event, fact->subject);
    bool ok = layout != NULL && read_fields(layout, event, fact);
    reader->unreadable += !ok;
    return ok;
}
