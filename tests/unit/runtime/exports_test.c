#include "runtime/exports.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

#include "base/file.h"
#include "base/timestamp.h"
#include "support/unit.h"

static const struct span_record span = {.name = {.type = VALUE_STR, .text = "a", .length = 1}};

static uv_sem_t stalled;
static uv_sem_t released;

static bool stall(const char *path, struct error *err)
{
    if (strstr(path, ".otlpq") == NULL) {
        return true;
    }
    uv_sem_post(&stalled);
    uv_sem_wait(&released);
    uv_sem_post(&released);
    return error_set(err, ERROR_KIND_IO, "the disk is gone");
}

static CURLcode scrape(const struct exports *exports)
{
    char url[128];
    (void)snprintf(url, sizeof url, "%s/metrics", exports_origin(exports));
    CURL *client = curl_easy_init();
    (void)curl_easy_setopt(client, CURLOPT_URL, url);
    (void)curl_easy_setopt(client, CURLOPT_PROXY, "");
    (void)curl_easy_setopt(client, CURLOPT_NOBODY, 1L);
    (void)curl_easy_setopt(client, CURLOPT_FAILONERROR, 1L);
    (void)curl_easy_setopt(client, CURLOPT_TIMEOUT, 30L);
    CURLcode result = curl_easy_perform(client);
    curl_easy_cleanup(client);
    return result;
}

static void a_stalled_disk_does_not_stall_the_scrape(void **state)
{
    (void)state;
    static const struct resource resource;
    const struct prometheus_options prometheus = {.listen = "127.0.0.1:0"};
    const struct otlp_options otlp = {
        .endpoint = "http://127.0.0.1:0",
        .signals = {{.is_off = true}, {.timeout_ns = NS_PER_SECOND}, {.is_off = true}},
        .queue_bytes = 4096,
        .queue_dir = "queue",
        .queue_dir_bytes = 4096};
    struct error err;
    assert_true(file_make_folder("queue", &err) &&
                file_write_all("queue/0000000000000001-spans-1-20.otlpq1", "", 0, &err));
    assert_int_equal(uv_sem_init(&stalled, 0) | uv_sem_init(&released, 0), 0);
    file_set_guard(stall);
    struct exports *exports =
        exports_open(&(struct exports_options){&prometheus, &otlp, NULL, &resource}, &err);
    assert_non_null(exports);
    assert_int_equal(exports_read_status(exports).stats.otlp[OTLP_SIGNAL_SPANS].queued, 1);
    uv_sem_wait(&stalled);

    exports_publish(exports, snapshot_finish(snapshot_create(0)));
    CURLcode result = scrape(exports);
    uv_sem_post(&released);
    struct exports_stats last;
    exports_close(exports, &last);
    file_set_guard(NULL);
    uv_sem_destroy(&stalled);
    uv_sem_destroy(&released);
    assert_int_equal(result, CURLE_OK);
    assert_int_equal(last.http.requests, 1);
    assert_int_equal(last.otlp[OTLP_SIGNAL_SPANS].accepted, 1);
}

static void records_that_nobody_takes_stop_growing(void **state)
{
    (void)state;
    struct span_batch spans = {0};
    struct log_batch logs = {0};
    const size_t allowed = mem_used() + (size_t)40 * 1024 * 1024;
    while (span_batch_add(&spans, &span)) {
        assert_true(mem_used() < allowed);
    }
    while (log_batch_add(&logs, &(struct log_record){.name = "a"})) {
        assert_true(mem_used() < allowed);
    }
    assert_true(spans.count > 50000 && logs.count > 50000);
    span_batch_deinit(&spans);
    log_batch_deinit(&logs);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_TEST(a_stalled_disk_does_not_stall_the_scrape),
        UNIT_TEST(records_that_nobody_takes_stop_growing),
    };
    return UNIT_RUN(tests);
}
