#include "record/selection.h"

#include "base/log.h"
#include "base/node.h"
#include "base/quantity.h"
#include "base/text.h"
#include "etw/installed.h"
#include "rules/kernel_groups.h"

enum { TYPO_DISTANCE = 2, LONGEST_HEX_WORD = 16 };

static const struct guid dotnet = GUID_INIT(0xe13c0d23, 0xccbc, 0x4e12, 0x931b, 0xd9cc2eee27e4);

#define DOTNET_FORCES_COLLECTION UINT64_C(0x800000)

/* Ends `text` at the separator, and returns what followed, or NULL if there is none. */
static char *split(char *text, char separator)
{
    char *at = text == NULL ? NULL : strchr(text, separator);
    if (at == NULL) {
        return NULL;
    }
    *at = '\0';
    return at + 1;
}

/* The GUID of a TraceLogging or EventSource provider is a hash of its name. */
static bool guess_guid(const struct catalog *catalog, struct provider_subscription *provider,
                       struct error *err)
{
    const char *name = provider->name;
    struct suggestion nearest = suggestion_for(name);
    catalog_suggest_provider(catalog, &nearest);
    if (name[0] == '\0' || nearest.distance <= TYPO_DISTANCE) {
        error_set(err, ERROR_KIND_USAGE, "unknown provider");
        return suggestion_append(&nearest, err);
    }
    if (strspn(name, "{}-0123456789abcdefABCDEF") > LONGEST_HEX_WORD && strchr(name, '-') != NULL) {
        return error_set(err, ERROR_KIND_USAGE, "a GUID has 8-4-4-4-12 hex digits");
    }
    provider->guid = catalog_guid_from_name(name);
    return true;
}

static bool resolve(struct catalog *catalog, struct provider_subscription *provider,
                    struct error *err)
{
    bool is_known = guid_parse(provider->name, &provider->guid) ||
                    catalog_find_provider(catalog, provider->name, &provider->guid) ||
                    catalog_find_installed(catalog, provider->name, &provider->guid);
    const char *known_as = is_known ? catalog_provider_name(catalog, &provider->guid) : NULL;
    if (text_starts_with_nocase(known_as != NULL ? known_as : provider->name, "kernel/")) {
        return error_set(err, ERROR_KIND_USAGE, "a kernel class is turned on with --kernel GROUP");
    }
    return is_known || guess_guid(catalog, provider, err);
}

/* A part that is left out stays 0. */
static bool read_number(const char *text, uint64_t max, uint64_t *number)
{
    struct value value = value_uint(0);
    bool ok = text == NULL || text[0] == '\0' || quantity_parse(text, &value);
    *number = value.u;
    return ok && value.type == VALUE_INT && !value.negative && value.u <= max;
}

static bool read_level(const char *text, uint8_t *level, struct error *err)
{
    static const char *const names[] = {"critical", "error", "warning", "information", "verbose"};
    for (size_t i = 0; text != NULL && i < COUNT_OF(names); i++) {
        if (text_equal_nocase(text, names[i])) {
            *level = (uint8_t)(i + 1);
            return true;
        }
    }
    uint64_t number = 0;
    bool ok = read_number(text, UINT8_MAX, &number);
    *level = (uint8_t)number;
    return ok || error_set(err, ERROR_KIND_USAGE,
                           "the level is a number up to 255, or critical, error, warning, "
                           "information or verbose");
}

static bool read_keywords(const char *text, struct provider_subscription *provider,
                          struct error *err)
{
    if (!read_number(text, UINT64_MAX, &provider->any)) {
        return error_set(err, ERROR_KIND_USAGE, "the keywords are a 64-bit mask, such as 0x10");
    }
    if (provider->any == 0 && guid_equal(&provider->guid, &dotnet)) {
        provider->any = ~DOTNET_FORCES_COLLECTION;
        log_info("%s is asked for all keywords but 0x800000, which forces a garbage collection in "
                 "every .NET process",
                 provider->name);
    } else if (provider->any == 0) {
        provider->any = UINT64_MAX; /* To a MOF or WPP provider, 0 means none. */
    }
    return true;
}

bool selection_read_provider(struct arena *arena, const char *value, bool has_stacks,
                             struct catalog *catalog, struct provider_subscription *provider,
                             struct error *err)
{
    char *name = arena_strdup(arena, value);
    if (name == NULL) {
        return error_no_memory(err);
    }
    char *keywords = split(name, ':');
    const char *level = split(keywords, ':');
    *provider = (struct provider_subscription){
        .name = name, .is_enabled = true, .wants_tracelogging = true, .has_all_stacks = has_stacks};
    memset(&provider->ids, 0xFF, sizeof provider->ids);
    return resolve(catalog, provider, err) && read_level(level, &provider->level, err) &&
           read_keywords(keywords, provider, err);
}

static bool add_provider(struct selection *selection, const char *value, bool has_stacks,
                         struct catalog *catalog, struct error *err)
{
    struct session_subscription *user = &selection->user;
    struct provider_subscription *provider = &user->providers[user->provider_count];
    if (!selection_read_provider(&selection->arena, value, has_stacks, catalog, provider, err)) {
        return false;
    }
    for (size_t i = 0; i < user->provider_count; i++) {
        if (guid_equal(&user->providers[i].guid, &provider->guid)) {
            return error_set(err, ERROR_KIND_USAGE, "this provider is given twice");
        }
    }
    user->provider_count++;
    return true;
}

static bool read_groups(struct arena *arena, const char *value, uint32_t *flags, struct error *err)
{
    char *rest = arena_strdup(arena, value);
    bool ok = rest != NULL || error_no_memory(err);
    while (ok && rest != NULL) {
        struct node group = {.file = "--kernel", .text = rest + strspn(rest, " ")};
        rest = split(rest, ',');
        ok = kernel_groups_read(&group, false, flags, err);
    }
    return ok;
}

bool selection_init(struct selection *selection, const struct selection_request *request,
                    struct catalog *catalog, struct error *err)
{
    *selection = (struct selection){.user.keeps_all = true, .kernel.keeps_all = true};
    if (request->provider_count > SELECTION_MAX_PROVIDERS) {
        return error_set(err, ERROR_KIND_USAGE, "--provider is given more than %d times",
                         SELECTION_MAX_PROVIDERS);
    }
    selection->user.providers = arena_array(&selection->arena, request->provider_count,
                                            sizeof(struct provider_subscription));
    selection->kernel.kernel_stacks =
        arena_array(&selection->arena, KERNEL_MAX_STACK_EVENTS, sizeof(struct kernel_stack_event));
    if (selection->user.providers == NULL || selection->kernel.kernel_stacks == NULL) {
        return error_no_memory(err);
    }
    catalog_set_host(catalog, installed_schemas());
    for (size_t i = 0; i < request->provider_count; i++) {
        if (!add_provider(selection, request->providers[i], request->has_stacks, catalog, err)) {
            return error_wrap(err, "--provider %.200s", request->providers[i]);
        }
    }
    uint32_t flags = 0;
    for (size_t i = 0; i < request->kernel_count; i++) {
        if (!read_groups(&selection->arena, request->kernel[i], &flags, err)) {
            return false;
        }
    }
    kernel_groups_subscribe(&selection->kernel, flags, request->has_stacks ? flags : 0);
    return true;
}

void selection_deinit(struct selection *selection)
{
    arena_deinit(&selection->arena);
}
