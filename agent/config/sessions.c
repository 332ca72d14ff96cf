#include "config/sessions.h"

#include "base/text.h"
#include "base/timestamp.h"
#include "etw/session_options.h"

enum { MAX_BUFFERS = 65536 };

void sessions_init(struct config *config)
{
    config->sessions[SESSION_DEFAULT] =
        (struct config_session){.key = "etwmeter", .name = "etwmeter"};
    config->sessions[SESSION_KERNEL] =
        (struct config_session){.key = "etwmeter-kernel", .name = "etwmeter-kernel"};
    config->session_count = 2;
}

static size_t find_key(const struct config *config, const char *key)
{
    size_t at = 0;
    while (at < config->session_count && !text_equal_nocase(config->sessions[at].key, key)) {
        at++;
    }
    return at;
}

static bool read_sizes(struct config_session *session, const struct node *node,
                       struct findings *findings, struct error *err)
{
    return findings_keep(findings,
                         node_read_size(node_get(node, "buffer_size"), SESSION_MIN_BUFFER_BYTES,
                                        SESSION_MAX_BUFFER_BYTES, &session->buffer_bytes, err),
                         err) &&
           findings_keep(findings,
                         node_read_uint(node_get(node, "min_buffers"), 1, MAX_BUFFERS,
                                        &session->min_buffers, err),
                         err) &&
           findings_keep(findings,
                         node_read_uint(node_get(node, "max_buffers"),
                                        session->min_buffers > 0 ? session->min_buffers : 1,
                                        MAX_BUFFERS, &session->max_buffers, err),
                         err) &&
           findings_keep(findings,
                         node_read_duration(node_get(node, "flush"), NS_PER_SECOND, NS_PER_MINUTE,
                                            &session->flush_ns, err),
                         err);
}

static bool read_name(struct config_session *session, bool is_kernel, const struct node *node,
                      struct error *err)
{
    const struct node *attach = node_get(node, "attach");
    session->is_attached = attach != NULL;
    if (!node_read_text(attach != NULL ? attach : node_get(node, "name"), &session->name, err)) {
        return false;
    }
    if (attach != NULL && node->count > 1) {
        return node_fail(node, err, "an attached session is only read, so it takes no other key");
    }
    if (session->name[0] == '\0' || strlen(session->name) > SESSION_MAX_NAME_BYTES) {
        return node_fail(node, err, "a session's name has 1 to %d bytes", SESSION_MAX_NAME_BYTES);
    }
    if (attach == NULL && !is_kernel &&
        text_equal_nocase(session->name, SESSION_LEGACY_KERNEL_NAME)) {
        return node_fail(node, err, "only the session etwmeter-kernel can be named '%s'",
                         session->name);
    }
    return true;
}

static bool read_session(struct config *config, size_t at, const struct node *node,
                         struct error *err)
{
    static const char *const keys[] = {"name",        "attach", "buffer_size", "min_buffers",
                                       "max_buffers", "flush",  NULL};
    struct config_session *session = &config->sessions[at];
    session->place = node;
    return findings_check_map(config->findings, node, keys, err) &&
           findings_keep(config->findings, read_name(session, at == SESSION_KERNEL, node, err),
                         err) &&
           read_sizes(session, node, config->findings, err);
}

static bool check_names_differ(const struct config *config, struct error *err)
{
    for (size_t i = 0; i < config->session_count; i++) {
        for (size_t j = 0; j < i; j++) {
            const struct config_session *a = &config->sessions[i];
            const struct config_session *b = &config->sessions[j];
            if (text_equal_nocase(a->name, b->name)) {
                return node_fail(a->place != NULL ? a->place : b->place, err,
                                 "the sessions %s and %s are both '%.80s' to Windows", b->key,
                                 a->key, a->name);
            }
        }
    }
    return true;
}

bool sessions_read(struct config *config, const struct node *section, struct error *err)
{
    if (!node_check_map(section, NULL, err)) {
        return false;
    }
    for (size_t i = 0; section != NULL && i < section->count; i++) {
        const struct node *key = section->keys[i];
        size_t at = find_key(config, key->text);
        if (at == COVERAGE_MAX_SESSIONS) {
            return node_fail(key, err, "more than %d sessions, the two default ones included",
                             COVERAGE_MAX_SESSIONS);
        }
        if (at == config->session_count) {
            config->sessions[config->session_count++] =
                (struct config_session){.key = key->text, .name = key->text};
        } else if (config->sessions[at].place != NULL) {
            return node_fail(key, err, "duplicate key '%.80s'", key->text);
        }
        if (!findings_keep(config->findings, read_session(config, at, section->items[i], err),
                           err)) {
            return false;
        }
    }
    return check_names_differ(config, err);
}

bool sessions_find(const struct config *config, const struct node *key, size_t *index,
                   struct error *err)
{
    if (key == NULL) {
        return true;
    }
    *index = find_key(config, key->text);
    if (*index == config->session_count) {
        struct suggestion nearest = suggestion_for(key->text);
        for (size_t i = 0; i < config->session_count; i++) {
            suggestion_offer(&nearest, config->sessions[i].key);
        }
        node_fail(key, err, "unknown session '%.80s'", key->text);
        return suggestion_append(&nearest, err);
    }
    return *index != SESSION_KERNEL || config->sessions[SESSION_KERNEL].is_attached ||
           node_fail(key, err, "kernel events go to %s by themselves, and no others can",
                     key->text);
}
