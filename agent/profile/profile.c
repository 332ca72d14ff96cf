#include "profile/profile.h"

#include <inttypes.h>

#include "base/mem.h"
#include "base/text.h"
#include "base/utf.h"
#include "stages/stack_scout.h"

enum { MAX_NODES = 1000000 };

struct reading {
    struct profile *profile;
    struct profile_choice *choice;
    struct catalog *catalog;
    struct code_map code;
    struct stack_scout scout;
    struct stack stack;
    char process_name[FACT_NAME_SIZE + 16];
    struct code_frame frames[CALL_TREE_MAX_DEPTH];
};

static void note_hint(struct reading *reading, const struct event *event)
{
    struct profile *profile = reading->profile;
    if (reading->stack.count == 0 || profile->hint_count == PROFILE_MAX_HINTS ||
        profile->tree.root.total > 0) {
        return;
    }
    const struct schema *schema = catalog_find(reading->catalog, event);
    const char *name = schema == NULL ? "" : schema->name;
    char *hint = profile->hints[profile->hint_count];
    (void)snprintf(hint, PROFILE_HINT_SIZE, "%.*s",
                   (int)utf8_cut(name, strlen(name), PROFILE_HINT_SIZE - 1), name);
    size_t first = 0;
    while (strcmp(profile->hints[first], hint) != 0) {
        first++;
    }
    profile->hint_count += first == profile->hint_count && *hint != '\0';
}

static bool is_chosen(struct reading *reading, const struct event *event, bool is_sample)
{
    struct profile_choice *choice = reading->choice;
    if (choice == NULL) {
        return is_sample;
    }
    struct record record = {.event = event};
    if (choice->filter.provider_count > 0) {
        record.provider = catalog_provider_name(reading->catalog, event->provider);
    }
    if (!filter_passes(&choice->filter, &record)) {
        return false;
    }
    if (choice->event == NULL) {
        return is_sample || !reading->profile->is_sampled;
    }
    const struct schema *schema = catalog_find(reading->catalog, event);
    return schema != NULL &&
           text_glob(schema->name, strlen(schema->name), choice->event, strlen(choice->event));
}

static bool is_chosen_process(struct profile_choice *choice, const struct code_process *process)
{
    if (choice == NULL || choice->processes.count == 0) {
        return true;
    }
    uint64_t matches = process_choice_match_known(&choice->processes, process->pid, process->name);
    choice->matched_processes |= matches;
    return matches != 0;
}

static struct code_frame name_process(struct reading *reading, const struct code_process *process)
{
    (void)snprintf(reading->process_name, sizeof reading->process_name, "%s (%" PRIu32 ")",
                   process->name == NULL ? "[unknown]" : process->name, process->pid);
    return (struct code_frame){process->pid == EVENT_NO_ID ? "[unknown]" : reading->process_name, 0,
                               true};
}

static bool has_frame(const struct stack *stack, uint64_t address)
{
    for (size_t i = 0; i < stack->count; i++) {
        if (stack->frames[i] == address) {
            return true;
        }
    }
    return false;
}

/* `sample` is NULL for other events. */
static void count_stack(struct reading *reading, const struct event *event,
                        const struct stack_sample *sample)
{
    const struct stack *stack = &reading->stack;
    int64_t at_ns = event_time(event);
    uint32_t pid = stack->pid;
    if (pid == EVENT_NO_ID) {
        pid = code_map_owner(&reading->code, sample != NULL ? sample->tid : event->tid, at_ns);
    }
    struct code_process process = code_map_process(&reading->code, pid, at_ns);
    if (!is_chosen_process(reading->choice, &process)) {
        reading->profile->passed_over++;
        return;
    }
    struct code_frame *frames = reading->frames;
    size_t count = 0;
    frames[count++] = name_process(reading, &process);
    for (size_t i = stack->count; i-- > 0;) {
        frames[count++] = code_map_frame(&reading->code, &process, stack->frames[i]);
    }
    if (sample != NULL && !has_frame(stack, sample->address)) {
        frames[count++] = code_map_frame(&reading->code, &process, sample->address);
    } else if (stack->count == 0) {
        frames[count++] = (struct code_frame){"[no stack]", 0, true};
    }
    reading->profile->stackless += stack->count == 0;
    call_tree_add(&reading->profile->tree, frames, count);
}

static void handle(struct reading *reading, const struct event *event)
{
    struct stack_sample sample;
    bool is_sample = stack_sample_read(event, &sample);
    stack_scout_find(&reading->scout, event, &reading->stack);
    if (!is_chosen(reading, event, is_sample && sample.is_timed)) {
        note_hint(reading, event);
    } else if (is_sample && sample.tid == 0) {
        reading->profile->idle++;
    } else {
        count_stack(reading, event, is_sample ? &sample : NULL);
    }
}

static bool count_all(struct reading *reading, struct feed *feed, struct error *err)
{
    const struct event *event = NULL;
    for (uint64_t count = 1; (event = feed_next(feed)) != NULL; count++) {
        handle(reading, event);
        if (count % FEED_EVENTS_PER_TURN == 0 && !feed->is_quiet) {
            feed_show_progress(feed);
        }
    }
    struct profile *profile = reading->profile;
    profile->undefined = reading->scout.join.undefined;
    profile->refused = reading->scout.join.refused;
    profile->unmapped = reading->code.leases.refused + reading->code.reader.unreadable;
    call_tree_finish(&profile->tree);
    return feed_check(feed, err) && feed_check(&reading->scout.feed, err);
}

struct profile *profile_consume(struct feed *feed, struct catalog *catalog,
                                struct profile_choice *choice, struct error *err)
{
    struct reading *reading = mem_zalloc(sizeof *reading);
    struct profile *profile = reading == NULL ? NULL : mem_zalloc(sizeof *profile);
    if (profile == NULL) {
        mem_free(reading);
        error_no_memory(err);
        return NULL;
    }
    call_tree_init(&profile->tree, MAX_NODES);
    profile->is_sampled = choice == NULL || (choice->event == NULL && !choice->filter.has_ids &&
                                             choice->filter.provider_count == 0);
    reading->profile = profile;
    reading->choice = choice;
    reading->catalog = catalog;
    code_map_init(&reading->code, catalog, FACT_METHOD, STACK_SCOUT_MAX_CODE_BYTES);
    bool ok = stack_scout_map_code(feed, &reading->code, err) &&
              stack_scout_open(&reading->scout, feed, err) && count_all(reading, feed, err);
    stack_scout_close(&reading->scout);
    code_map_deinit(&reading->code);
    mem_free(reading);
    if (!ok) {
        profile_destroy(profile);
    }
    return ok ? profile : NULL;
}

struct profile *profile_read(const struct feed *feed, struct catalog *catalog,
                             struct profile_choice *choice, struct error *err)
{
    struct feed again;
    struct profile *profile =
        feed_open_again(&again, feed, err) ? profile_consume(&again, catalog, choice, err) : NULL;
    feed_close(&again);
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (profile != NULL) {
        call_tree_deinit(&profile->tree);
        mem_free(profile);
    }
}
