/* port.c: whether the Prometheus exporter can listen where it is told to. */
#include <inttypes.h>

#include "base/text.h"
#include "doctor/exam.h"
#include "doctor/listener.h"
#include "exporters/http/address.h"
#include "exporters/http/server.h"

static const struct fault port_in_use = {
    CHECK_PORT, "port_in_use",
    "Stop the program that has the port ('netstat -ano' shows it), or set 'listen' to another."};
static const struct fault port_forbidden = {
    CHECK_PORT, "port_forbidden",
    "Set 'listen' to another port. 'netsh int ipv4 show excludedportrange tcp' lists those that "
    "Windows has reserved."};
static const struct fault port_unusable = {
    CHECK_PORT, "port_unusable",
    "Set 'listen' to an address that this host has, or to :PORT for all of them."};
static const struct fault port_holder_unknown = {
    CHECK_PORT, "port_holder_unknown",
    "That is right if the running agent has it; 'netstat -ano' shows who does."};

/* It closes before the loop runs, so no client is ever served. */
static bool try_listening(const struct prometheus_options *prometheus, struct error *err)
{
    uv_loop_t loop;
    int code = uv_loop_init(&loop);
    if (code != 0) {
        return error_set(err, ERROR_KIND_IO, "make an event loop: %s", uv_strerror(code));
    }
    struct http_options options = {.listen = prometheus->listen,
                                   .limits = {.connections = 1},
                                   .security = prometheus->security};
    struct http_server *server = http_server_open(&loop, &options, err);
    bool ok = server != NULL;
    if (ok) {
        http_server_close(server);
    }
    (void)uv_run(&loop, UV_RUN_DEFAULT);
    (void)uv_loop_close(&loop);
    return ok;
}

static bool ends_with_code(const struct error *err, int code)
{
    return text_ends_with_nocase(err->message, uv_strerror(code));
}

static void report_refusal(const struct exam *exam, uint32_t holder, const struct error *err)
{
    bool is_forbidden = ends_with_code(err, UV_EACCES);
    /* Windows denies access also to a port that its holder keeps to itself. */
    bool is_held = ends_with_code(err, UV_EADDRINUSE) || (is_forbidden && holder != 0);
    if (!is_held) {
        verdicts_fail(exam->verdicts, is_forbidden ? &port_forbidden : &port_unusable, "%s",
                      err->message);
    } else if (exam->is_for_service && exam->agent_pid != 0 && holder == 0) {
        verdicts_pass(exam->verdicts, CHECK_PORT, "%s is in use, presumably by the running agent",
                      exam->setup->prometheus.listen);
    } else if (exam->has_agent && (holder == 0 || exam->agent_pid == 0)) {
        verdicts_warn(exam->verdicts, &port_holder_unknown, "%s", err->message);
    } else if (holder != 0) {
        verdicts_fail(exam->verdicts, &port_in_use, "%s; process %" PRIu32 " has the port",
                      err->message, holder);
    } else {
        verdicts_fail(exam->verdicts, &port_in_use, "%s", err->message);
    }
}

static uint16_t port_of(const char *listen)
{
    struct http_address address;
    struct error ignored; /* The setup has checked it. */
    if (!http_address_parse(listen, &address, &ignored)) {
        return 0;
    }
    return ntohs(address.any.sa_family == AF_INET ? address.v4.sin_port : address.v6.sin6_port);
}

void exam_port(const struct exam *exam)
{
    const struct prometheus_options *prometheus = &exam->setup->prometheus;
    if (prometheus->listen == NULL) {
        verdicts_skip(exam->verdicts, CHECK_PORT, "no Prometheus exporter is configured");
        return;
    }
    struct error err;
    uint32_t holder = listener_find(port_of(prometheus->listen), exam->agent_pid);
    if (holder != 0 && holder == exam->agent_pid) {
        verdicts_pass(exam->verdicts, CHECK_PORT, "the running agent has the port of %s",
                      prometheus->listen);
    } else if (try_listening(prometheus, &err)) {
        verdicts_pass(exam->verdicts, CHECK_PORT, "%s is free", prometheus->listen);
    } else {
        report_refusal(exam, holder, &err);
    }
    exam_certificate_file(exam, prometheus->security.tls.cert_file, CERTIFICATE_CHAIN);
    exam_certificate_file(exam, prometheus->security.tls.client_ca_file, CERTIFICATE_AUTHORITIES);
}
