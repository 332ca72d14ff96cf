#include "rig.h"

#include "base/file.h"
#include "base/text.h"
#include "support/unit.h"

const struct guid rig_provider = GUID_INIT(0x11111111, 0x2222, 0x3333, 0x4444, 0x555555555555);

struct rig rig;

static const char manifest[] =
    "<instrumentationManifest><instrumentation><events>"
    "<provider name='Test' guid='{11111111-2222-3333-4444-555555555555}'><events>"
    "<event value='1' template='a'/><event value='2' template='b'/>"
    "<event value='2' version='1' template='c'/><event value='3' template='d'/>"
    "</events><templates>"
    "<template tid='a'><data name='N' inType='win:UInt32'/>"
    "<data name='S' inType='win:UnicodeString'/></template>"
    "<template tid='b'><data name='N' inType='win:UInt32'/></template>"
    "<template tid='c'><data name='Extra' inType='win:UInt32'/>"
    "<data name='N' inType='win:UInt32'/></template>"
    "<template tid='d'><data name='Count' inType='win:UInt16'/>"
    "<data name='Items' inType='win:UInt32' count='Count'/></template>"
    "</templates></provider></events></instrumentation></instrumentationManifest>";

static bool load(const struct pack_request *pack, const char *setting)
{
    static const struct timeline timeline;
    const struct ruleset_request request = {
        .packs = pack, .pack_count = 1, .settings = &setting, .setting_count = setting != NULL};
    struct engine_options *options = &rig.options;
    options->series_limit = options->series_limit == 0 ? 20000 : options->series_limit;
    options->host = options->host == NULL ? "host" : options->host;
    options->timeline = &timeline;
    options->spans = &rig.spans;
    options->logs = &rig.logs;
    rig.catalog = catalog_create(&rig.err);
    if (rig.catalog != NULL && file_write_all("test.man", manifest, strlen(manifest), &rig.err) &&
        catalog_load_manifests(rig.catalog, "test.man", &rig.err)) {
        rig.rules = ruleset_load(&request, rig.catalog, &rig.err);
    }
    rig.engine =
        rig.rules == NULL ? NULL : engine_create(rig.rules, rig.catalog, options, &rig.err);
    return rig.engine != NULL;
}

bool rig_try_open(const char *text)
{
    static const struct node name = {.file = "test", .text = "p.yaml"};
    FILE *file = fopen("p.yaml", "wb");
    assert_non_null(file);
    (void)fprintf(file, "pack: p\n%s\n%s\n",
                  strstr(text, "providers:") == NULL ? "providers: {t: Test}" : "", text);
    assert_int_equal(fclose(file), 0);
    return load(&(struct pack_request){.name = &name, .path = "p.yaml"}, NULL);
}

void rig_open(const char *text)
{
    if (!rig_try_open(text)) {
        fail_msg("%s", rig.err.message);
    }
}

void rig_open_built_in(const char *name, const char *setting)
{
    if (!load(&(struct pack_request){.name = &(struct node){.file = "test", .text = name}},
              setting)) {
        fail_msg("%s", rig.err.message);
    }
}

void rig_close(void)
{
    snapshot_release(rig.snapshot);
    span_batch_deinit(&rig.spans);
    log_batch_deinit(&rig.logs);
    engine_destroy(rig.engine);
    ruleset_destroy(rig.rules);
    catalog_destroy(rig.catalog);
    rig = (struct rig){0};
}

void rig_send(struct event event, struct payload payload)
{
    static const struct event_clock clock = {0, RIG_START_NS, 10000000, 10000000};
    /* Big enough never to grow, so that sending allocates nothing. */
    static char storage[8192];
    struct buffer bytes = {.data = storage, .capacity = sizeof storage};
    payload_append(&bytes, payload, 8);
    event.provider = event.provider == NULL ? &rig_provider : event.provider;
    event.clock = &clock;
    event.stamp = rig.now_ns / 100;
    event.pointer_size = 8;
    event.payload = (const uint8_t *)storage;
    event.payload_size = (uint32_t)bytes.length;
    engine_handle(rig.engine, &event);
}

void rig_send_test(uint32_t n, const char *s)
{
    rig_send((struct event){.id = 1}, PAYLOAD(PUT_U32(n), PUT_UTF16(s)));
}

static const struct snapshot_metric *find_metric(const char *name)
{
    snapshot_release(rig.snapshot);
    rig.snapshot = snapshot_create(RIG_START_NS + rig.now_ns);
    engine_collect(rig.engine, RIG_START_NS + rig.now_ns, rig.snapshot);
    engine_report(rig.engine, RIG_START_NS, rig.snapshot);
    rig.snapshot = snapshot_finish(rig.snapshot);
    assert_non_null(rig.snapshot);
    const struct snapshot_metric *metric = rig.snapshot->metrics;
    size_t length = strcspn(name, ":");
    while (metric != NULL &&
           (strlen(metric->info.name) != length || strncmp(metric->info.name, name, length) != 0)) {
        metric = metric->next;
    }
    return metric;
}

static bool has_labels(const struct snapshot_point *point, const char *labels)
{
    char own[8192] = " ";
    for (size_t i = 0; i < point->attribute_count; i++) {
        char room[VALUE_TEXT_SIZE];
        size_t length = strlen(own);
        (void)snprintf(own + length, sizeof own - length, "%s=%s ", point->attributes[i].key,
                       value_to_text(point->attributes[i].value, room).text);
    }
    for (const char *next = labels; *next != '\0'; next += strspn(next, " ")) {
        char wanted[512];
        size_t length = strcspn(next, " ");
        (void)snprintf(wanted, sizeof wanted, " %.*s ", (int)length, next);
        if (strstr(own, wanted) == NULL) {
            return false;
        }
        next += length;
    }
    return true;
}

double rig_read(const char *name, const char *labels)
{
    const struct snapshot_metric *metric = find_metric(name);
    double total = 0;
    for (size_t i = 0; metric != NULL && i < metric->point_count; i++) {
        const struct snapshot_point *point = &metric->points[i];
        if (!has_labels(point, labels)) {
            continue;
        }
        if (point->histogram == NULL) {
            total += value_to_double(point->number);
        } else {
            total += text_ends_with_nocase(name, ":sum") ? point->histogram->sum
                                                         : (double)point->histogram->count;
        }
    }
    return total;
}

size_t rig_count_series(const char *name)
{
    const struct snapshot_metric *metric = find_metric(name);
    return metric == NULL ? 0 : metric->point_count;
}
