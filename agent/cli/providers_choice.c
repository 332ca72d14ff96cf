#include "cli/providers_choice.h"

#include <stdlib.h>

#include "base/text.h"
#include "etw/installed.h"

void choice_init(struct choice *choice)
{
    *choice = (struct choice){0};
    map_init(&choice->candidates, sizeof(struct candidate));
}

void choice_deinit(struct choice *choice)
{
    map_deinit(&choice->candidates);
    arena_deinit(&choice->arena);
}

static void offer(void *context, const struct guid *guid, const char *name)
{
    struct choice *choice = context;
    struct candidate *candidate = map_find(&choice->candidates, guid, sizeof *guid);
    if (candidate == NULL) {
        candidate = map_insert(&choice->candidates, guid, sizeof *guid);
    }
    if (candidate == NULL) {
        choice->has_failed = true;
        return;
    }
    candidate->guid = *guid;
    candidate->is_offered = true;
    if (candidate->name == NULL && name != NULL && name[0] != '\0') {
        candidate->name = arena_strdup(&choice->arena, name);
        choice->has_failed |= candidate->name == NULL;
    }
}

void choice_offer_all(struct choice *choice, const struct catalog *catalog)
{
    if (!catalog_visit_providers(catalog, offer, choice)) {
        choice->has_failed = true;
    }
}

bool choice_offer_installed(struct choice *choice, struct error *err)
{
    return installed_visit_providers(offer, choice, err);
}

static void offer_if_given(void *context, const struct schema *schema)
{
    struct candidate *candidate = context;
    candidate->is_offered |= schema->source != SCHEMA_SOURCE_BUILTIN;
}

void choice_offer_given(struct choice *choice, const struct catalog *catalog,
                        const struct tally *tally)
{
    struct error err;
    struct catalog *builtin = catalog_create(&err);
    choice->has_failed |= builtin == NULL;
    choice_offer_all(choice, catalog);
    for (struct candidate *candidate = map_oldest(&choice->candidates);
         builtin != NULL && candidate != NULL; candidate = map_newer(candidate)) {
        if (catalog_describes_provider(builtin, &candidate->guid)) {
            candidate->is_offered = false;
            catalog_visit_all_schemas(catalog, &candidate->guid, offer_if_given, candidate);
        }
    }
    catalog_destroy(builtin);
    for (size_t i = 0; i < tally->row_count; i++) {
        offer(choice, &tally->rows[i].provider, NULL);
    }
}

static bool choose_exact(struct choice *choice, const char *name)
{
    struct guid guid;
    bool is_guid = guid_parse(name, &guid);
    bool is_found = false;
    for (struct candidate *candidate = map_oldest(&choice->candidates); candidate != NULL;
         candidate = map_newer(candidate)) {
        if (is_guid ? guid_equal(&guid, &candidate->guid)
                    : candidate->name != NULL && text_equal_nocase(candidate->name, name)) {
            candidate->is_chosen = is_found = true;
        }
    }
    return is_found;
}

static bool matches(const char *text, const struct buffer *pattern)
{
    return text_glob(text, strlen(text), pattern->data, pattern->length);
}

/* Without wildcards, any part of a name matches, and so does the first group of a GUID. */
static bool choose_matches(struct choice *choice, const char *name)
{
    bool is_plain = strpbrk(name, "*?") == NULL;
    struct buffer pattern = {0};
    buffer_printf(&pattern, "%s%s%s", is_plain ? "*" : "", name, is_plain ? "*" : "");
    choice->has_failed |= pattern.failed;
    bool is_found = false;
    for (struct candidate *candidate = map_oldest(&choice->candidates);
         !pattern.failed && candidate != NULL; candidate = map_newer(candidate)) {
        char guid[GUID_TEXT_SIZE];
        bool starts_guid = strlen(name) >= strlen("00112233") &&
                           text_starts_with_nocase(guid_format(&candidate->guid, guid), name);
        if (candidate->is_offered &&
            (starts_guid || matches(candidate->name == NULL ? "" : candidate->name, &pattern))) {
            candidate->is_chosen = is_found = true;
        }
    }
    buffer_deinit(&pattern);
    return is_found;
}

static bool fail_on_name(const struct choice *choice, const char *name, struct error *err)
{
    struct suggestion nearest = suggestion_for(name);
    struct guid guid;
    for (const struct candidate *candidate = map_oldest(&choice->candidates); candidate != NULL;
         candidate = map_newer(candidate)) {
        if (candidate->name != NULL && candidate->is_offered && !guid_parse(name, &guid)) {
            suggestion_offer(&nearest, candidate->name);
        }
    }
    error_set(err, ERROR_KIND_IO, "no provider matches '%.200s'", name);
    return suggestion_append(&nearest, err);
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = *(struct candidate *const *)left;
    const struct candidate *b = *(struct candidate *const *)right;
    if ((a->name == NULL) != (b->name == NULL)) {
        return a->name == NULL ? 1 : -1;
    }
    for (size_t i = 0; a->name != NULL && (a->name[i] != '\0' || b->name[i] != '\0'); i++) {
        int order = (uint8_t)ascii_lower(a->name[i]) - (uint8_t)ascii_lower(b->name[i]);
        if (order != 0) {
            return order;
        }
    }
    char a_text[GUID_TEXT_SIZE];
    char b_text[GUID_TEXT_SIZE];
    return strcmp(guid_format(&a->guid, a_text), guid_format(&b->guid, b_text));
}

bool choice_make(struct choice *choice, const char *const *names, size_t count, struct error *err)
{
    choice->is_exact = count > 0;
    for (size_t i = 0; i < count; i++) {
        if (choose_exact(choice, names[i])) {
            continue;
        }
        choice->is_exact = false;
        if (!choose_matches(choice, names[i]) && !choice->has_failed) {
            return fail_on_name(choice, names[i], err);
        }
    }
    choice->chosen =
        arena_array(&choice->arena, choice->candidates.count, sizeof(struct candidate *));
    if (choice->has_failed || choice->chosen == NULL) {
        return error_no_memory(err);
    }
    for (struct candidate *candidate = map_oldest(&choice->candidates); candidate != NULL;
         candidate = map_newer(candidate)) {
        if (count == 0 ? candidate->is_offered : candidate->is_chosen) {
            choice->chosen[choice->count++] = candidate;
        }
    }
    qsort((void *)choice->chosen, choice->count, sizeof(struct candidate *), compare_candidates);
    return true;
}
