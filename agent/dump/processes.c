#include "dump/processes.h"

#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"
#include "event/classes.h"
#include "schema/plan.h"

enum { MAX_ENTRIES = 200000, MAX_PATH_BYTES = 4096 };

enum role { ROLE_PID, ROLE_TID, ROLE_IMAGE, ROLE_COUNT };

/* The kernel logs much of its work from whatever thread happens to run, or with no thread in the
 * header, and tells in such a field whom it was for. */
static const char *const names[ROLE_COUNT][7] = {
    [ROLE_PID] = {"ProcessId", "ProcessID", "PID", "StackProcess"},
    [ROLE_TID] = {"TThreadId", "IssuingThreadId", "TTID", "NewThreadId", "ThreadId", "StackThread"},
    [ROLE_IMAGE] = {"ImageFileName", "ImageName"},
};

static const struct guid kernel_process =
    GUID_INIT(0x22fb2cd6, 0x0e7b, 0x422b, 0xa0c7, 0x2fad1fd0e716);
static const struct guid kernel_network =
    GUID_INIT(0x7dd42a49, 0x5329, 0x4832, 0x8dfd, 0x43d979153a88);

enum { KERNEL_PROCESS_START = 1, KERNEL_PROCESS_RUNDOWN = 15 };

struct roles {
    const struct plan *plan; /* NULL if it has none of the fields. */
    size_t count;
    int fields[ROLE_COUNT];
    enum role roles[ROLE_COUNT];
};

void process_choice_init(struct process_choice *choice)
{
    *choice = (struct process_choice){0};
    map_init(&choice->named, sizeof(uint64_t));
    map_init(&choice->threads, sizeof(uint64_t));
    map_init(&choice->layouts, sizeof(struct roles));
}

void process_choice_deinit(struct process_choice *choice)
{
    map_deinit(&choice->named);
    map_deinit(&choice->threads);
    map_deinit(&choice->layouts);
    arena_deinit(&choice->plans);
}

bool process_choice_add(struct process_choice *choice, const char *text, struct error *err)
{
    struct value number;
    bool is_id = quantity_parse(text, &number) && number.type == VALUE_INT;
    if (choice->count == PROCESS_MAX_VALUES) {
        return error_set(err, ERROR_KIND_USAGE, "at most %d can be given", PROCESS_MAX_VALUES);
    }
    if (is_id && number.u >= EVENT_NO_ID) {
        return error_set(err, ERROR_KIND_USAGE, "%.80s is not a process id", text);
    }
    choice->values[choice->count++] =
        (struct process_value){text, is_id ? (uint32_t)number.u : 0, !is_id};
    return true;
}

static void *add_entry(struct process_choice *choice, struct map *map, const void *key, size_t size)
{
    if (map->count == MAX_ENTRIES) {
        map_remove(map, map_oldest(map));
        choice->forgotten++;
    }
    void *value = map_insert(map, key, size);
    choice->forgotten += value == NULL;
    return value;
}

static void remember(struct process_choice *choice, struct map *map, uint32_t id, uint64_t fact)
{
    uint64_t *value = map_find(map, &id, sizeof id);
    value = value != NULL ? value : add_entry(choice, map, &id, sizeof id);
    if (value != NULL) {
        *value = fact;
    }
}

static uint64_t recall(const struct map *map, uint32_t id, uint64_t otherwise)
{
    const uint64_t *value = map_find(map, &id, sizeof id);
    return value != NULL ? *value : otherwise;
}

static void plan_layout(struct process_choice *choice, struct roles *layout,
                        const struct event *event, const struct schema *schema)
{
    bool names_process =
        guid_equal(event->provider, &class_process) ||
        (guid_equal(event->provider, &kernel_process) &&
         (event->id == KERNEL_PROCESS_START || event->id == KERNEL_PROCESS_RUNDOWN));
    struct field_path paths[ROLE_COUNT];
    for (unsigned role = 0; role < (names_process ? ROLE_COUNT : ROLE_IMAGE); role++) {
        int index = -1;
        for (size_t i = 0; index < 0 && names[role][i] != NULL; i++) {
            index = schema_find_field(schema, names[role][i]);
        }
        if (index >= 0 && schema_field_type(&schema->fields[index]) ==
                              (role == ROLE_IMAGE ? VALUE_STR : VALUE_INT)) {
            paths[layout->count] = (struct field_path){1, {{.field = (uint16_t)index}}};
            layout->fields[layout->count] = index;
            layout->roles[layout->count++] = (enum role)role;
        }
    }
    if (layout->count > 0) {
        layout->plan =
            plan_create(&choice->plans, schema, event->pointer_size, paths, layout->count);
        choice->forgotten += layout->plan == NULL;
    }
}

static void read_roles(struct process_choice *choice, const struct event *event,
                       const struct schema *schema, struct scratch *scratch, struct value *values)
{
    const uint64_t key[] = {(uintptr_t)schema, event->pointer_size};
    struct roles *layout = map_find(&choice->layouts, key, sizeof key);
    if (layout == NULL) {
        layout = add_entry(choice, &choice->layouts, key, sizeof key);
        if (layout != NULL) {
            plan_layout(choice, layout, event, schema);
        }
    }
    if (layout == NULL || layout->plan == NULL) {
        return;
    }
    struct field_place places[ROLE_COUNT];
    plan_locate(layout->plan, event->payload, event->payload_size, places);
    for (size_t i = 0; i < layout->count; i++) {
        if (places[i].bytes != NULL) {
            values[layout->roles[i]] =
                field_read(&schema->fields[layout->fields[i]], places[i], scratch);
        }
    }
}

static uint64_t match_name(const struct process_choice *choice, const char *name)
{
    size_t length = strlen(name);
    size_t stem = text_ends_with_nocase(name, ".exe") ? length - 4 : length;
    uint64_t matches = 0;
    for (size_t i = 0; i < choice->count; i++) {
        const char *text = choice->values[i].text;
        if (choice->values[i].is_name && (text_glob(name, length, text, strlen(text)) ||
                                          text_glob(name, stem, text, strlen(text)))) {
            matches |= UINT64_C(1) << i;
        }
    }
    return matches;
}

static uint32_t find_process(struct process_choice *choice, const struct event *event,
                             const struct schema *schema)
{
    char text[MAX_PATH_BYTES];
    struct value values[ROLE_COUNT] = {0};
    if (schema != NULL &&
        (event->kind == EVENT_KIND_CLASSIC || guid_equal(event->provider, &kernel_process) ||
         guid_equal(event->provider, &kernel_network))) {
        read_roles(choice, event, schema, &(struct scratch){text, sizeof text}, values);
    }
    bool has_tid = values[ROLE_TID].type == VALUE_INT;
    uint32_t tid = (uint32_t)values[ROLE_TID].u;
    if (values[ROLE_PID].type != VALUE_INT) {
        return has_tid ? (uint32_t)recall(&choice->threads, tid, event->pid) : event->pid;
    }
    uint32_t pid = (uint32_t)values[ROLE_PID].u;
    if (has_tid && guid_equal(event->provider, &class_thread)) {
        remember(choice, &choice->threads, tid, pid);
    }
    if (values[ROLE_IMAGE].type == VALUE_STR) {
        char path[MAX_PATH_BYTES + 1];
        (void)snprintf(path, sizeof path, "%.*s", (int)values[ROLE_IMAGE].length,
                       values[ROLE_IMAGE].text);
        remember(choice, &choice->named, pid, match_name(choice, file_base_name(path)));
    }
    return pid;
}

uint64_t process_choice_match_known(const struct process_choice *choice, uint32_t pid,
                                    const char *name)
{
    uint64_t matches = name == NULL ? 0 : match_name(choice, name);
    for (size_t i = 0; i < choice->count; i++) {
        if (!choice->values[i].is_name && choice->values[i].pid == pid) {
            matches |= UINT64_C(1) << i;
        }
    }
    return matches;
}

uint64_t process_choice_match(struct process_choice *choice, const struct event *event,
                              const struct schema *schema)
{
    if (choice->count == 0) {
        return 0;
    }
    uint32_t pid = find_process(choice, event, schema);
    return recall(&choice->named, pid, 0) | process_choice_match_known(choice, pid, NULL);
}
