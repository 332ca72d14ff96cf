/* self_test.c: writes events, and reads them back by the agent's own path: a real-time session, its
 * consumer, the schemas and the engine. */
#include <inttypes.h>

#include "doctor/exam.h"
#include "doctor/specimen.h"
#include "etw/installed.h"
#include "etw/live_source.h"
#include "rules/engine.h"

/* The flush timer, and a margin. */
#define REORDER_NS (1500 * NS_PER_MS)

/* An event may wait 10 s for the host's word on its schema. */
enum { PATIENCE_SECONDS = 15, SERIES_LIMIT = 1000 };

static const struct fault cannot_write = {
    CHECK_SELF_TEST, "cannot_write",
    "Look for security software, or an access list, that keeps this program from writing events."};
static const struct fault cannot_read = {
    CHECK_SELF_TEST, "cannot_read",
    "The agent would fail in the same way. Act on the message, and try again."};
static const struct fault no_delivery = {
    CHECK_SELF_TEST, "no_delivery",
    "Try again when the host is less busy. If this stays, look for software that stops or filters "
    "trace sessions."};
static const struct fault wrong_result = {
    CHECK_SELF_TEST, "wrong_result",
    "Try again. If this stays, report it with the output of 'etwmeter doctor --format json'."};

struct self_test {
    struct exam *exam;
    struct specimen specimen;
    struct catalog *catalog;
    struct ruleset *rules;
    struct coverage coverage;
    struct timeline timeline;
    struct span_batch spans;
    struct engine *engine;
    struct session_options session;
    struct source *source;
    int64_t now_ns;
};

static bool create_engine(struct self_test *test, struct error *err)
{
    static const struct node place = {.file = "doctor", .text = ""};
    static const struct pack_request pack = {
        .name = &place, .path = "doctor", .text = specimen_pack};
    test->catalog = catalog_create(err);
    if (test->catalog == NULL) {
        return false;
    }
    catalog_set_host(test->catalog, installed_schemas());
    test->rules = ruleset_load(&(struct ruleset_request){.packs = &pack, .pack_count = 1},
                               test->catalog, err);
    if (test->rules == NULL ||
        !coverage_init(&test->coverage, test->rules, test->catalog, 0, err)) {
        return false;
    }
    struct engine_options options = {.series_limit = SERIES_LIMIT,
                                     .host = "doctor",
                                     .placements = test->coverage.placements,
                                     .timeline = &test->timeline,
                                     .spans = &test->spans};
    test->engine = engine_create(test->rules, test->catalog, &options, err);
    return test->engine != NULL;
}

static bool open_source(struct self_test *test, struct error *err)
{
    test->session = exam_small_session;
    test->session.subscription = &test->coverage.sessions[0].subscription;
    struct live_options options = {
        .sessions = &test->session, .session_count = 1, .reorder_ns = REORDER_NS};
    test->source = live_source_open(&options, test->catalog, err);
    return test->source != NULL &&
           ((live_source_provider_works(test->source, 0, 0) &&
             live_source_provider_works(test->source, 0, 1)) ||
            error_set(err, ERROR_KIND_IO, "the doctor's own provider cannot be enabled"));
}

static bool has_all_spans(const struct self_test *test)
{
    return specimen_find_span(&test->specimen, SPECIMEN_MANIFEST, &test->spans) != NULL &&
           specimen_find_span(&test->specimen, SPECIMEN_TRACELOGGING, &test->spans) != NULL;
}

/* The session is not flushed or stopped for it: the agent's events come by the flush timer too. */
static bool await_events(struct self_test *test, struct error *err)
{
    struct source *source = test->source;
    uint64_t deadline_ns = uv_hrtime() + PATIENCE_SECONDS * NS_PER_SECOND;
    for (;;) {
        const struct event *event = NULL;
        test->timeline.export_origin_ns = live_source_wall_offset(source);
        enum source_step step = source->next(source, &event, err);
        if (step == SOURCE_STEP_EVENT) {
            engine_handle(test->engine, event);
            test->now_ns = event_time(event);
        }
        if (has_all_spans(test)) {
            return true;
        }
        struct session_stats stats;
        source->read_stats(source, 0, &stats);
        if (step == SOURCE_STEP_GAP) {
            return error_set(err, ERROR_KIND_IO, "the session %s",
                             stats.up ? "lost events" : "was stopped");
        }
        if (uv_hrtime() >= deadline_ns || interrupt_has_come(&test->exam->interrupt)) {
            /* If they all came, what the engine made of them tells more. */
            return stats.events >= 2 * (uint64_t)SPECIMEN_FORMS ||
                   error_set(err, ERROR_KIND_IO, "%" PRIu64 " of %d events came within %d s",
                             stats.events, 2 * SPECIMEN_FORMS, PATIENCE_SECONDS);
        }
        if (step != SOURCE_STEP_EVENT) {
            live_source_wait(source);
        }
    }
}

static void judge(struct self_test *test)
{
    static const char *const forms[SPECIMEN_FORMS] = {"manifest-style", "TraceLogging"};
    struct verdicts *verdicts = test->exam->verdicts;
    struct snapshot *metrics = snapshot_create(timestamp_now());
    engine_collect(test->engine, test->now_ns, metrics);
    metrics = snapshot_finish(metrics);
    for (enum specimen_form form = 0; form < SPECIMEN_FORMS; form++) {
        struct error err;
        if (metrics != NULL ? specimen_verify(&test->specimen, form, metrics, &test->spans, &err)
                            : error_no_memory(&err)) {
            verdicts_pass(verdicts, CHECK_SELF_TEST, "%s events made the right counter and span",
                          forms[form]);
        } else {
            verdicts_fail(verdicts, &wrong_result, "%s events: %s", forms[form], err.message);
        }
    }
    snapshot_release(metrics);
}

/* Returns what went wrong before there was a result to judge, or NULL. */
static const struct fault *run(struct self_test *test, struct error *err)
{
    if (!specimen_open(&test->specimen, err)) {
        return &cannot_write;
    }
    if (!create_engine(test, err) || !open_source(test, err)) {
        return &cannot_read;
    }
    if (!specimen_write(&test->specimen, SPECIMEN_MANIFEST, err) ||
        !specimen_write(&test->specimen, SPECIMEN_TRACELOGGING, err)) {
        return &cannot_write;
    }
    return await_events(test, err) ? NULL : &no_delivery;
}

void exam_self_test(struct exam *exam)
{
    struct self_test test = {.exam = exam};
    struct error err;
    const struct fault *fault = run(&test, &err);
    if (test.source != NULL) {
        test.source->close(test.source);
    }
    if (fault == NULL) {
        judge(&test);
    } else if (!exam->interrupt.has_come) {
        verdicts_fail(exam->verdicts, fault, "%s", err.message);
    }
    specimen_close(&test.specimen);
    engine_destroy(test.engine);
    span_batch_deinit(&test.spans);
    coverage_deinit(&test.coverage);
    ruleset_destroy(test.rules);
    catalog_destroy(test.catalog);
}
