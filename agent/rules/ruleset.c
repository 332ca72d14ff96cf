/* ruleset.c: finds the packs, and takes them through the stages of loading. */
#include <string.h>

#include "base/document.h"
#include "base/embedded.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"
#include "rules/loader.h"
#include "rules/rule_check.h"

static const char *const tier_names[] = {"always", "role", "diagnostic", NULL};

const char *pack_tier_name(enum pack_tier tier)
{
    return tier_names[tier];
}

static bool read_tier(struct loader *loader, const struct node *root, enum pack_tier *tier)
{
    size_t index = PACK_TIER_DIAGNOSTIC;
    bool ok = node_read_choice(node_get(root, "tier"), tier_names, &index, loader->err);
    *tier = (enum pack_tier)index;
    return ok;
}

static struct pack *find_pack(const struct ruleset *set, const char *name)
{
    struct pack *pack = set->packs;
    while (pack != NULL && !text_equal_nocase(pack->name, name)) {
        pack = pack->next;
    }
    return pack;
}

bool loader_is_from_file(const struct loader *loader, const struct pack *pack)
{
    const struct pack *other = loader->set->packs;
    while (other != loader->first_built_in && other != pack) {
        other = other->next;
    }
    return other != loader->first_built_in;
}

/* Reads what other packs and this one's rules can refer to. `root` is NULL after a failure. */
static bool open_pack(struct loader *loader, const struct node *root,
                      const struct pack_request *request)
{
    static const char *const keys[] = {"pack",   "help",  "tier",    "params", "providers", "maps",
                                       "tables", "spans", "metrics", "logs",   "tests",     NULL};
    /* A configuration may hold secrets, so none of its lines is quoted. */
    if (node_get(root, "pack") == NULL &&
        (node_get(root, "packs") != NULL || node_get(root, "exporters") != NULL)) {
        return error_set(loader->err, ERROR_KIND_USAGE,
                         "%s is a configuration, not a pack; give it with --config", root->file);
    }
    if (root == NULL || !loader_check_keys(loader, root, keys)) {
        return false;
    }
    const struct node *name = node_require(root, "pack", loader->err);
    if (name == NULL || !loader_keep(loader, loader_check_name(loader, name))) {
        return false;
    }
    const struct pack *other = find_pack(loader->set, name->text);
    if (other != NULL) {
        return node_fail(name, loader->err, "a pack named '%s' is already loaded from %s",
                         name->text, other->root->file);
    }
    struct pack *pack = loader_alloc(loader, 1, sizeof *pack);
    if (pack == NULL) {
        return false;
    }
    const struct pack_request *given = request != NULL ? request : &(struct pack_request){0};
    *pack = (struct pack){.name = name->text,
                          .help = "",
                          .session = given->session,
                          .dropped_labels = given->dropped_labels,
                          .disabled = given->disabled,
                          .root = root};
    LIST_APPEND(pack, loader->set->packs, pack);
    bool ok =
        loader_keep(loader, node_read_text(node_get(root, "help"), &pack->help, loader->err)) &&
        loader_keep(loader, read_tier(loader, root, &pack->tier)) &&
        pack_read_params(loader, pack, given->params) && pack_read_maps(loader, pack) &&
        pack_read_providers(loader, pack) && pack_declare_tables(loader, pack);
    /* Without one of these sections, most of what its rules say would look wrong. */
    pack->is_broken = !ok;
    pack->is_selected = ok && request != NULL;
    return ok;
}

/* The lines of one top-level key of a built-in pack, given as "\nkey:". Empty if it has none. */
static struct cursor find_section(const struct embedded_file *file, const char *heading)
{
    const char *start = strstr(file->text, heading);
    if (start == NULL) {
        return cursor_over(file->text + file->length, 0);
    }
    const char *end = strchr(start + 1, '\n');
    while (end != NULL && (end[1] < 'a' || end[1] > 'z')) {
        end = strchr(end + 1, '\n');
    }
    return cursor_over(start, end == NULL ? strlen(start) : (size_t)(end - start));
}

static const struct node *parse_built_in(struct arena *arena, const struct embedded_file *file,
                                         struct cursor text, struct error *err)
{
    char name[96];
    (void)snprintf(name, sizeof name, "built-in %s.yaml", file->name);
    return document_parse(arena, name, (const char *)text.next, text.left, err);
}

static bool open_built_in(struct loader *loader, const struct embedded_file *file,
                          const struct pack_request *request)
{
    struct cursor text = cursor_over(file->text, file->length);
    struct cursor tests = find_section(file, "\ntests:");
    if (!loader->request->reads_tests && tests.next + tests.left == text.next + text.left) {
        text.left -= tests.left;
    }
    bool ok =
        open_pack(loader, parse_built_in(&loader->set->arena, file, text, loader->err), request);
    if (loader->first_built_in == NULL) {
        loader->first_built_in = find_pack(loader->set, file->name);
    }
    return ok;
}

static bool has_settings(const struct pack_request *request)
{
    return request->params != NULL || request->session != 0 || request->dropped_labels != NULL ||
           request->disabled != NULL;
}

/* A pack that is named twice, or that a file of the same name replaces, is loaded once. */
static bool open_by_name(struct loader *loader, const struct pack_request *request)
{
    const char *name = request->name->text;
    bool wants_all = text_equal_nocase(name, "all");
    bool found = wants_all;
    struct suggestion nearest = suggestion_for(name);
    for (const struct embedded_file *file = embedded_packs; file->name != NULL; file++) {
        suggestion_offer(&nearest, file->name);
        if (!wants_all && !text_equal_nocase(name, file->name)) {
            continue;
        }
        found = true;
        const struct pack *loaded = find_pack(loader->set, file->name);
        if (loaded == NULL) {
            if (!open_built_in(loader, file, request)) {
                return false;
            }
        } else if (has_settings(request)) {
            return node_fail(request->name, loader->err, "pack %s is listed twice", file->name);
        } else if (!wants_all && loader_is_from_file(loader, loaded)) {
            log_warning("%s replaces the built-in pack %s; to have both, give it another 'pack' "
                        "name",
                        loaded->root->file, file->name);
        }
    }
    if (!found) {
        node_fail(request->name, loader->err, "unknown pack '%.80s'", name);
        return suggestion_append(&nearest, loader->err);
    }
    return true;
}

static bool open_defaults(struct loader *loader)
{
    bool ok = true;
    for (const struct embedded_file *file = embedded_packs; ok && file->name != NULL; file++) {
        struct arena scratch = {0}; /* A pack that is not used leaves nothing behind. */
        const struct node *root =
            parse_built_in(&scratch, file, find_section(file, "\ntier:"), loader->err);
        enum pack_tier tier = PACK_TIER_DIAGNOSTIC;
        ok = root != NULL && read_tier(loader, root, &tier) &&
             (tier > loader->request->default_tier ||
              open_built_in(loader, file, &(struct pack_request){0}));
        arena_deinit(&scratch);
    }
    return ok;
}

static bool open_file(struct loader *loader, const struct pack_request *request)
{
    struct ruleset *set = loader->set;
    const char *text = request->text;
    return open_pack(
        loader,
        text != NULL ? document_parse(&set->arena, request->path, text, strlen(text), loader->err)
                     : document_read(&set->arena, request->path, false, set->findings, loader->err),
        request);
}

/* Files come first and then entries with settings, so that a bare name or "all" only adds what is
 * still missing. */
static int round_of(const struct pack_request *request)
{
    return request->path != NULL ? 0 : 2 - has_settings(request);
}

static bool open_requested(struct loader *loader)
{
    const struct ruleset_request *request = loader->request;
    if (request->pack_count > RULESET_MAX_PACKS) {
        return node_fail(request->packs[RULESET_MAX_PACKS].name, loader->err, "more than %d packs",
                         RULESET_MAX_PACKS);
    }
    bool ok = request->pack_count > 0 || open_defaults(loader);
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; ok && i < request->pack_count; i++) {
            const struct pack_request *pack = &request->packs[i];
            if (round == round_of(pack)) {
                bool is_open =
                    pack->path != NULL ? open_file(loader, pack) : open_by_name(loader, pack);
                loader->lacks_pack |= !is_open;
                ok = loader_keep(loader, is_open);
            }
        }
    }
    return ok;
}

bool loader_open_lender(struct loader *loader, const char *name, const struct pack **pack)
{
    const struct embedded_file *file = embedded_packs;
    while (strcmp(file->name, name) != 0) {
        file++;
    }
    bool ok = find_pack(loader->set, name) != NULL || open_built_in(loader, file, NULL);
    *pack = find_pack(loader->set, name);
    return ok;
}

static bool check_setting_form(struct loader *loader, const char *setting)
{
    size_t pack_length = strcspn(setting, ".=");
    if (pack_length == 0 || setting[pack_length] != '.' || strchr(setting, '=') == NULL) {
        return error_set(loader->err, ERROR_KIND_USAGE,
                         "--set: expected PACK.PARAM=VALUE, found '%.80s'", setting);
    }
    return true;
}

static bool check_setting_pack(struct loader *loader, const char *setting)
{
    const char *name = loader_copy(loader, setting, strcspn(setting, "."));
    if (name == NULL || find_pack(loader->set, name) != NULL) {
        return name != NULL;
    }
    struct suggestion nearest = suggestion_for(name);
    for (const struct pack *pack = loader->set->packs; pack != NULL; pack = pack->next) {
        suggestion_offer(&nearest, pack->name);
    }
    error_set(loader->err, ERROR_KIND_USAGE, "--set: no pack '%.80s' is in use", name);
    return suggestion_append(&nearest, loader->err);
}

static bool check_settings(struct loader *loader, bool (*check)(struct loader *, const char *))
{
    bool ok = true;
    for (size_t i = 0; ok && i < loader->request->setting_count; i++) {
        ok = check(loader, loader->request->settings[i]);
    }
    return ok;
}

/* What the request says of its packs can be checked only if they are all there. */
static bool check_request(struct loader *loader)
{
    const struct ruleset_request *request = loader->request;
    bool ok = loader->lacks_pack || loader_keep(loader, check_settings(loader, check_setting_pack));
    for (size_t i = 0; ok && !loader->lacks_pack && i < request->pack_count; i++) {
        ok = pack_check_trimming(loader, &request->packs[i]);
    }
    return ok;
}

/* Both lists can grow on the way, as rules pull in the tables of built-in packs. */
static bool compile(struct loader *loader)
{
    bool ok = true;
    for (struct pack *pack = loader->set->packs; ok && pack != NULL; pack = pack->next) {
        loader->reader = pack;
        ok = !pack->is_selected ||
             loader_keep(loader, pack_read_spans(loader, pack) && pack_read_metrics(loader, pack) &&
                                     pack_read_logs(loader, pack));
    }
    for (struct table_def *table = loader->set->tables; ok && table != NULL; table = table->next) {
        loader->reader = table->pack;
        ok = table->pack->is_broken || table_def_compile(loader, table);
    }
    return ok;
}

static bool check_rules(struct loader *loader)
{
    struct ruleset *set = loader->set;
    bool ok = loader_keep(loader, rule_check_all(set, loader->catalog, loader->err));
    for (const struct rule *rule = set->rules; ok && rule != NULL; rule = rule->next) {
        ok = loader_keep(loader, rule_link_parent(loader, rule));
    }
    for (const struct table_def *table = set->tables; ok && table != NULL; table = table->next) {
        ok = loader_keep(loader, table_def_check(loader, table));
    }
    return ok;
}

struct ruleset *ruleset_load(const struct ruleset_request *request, struct catalog *catalog,
                             struct error *err)
{
    struct ruleset *set = mem_zalloc(sizeof *set);
    if (set == NULL) {
        error_no_memory(err);
        return NULL;
    }
    set->findings = request->findings;
    struct loader loader = {.set = set, .request = request, .catalog = catalog, .err = err};
    size_t mistakes = loader_count_mistakes(&loader);
    map_init(&loader.metrics, sizeof(struct metric_def *));
    if (!check_settings(&loader, check_setting_form) || !open_requested(&loader) ||
        !compile(&loader) || !check_request(&loader) || !check_rules(&loader) ||
        loader_count_mistakes(&loader) > mistakes || !loader_link(&loader)) {
        ruleset_destroy(set);
        set = NULL;
    }
    map_deinit(&loader.metrics);
    return set;
}

void ruleset_destroy(struct ruleset *ruleset)
{
    if (ruleset != NULL) {
        arena_deinit(&ruleset->arena);
        mem_free(ruleset);
    }
}

struct ruleset_size ruleset_measure(const struct ruleset *ruleset)
{
    struct ruleset_size size = {.metrics = ruleset->metric_count, .logs = ruleset->log_count};
    for (const struct span_def *span = ruleset->spans; span != NULL; span = span->next) {
        size.spans += span->is_read;
    }
    for (const struct pack *pack = ruleset->packs; pack != NULL; pack = pack->next) {
        size.packs += pack->is_selected;
    }
    for (const struct table_def *table = ruleset->tables; table != NULL; table = table->next) {
        size.tables += table->is_read;
    }
    return size;
}
