#include "schema/manifest.h"

#include <uv.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/text.h"
#include "fixture.h"

#define SIMPLE MANIFEST_OF(DATA("a", "UInt8", ""))
#define EVENT_WITH(attributes) \
    PROVIDER_OF(TEST_GUID, NAMES "<events>\n<event " attributes "/></events>")
#define NAMES                                                                                     \
    "<keywords><keyword name='Read' mask='0x10'/><keyword name='Top' mask='0x8000000000000000'/>" \
    "</keywords><levels><level name='Chatty' value='16'/></levels>"                               \
    "<tasks><task name='Io' value='1'><opcodes><opcode name='Go' value='11'/></opcodes></task>"   \
    "</tasks><opcodes><opcode name='Go' value='12'/></opcodes>"                                   \
    "<templates><template tid='Args'/></templates>"

static const struct header_case {
    const char *name;
    const char *manifest;
    const char *event_name;
    uint8_t level;
    uint8_t opcode;
    uint64_t keywords;
} header_cases[] = {
    {"standard names",
     EVENT_WITH("value='1' task='Io' opcode='win:Stop' level='win:Error' keywords='win:SQM'"),
     "Io/Stop", 2, 2, 0x8000000000000},
    {"the provider's names",
     EVENT_WITH("value='0x1' opcode='Go' level='Chatty' keywords=' Read  Top' symbol='S'"), "S", 16,
     12, 0x8000000000000010},
    {"a task's opcode", EVENT_WITH("value='1' task='Io' opcode='Go' name='Own'"), "Own", 0, 11, 0},
    {"undeclared names", EVENT_WITH("value='1' level='Custom' keywords='ms:Telemetry Read'"), "",
     255, 0, 0x10},
    {"any root, and counters beside the events",
     "<assembly><counters><provider providerName='x'/></counters>" EVENT_WITH(
         "value='1' task='Io' opcode='win:Info'") "</assembly>",
     "Io", 0, 0, 0},
    {"namespace prefixes",
     "<e:events xmlns:e='e'><e:provider name='Test' guid='" TEST_GUID "'><e:events>"
     "<e:event value='1' name='E'/></e:events></e:provider></e:events>",
     "E", 0, 0, 0},
};

static void reads_the_event_header(void **state)
{
    const struct header_case *row = *state;
    struct catalog *catalog = fixture_catalog();
    fixture_load_manifest(catalog, row->manifest);
    struct guid guid;
    assert_true(catalog_find_provider(catalog, "tEST", &guid));
    assert_string_equal(catalog_provider_name(catalog, &test_guid), "Test");
    struct event event = fixture_event(&guid, 1);
    const struct schema *schema = catalog_find(catalog, &event);
    assert_non_null(schema);
    assert_string_equal(schema->name, row->event_name);
    assert_int_equal(schema->level, row->level);
    assert_int_equal(schema->opcode, row->opcode);
    assert_int_equal(schema->keywords, row->keywords);
    assert_true(schema->layout_unknown);
    catalog_destroy(catalog);
}

static const struct error_case {
    const char *name;
    const char *manifest;
    const char *message;
} error_cases[] = {
    {"empty", "", "test.man:1: invalid XML: no element found"},
    {"syntax", "<a>\n</b>", "test.man:2: invalid XML: mismatched tag"},
    {"other XML", "<a/>", "test.man: not a manifest: it describes no event provider"},
    {"entities", "<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;</a>",
     "test.man:1: a DOCTYPE is not allowed"},
    {"guid", PROVIDER_OF("12", ""), "test.man:1: '{12}' is not a GUID"},
    {"nested provider", PROVIDER_OF(TEST_GUID, SIMPLE), "test.man:1: a provider is inside another"},
    {"no id", EVENT_WITH(""), "test.man:2: <event> has no value"},
    {"version", EVENT_WITH("value='1' version='256'"),
     "test.man:2: version '256' is not a number from 0 to 255"},
    {"template", EVENT_WITH("value='1' template='Arg'"),
     "test.man:2: unknown template 'Arg'; did you mean 'Args'?"},
    {"keyword", EVENT_WITH("value='1' keywords='Top Raed'"),
     "test.man:2: unknown keyword 'Raed'; did you mean 'Read'?"},
    {"level", EVENT_WITH("value='1' level='win:Eror'"),
     "test.man:2: unknown level 'win:Eror'; did you mean 'win:Error'?"},
    {"in-type", MANIFEST_OF("\n\n" DATA("a", "Pionter", "")),
     "test.man:3: unknown type 'win:Pionter'; did you mean 'win:Pointer'?"},
    {"out-type", MANIFEST_OF(DATA("a", "UInt16", "outType='win:Prot'")),
     "test.man:1: unknown type 'win:Prot'; did you mean 'win:Port'?"},
    {"length", MANIFEST_OF(DATA("Size", "UInt8", "") "\n" DATA("a", "Binary", "length='Siz'")),
     "test.man:2: 'Siz' is neither a number up to 65535 nor an earlier field; did you mean "
     "'Size'?"},
    {"count in text", MANIFEST_OF(DATA("n", "AnsiString", "") DATA("a", "UInt8", "count='n'")),
     "test.man:1: the length or count of 'a' must be in an earlier integer field"},
};

static void assert_refused(const char *manifest, const char *message)
{
    struct catalog *catalog = fixture_catalog();
    struct error err;
    assert_false(fixture_try_manifest(catalog, manifest, &err));
    assert_string_equal(err.message, message);
    assert_int_equal(err.kind, ERROR_KIND_USAGE);
    catalog_destroy(catalog);
}

static void names_the_place_and_cause(void **state)
{
    const struct error_case *row = *state;
    assert_refused(row->manifest, row->message);
}

static const struct limit_case {
    const char *name;
    const char *open;
    const char *close;
    size_t repeats;
    const char *message;
} limit_cases[] = {
    {"depth", "<a>", "</a>", 61, "test.man:1: elements are nested more than 64 deep"},
    {"elements", "<a/>", "", 250000, "test.man:1: there are more than 250000 elements"},
    {"channels", "<channels><channel name='c'/></channels>", "", 241,
     "test.man:1: no number is left for channel 'c'"},
    {"fields", "<struct name='s'/>", "", 1025,
     "test.man:1: the template has more than 1024 fields"},
    {"structs", "<struct name='s'>", "</struct>", 17,
     "test.man:1: structs are nested more than 16 deep"},
};

static void refuses_what_is_over_a_limit(void **state)
{
    const struct limit_case *row = *state;
    struct buffer fields = {0};
    for (size_t i = 0; i < 2 * row->repeats; i++) {
        buffer_append_text(&fields, i < row->repeats ? row->open : row->close);
    }
    struct buffer manifest = {0};
    buffer_printf(&manifest, MANIFEST_OF("%s"), fields.data);
    assert_refused(manifest.data, row->message);
    buffer_deinit(&manifest);
    buffer_deinit(&fields);
}

static void bounds_the_attributes_of_an_element(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_append_text(&text, "<a");
    for (int i = 0; i < 65; i++) {
        buffer_printf(&text, " a%d=''", i);
    }
    buffer_append_text(&text, "/>");
    assert_refused(text.data, "test.man:1: an element has more than 64 attributes");
    buffer_deinit(&text);
}

/* Each of these events could take a copy of the template, for the maps of an earlier one. */
static void bounds_the_fields_of_events_that_share_a_template(void **state)
{
    (void)state;
    struct buffer text = {0};
    buffer_append_text(&text, "<provider name='P' guid='" TEST_GUID "'><templates>"
                              "<template tid='t'>");
    for (int i = 0; i < 1000; i++) {
        buffer_append_text(&text, DATA("a", "UInt8", ""));
    }
    buffer_append_text(&text, "</template></templates><events>");
    for (int i = 0; i <= 1000; i++) {
        buffer_printf(&text, "<event value='%d' template='t'/>\n", i);
    }
    buffer_append_text(&text, "</events></provider>");
    assert_refused(text.data, "test.man:1001: the events have more than 1000000 fields in all");
    buffer_deinit(&text);
}

static const struct encoding_case {
    const char *name;
    const char *mark;
    const char *declared;
    size_t unit;
    size_t low_byte;
} encoding_cases[] = {
    {"UTF-8 that claims UTF-16", "", "UTF-16", 1, 0},
    {"UTF-8 with a mark", "\xEF\xBB\xBF", "windows-1252", 1, 0},
    {"UTF-16 that claims UTF-8", "\xFF\xFE", "UTF-8", 2, 0},
    {"UTF-16 without a mark", "", "UTF-16", 2, 0},
    {"big-endian UTF-16", "\xFE\xFF", "UTF-16", 2, 1},
};

static void ignores_the_declared_encoding(void **state)
{
    const struct encoding_case *row = *state;
    char text[512];
    (void)snprintf(text, sizeof text, "<?xml version='1.0' encoding='%s'?>\r\n" SIMPLE,
                   row->declared);
    char bytes[1100] = "";
    size_t size = strlen(row->mark);
    memcpy(bytes, row->mark, size);
    for (const char *next = text; *next != '\0'; next++, size += row->unit) {
        bytes[size + row->low_byte] = *next;
    }
    fixture_write("test.man", bytes, size);

    struct catalog *catalog = fixture_catalog();
    struct error err;
    struct event event = fixture_event(&test_guid, 1);
    assert_true(catalog_load_manifests(catalog, "test.man", &err));
    assert_string_equal(fixture_first_field(catalog, &event), "a");
    catalog_destroy(catalog);
}

static void make_folder(const char *path)
{
    uv_fs_t request;
    int result = uv_fs_mkdir(NULL, &request, path, 0777, NULL);
    uv_fs_req_cleanup(&request);
    assert_true(result == 0 || result == UV_EEXIST);
}

static void write_text(const char *path, const char *text)
{
    fixture_write(path, text, strlen(text));
}

static void loads_a_folder_in_order_of_name(void **state)
{
    (void)state;
    make_folder("full");
    make_folder("full/sub.xml");
    write_text("full/1.man", SIMPLE);
    write_text("full/2.XML", MANIFEST_OF(DATA("later", "UInt8", "")));
    write_text("full/3.xml", EVENT_WITH("value='1'"));
    write_text("full/4.xml", "<settings/>");
    write_text("full/5.txt", "not XML");

    struct catalog *catalog = fixture_catalog();
    struct error err;
    struct event event = fixture_event(&test_guid, 1);
    assert_string_equal(fixture_first_field(catalog, &event), "none");
    assert_true(catalog_load_manifests(catalog, "full", &err));
    assert_string_equal(fixture_first_field(catalog, &event), "later");

    assert_false(catalog_load_manifests(catalog, "full/sub.xml", &err));
    assert_int_equal(err.kind, ERROR_KIND_USAGE);
    assert_true(text_starts_with(err.message, "full/sub.xml: no *.man or *.xml file"));
    assert_false(catalog_load_manifests(catalog, "absent.man", &err));
    assert_int_equal(err.kind, ERROR_KIND_USAGE);
    assert_true(text_starts_with(err.message, "read manifest absent.man: "));
    catalog_destroy(catalog);
}

static void searches_subfolders_to_a_depth(void **state)
{
    (void)state;
    char path[64] = "deep";
    make_folder(path);
    for (size_t depth = 1; depth <= 9; depth++) {
        memcpy(path + strlen(path), "/d", sizeof "/d");
        make_folder(path);
    }
    write_text("deep/d/d/d/1.man", SIMPLE);
    make_folder("deep/d/.git");
    write_text("deep/d/.git/1.xml", "not XML");

    struct catalog *catalog = fixture_catalog();
    struct error err;
    struct event event = fixture_event(&test_guid, 1);
    assert_true(catalog_load_manifests(catalog, "deep/d", &err));
    assert_string_equal(fixture_first_field(catalog, &event), "a");
    assert_false(catalog_load_manifests(catalog, "deep", &err));
    unit_assert_contains(err.message, "d: folders are nested more than 8 deep");
    catalog_destroy(catalog);
}

static bool try_to_load(struct catalog *catalog)
{
    struct error err;
    if (!catalog_load_manifests(catalog, "test.man", &err)) {
        assert_int_equal(err.kind, ERROR_KIND_MEMORY);
        return false;
    }
    struct event event = fixture_event(&test_guid, 1);
    const struct schema *schema = catalog_find(catalog, &event);
    assert_non_null(schema);
    assert_int_equal(schema->keywords, 0x10);
    assert_int_equal(schema->level, 16);
    return true;
}

static void survives_each_failed_allocation(void **state)
{
    (void)state;
    write_text("test.man", EVENT_WITH("value='1' template='Args' keywords='Read' level='Chatty'"));
    fixture_sweep(try_to_load);
}

static bool load_shared_entry(void *context, const char *path, const char *name, struct error *err)
{
    (void)name;
    if (file_is_folder(path)) {
        return file_list_folder(path, load_shared_entry, context, err);
    }
    if (!text_ends_with_nocase(path, ".man") && !text_ends_with_nocase(path, ".xml")) {
        return true;
    }
    ++*(size_t *)context;
    struct catalog *catalog = fixture_catalog();
    bool ok = catalog_load_manifests(catalog, path, err);
    catalog_destroy(catalog);
    return ok;
}

static void loads_every_reference_manifest(void **state)
{
    (void)state;
    char path[1024];
    unit_shared_path(path, sizeof path, "manifests/SOURCES.md");
    path[strlen(path) - strlen("/SOURCES.md")] = '\0';
    size_t count = 0;
    struct error err;
    assert_string_equal(load_shared_entry(&count, path, NULL, &err) ? "" : err.message, "");
    assert_true(count >= 25);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(reads_the_event_header, header_cases),
        UNIT_ROWS(names_the_place_and_cause, error_cases),
        UNIT_ROWS(refuses_what_is_over_a_limit, limit_cases),
        UNIT_TEST(bounds_the_attributes_of_an_element),
        UNIT_TEST(bounds_the_fields_of_events_that_share_a_template),
        UNIT_ROWS(ignores_the_declared_encoding, encoding_cases),
        UNIT_TEST(loads_a_folder_in_order_of_name),
        UNIT_TEST(searches_subfolders_to_a_depth),
        UNIT_TEST(survives_each_failed_allocation),
        UNIT_TEST(loads_every_reference_manifest),
    };
    return UNIT_RUN(tests);
}
