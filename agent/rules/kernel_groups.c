#include "rules/kernel_groups.h"

#include "base/suggestion.h"
#include "base/text.h"
#include "event/classes.h"

enum { DISK_IO = 0x100, DISK_IO_INIT = 0x400, FILE_IO_INIT = 0x4000000 };

static const struct group {
    const char *name;
    uint32_t flag;
    uint32_t needs;
    /* A completion runs in an unrelated thread, so its stack is taken from its request's group. */
    uint32_t stacks_from;
    const struct guid *stack_class;
    uint8_t stack_opcodes[16]; /* Up to the first 0. */
} groups[] = {
    {"process", 0x1, .stack_class = &class_process, .stack_opcodes = {1, 11}},
    {"thread", 0x2, .stack_class = &class_thread, .stack_opcodes = {1}},
    /* The kernel logs an image's load among the process events. */
    {"image", 0x4, .stack_class = &class_process, .stack_opcodes = {10}},
    {"process_counters", .flag = 0x8},
    {"cswitch", 0x10, .stack_class = &class_thread, .stack_opcodes = {36}},
    {"dpc", .flag = 0x20},
    {"interrupt", .flag = 0x40},
    {"syscall", 0x80, .stack_class = &class_perf_info, .stack_opcodes = {51, 52}},
    {"disk_io", DISK_IO, .stacks_from = DISK_IO_INIT},
    {"disk_file_io", 0x200, .needs = DISK_IO},
    {"disk_io_init", DISK_IO_INIT, .stack_class = &class_disk_io, .stack_opcodes = {12, 13, 15}},
    {"dispatcher", 0x800, .stack_class = &class_thread, .stack_opcodes = {50}},
    {"page_faults", 0x1000, .stack_class = &class_page_fault,
     .stack_opcodes = {10, 11, 12, 13, 14, 15}},
    {"hard_faults", 0x2000, .stack_class = &class_page_fault, .stack_opcodes = {32}},
    {"virtual_alloc", 0x4000, .stack_class = &class_page_fault, .stack_opcodes = {98}},
    {"vamap", 0x8000, .stack_class = &class_file_io, .stack_opcodes = {37}},
    {"network", .flag = 0x10000},
    {"registry", 0x20000, .stack_class = &class_registry,
     .stack_opcodes = {10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 26}},
    {"dbgprint", .flag = 0x40000},
    {"job", .flag = 0x80000},
    {"alpc", 0x100000, .stack_class = &class_alpc, .stack_opcodes = {33, 34, 35, 36, 37}},
    {"split_io", .flag = 0x200000},
    {"driver", .flag = 0x800000},
    {"profile", 0x1000000, .stack_class = &class_perf_info, .stack_opcodes = {46}},
    {"file_io", 0x2000000, .stacks_from = FILE_IO_INIT},
    {"file_io_init", FILE_IO_INIT, .stack_class = &class_file_io,
     .stack_opcodes = {64, 65, 66, 67, 68, 69, 70, 71, 72, 73, 74, 75, 77}},
};

static const struct group *find_group(const struct node *name, struct error *err)
{
    struct suggestion nearest = suggestion_for(name->text);
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (text_equal_nocase(name->text, groups[i].name)) {
            return &groups[i];
        }
        suggestion_offer(&nearest, groups[i].name);
    }
    node_fail(name, err, "unknown kernel group '%.80s'", name->text);
    suggestion_append(&nearest, err);
    return NULL;
}

bool kernel_groups_read(const struct node *names, bool for_stacks, uint32_t *flags,
                        struct error *err)
{
    for (size_t i = 0; i < node_list_count(names); i++) {
        const struct node *name = node_list_item(names, i);
        const struct group *group = find_group(name, err);
        if (group == NULL) {
            return false;
        }
        if (for_stacks && group->stack_class == NULL && group->stacks_from == 0) {
            return node_fail(name, err, "the stacks of %s events do not show who caused them",
                             group->name);
        }
        *flags |= group->flag;
    }
    return true;
}

static void add_stack_event(struct session_subscription *session, const struct guid *class_guid,
                            uint8_t opcode)
{
    for (size_t i = 0; i < session->kernel_stack_count; i++) {
        const struct kernel_stack_event *other = &session->kernel_stacks[i];
        if (other->opcode == opcode && guid_equal(&other->class_guid, class_guid)) {
            return;
        }
    }
    session->kernel_stacks[session->kernel_stack_count++] =
        (struct kernel_stack_event){*class_guid, opcode};
}

void kernel_groups_subscribe(struct session_subscription *session, uint32_t flags,
                             uint32_t stack_flags)
{
    /* A group that lends its stacks comes later in the list than the one that borrows them. */
    for (const struct group *group = groups; group < groups + COUNT_OF(groups); group++) {
        if (((flags | stack_flags) & group->flag) != 0) {
            session->kernel_flags |= group->flag | group->needs;
        }
        if ((stack_flags & group->flag) == 0) {
            continue;
        }
        stack_flags |= group->stacks_from;
        for (const uint8_t *opcode = group->stack_opcodes; *opcode != 0; opcode++) {
            add_stack_event(session, group->stack_class, *opcode);
        }
    }
}

bool kernel_groups_subscribe_stack(struct session_subscription *session,
                                   const struct guid *class_guid, uint16_t opcode)
{
    if (guid_equal(class_guid, &class_image) && opcode == CLASS_IMAGE_LOAD_OPCODE) {
        class_guid = &class_process;
    }
    for (const struct group *group = groups; group < groups + COUNT_OF(groups); group++) {
        for (const uint8_t *known = group->stack_opcodes; *known != 0; known++) {
            if (*known == opcode && guid_equal(group->stack_class, class_guid)) {
                add_stack_event(session, class_guid, *known);
                return true;
            }
        }
    }
    return false;
}

const char *kernel_groups_name(uint32_t flag)
{
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (groups[i].flag == flag) {
            return groups[i].name;
        }
    }
    return NULL;
}
