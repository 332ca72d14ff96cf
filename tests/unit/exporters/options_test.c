#include "exporters/otlp/options.h"

#include "base/file.h"
#include "exporters/libraries.h"
#include "exporters/otlp/destination.h"
#include "exporters/otlp/secrets.h"
#include "support/unit.h"

static const struct options_case {
    const char *name;
    const char *message; /* How it starts. */
    struct otlp_options options;
    struct otlp_signal_options own;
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
    {"secret in the path", "endpoint: it must start",
     .options.endpoint = "gw/in/SECRET-SECRET-SECRET"},
    {"line feed", "headers: X-Key has a line break", .header = {"X-Key", "SECRET\nHost: x"}},
    {"carriage return", "headers: X-Key has a line break", .header = {"X-Key", "SECRET\r"}},
    {"a line as the name", "headers: the name of header 1", .header = {"X-Key: SECRET", ""}},
    {"no name", "headers: the name of header 1", .header = {"", "SECRET"}},
    {"our own header", "headers: content-type cannot be", .header = {"content-type", "a/b"}},
    {"missing file", "ca_file absent.pem: ", .own.tls.ca_file = "absent.pem"},
    {"empty file", "ca_file empty.pem: it holds no certificate", .own.tls.ca_file = "empty.pem"},
    {"damaged file", "ca_file damaged.pem: a certificate in it cannot be read",
     .own.tls.ca_file = "damaged.pem"},
    {"no key", "cert_file needs a key_file", .own.tls.cert_file = "damaged.pem"},
    {"no certificate", "key_file needs a cert_file", .own.tls.key_file = "damaged.pem"},
    {"damaged certificate", "cert_file damaged.pem: a certificate",
     .own.tls = {.cert_file = "damaged.pem", .key_file = "empty.pem"}},
    {"authority without TLS", "ca_file needs an https:// endpoint", .options.endpoint = "http://gw",
     .own.tls.ca_file = "damaged.pem"},
    {"half a certificate", "ca_file half.pem: it is cut short", .own.tls.ca_file = "half.pem"},
    {"another kind of proxy", "proxy: only an http://", .own.proxy = "socks5://u:SECRET@gw"},
    {"wrong proxy", "proxy: Port", .own.proxy = "u:SECRET@gw:99999"},
    {"no headers", "headers_file empty.pem: it holds no header", .own.headers_file = "empty.pem"},
    {"a bare token", "headers_file token: line 2: expected", .own.headers_file = "token"},
    {"a file as the folder", "queue_dir token: it is not a folder", .options.queue_dir = "token"},
#ifndef _WIN32 /* There a path through a file is merely absent. */
    {"a folder in a file", "queue_dir token/queue: it is not a folder",
     .options.queue_dir = "token/queue"},
#endif
    {"negative time", "retry_for cannot be negative", .options.retry_for_ns = -1},
};

static struct otlp_options completed(struct otlp_options options)
{
    options.endpoint = options.endpoint != NULL ? options.endpoint : "https://gw";
    options.signals[OTLP_SIGNAL_LOGS].timeout_ns = 1;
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
    assert_true(file_write_all("half.pem", damaged, strlen(damaged) - 4, &err));
    assert_true(file_write_all("token", "\nSECRET", 7, &err));
    struct otlp_options options = row->options;
    options.signals[OTLP_SIGNAL_LOGS] = row->own;
    options.signals[OTLP_SIGNAL_LOGS].headers = &row->header;
    options.signals[OTLP_SIGNAL_LOGS].header_count = row->header.name != NULL;
    options = completed(options);

    assert_false(otlp_options_check(&options, OTLP_SIGNAL_LOGS, &err));
    assert_int_equal(err.kind, ERROR_KIND_USAGE);
    assert_null(strstr(err.message, "SECRET"));
    err.message[strlen(row->message)] = '\0';
    assert_string_equal(err.message, row->message);
}

static const struct url_case {
    const char *endpoint;
    const char *url;
    const char *query;
} url_cases[] = {
    {"http://gw:4318", "http://gw:4318/v1/logs", ""},
    {"http://gw:4318/otel/", "http://gw:4318/otel/v1/logs", ""},
    {"HTTPS://[::1]/otel?key=1#x", "HTTPS://[::1]/otel/v1/logs", "?key=1"},
};

static void adds_the_path(void **state)
{
    const struct url_case *row = *state;
    const struct otlp_options options = completed((struct otlp_options){.endpoint = row->endpoint});
    struct otlp_destination destination = {0};
    struct error err;
    assert_true(libraries_acquire(&err));
    assert_true(otlp_destination_init(&destination, &options, OTLP_SIGNAL_LOGS, &err));
    assert_string_equal(destination.url.data, row->url);
    assert_string_equal(destination.query.data, row->query);
    otlp_destination_deinit(&destination);
    libraries_release();
}

static void hides_secrets_that_overlap(void **state)
{
    (void)state;
    static const char text[] = "no abcd1234wxyz, abcd";
    struct buffer secrets = {0};
    char shown[sizeof text] = "";
    otlp_secrets_add(&secrets, "abcd12 1234wxyz");
    (void)otlp_secrets_hide(&secrets, 1, text, strlen(text), shown, sizeof shown);
    assert_string_equal(shown, "no ******, abcd");
    buffer_deinit(&secrets);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(refuses_by_name, options_cases),
        UNIT_ROWS(adds_the_path, url_cases),
        UNIT_TEST(hides_secrets_that_overlap),
    };
    return UNIT_RUN(tests);
}
