#include "setup/setup_prometheus.h"

#include <string.h>

#include "pages/status.h"

_Static_assert((int)CONFIG_MAX_ALLOWED_SANS <= (int)TLS_MAX_ALLOWED_NAMES, "the names must fit");

static struct http_security security_of(const struct config_prometheus *prometheus)
{
    const struct config_server_tls *tls = &prometheus->tls;
    return (struct http_security){
        .tls = {.cert_file = tls->cert_file,
                .key_file = tls->key_file,
                .client_ca_file = tls->client_ca_file,
                .allowed_names = tls->allowed_sans,
                .allowed_name_count = tls->allowed_san_count,
                .refuses_tls12 = tls->refuses_tls12,
                .refuses_tls13 = tls->refuses_tls13},
        .auth = {.username = prometheus->username,
                 .secret = prometheus->secret,
                 .secret_file = prometheus->secret_file},
    };
}

/* The message starts with the name of the option, which leads to its line. */
static bool blame_option(const struct node *section, struct error *err)
{
    char key[32];
    (void)snprintf(key, sizeof key, "%.*s", (int)strcspn(err->message, " :"), err->message);
    const struct node *place = node_get(section, key);
    for (size_t i = 0; place == NULL && i < section->count; i++) {
        place = node_get(section->items[i], key);
    }
    return node_wrap(place != NULL ? place : section, err);
}

bool setup_prometheus_init(struct prometheus_options *options, const struct config *config,
                           bool is_default, struct error *err)
{
    const struct node *listen = config->prometheus.listen;
    options->write_page = status_write;
    if (listen == NULL) {
        options->listen = is_default ? CONFIG_DEFAULT_LISTEN : NULL;
        return true;
    }
    options->listen = listen->text;
    options->security = security_of(&config->prometheus);
    const struct node *section = config->prometheus.place;
    return (prometheus_listen_check(options->listen, err) || node_wrap(listen, err)) &&
           (section == NULL || http_security_check(&options->security, err) ||
            blame_option(section, err));
}
