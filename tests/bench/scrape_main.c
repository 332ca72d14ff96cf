/* scrape_main.c: times whole scrapes of 20,000 series on loopback: the snapshot, the page, gzip,
 * and its way to a client on a kept connection. With a certificate for 127.0.0.1 they use TLS.
 *
 *     bench_scrape [CERT_FILE KEY_FILE CA_FILE] */
#define CURL_DISABLE_TYPECHECK /* Its macros count as a thousand statements. */
#include <curl/curl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "aggregate/metric.h"
#include "base/timestamp.h"
#include "exporters/libraries.h"
#include "exporters/prometheus/server.h"

enum { SERIES = 20000, METRICS = 20, SCRAPES = 21, MEASUREMENTS = 500, TARGET_MS = 50 };

static const struct shape {
    const char *name;
    enum metric_type type;
    size_t label_sets; /* Of each metric. */
} shapes[] = {
    {"counters", METRIC_COUNTER, SERIES / METRICS},
    {"histograms", METRIC_EXP_HISTOGRAM, 42}, /* Each is 24 series. */
};

static const struct format {
    const char *name;
    const char *accept;
    const char *type; /* How the answer's starts. */
} formats[] = {
    {"text", "Accept: text/plain", "text/plain"},
    {"openmetrics", "Accept: application/openmetrics-text", "application/openmetrics-text"},
    {"protobuf",
     "Accept: application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;"
     "encoding=delimited",
     "application/vnd.google.protobuf"},
};

struct bench {
    struct series_budget budget;
    struct timeline timeline;
    char names[METRICS][48];
    struct metric *metrics[METRICS];
    uv_loop_t loop;
    uv_async_t stop;
    struct prometheus_server *server;
};

static void require(bool ok, const char *failure)
{
    if (!ok) {
        (void)fprintf(stderr, "bench_scrape: %s\n", failure);
        exit(EXIT_FAILURE);
    }
}

/* Durations from 100 us to 10 s, evenly on a logarithmic scale, each on a span. */
static void fill(struct metric *metric, const struct shape *shape, uint64_t *random)
{
    size_t measurements = shape->type == METRIC_COUNTER ? 1 : MEASUREMENTS;
    for (size_t i = 0; i < shape->label_sets * measurements; i++) {
        char pool[32];
        int length = snprintf(pool, sizeof pool, "AppPool-%zu", i / measurements);
        const struct value labels[] = {value_str("GET", 3), value_int(200),
                                       value_str(pool, (size_t)length)};
        *random = *random * 6364136223846793005U + 1442695040888963407U;
        int64_t ns = 100 * (int64_t)pow(10, 3 + 5 * ldexp((double)(*random >> 32), -32));
        struct span_record span = {.end_unix_ns = timestamp_now()};
        memcpy(span.trace_id, (uint64_t[]){*random, *random * 31}, sizeof span.trace_id);
        memcpy(span.span_id, (uint64_t[]){*random * 37}, sizeof span.span_id);
        require(metric_record(metric, labels, value_dur(ns), span.end_unix_ns, &span),
                "a measurement was refused");
    }
}

static void create_metrics(struct bench *bench, const struct shape *shape)
{
    static const struct metric_label labels[] = {{"http.request.method", VALUE_STR, 0},
                                                 {"http.response.status_code", VALUE_INT, 0},
                                                 {"iis.app_pool", VALUE_STR, 0}};
    bench->budget = (struct series_budget){.limit = SIZE_MAX, .export_limit_bytes = SIZE_MAX};
    uint64_t random = 1;
    for (size_t i = 0; i < METRICS; i++) {
        (void)snprintf(bench->names[i], sizeof bench->names[i], "http.server%zu.request.time", i);
        const struct metric_options options = {
            .info = {.name = bench->names[i], .unit = "s", .help = "Time.", .type = shape->type},
            .labels = labels,
            .label_count = COUNT_OF(labels),
            .max_series = shape->label_sets,
            .keeps_exemplars = shape->type != METRIC_COUNTER};
        bench->metrics[i] = metric_create(&options, &bench->budget, &bench->timeline);
        require(bench->metrics[i] != NULL, "out of memory");
        fill(bench->metrics[i], shape, &random);
    }
    require(bench->budget.used >= SERIES, "too few series");
}

static struct snapshot *acquire(void *context)
{
    struct bench *bench = context;
    struct snapshot *snapshot = snapshot_create(timestamp_now());
    for (size_t i = 0; i < METRICS; i++) {
        metric_collect(bench->metrics[i], snapshot);
    }
    return snapshot_finish(snapshot);
}

static void on_stop(uv_async_t *stop)
{
    prometheus_server_close(((struct bench *)stop->data)->server);
    uv_close((uv_handle_t *)stop, NULL);
}

static void serve(void *loop)
{
    (void)uv_run(loop, UV_RUN_DEFAULT);
}

static size_t count_bytes(char *bytes, size_t size, size_t count, void *total)
{
    (void)bytes;
    *(size_t *)total += size * count;
    return size * count;
}

/* Of the process, so the client's share is in it. */
static double cpu_ms(void)
{
    uv_rusage_t usage;
    require(uv_getrusage(&usage) == 0, "cannot read the CPU time");
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e3 +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e3;
}

static int compare_times(const void *left, const void *right)
{
    return value_compare(value_float(*(const double *)left), value_float(*(const double *)right));
}

static void measure(CURL *client, const struct bench *bench, const struct shape *shape,
                    const struct format *format)
{
    struct curl_slist gzip = {.data = (char *)"Accept-Encoding: gzip"};
    struct curl_slist headers = {.data = (char *)format->accept, .next = &gzip};
    size_t bytes = 0;
    (void)curl_easy_setopt(client, CURLOPT_HTTPHEADER, &headers);
    (void)curl_easy_setopt(client, CURLOPT_WRITEDATA, &bytes);
    double wall_ms[SCRAPES];
    double cpu_before = cpu_ms();
    for (size_t i = 0; i < SCRAPES; i++) {
        bytes = 0;
        uint64_t start_ns = uv_hrtime();
        CURLcode result = curl_easy_perform(client);
        wall_ms[i] = (double)(uv_hrtime() - start_ns) / NS_PER_MS;
        require(result == CURLE_OK, curl_easy_strerror(result));
    }
    double cpu_each = (cpu_ms() - cpu_before) / SCRAPES;
    const char *type = NULL;
    (void)curl_easy_getinfo(client, CURLINFO_CONTENT_TYPE, &type);
    require(type != NULL && strncmp(type, format->type, strlen(format->type)) == 0, "wrong format");
    qsort(wall_ms, SCRAPES, sizeof *wall_ms, compare_times);
    (void)printf("%-11s %6zu  %-12s %8zu %7.1f %7.1f %7.1f %7.1f%s\n", shape->name,
                 bench->budget.used, format->name, bytes / 1024, cpu_each, wall_ms[0],
                 wall_ms[SCRAPES / 2], wall_ms[SCRAPES - 1],
                 wall_ms[SCRAPES / 2] < TARGET_MS ? "" : "  over the target");
}

static void scrape(const struct bench *bench, const struct shape *shape, const char *ca_file)
{
    char url[128];
    (void)snprintf(url, sizeof url, "%s/metrics", prometheus_server_origin(bench->server));
    CURL *client = curl_easy_init();
    require(client != NULL, "out of memory");
    (void)curl_easy_setopt(client, CURLOPT_URL, url);
    (void)curl_easy_setopt(client, CURLOPT_PROXY, "");
    (void)curl_easy_setopt(client, CURLOPT_CAINFO, ca_file);
    (void)curl_easy_setopt(client, CURLOPT_FAILONERROR, 1L);
    (void)curl_easy_setopt(client, CURLOPT_TIMEOUT, 60L);
    (void)curl_easy_setopt(client, CURLOPT_WRITEFUNCTION, count_bytes);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        measure(client, bench, shape, &formats[i]);
    }
    curl_easy_cleanup(client);
}

static void run(const struct shape *shape, const struct tls_options *tls, const char *ca_file)
{
    struct bench bench = {.stop.data = &bench};
    create_metrics(&bench, shape);
    const struct prometheus_options options = {
        .listen = "127.0.0.1:0", .acquire = acquire, .context = &bench, .security.tls = *tls};
    struct error err;
    require(uv_loop_init(&bench.loop) == 0 && uv_async_init(&bench.loop, &bench.stop, on_stop) == 0,
            "cannot start the loop");
    bench.server = prometheus_server_open(&bench.loop, &options, &err);
    require(bench.server != NULL, err.message);
    uv_thread_t thread;
    require(uv_thread_create(&thread, serve, &bench.loop) == 0, "cannot start the thread");
    scrape(&bench, shape, ca_file);
    (void)uv_async_send(&bench.stop);
    (void)uv_thread_join(&thread);
    (void)uv_loop_close(&bench.loop);
    for (size_t i = 0; i < METRICS; i++) {
        metric_destroy(bench.metrics[i]);
    }
}

int main(int argc, char **argv)
{
    struct error err;
    require(argc == 1 || argc == 4, "usage: bench_scrape [CERT_FILE KEY_FILE CA_FILE]");
    require(libraries_acquire(&err), err.message);
    struct tls_options tls = {0};
    if (argc == 4) {
        tls = (struct tls_options){.cert_file = argv[1], .key_file = argv[2]};
    }
    (void)printf("Milliseconds for one scrape, of %d; the target is %d\n", SCRAPES, TARGET_MS);
    (void)printf("%-11s %6s  %-12s %8s %7s %7s %7s %7s\n", "", "series", "format", "gzip KiB",
                 "CPU", "best", "median", "worst");
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        run(&shapes[i], &tls, argc == 4 ? argv[3] : NULL);
    }
    libraries_release();
    return EXIT_SUCCESS;
}
