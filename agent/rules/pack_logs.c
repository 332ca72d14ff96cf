/* pack_logs.c: a pack's logs. */
#include "base/text.h"
#include "rules/loader.h"

static bool read_severity(struct loader *loader, const struct rule *rule)
{
    static const char *const names[] = {"trace", "debug", "info", "warn", "error", "fatal", NULL};
    static const char *const texts[] = {"TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"};
    enum { NUMBERS_PER_NAME = 4 };
    const struct node *node = NULL;
    size_t index = 0;
    bool ok = pack_literal(loader, rule->pack, rule->node, "severity", &node) &&
              node_read_choice(node, names, &index, loader->err);
    if (ok && node != NULL) {
        rule->log->severity = 1 + (int)index * NUMBERS_PER_NAME;
        rule->log->severity_text = texts[index];
    }
    return ok;
}

static bool check_attributes(struct loader *loader, const struct node *attributes)
{
    bool ok = true;
    for (size_t i = 0;
         ok && attributes != NULL && attributes->kind == NODE_MAP && i < attributes->count; i++) {
        ok = !text_starts_with(attributes->keys[i]->text, "etw.") ||
             loader_keep(loader, node_fail(attributes->keys[i], loader->err,
                                           "names that start with 'etw.' are kept for the "
                                           "event's header, which every record has"));
    }
    return ok;
}

static bool read_entry(struct loader *loader, struct pack *pack, const struct node *entry)
{
    static const char *const keys[] = {"log",  "help",     "from",    "if",
                                       "once", "severity", "body",    "attributes",
                                       "rate", "parent",   "capture", NULL};
    const struct node *name =
        loader_check_keys(loader, entry, keys) ? node_require(entry, "log", loader->err) : NULL;
    if (name == NULL || pack_disables(pack, name->text)) {
        return name != NULL;
    }
    struct log_def *log = loader_alloc(loader, 1, sizeof *log);
    struct rule *rule =
        log == NULL ? NULL : rule_create(loader, pack, entry, ACTION_LOG, "log/", name->text);
    if (rule == NULL) {
        return false;
    }
    *log = (struct log_def){.name = name->text, .help = "", .index = loader->set->log_count++};
    LIST_APPEND(log_def, loader->set->logs, log);
    rule->log = log;
    return loader_keep(loader, loader_check_dotted_name(loader, name)) &&
           loader_keep(loader, node_read_text(node_get(entry, "help"), &log->help, loader->err)) &&
           loader_keep(loader, read_severity(loader, rule)) &&
           loader_keep(loader, pack_read_rate(loader, pack, entry, &log->rate)) &&
           rule_read_trigger(loader, rule) &&
           loader_keep(loader, expr_parse(loader, rule, node_get(entry, "body"), &rule->body)) &&
           loader_keep(loader,
                       expr_parse(loader, rule, node_get(entry, "capture"), &rule->capture)) &&
           loader_keep(loader, rule_read_parent(loader, rule, entry, &rule->parent)) &&
           check_attributes(loader, node_get(entry, "attributes")) &&
           rule_read_attributes(loader, rule, entry, &log->attributes);
}

bool pack_read_logs(struct loader *loader, struct pack *pack)
{
    return pack_read_entries(loader, pack, "logs", read_entry);
}
