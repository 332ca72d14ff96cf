#include "config/prometheus.h"

#include "base/text.h"
#include "config/config.h"

/* A client certificate is either verified or not asked for. The types in between, which
 * Prometheus's own exporters have, let in anyone. */
static bool read_client_policy(struct config_server_tls *tls, const struct node *node,
                               struct error *err)
{
    static const char *const types[] = {"NoClientCert", "RequireAndVerifyClientCert", NULL};
    const struct node *type = node_get(node, "client_auth_type");
    const struct node *names = node_get(node, "client_allowed_sans");
    bool has_authorities = tls->client_ca_file != NULL;
    size_t verifies = has_authorities;
    if (!node_read_choice(type, types, &verifies, err)) {
        return false;
    }
    if (verifies != has_authorities) {
        return node_fail(type, err, "%s %s client_ca_file", types[verifies],
                         has_authorities ? "contradicts" : "needs a");
    }
    if (names != NULL && (!has_authorities || node_list_count(names) == 0)) {
        return node_fail(names, err, "client_allowed_sans needs %s",
                         has_authorities ? "a name" : "a client_ca_file");
    }
    for (size_t i = 0; i < node_list_count(names); i++) {
        const struct node *name = node_list_item(names, i);
        if (!entry_has_room(name, i, CONFIG_MAX_ALLOWED_SANS, err) ||
            !node_read_text(name, &tls->allowed_sans[tls->allowed_san_count++], err)) {
            return false;
        }
    }
    return true;
}

static bool read_versions(struct config_server_tls *tls, const struct node *node, struct error *err)
{
    static const char *const versions[] = {"TLS12", "TLS13", NULL};
    size_t min = 0;
    size_t max = 1;
    if (!node_read_choice(node_get(node, "min_version"), versions, &min, err) ||
        !node_read_choice(node_get(node, "max_version"), versions, &max, err)) {
        return false;
    }
    tls->refuses_tls12 = min == 1;
    tls->refuses_tls13 = max == 0;
    return min <= max ||
           node_fail(node_get(node, "max_version"), err, "max_version is below min_version");
}

static bool read_tls(struct config *config, const struct node *node, struct error *err)
{
    static const char *const keys[] = {
        "cert_file",           "key_file",    "client_ca_file", "client_auth_type",
        "client_allowed_sans", "min_version", "max_version",    NULL};
    struct config_server_tls *tls = &config->prometheus.tls;
    struct arena *arena = &config->arena;
    struct findings *findings = config->findings;
    bool has_files =
        findings_check_map(findings, node, keys, err) &&
        node_require(node, "cert_file", err) != NULL &&
        node_require(node, "key_file", err) != NULL &&
        entry_read_path(arena, node_get(node, "cert_file"), &tls->cert_file, err) &&
        entry_read_path(arena, node_get(node, "key_file"), &tls->key_file, err) &&
        entry_read_path(arena, node_get(node, "client_ca_file"), &tls->client_ca_file, err);
    return findings_keep(findings, has_files && read_client_policy(tls, node, err), err) &&
           read_versions(tls, node, err);
}

static bool read_secret(struct config *config, const struct node *text, const struct node *file,
                        struct error *err)
{
    if (text != NULL && file != NULL) {
        return node_fail(file, err, "give the secret or its file, not both");
    }
    if (text != NULL && text->kind != NODE_SCALAR) {
        return node_fail(text, err, "expected text; quote a value that has brackets");
    }
    /* A template with a variable that is not set leaves these, and they are easy to guess. */
    if (text != NULL && !text->quoted &&
        (text_equal_nocase(text->text, "null") || text_equal_nocase(text->text, "~"))) {
        return node_fail(text, err, "the secret has no value");
    }
    config->prometheus.secret = text != NULL ? text->text : NULL;
    return entry_read_path(&config->arena, file, &config->prometheus.secret_file, err);
}

/* The usual errors quote what they refuse, and here that may be a password. */
static bool read_basic_auth(struct config *config, const struct node *node, struct error *err)
{
    static const char *const keys[] = {"username", "password", "password_file", NULL};
    const struct node *username = node_get(node, "username");
    const struct node *password = node_get(node, "password");
    const struct node *file = node_get(node, "password_file");
    if (!node_check_map(node, keys, err) || username == NULL ||
        (password == NULL && file == NULL)) {
        return node_fail(node, err, "basic_auth takes a username, and a password or password_file");
    }
    return node_read_text(username, &config->prometheus.username, err) &&
           read_secret(config, password, file, err);
}

static bool read_auth(struct config *config, const struct node *node, struct error *err)
{
    const struct node *token = node_get(node, "bearer_token");
    const struct node *file = node_get(node, "bearer_token_file");
    const struct node *basic = node_get(node, "basic_auth");
    if (basic == NULL) {
        return read_secret(config, token, file, err);
    }
    return token == NULL && file == NULL
               ? read_basic_auth(config, basic, err)
               : node_fail(basic, err, "give a bearer token or basic_auth, not both");
}

bool config_prometheus_read(struct config *config, const struct node *node, struct error *err)
{
    static const char *const keys[] = {
        "listen", "tls_server_config", "bearer_token", "bearer_token_file", "basic_auth", NULL};
    static const struct node default_listen = {.file = "default", .text = CONFIG_DEFAULT_LISTEN};
    const struct node *listen = node_get(node, "listen");
    const struct node *tls = node_get(node, "tls_server_config");
    const char *text = NULL;
    config->prometheus.place = node;
    config->prometheus.listen = listen != NULL ? listen : &default_listen;
    struct findings *findings = config->findings;
    return findings_check_map(findings, node, keys, err) &&
           findings_keep(findings, node_read_text(listen, &text, err), err) &&
           findings_keep(findings, tls == NULL || read_tls(config, tls, err), err) &&
           findings_keep(findings, read_auth(config, node, err), err);
}
