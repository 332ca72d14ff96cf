#include "schema/host_details.h"

#include "schema/catalog_state.h"
#include "schema/event_info.h"
#include "schema/walk.h"
#include "schema/xml.h"

struct load {
    struct catalog *catalog;
    const struct host_details *details;
};

static bool load_map(const struct load *load, const struct schema *schema, struct cursor name)
{
    struct buffer text = {0};
    buffer_append(&text, name.next, walk_text_size(name.next, name.left, 2) / 2 * 2);
    buffer_append(&text, "\0", 2);
    struct buffer record = {0};
    buffer_append(&record, &schema->provider, sizeof schema->provider);
    if (!text.failed) {
        load->details->read_map(schema, text.data, &record);
    }
    bool ok = !text.failed && !record.failed;
    struct learnt *learnt = &load->catalog->learnt;
    if (ok && record.length > sizeof schema->provider) {
        learnt->refused += !map_store_add(&learnt->maps, cursor_over(record.data, record.length));
    }
    buffer_deinit(&record);
    buffer_deinit(&text);
    return ok;
}

/* `info` has been parsed into `schema`. */
static bool load_maps(const struct load *load, const struct schema *schema, struct cursor info)
{
    size_t count = event_info_field_count(info);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const struct schema_map *map = schema->fields[i].map;
        struct cursor name = info;
        cursor_take(&name, event_info_map_name_offset(info, i));
        ok = map == NULL || map->entries != NULL || name.overrun || load_map(load, schema, name);
    }
    return ok;
}

static bool load_event(void *context, struct cursor info)
{
    const struct load *load = context;
    struct catalog *catalog = load->catalog;
    struct schema schema;
    struct error err;
    if (!event_info_parse(&catalog->installed.arena, &catalog->learnt.maps, info, &schema, &err)) {
        catalog->learnt.refused++;
        return err.kind != ERROR_KIND_MEMORY;
    }
    schema.source = SCHEMA_SOURCE_HOST;
    return load_maps(load, &schema, info) && schema_set_add(&catalog->installed, &schema);
}

static bool load_terms(const struct load *load, const struct guid *provider,
                       enum schema_term_kind kind)
{
    struct schema_set *set = &load->catalog->installed;
    struct buffer answer = {0};
    load->details->read_terms(provider, kind, &answer);
    struct cursor whole = cursor_over(answer.data, answer.length);
    struct cursor entries = whole;
    uint32_t count = cursor_u32le(&entries);
    cursor_take(&entries, sizeof(uint32_t));
    bool ok = !answer.failed;
    for (uint32_t i = 0; ok && i < count && !entries.overrun; i++) {
        char name[SCHEMA_MAX_NAME_BYTES + 1];
        name[event_info_text(whole, cursor_u32le(&entries), name, sizeof name - 1)] = '\0';
        cursor_take(&entries, sizeof(uint32_t));
        struct schema_term term = {.value = cursor_u64le(&entries)};
        if (!entries.overrun && name[0] != '\0' &&
            (kind == SCHEMA_TERM_KEYWORD || term.value <= UINT8_MAX)) {
            term.name = arena_strdup(&set->arena, xml_local_name(name));
            ok = term.name != NULL && schema_set_add_term(set, provider, kind, term);
        }
    }
    buffer_deinit(&answer);
    return ok;
}

bool host_details_load(struct catalog *catalog, const struct host_details *details,
                       const struct guid *provider, const char *name)
{
    struct load load = {catalog, details};
    catalog->learnt.generation++;
    return (name == NULL || schema_set_add_provider(&catalog->installed, provider, name)) &&
           catalog->host->visit_events(provider, load_event, &load) &&
           load_terms(&load, provider, SCHEMA_TERM_KEYWORD) &&
           load_terms(&load, provider, SCHEMA_TERM_LEVEL);
}
