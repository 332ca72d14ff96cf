/* expression_fuzz.c: parsing, typing and evaluating. An input is an expression, and after a NUL the
 * payload of the event that it runs on. It is loaded both with and without that event's schema. */
#include "base/utf.h"
#include "fuzz/fuzz.h"
#include "fuzz/rules_checks.h"
#include "rules/engine.h"
#include "rules/program.h"
#include "support/payload.h"

static const struct guid provider = GUID_INIT(0x11111111, 0x2222, 0x3333, 0x4444, 0x555555555555);

static const char manifest[] =
    "<instrumentationManifest><instrumentation><events>"
    "<provider name='Test' guid='{11111111-2222-3333-4444-555555555555}'>"
    "<events><event value='1' template='a'/></events><templates><template tid='a'>"
    "<data name='N' inType='win:UInt32'/><data name='I' inType='win:Int64'/>"
    "<data name='U' inType='win:UInt64'/><data name='F' inType='win:Double'/>"
    "<data name='B' inType='win:Boolean'/><data name='G' inType='win:GUID'/>"
    "<data name='T' inType='win:FILETIME'/>"
    "<data name='A' inType='win:Binary' outType='win:SocketAddress' length='16'/>"
    "<data name='L' inType='win:UInt8' count='2'/>"
    "<struct name='P'><data name='X' inType='win:Int8'/></struct>"
    "<data name='Z' inType='win:AnsiString'/><data name='S' inType='win:UnicodeString'/>"
    "</template></templates></provider></events></instrumentation></instrumentationManifest>";

static const char pack_start[] = "pack: p\n"
                                 "params: {n: 2, list: ['*.exe', a]}\n"
                                 "providers: {t: 11111111-2222-3333-4444-555555555555}\n"
                                 "maps: {m: {1: a, 7: b}}\n"
                                 "tables: {r: {put: {from: t/1, key: N, size: 4, set: {s: S}}}}\n"
                                 "metrics: [{counter: c, from: t/1, labels: &fills {v: '";
static const char pack_end[] = "'}}]\nlogs: [{log: l, from: t/1, attributes: *fills}]\n";

static struct catalog *with_schema;
static struct catalog *without_schema;

static void seed_with(const char *expression)
{
    static const uint8_t address[16] = {2, 0, 0, 80, 10, 0, 0, 1};
    struct buffer seed = {0};
    buffer_append(&seed, expression, strlen(expression) + 1);
    payload_append(&seed,
                   PAYLOAD(PUT_U32(7), PUT_U64(-3), PUT_U64(0xC0000005),
                           PUT_U64(0x3FF8000000000000), PUT_U32(1), PUT_GUID(&provider),
                           PUT_U64(133485408000000000), PUT_BYTES(address, 16), PUT_U16(0x201),
                           PUT_U8(9), PUT_ANSI("C:\\a\\B.exe"),
                           PUT_UTF16("https://u@[::1]:8/\xC3\xA9?q#f")),
                   8);
    fuzz_seed(seed.data, seed.length);
    buffer_deinit(&seed);
}

void fuzz_start(void)
{
    static const char *const readable[] = {"test.man", NULL};
    static const char *const seeds[] = {
        "(N + I) * -U / 3 % 5 - (N << 2 | U >> 1 & 0xF)",
        "B && !(F < 1.5) || N in [1, 7] ? F / param.n : null",
        "(T - $time) * 2 + ticks(N) / 2 >= 5ms == (stamp(U) != T + 1h)",
        "lower(basename(Z)) + ext(Z) + part(Z, '\\', -1) + 'it''s'",
        "glob(Z, param.list) && glob(S, 'h?t*') && nt_failed(U)",
        "url_host(S) + url_path(S) + str(url_port(S)) + ip(A) + hex(port(A))",
        "ntstatus(U) + win32(int('5') + int(F) + int(B)) + str(G) + str(T)",
        "wstr(u16(0)) + bytes(u32(0), 4) + str(u64($size - 8))",
        "m[N] ?? r[N + L[1]].s ?? str(`P`.X) ?? $sid ?? $stack",
        "$activity == G ? $pid + $tid + $cpu + $id + $level + $keywords : $session",
    };
    struct error err;
    rules_checks_start(readable);
    fuzz_write_file("test.man", manifest, strlen(manifest));
    with_schema = catalog_create(&err);
    without_schema = catalog_create(&err);
    FUZZ_CHECK(with_schema != NULL && without_schema != NULL &&
               catalog_load_manifests(with_schema, "test.man", &err));
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        seed_with(seeds[i]);
    }
}

/* Whether a value, in the form that exporters get, is what loading foretold. */
static bool has_type(struct value value, enum type type)
{
    switch (type) {
    case TYPE_ANY:
        return true;
    case TYPE_NULL:
        return false;
    case TYPE_BOOL:
        return value.type == VALUE_BOOL;
    case TYPE_INT: /* Above the signed range it is text. */
        return value.type == VALUE_INT || (value.type == VALUE_STR && value.length >= 19);
    case TYPE_FLOAT:
        return value.type == VALUE_FLOAT || has_type(value, TYPE_INT);
    case TYPE_DUR:
        return value.type == VALUE_FLOAT;
    default:
        return value.type == VALUE_STR;
    }
}

static void evaluate(const struct ruleset *set, struct cursor payload)
{
    static const struct event_clock clock = {0, 1704067200 * NS_PER_SECOND, 10000000, 10000000};
    static const struct timeline timeline;
    struct log_batch logs = {0};
    struct error err;
    const struct engine_options options = {
        .series_limit = 100, .host = "", .timeline = &timeline, .logs = &logs};
    struct engine *engine = engine_create(set, with_schema, &options, &err);
    FUZZ_CHECK(engine != NULL);
    engine_handle(engine, &(struct event){.provider = &provider,
                                          .clock = &clock,
                                          .id = 1,
                                          .pointer_size = 8,
                                          .activity = &provider,
                                          .payload = payload.next,
                                          .payload_size = (uint32_t)payload.left});
    if (logs.first != NULL) {
        const struct attribute *first = logs.first->attributes;
        rules_checks_attributes(first, logs.first->attribute_count);
        FUZZ_CHECK(strcmp(first->key, "v") != 0 ||
                   has_type(first->value, set->logs->attributes.types[0]));
    }
    struct snapshot *snapshot = snapshot_create(clock.origin_unix_ns);
    engine_collect(engine, clock.origin_unix_ns, snapshot);
    rules_checks_snapshot(snapshot);
    engine_destroy(engine);
    log_batch_deinit(&logs);
}

static bool try_pack(const char *text, struct catalog *catalog, struct cursor payload)
{
    static const struct node name = {.file = "fuzz", .text = "p.yaml"};
    struct findings findings = {0};
    struct error err = {0};
    const struct ruleset_request request = {
        .packs = &(struct pack_request){.name = &name, .path = name.text, .text = text},
        .pack_count = 1,
        .findings = &findings};
    struct ruleset *set = ruleset_load(&request, catalog, &err);
    FUZZ_CHECK((set == NULL) == (findings.count > 0));
    rules_checks_findings(&findings, NULL);
    if (set != NULL) {
        evaluate(set, payload);
    }
    ruleset_destroy(set);
    findings_deinit(&findings);
    return set != NULL;
}

bool fuzz_one(const uint8_t *data, size_t size)
{
    size_t length = utf8_valid_length(data, size);
    struct cursor payload = cursor_over(data, size);
    (void)cursor_take(&payload, length + (length < size));
    struct buffer text = {0};
    buffer_append_text(&text, pack_start);
    for (size_t i = 0; i < length; i++) {
        buffer_append(&text, "'", data[i] == '\'');
        buffer_append_char(&text, (char)data[i]);
    }
    buffer_append_text(&text, pack_end);
    bool is_accepted = try_pack(text.data, with_schema, payload);
    (void)try_pack(text.data, without_schema, payload);
    buffer_deinit(&text);
    return is_accepted;
}
