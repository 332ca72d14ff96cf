/* config_fuzz.c: a configuration file, checked as `check` does it, which writes no file and opens
 * no socket. What a variable or a file brings in must never show in a message. */
#include <inttypes.h>
#include <uv.h>

#include "base/hash.h"
#include "config/otlp_environment.h"
#include "fuzz/fuzz.h"
#include "fuzz/rules_checks.h"
#include "setup/setup.h"
#include "support/payload.h"

static struct catalog *catalog;
static char secret[24];

static const char *const seeds[] = {
    "{}",
    "packs:\n- {pack: memory, session: web, disable: [], drop_labels: []}\n"
    "- {file: p.yaml, params: {n: '${NUMBER:-3}', l: [a, $$]}}\n"
    "sessions:\n  web: {name: W, buffer_size: 256KiB, min_buffers: 2, max_buffers: 8, flush: 1s}\n"
    "  app: {attach: Other}\nlimits: {memory: 64MiB, cpu: 0.5, series: 100, reorder: 2s}\n",
    "resource: &r {a.b: \"${UNSET:-x}\"}\nexporters:\n  file: {path: l, max_size: 1MiB, keep: 2}\n"
    "  prometheus: {listen: '127.0.0.1:0', basic_auth: {username: u, password: '${SECRET}'}}\n",
    "exporters:\n  otlp:\n    endpoint: http://127.0.0.1:1\n    signals: [metrics, logs]\n"
    "    headers: {authorization: 'Bearer ${file:token}'}\n    temporality: delta\n"
    "    compression: none\n    interval: 1s\n    queue_dir: q\n    queue_dir_size: 1MiB\n"
    "  prometheus: {bearer_token_file: token}\n",
    "packs: [p.yaml]\nrecorder: {folder: f, kernel: [process], stacks: true, ring_size: 1MiB,\n"
    "  providers: ['My.App:0x1:4'], interval: 1m, keep: 2, max_disk: 1GiB}\n",
};

static void seed_as_utf16(const char *text)
{
    struct buffer seed = {0};
    payload_append(&seed, PAYLOAD(PUT_U16(0xFEFF), PUT_UTF16_UNENDED(text)), 8);
    fuzz_seed(seed.data, seed.length);
    buffer_deinit(&seed);
}

/* The caller's variables would otherwise change what an input does. */
static void replace_environment(void)
{
    uv_env_item_t *items = NULL;
    int count = 0;
    FUZZ_CHECK(uv_os_environ(&items, &count) == 0);
    for (int i = 0; i < count; i++) {
        (void)uv_os_unsetenv(items[i].name);
    }
    uv_os_free_environ(items, count);
    FUZZ_CHECK(uv_os_setenv("NUMBER", "5") == 0);
}

void fuzz_start(void)
{
    static const char *const readable[] = {"c.yaml", "p.yaml", "token", NULL};
    static const char pack[] = "pack: p\nparams: {n: 1, l: [x]}\nproviders: {t: kernel/Thread}\n"
                               "metrics: [{counter: c, from: t/1, max: param.n, labels: {a: 1}}]";
    struct error err;
    replace_environment();
    rules_checks_start(readable);
    fuzz_write_file("p.yaml", pack, strlen(pack));
    catalog = catalog_create(&err);
    FUZZ_CHECK(catalog != NULL);
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        fuzz_seed_text(seeds[i]);
    }
    fuzz_seed_text("\xEF\xBB\xBFLimits:\r\n  Series: 5\r\n");
    seed_as_utf16("resource:\r\n  place: K\xC3\xBC\x63he");
}

/* The default packs are left out, since they are the same each time and slow to load. */
static bool check_packs(struct setup *setup, struct error *err)
{
    const struct config *config = setup->config;
    const struct ruleset_request request = {
        .packs = config->packs, .pack_count = config->pack_count, .findings = config->findings};
    if (config->pack_count == 0) {
        return true;
    }
    setup->rules = ruleset_load(&request, catalog, err);
    return setup->rules != NULL && coverage_init(&setup->coverage, setup->rules, catalog, 0, err) &&
           flight_plan_create(&setup->flight, config, &setup->coverage, catalog, err);
}

static bool check(struct findings *findings)
{
    static struct config config;
    struct setup setup = {.config = &config};
    struct error err = {0};
    config_init(&config);
    config.findings = findings;
    bool ok = config_load(&config, "c.yaml", &err) && otlp_environment_apply(&config, &err) &&
              findings_keep(findings, check_packs(&setup, &err), &err) &&
              findings_keep(findings, setup_otlp_init(&setup.otlp, &config, false, &err), &err) &&
              setup_prometheus_init(&setup.prometheus, &config, false, &err);
    ok = ok || rules_checks_refusal(&err, secret);
    setup_deinit(&setup);
    config_deinit(&config);
    return ok;
}

/* The fuzzer learns any constant that is compared, so the secret follows from the input. */
static void plant_secret(const uint8_t *data, size_t size)
{
    (void)snprintf(secret, sizeof secret, "Q%016" PRIx64,
                   hash_bytes(&(struct hash_key){0}, data, size));
    FUZZ_CHECK(uv_os_setenv("SECRET", secret) == 0);
    fuzz_write_file("token", secret, strlen(secret));
}

bool fuzz_one(const uint8_t *data, size_t size)
{
    struct findings findings = {0};
    plant_secret(data, size);
    fuzz_write_file("c.yaml", data, size);
    bool is_accepted = check(&findings) && findings.count == 0;
    rules_checks_findings(&findings, secret);
    findings_deinit(&findings);
    FUZZ_CHECK(check(NULL) == is_accepted);
    return is_accepted;
}
