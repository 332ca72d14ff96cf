#include "exporters/otlp/options.h"

#include "base/file.h"
#include "exporters/libraries.h"
#include "exporters/otlp/destination.h"
#include "support/unit.h"

static const struct options_case {
    const char *name;
    const char *message; /* How it starts. */
    struct otlp_options options;
    struct otlp_header header;
} options_cases[] = {
    {"no scheme", "endpoint 'gw:4318': it must start with http", .options.endpoint = "gw:4318"},
    {"other scheme", "endpoint 'grpc://gw': it must start", .options.endpoint = "grpc://gw"},
    {"empty", "endpoint '': it must start", .options.endpoint = ""},
    {"no host", "endpoint 'http://': ", .options.endpoint = "http://"},
    {"wrong port", "endpoint 'http://gw:99999': Port", .options.endpoint = "http://gw:99999"},
    {"a signal's path", "endpoint 'http://gw/v1/traces': give the base URL",
     .options.endpoint = "http://gw/v1/traces"},
    {"password", "endpoint: put credentials in a header", .options.endpoint = "http://u:SECRET@gw"},
    {"secret in a wrong URL", "endpoint: it must start", .options.endpoint = "gw/?key=SECRET"},
    {"line feed", "headers: X-Key has a line break", .header = {"X-Key", "SECRET\nHost: x"}},
    {"carriage return", "headers: X-Key has a line break", .header = {"X-Key", "SECRET\r"}},
    {"a line as the name", "headers: the name of header 1", .header = {"X-Key: SECRET", ""}},
    {"no name", "headers: the name of header 1", .header = {"", "SECRET"}},
    {"our own header", "headers: content-type cannot be", .header = {"content-type", "a/b"}},
    {"missing file", "ca_file absent.pem: ", .options.ca_file = "absent.pem"},
    {"empty file", "ca_file empty.pem: it holds no certificate", .options.ca_file = "empty.pem"},
    {"damaged file", "ca_file damaged.pem: a certificate in it cannot be read",
     .options.ca_file = "damaged.pem"},
    {"no key", "cert_file needs a key_file", .options.cert_file = "damaged.pem"},
    {"no certificate", "key_file needs a cert_file", .options.key_file = "damaged.pem"},
    {"damaged certificate", "cert_file damaged.pem: a certificate",
     .options = {.cert_file = "damaged.pem", .key_file = "empty.pem"}},
    {"authority without TLS", "ca_file needs an https:// endpoint",
     .options = {.endpoint = "http://gw", .ca_file = "damaged.pem"}},
    {"negative time", "retry_for cannot be negative", .options.retry_for_ns = -1},
};

static struct otlp_options completed(struct otlp_options options)
{
    options.endpoint = options.endpoint != NULL ? options.endpoint : "https://gw";
    options.timeout_ns = 1;
    options.queue_bytes = 1;
    return options;
}

static void refuses_by_name(void **state)
{
    static const char damaged[] = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    const struct options_case *row = *state;
    struct error err;
    assert_true(file_write_all("empty.pem", "", 0, &err));
    assert_true(file_write_all("damaged.pem", damaged, strlen(damaged), &err));
    struct otlp_options options = completed(row->options);
    options.headers = &row->header;
    options.header_count = row->header.name != NULL;

    assert_false(otlp_options_check(&options, &err));
    assert_int_equal(err.kind, ERROR_KIND_USAGE);
    assert_null(strstr(err.message, "SECRET"));
    err.message[strlen(row->message)] = '\0';
    assert_string_equal(err.message, row->message);
}

static const struct url_case {
    const char *endpoint;
    const char *base;
    const char *query;
} url_cases[] = {
    {"http://gw:4318", "http://gw:4318/", ""},
    {"http://gw:4318/otel/", "http://gw:4318/otel/", ""},
    {"HTTPS://[::1]/otel?key=1#x", "HTTPS://[::1]/otel/", "?key=1"},
};

static void finds_the_base(void **state)
{
    const struct url_case *row = *state;
    const struct otlp_options options = completed((struct otlp_options){.endpoint = row->endpoint});
    struct otlp_destination destination = {0};
    struct error err;
    assert_true(libraries_acquire(&err));
    assert_true(otlp_destination_init(&destination, &options, &err));
    assert_string_equal(destination.base.data, row->base);
    assert_string_equal(destination.query.data, row->query);
    otlp_destination_deinit(&destination);
    libraries_release();
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(refuses_by_name, options_cases),
        UNIT_ROWS(finds_the_base, url_cases),
    };
    return UNIT_RUN(tests);
}
