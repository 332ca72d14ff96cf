#include "config/otlp_environment.h"

#include <uv.h>

#include "support/unit.h"

#define LOOPBACK "localhost,127.0.0.0/8,::1,"

static const struct variable_case {
    const char *name;
    const char *endpoint;
    const char *variable;
    const char *value;
    const char *proxy;
    const char *no_proxy;
    int64_t span_timeout_ms;
    int64_t interval_ms;
} variable_cases[] = {
    {"a proxy for HTTPS", "https://gw", "HTTPS_PROXY", "p:1", "p:1", LOOPBACK, 10000, 60000},
    {"a proxy in lower case", "http://gw", "http_proxy", "p:1", "p:1", LOOPBACK, 10000, 60000},
    {"the other scheme's proxy", "http://gw", "HTTPS_PROXY", "p:1", "", LOOPBACK, 10000, 60000},
    {"an empty proxy", "http://gw", "HTTP_PROXY", " ", "", LOOPBACK, 10000, 60000},
    {"hosts with no proxy", "http://gw", "NO_PROXY", ".corp", "", LOOPBACK ".corp", 10000, 60000},
    {"no proxy for any", "http://gw", "no_proxy", "*", "", "*", 10000, 60000},
    {"a timeout", "http://gw", "OTEL_EXPORTER_OTLP_TIMEOUT", "250", "", LOOPBACK, 250, 60000},
    {"no timeout", "http://gw", "OTEL_EXPORTER_OTLP_TRACES_TIMEOUT", "0", "", LOOPBACK, 86400000,
     60000},
    {"another signal's timeout", "http://gw", "OTEL_EXPORTER_OTLP_LOGS_TIMEOUT", "5", "", LOOPBACK,
     10000, 60000},
    {"an interval", "http://gw", "OTEL_METRIC_EXPORT_INTERVAL", "5000", "", LOOPBACK, 10000, 5000},
    {"an endless interval", "http://gw", "OTEL_METRIC_EXPORT_INTERVAL", "99999999999999999999", "",
     LOOPBACK, 10000, 60000},
};

static void reads_a_variable(void **state)
{
    static const char *const inherited[] = {"HTTP_PROXY",  "http_proxy", "HTTPS_PROXY",
                                            "https_proxy", "NO_PROXY",   "no_proxy"};
    for (size_t i = 0; i < COUNT_OF(inherited); i++) {
        (void)uv_os_unsetenv(inherited[i]);
    }
    const struct variable_case *row = *state;
    static struct config config;
    struct error err;
    config_init(&config);
    assert_true(config_apply_flag(&config, "--otlp", row->endpoint, &err));
    assert_int_equal(uv_os_setenv(row->variable, row->value), 0);
    bool ok = otlp_environment_apply(&config, &err);
    assert_int_equal(uv_os_unsetenv(row->variable), 0);

    assert_true(ok);
    const struct config_otlp_signal *spans = &config.otlp.signals[1];
    assert_string_equal(spans->proxy == NULL ? "" : spans->proxy->text, row->proxy);
    assert_string_equal(config.otlp.no_proxy, row->no_proxy);
    assert_int_equal(spans->timeout_ns, row->span_timeout_ms * NS_PER_MS);
    assert_int_equal(config.otlp.interval_ns, row->interval_ms * NS_PER_MS);
    config_deinit(&config);
}

int main(void)
{
    const struct unit_test tests[] = {UNIT_ROWS(reads_a_variable, variable_cases)};
    return UNIT_RUN(tests);
}
