#include "schema/manifest_text.h"

#include "base/text.h"
#include "base/utf.h"
#include "schema/number.h"
#include "schema/term_map.h"

struct entry {
    const struct xml_element *element;
    const void *copy; /* The text or the map, once it has been asked for. */
};

static bool add_entry(struct map *entries, const struct xml_element *element, const char *key,
                      bool replaces)
{
    if (key == NULL) {
        return true;
    }
    struct entry *entry = map_find(entries, key, strlen(key));
    if (entry == NULL) {
        entry = map_insert(entries, key, strlen(key));
    }
    if (entry != NULL && (entry->element == NULL || replaces)) {
        entry->element = element;
    }
    return entry != NULL;
}

static bool is_english(const struct xml_element *resources)
{
    const char *culture = resources == NULL ? NULL : xml_attribute(resources, "culture");
    return culture != NULL && text_equal_nocase(culture, "en-US");
}

bool manifest_text_init(struct manifest_text *text, struct arena *arena,
                        const struct xml_element *root)
{
    text->arena = arena;
    map_init(&text->strings, sizeof(struct entry));
    map_init(&text->maps, sizeof(struct entry));
    for (const struct xml_element *at = root; at != NULL; at = xml_following(at, root)) {
        if (xml_is(at, "string") && xml_is(at->parent, "stringTable") &&
            !add_entry(&text->strings, at, xml_attribute(at, "id"),
                       is_english(at->parent->parent))) {
            return false;
        }
    }
    return true;
}

void manifest_text_deinit(struct manifest_text *text)
{
    map_deinit(&text->maps);
    map_deinit(&text->strings);
}

bool manifest_text_enter_provider(struct manifest_text *text, const struct xml_element *provider)
{
    map_deinit(&text->maps);
    map_init(&text->maps, sizeof(struct entry));
    for (const struct xml_element *at = provider; at != NULL; at = xml_following(at, provider)) {
        if ((xml_is(at, "valueMap") || xml_is(at, "bitMap")) &&
            !add_entry(&text->maps, at, xml_attribute(at, "name"), true)) {
            return false;
        }
    }
    return true;
}

static const char *copy_message(struct arena *arena, const char *message)
{
    message = message == NULL ? "" : message;
    return arena_copy(arena, message, utf8_cut(message, strlen(message), SCHEMA_MAX_MESSAGE_BYTES));
}

bool manifest_text_message(struct manifest_text *text, const struct xml_element *element,
                           const char **message)
{
    static const char prefix[] = "$(string.";
    const char *written = xml_attribute(element, "message");
    *message = NULL;
    if (written == NULL) {
        return true;
    }
    if (!text_starts_with(written, "$(")) {
        *message = copy_message(text->arena, written);
        return *message != NULL;
    }
    const char *id = text_starts_with(written, prefix) ? written + strlen(prefix) : written;
    struct entry *entry = map_find(&text->strings, id, strcspn(id, ")"));
    if (entry == NULL) {
        return true;
    }
    if (entry->copy == NULL) {
        entry->copy = copy_message(text->arena, xml_attribute(entry->element, "value"));
    }
    *message = entry->copy;
    return *message != NULL;
}

/* An entry without a number or a text names nothing, and is left out. */
static const struct schema_map *read_map(struct manifest_text *text,
                                         const struct xml_element *element)
{
    size_t room = 0;
    for (const struct xml_element *at = element->first_child; at != NULL; at = at->next) {
        room++;
    }
    struct schema_map *map = arena_alloc(text->arena, sizeof *map);
    struct schema_term *entries = arena_array(text->arena, room, sizeof *entries);
    if (map == NULL || entries == NULL) {
        return NULL;
    }
    *map = (struct schema_map){entries, 0, xml_is(element, "bitMap")};
    for (const struct xml_element *at = element->first_child; at != NULL; at = at->next) {
        struct schema_term *entry = &entries[map->count];
        const char *value = xml_attribute(at, "value");
        if (!manifest_text_message(text, at, &entry->name)) {
            return NULL;
        }
        map->count +=
            entry->name != NULL && value != NULL && number_parse(value, UINT64_MAX, &entry->value);
    }
    term_map_sort(entries, map->count);
    return map;
}

bool manifest_text_map(struct manifest_text *text, const struct xml_element *data,
                       const struct schema_map **map)
{
    const char *name = xml_attribute(data, "map");
    struct entry *entry = name == NULL ? NULL : map_find(&text->maps, name, strlen(name));
    if (entry != NULL && entry->copy == NULL) {
        entry->copy = read_map(text, entry->element);
    }
    *map = entry == NULL ? NULL : entry->copy;
    return entry == NULL || *map != NULL;
}
