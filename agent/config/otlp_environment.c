#include "config/otlp_environment.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/log.h"
#include "base/pairs.h"
#include "base/text.h"

#define PREFIX "OTEL_EXPORTER_OTLP_"

/* No proxy can reach this host's loopback. */
#define LOOPBACK "localhost,127.0.0.0/8,::1"

enum { NAME_SIZE = 80 };

static const char *const signal_names[CONFIG_OTLP_SIGNALS] = {"METRICS", "TRACES", "LOGS"};

/* Failure sticks. */
struct reader {
    struct config_otlp *otlp;
    struct arena *arena;
    struct error *err;
    bool failed;
    char warned[4][NAME_SIZE]; /* Variables that all signals share are read for each. */
    size_t warned_count;
};

static void *allocate(struct reader *reader, size_t size)
{
    void *block = reader->failed ? NULL : arena_alloc(reader->arena, size);
    if (block == NULL && !reader->failed) {
        reader->failed = !error_no_memory(reader->err);
    }
    return block;
}

static char *join(struct reader *reader, const char *first, const char *second)
{
    size_t size = strlen(first) + strlen(second) + 1;
    char *text = allocate(reader, size);
    if (text != NULL) {
        (void)snprintf(text, size, "%s%s", first, second);
    }
    return text;
}

/* NULL if the variable is unset or empty. */
static const struct node *get(struct reader *reader, const char *name)
{
    char probe = '\0';
    size_t size = 1;
    char *text = uv_os_getenv(name, &probe, &size) == UV_ENOBUFS ? allocate(reader, size) : NULL;
    if (text == NULL || uv_os_getenv(name, text, &size) != 0) {
        return NULL;
    }
    /* `set NAME=value && ...` in cmd.exe leaves a space at the end. */
    while (size > 0 && strchr(" \t\r\n", text[size - 1]) != NULL) {
        text[--size] = '\0';
    }
    const char *file = size == 0 ? NULL : join(reader, name, "");
    struct node *node = file == NULL ? NULL : allocate(reader, sizeof *node);
    if (node != NULL) {
        *node = (struct node){.file = file, .text = text + strspn(text, " \t")};
    }
    return node;
}

static const struct node *get_either(struct reader *reader, const char *first, const char *second)
{
    const struct node *node = get(reader, first);
    return node != NULL ? node : get(reader, second);
}

static const struct node *get_for(struct reader *reader, size_t signal, const char *setting)
{
    char own[NAME_SIZE];
    char general[NAME_SIZE];
    (void)snprintf(own, sizeof own, PREFIX "%s_%s", signal_names[signal], setting);
    (void)snprintf(general, sizeof general, PREFIX "%s", setting);
    return get_either(reader, own, general);
}

static bool is_open(const struct reader *reader, const char *key)
{
    return node_get(reader->otlp->place, key) == NULL;
}

static void ignore(struct reader *reader, const struct node *node, const char *reason)
{
    for (size_t i = 0; i < reader->warned_count; i++) {
        if (strcmp(reader->warned[i], node->file) == 0) {
            return;
        }
    }
    if (reader->warned_count < COUNT_OF(reader->warned)) {
        (void)snprintf(reader->warned[reader->warned_count++], NAME_SIZE, "%s", node->file);
    }
    log_warning("%s is ignored: %s", node->file, reason);
}

static bool says(const struct node *node, const char *word)
{
    return node != NULL && text_equal_nocase(node->text, word);
}

/* `zero_ns` is what 0 stands for. */
static void read_ms(struct reader *reader, const struct node *node, int64_t min_ns, int64_t zero_ns,
                    int64_t *ns)
{
    if (node == NULL) {
        return;
    }
    char *end = NULL;
    long long ms = strtoll(node->text, &end, 10);
    bool is_number = *end == '\0' && ms >= 0 && ms <= CONFIG_OTLP_MAX_DURATION_NS / NS_PER_MS;
    int64_t read_ns = !is_number ? 0 : ms == 0 ? zero_ns : ms * NS_PER_MS;
    if (read_ns >= min_ns) {
        *ns = read_ns;
    } else {
        char reason[96];
        (void)snprintf(reason, sizeof reason, "expected whole milliseconds, from %d to a day",
                       (int)(min_ns / NS_PER_MS));
        ignore(reader, node, reason);
    }
}

/* To go on without the headers would have the receiver refuse everything. */
static void read_headers(struct reader *reader, const struct node *node,
                         struct config_otlp_signal *own)
{
    char *rest = node == NULL ? NULL : join(reader, node->text, "");
    struct config_pair *pairs =
        rest == NULL ? NULL : allocate(reader, CONFIG_MAX_PAIRS * sizeof *pairs);
    own->headers = node;
    own->header_pairs = pairs;
    while (pairs != NULL && !reader->failed) {
        struct config_pair pair;
        enum pairs_step step = pairs_next(&rest, &pair.name, &pair.value);
        if (step == PAIRS_STEP_END) {
            return;
        }
        if (step == PAIRS_STEP_MALFORMED) {
            reader->failed =
                !node_fail(node, reader->err, "header %zu is not name=value with percent-encoding",
                           own->header_count + 1);
        } else if (entry_has_room(node, own->header_count, CONFIG_MAX_PAIRS, reader->err)) {
            pairs[own->header_count++] = pair;
        } else {
            reader->failed = true;
        }
    }
}

static bool lists_otlp(const char *list)
{
    while (*list != '\0') {
        size_t length = strcspn(list, ", \t");
        if (length == strlen("otlp") && text_starts_with_nocase(list, "otlp")) {
            return true;
        }
        list += length + strspn(list + length, ", \t");
    }
    return false;
}

/* The variable that turns the signal off, or NULL. */
static const struct node *find_veto(struct reader *reader, size_t signal)
{
    char name[NAME_SIZE];
    (void)snprintf(name, sizeof name, "OTEL_%s_EXPORTER", signal_names[signal]);
    const struct node *exporters = get(reader, name);
    const struct node *disabled = get(reader, "OTEL_SDK_DISABLED");
    if (says(disabled, "true")) {
        return disabled;
    }
    return exporters == NULL || lists_otlp(exporters->text) ? NULL : exporters;
}

/* The variables may be meant for other programs on the host, so gRPC is no reason not to start. */
static void read_endpoint(struct reader *reader, size_t signal, struct config_otlp_signal *own)
{
    const struct node *endpoint = get_for(reader, signal, "ENDPOINT");
    if (endpoint != NULL && says(get_for(reader, signal, "PROTOCOL"), "grpc")) {
        ignore(reader, endpoint, "its protocol is set to grpc, and etwmeter sends http/protobuf");
    } else if (endpoint != NULL) {
        own->endpoint = endpoint;
        own->is_whole_url = strcmp(endpoint->file, PREFIX "ENDPOINT") != 0;
    }
}

static void read_connection(struct reader *reader, size_t signal, const char *url,
                            struct config_otlp_signal *own)
{
    bool uses_tls = text_starts_with_nocase(url, "https://");
    if (uses_tls && is_open(reader, "ca_file")) {
        own->ca_file = get_for(reader, signal, "CERTIFICATE");
    }
    if (uses_tls && is_open(reader, "cert_file") && is_open(reader, "key_file")) {
        own->cert_file = get_for(reader, signal, "CLIENT_CERTIFICATE");
        own->key_file = get_for(reader, signal, "CLIENT_KEY");
    }
    if (is_open(reader, "proxy")) {
        own->proxy = uses_tls ? get_either(reader, "HTTPS_PROXY", "https_proxy")
                              : get_either(reader, "HTTP_PROXY", "http_proxy");
    }
}

static void read_requests(struct reader *reader, size_t signal, struct config_otlp_signal *own)
{
    if (is_open(reader, "headers") && is_open(reader, "headers_file")) {
        read_headers(reader, get_for(reader, signal, "HEADERS"), own);
    }
    if (is_open(reader, "timeout")) {
        read_ms(reader, get_for(reader, signal, "TIMEOUT"), NS_PER_MS, CONFIG_OTLP_MAX_DURATION_NS,
                &own->timeout_ns);
    }
    const struct node *compression =
        is_open(reader, "compression") ? get_for(reader, signal, "COMPRESSION") : NULL;
    if (says(compression, "none")) {
        own->is_plain = true;
    } else if (compression != NULL && !says(compression, "gzip")) {
        ignore(reader, compression, "expected gzip or none");
    }
}

/* Returns whether the signal has somewhere to go, even if it is off. */
static bool read_signal(struct reader *reader, size_t signal)
{
    struct config_otlp_signal *own = &reader->otlp->signals[signal];
    if (reader->otlp->endpoint == NULL) {
        read_endpoint(reader, signal, own);
    }
    const char *url = own->endpoint != NULL ? own->endpoint->text : reader->otlp->endpoint;
    const struct node *veto =
        url != NULL && is_open(reader, "signals") ? find_veto(reader, signal) : NULL;
    if (veto != NULL) {
        log_info("%s turns OTLP off for %s", veto->file,
                 (const char *[]){"metrics", "spans", "logs"}[signal]);
    }
    own->is_off = own->is_off || url == NULL || veto != NULL;
    if (!own->is_off) {
        read_connection(reader, signal, url, own);
        read_requests(reader, signal, own);
    }
    return url != NULL;
}

static void read_shared(struct reader *reader)
{
    struct config_otlp *otlp = reader->otlp;
    if (is_open(reader, "interval")) {
        read_ms(reader, get(reader, "OTEL_METRIC_EXPORT_INTERVAL"), CONFIG_OTLP_MIN_INTERVAL_NS, 0,
                &otlp->interval_ns);
    }
    const struct node *temporality = is_open(reader, "temporality")
                                         ? get(reader, PREFIX "METRICS_TEMPORALITY_PREFERENCE")
                                         : NULL;
    if (says(temporality, "delta") || says(temporality, "lowmemory")) {
        otlp->is_delta = true;
    } else if (temporality != NULL && !says(temporality, "cumulative")) {
        ignore(reader, temporality, "expected cumulative, delta or lowmemory");
    }
    if (is_open(reader, "proxy")) {
        const struct node *hosts = get_either(reader, "NO_PROXY", "no_proxy");
        otlp->no_proxy =
            says(hosts, "*") ? "*" : join(reader, LOOPBACK ",", hosts == NULL ? "" : hosts->text);
    }
}

bool otlp_environment_apply(struct config *config, struct error *err)
{
    struct config_otlp *otlp = &config->otlp;
    struct reader reader = {.otlp = otlp, .arena = &config->arena, .err = err};
    bool has_endpoint = false;
    const struct config_otlp_signal *first_on = NULL;
    for (size_t signal = 0; signal < CONFIG_OTLP_SIGNALS; signal++) {
        has_endpoint |= read_signal(&reader, signal);
        first_on =
            first_on != NULL || otlp->signals[signal].is_off ? first_on : &otlp->signals[signal];
    }
    if (first_on == NULL) {
        /* A section with no endpoint at all is a mistake, which is reported later. */
        otlp->place = has_endpoint ? NULL : otlp->place;
        return !reader.failed;
    }
    read_shared(&reader);
    if (otlp->place == NULL && first_on->endpoint != NULL) {
        otlp->place = first_on->endpoint;
        log_info("OTLP is on, because %s is set", otlp->place->file);
    }
    return !reader.failed;
}
