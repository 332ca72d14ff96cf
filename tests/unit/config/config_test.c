#include "config/config.h"

#include <uv.h>

#include "base/file.h"
#include "config/otlp_environment.h"
#include "support/sweep.h"

static const char text[] =
    "packs: [{pack: disk, session: web}, {file: token, params: {a: '${UNSET:-x}'}}]\n"
    "manifests: [token]\nsessions: {web: {flush: 2s}}\nresource: &r {a: $$b}\nrecorder: {}\n"
    "exporters:\n  file: {path: log}\n  prometheus: {bearer_token: '${file:token}'}\n"
    "  otlp: {endpoint: 'http://localhost', queue_dir: queue}\n";

static void every_allocation_of_loading_may_fail(void **state)
{
    (void)state;
    static struct config config;
    struct error err;
    assert_true(file_write_all("c.yaml", text, strlen(text), &err));
    assert_true(file_write_all("token", "\xFF\xFEs\0\r\0\n\0", 8, &err));
    assert_int_equal(uv_os_setenv("OTEL_EXPORTER_OTLP_HEADERS", "a=b"), 0);
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        struct findings findings = {0};
        config_init(&config);
        config.findings = &findings;
        sweep_begin(&sweep);
        bool ok = config_load(&config, "c.yaml", &err) &&
                  config_apply_flag(&config, "--pack", "net", &err) &&
                  otlp_environment_apply(&config, &err);
        assert_int_equal(ok, !sweep_end(&sweep));
        assert_int_equal(findings.count, 0);
        assert_true(ok ? strcmp(config.prometheus.secret, "s") == 0
                       : err.kind == ERROR_KIND_MEMORY);
        config_deinit(&config);
    }
}

int main(void)
{
    const struct unit_test tests[] = {UNIT_TEST(every_allocation_of_loading_may_fail)};
    return UNIT_RUN(tests);
}
