/* made_trace EVENTS.yaml OUT.etl: writes a list of made-up events, as the tests of packs give them,
 * to a trace. Each names its provider in full, and their times rise from 1 ms. */
#include <stdio.h>
#include <string.h>

#include "base/document.h"
#include "packtest/made_event.h"
#include "setup/setup.h"
#include "support/trace_writer.h"

/* The writer's stamps cannot start at 0, as those of made-up events do. */
enum { START_STAMP = 1, TICK_NS = 100 };

static void add(struct trace_writer *writer, const struct event *event)
{
    struct guid related;
    struct cursor data;
    bool has_related = event_find_extended(event, EVENT_EXTENDED_RELATED_ACTIVITY, &data);
    if (has_related) {
        memcpy(&related, data.next, sizeof related);
    }
    const struct trace_record record = {
        .header = event->kind == EVENT_KIND_CLASSIC ? TRACE_HEADER_CLASSIC : TRACE_HEADER_EVENT,
        .at_ns = (event->stamp - START_STAMP) * TICK_NS,
        .cpu = event->cpu,
        .pid = event->pid,
        .tid = event->tid,
        .provider = event->provider,
        .id = event->id,
        .opcode = event->opcode,
        .version = event->version,
        .level = event->level,
        .task = event->task,
        .keywords = event->keywords,
        .activity = event->activity,
        .related = has_related ? &related : NULL,
    };
    trace_writer_add(writer, &record, PAYLOAD(PUT_BYTES(event->payload, event->payload_size)));
}

static bool write_events(const struct node *events, const struct made_scene *scene,
                         const char *path, struct error *err)
{
    struct trace_writer *writer =
        trace_writer_open(path, &(struct trace_options){.start_stamp = START_STAMP});
    bool ok = true;
    for (size_t i = 0; ok && i < node_list_count(events); i++) {
        struct made_event made;
        ok = made_event_init(&made, node_list_item(events, i), scene, START_STAMP, err);
        if (ok) {
            add(writer, &made.event);
        }
        catalog_assume(scene->catalog, NULL);
        made_event_deinit(&made);
    }
    bool is_written = trace_writer_close(writer);
    return ok && (is_written || error_set(err, ERROR_KIND_IO, "cannot write %s", path));
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        (void)fputs("usage: made_trace EVENTS.yaml OUT.etl\n", stderr);
        return 2;
    }
    static struct config config;
    struct setup setup;
    struct arena arena = {0};
    struct error err = {0};
    config_init(&config);
    bool ok = setup_init(&setup, &config, SETUP_FOR_REPLAY, &err);
    const struct made_scene scene = {setup.rules, setup.catalog, &arena};
    const struct node *events = ok ? document_read(&arena, argv[1], false, NULL, &err) : NULL;
    ok = events != NULL && write_events(events, &scene, argv[2], &err);
    if (!ok) {
        (void)fprintf(stderr, "made_trace: %s\n", err.message);
    }
    setup_deinit(&setup);
    config_deinit(&config);
    arena_deinit(&arena);
    return ok ? 0 : 1;
}
