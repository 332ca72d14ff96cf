/* kernel_groups.h: the groups in which a system logger turns kernel events on. */
#ifndef RULES_KERNEL_GROUPS_H
#define RULES_KERNEL_GROUPS_H

#include "base/node.h"
#include "event/subscription.h"

enum { KERNEL_MAX_STACK_EVENTS = 256 };

/* Reads one name of a group, or a list of them, as EnableFlags. With `for_stacks`, a group whose
 * events have no stack worth taking is refused. */
bool kernel_groups_read(const struct node *names, bool for_stacks, uint32_t *flags,
                        struct error *err);

/* The name of the group that one bit of EnableFlags stands for, or NULL. */
const char *kernel_groups_name(uint32_t flag);

/* Adds the groups to a session, with those that they depend on. `stack_flags` are the groups whose
 * events get stacks; the session has room for KERNEL_MAX_STACK_EVENTS. */
void kernel_groups_subscribe(struct session_subscription *session, uint32_t flags,
                             uint32_t stack_flags);

/* Asks for the stacks of one kind of event. False if it has none worth taking. */
bool kernel_groups_subscribe_stack(struct session_subscription *session,
                                   const struct guid *class_guid, uint16_t opcode);

#endif
