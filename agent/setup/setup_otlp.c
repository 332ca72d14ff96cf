#include "setup/setup_otlp.h"

#include <string.h>

#include "base/text.h"

/* Someone waits for a replay, and can run it again. */
#define REPLAY_RETRY_NS (30 * NS_PER_SECOND)
#define RUN_RETRY_NS (5 * NS_PER_MINUTE)

enum { QUEUE_SHARE = 16 }; /* Of the memory limit. */

_Static_assert((int)CONFIG_OTLP_SIGNALS == (int)OTLP_SIGNAL_COUNT, "both have the same signals");

static bool is_about(const struct error *err, const char *option)
{
    return text_starts_with_nocase(err->message, option) &&
           !ascii_is_word(err->message[strlen(option)]);
}

/* The exporter's message starts with the name of the option, which leads to its line or its
 * variable. */
static bool blame_option(const struct config_otlp *otlp, const struct config_otlp_signal *own,
                         struct error *err)
{
    const struct {
        const char *option;
        const struct node *node;
    } variables[] = {{"endpoint", own->endpoint}, {"headers", own->headers},
                     {"ca_file", own->ca_file},   {"cert_file", own->cert_file},
                     {"key_file", own->key_file}, {"proxy", own->proxy}};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        if (variables[i].node != NULL && is_about(err, variables[i].option)) {
            return node_wrap(variables[i].node, err);
        }
    }
    const struct node *section = otlp->place;
    const struct node *written = node_get(section, "endpoint");
    if (is_about(err, "endpoint") && (written == NULL || written->text != otlp->endpoint)) {
        return node_wrap(&(struct node){.file = "--otlp", .text = ""}, err);
    }
    const struct node *place = section;
    for (size_t i = 0; i < section->count; i++) {
        place = is_about(err, section->keys[i]->text) ? section->items[i] : place;
    }
    return node_wrap(place, err);
}

static const char *text_or(const struct node *variable, const char *otherwise)
{
    return variable != NULL ? variable->text : otherwise;
}

static void set_signal(struct setup_otlp *setup, const struct config_otlp *otlp, size_t signal)
{
    const struct config_otlp_signal *own = &otlp->signals[signal];
    const struct config_pair *pairs = own->headers != NULL ? own->header_pairs : otlp->headers;
    size_t count = own->headers != NULL ? own->header_count : otlp->header_count;
    for (size_t i = 0; i < count; i++) {
        setup->headers[signal][i] = (struct otlp_header){pairs[i].name, pairs[i].value};
    }
    const char *proxy = text_or(own->proxy, otlp->proxy);
    setup->options.signals[signal] = (struct otlp_signal_options){
        .is_off = own->is_off,
        .url = own->is_whole_url ? own->endpoint->text : NULL,
        .headers = setup->headers[signal],
        .header_count = count,
        .headers_file = otlp->headers_file,
        .tls = {.ca_file = text_or(own->ca_file, otlp->ca_file),
                .cert_file = text_or(own->cert_file, otlp->cert_file),
                .key_file = text_or(own->key_file, otlp->key_file)},
        .proxy = proxy == NULL || text_equal_nocase(proxy, "none") ? NULL : proxy,
        .timeout_ns = own->timeout_ns,
        .is_plain = own->is_plain,
    };
    /* Where every signal has a URL of its own, one stands in for the base that none uses. */
    if (own->endpoint != NULL && (!own->is_whole_url || setup->options.endpoint == NULL)) {
        setup->options.endpoint = own->endpoint->text;
    }
}

bool setup_otlp_init(struct setup_otlp *setup, const struct config *config, bool is_run,
                     struct error *err)
{
    int64_t default_retry_ns = is_run ? RUN_RETRY_NS : REPLAY_RETRY_NS;
    uint64_t default_queue_bytes =
        (config->memory_bytes < CONFIG_DEFAULT_MEMORY_BYTES ? config->memory_bytes
                                                            : CONFIG_DEFAULT_MEMORY_BYTES) /
        QUEUE_SHARE;
    const struct config_otlp *otlp = &config->otlp;
    if (otlp->place == NULL) {
        return true;
    }
    setup->options = (struct otlp_options){
        .endpoint = otlp->endpoint,
        .no_proxy = otlp->no_proxy,
        .is_delta = otlp->is_delta,
        .max_request_bytes = (size_t)otlp->max_request_bytes,
        .retry_for_ns = otlp->retry_for_ns > 0 ? otlp->retry_for_ns : default_retry_ns,
        .queue_bytes = (size_t)(otlp->queue_bytes > 0 ? otlp->queue_bytes : default_queue_bytes),
        .queue_dir = otlp->queue_dir,
        .queue_dir_bytes = otlp->queue_dir_bytes,
    };
    for (size_t signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        set_signal(setup, otlp, signal);
    }
    if (setup->options.endpoint == NULL) {
        return node_fail(otlp->place, err, "'endpoint' is missing");
    }
    for (enum otlp_signal signal = 0; signal < OTLP_SIGNAL_COUNT; signal++) {
        if (!otlp->signals[signal].is_off && !otlp_options_check(&setup->options, signal, err)) {
            return blame_option(otlp, &otlp->signals[signal], err);
        }
    }
    return true;
}
