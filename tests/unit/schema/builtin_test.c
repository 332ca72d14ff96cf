#include "schema/builtin.h"

#include "fixture.h"
#include "schema/manifest.h"
#include "schema/walk.h"
#include "support/sweep.h"

#define ZERO4 "\0\0\0\0"
#define IDS "\x08\1\0\0\4\0\0\0\1\0\0\0\5\0\0\xC0"
#define SYSTEM_SID "\1\1\0\0\0\0\0\5\x12\0\0\0"
#define PROCESS "UniqueProcessKey=0 ProcessId=264 ParentId=4 SessionId=1 ExitStatus=3221225477 "

static const struct kernel_case {
    const char *name;
    const char *provider;
    uint16_t opcode;
    uint16_t version;
    uint8_t pointer_size;
    struct cursor payload;
    const char *fields;
} kernel_cases[] = {
    {"a token before the SID", "kernel/Process", 2, 2, 8,
     BYTES(ZERO4 ZERO4 IDS "pointer1pointer2" SYSTEM_SID "x.exe\0c\0\0\0"),
     PROCESS "UserSID=S-1-5-18 ImageFileName=x.exe CommandLine=c"},
    {"a zeroed token before the SID", "kernel/Process", 2, 2, 4,
     BYTES(ZERO4 IDS ZERO4 ZERO4 SYSTEM_SID "x.exe\0c\0\0\0"),
     PROCESS "UserSID=S-1-5-18 ImageFileName=x.exe CommandLine=c"},
    {"the oldest image event", "kernel/Image", 10, 0, 4, BYTES("\0\1\0\0\2\0\0\0x\0\0\0"),
     "ImageBase=256 ImageSize=2 FileName=x"},
    {"a volume mapping", "kernel/SysConfigEx", 35, 0, 8, BYTES("N\0\0\0D\0\0\0"),
     "NtPath=N DosPath=D"},
    {"no SID", "kernel/Process", 2, 2, 8, BYTES(ZERO4 ZERO4 IDS ZERO4 "Idle\0\0\0"),
     PROCESS "UserSID=null ImageFileName=Idle CommandLine="},
    {"no SID, and text that starts like one", "kernel/Process", 2, 2, 4,
     BYTES(ZERO4 IDS ZERO4 "cmd\0\1\1x\0y\0z\0w\0\0\0"),
     PROCESS "UserSID=null ImageFileName=cmd CommandLine=\xC4\x81xyzw"},
    {"a cut SID", "kernel/Process", 2, 2, 4, BYTES(ZERO4 IDS "ptr1ptr2\1\1\0\0"),
     PROCESS "UserSID=- ImageFileName=- CommandLine=-"},
    {"a TCP receive", "KERNEL/tcpip", 11, 2, 8,
     BYTES("\xD2\4\0\0\x64\0\0\0\xC0\0\2\1\x0A\0\0\5\1\xBB\xC3\x50" ZERO4 ZERO4 ZERO4),
     "PID=1234 size=100 daddr=192.0.2.1 saddr=10.0.0.5 dport=443 sport=50000 seqnum=0 connid=0"},
    {"a stack", "kernel/StackWalk", 32, 2, 4, BYTES("\1\0\0\0" ZERO4 "\2\0\0\0\3\0\0\0ptr1ptr2"),
     "EventTimeStamp=1 StackProcess=2 StackThread=3 Stack=#8"},
};

static const struct schema *find_classic(struct catalog *catalog, const char *provider,
                                         uint16_t opcode, uint16_t version)
{
    struct guid guid;
    assert_true(catalog_find_provider(catalog, provider, &guid));
    struct event event = fixture_event(&guid, opcode);
    event.kind = EVENT_KIND_CLASSIC;
    event.version = version;
    return catalog_find(catalog, &event);
}

static void decodes_kernel_events(void **state)
{
    const struct kernel_case *row = *state;
    struct catalog *catalog = fixture_catalog();
    const struct schema *schema = find_classic(catalog, row->provider, row->opcode, row->version);
    for (size_t size = 0; size < row->payload.left; size++) {
        fixture_decode(schema, row->pointer_size, cursor_over(row->payload.next, size));
    }
    assert_string_equal(fixture_decode(schema, row->pointer_size, row->payload), row->fields);
    catalog_destroy(catalog);
}

/* The sizes on 64-bit Windows of the events that no recorded trace at hand has. */
static const struct size_case {
    const char *name;
    uint16_t opcode;
    uint16_t version;
    uint64_t size;
} size_cases[] = {
    {"kernel/Thread", 1, 2, 68},     {"kernel/Thread", 36, 2, 24},
    {"kernel/Thread", 36, 4, 24},    {"kernel/Thread", 50, 2, 8},
    {"kernel/DiskIo", 34, 2, 36},    {"kernel/DiskIo", 35, 2, 12},
    {"kernel/DiskIo", 37, 2, 20},    {"kernel/DiskIo", 55, 3, 52},
    {"kernel/SplitIo", 32, 2, 16},   {"kernel/FileIo", 65, 3, 28},
    {"kernel/FileIo", 67, 3, 44},    {"kernel/FileIo", 69, 3, 40},
    {"kernel/FileIo", 76, 3, 20},    {"kernel/PageFault", 10, 2, 16},
    {"kernel/PageFault", 98, 2, 24}, {"kernel/TcpIp", 10, 2, 40},
    {"kernel/TcpIp", 12, 2, 48},     {"kernel/TcpIp", 14, 2, 32},
    {"kernel/PerfInfo", 47, 2, 16},  {"kernel/PerfInfo", 68, 2, 16},
    {"kernel/PerfInfo", 67, 2, 20},  {"kernel/PerfInfo", 50, 2, 24},
};

static void has_the_documented_size(void **state)
{
    const struct size_case *row = *state;
    struct catalog *catalog = fixture_catalog();
    const struct schema *schema = find_classic(catalog, row->name, row->opcode, row->version);
    assert_non_null(schema);
    uint64_t total = 0;
    for (size_t i = 0; i < schema->top_count; i++) {
        uint64_t size = 0;
        assert_true(walk_fixed_size(&schema->fields[i], 8, &size));
        total += size;
    }
    assert_int_equal(total, row->size);
    catalog_destroy(catalog);
}

static void never_guesses_a_version(void **state)
{
    (void)state;
    struct catalog *catalog = fixture_catalog();
    assert_non_null(find_classic(catalog, "kernel/Process", 1, 4));
    assert_null(find_classic(catalog, "kernel/Process", 1, 5));
    assert_null(find_classic(catalog, "kernel/Process", 1, 4 + 256));
    assert_null(find_classic(catalog, "Microsoft-Windows-Kernel-Process", 1, 0));
    catalog_destroy(catalog);
}

#define TABLE(entry) "P:\n  guid: " TEST_GUID "\n  parts: {a: $a}\n  events:\n  - " entry

static const struct error_case {
    const char *name;
    const char *text;
    const char *message;
} error_cases[] = {
    {"type", TABLE("{ids: {1: E}, v0: 'A:wsrt'}"), "unknown type 'wsrt'; did you mean 'wstr'?"},
    {"length", TABLE("{ids: {1: E}, v0: 'A:str(B) B'}"), "'B' is neither a number nor an earlier"},
    {"length in text", TABLE("{ids: {1: E}, v0: 'B:str A:str(B)'}"), "an earlier integer field"},
    {"strings to the end", TABLE("{ids: {1: E}, v0: 'A:str[*]'}"), "must have a fixed size"},
    {"endless part", TABLE("{ids: {1: E}, v0: $a}"), "part '$a' is unknown or nested too deep"},
    {"repeat", TABLE("{ids: {1: E}, v0-1: A, v1: B}"), "version 1 is described twice"},
    {"opcodes", TABLE("{ids: {1: E}, opcodes: [1, 2], v0: A}"), "one opcode for each id"},
    {"key", TABLE("{ids: {1: E}, levle: 4}"), "'levle'"},
};

static void refuses_a_wrong_table(void **state)
{
    const struct error_case *row = *state;
    struct embedded_file file = {"table", row->text, strlen(row->text)};
    struct schema_set set;
    struct error err;
    schema_set_init(&set);
    assert_false(builtin_load(&set, &file, &err));
    assert_memory_equal(err.message, "table:5:", 8);
    assert_non_null(strstr(err.message, row->message));
    schema_set_deinit(&set);
}

static void a_table_is_loaded_or_memory_ran_out(void **state)
{
    (void)state;
    static const char text[] = "P:\n  guid: " TEST_GUID "\n  parts: {head: 'n:u16'}\n  events:\n"
                               "  - {ids: {1: Sold}, v0-1: $head a:str(n)}\n";
    for (struct sweep sweep = {0}; sweep_next(&sweep);) {
        struct schema_set set;
        struct error err;
        schema_set_init(&set);
        sweep_begin(&sweep);
        bool ok = builtin_load(&set, &(struct embedded_file){"table", text, strlen(text)}, &err);
        assert_true(sweep_end(&sweep) || ok);
        assert_true(ok ? set.schemas.count == 2 : err.kind == ERROR_KIND_MEMORY);
        schema_set_deinit(&set);
    }
}

/* All tables take thousands of allocations, so this samples them. */
static void survives_a_failed_allocation(void **state)
{
    (void)state;
    size_t used = mem_used();
    struct catalog *catalog = NULL;
    for (uint64_t nth = 1; catalog == NULL; nth += 1 + nth / 4) {
        struct error err;
        mem_fail_at(nth, nth % 2 == 0);
        catalog = catalog_create(&err);
        mem_fail_at(0, false);
        assert_true(catalog != NULL || (err.kind == ERROR_KIND_MEMORY && mem_used() == used));
    }
    assert_non_null(find_classic(catalog, "kernel/DiskIo", 10, 3));
    catalog_destroy(catalog);
}

static const struct reference_case {
    const char *name;
    size_t layouts; /* Those that the built-in tables have too. */
} reference_cases[] = {
    {"microsoft/coreclr/ClrEtwAll.man", 29},
    {"microsoft/tx/HTTP_Server.man", 17},
    {"microsoft/tx/IE_Client.man", 6},
    {"microsoft/tx/SystemEvents.man", 50},
    {"microsoft/tx/tcp.man", 3},
    {"win11-26100/Microsoft-Windows-DNS-Client.xml", 7},
    {"win11-26100/Microsoft-Windows-HttpService.xml", 9},
    {"win11-26100/Microsoft-Windows-Kernel-Disk.xml", 1},
    {"win11-26100/Microsoft-Windows-Kernel-File.xml", 6},
    {"win11-26100/Microsoft-Windows-Kernel-Network.xml", 5},
    {"win11-26100/Microsoft-Windows-Kernel-Process.xml", 11},
    {"win11-26100/Microsoft-Windows-Kernel-Registry.xml", 4},
    {"win11-26100/Microsoft-Windows-Services.xml", 1},
    {"win11-26100/Microsoft-Windows-SMBClient.xml", 4},
    {"win11-26100/Microsoft-Windows-TCPIP.xml", 1},
    {"win11-26100/Microsoft-Windows-WebIO.xml", 2},
    {"win11-26100/Microsoft-Windows-WinINet.xml", 4},
    {"win11-26100/Schannel.xml", 3},
};

static void assert_same_field(const struct schema_field *ours, const struct schema_field *theirs)
{
    uint64_t our_size = 0;
    uint64_t their_size = 0;
    assert_string_equal(ours->name, theirs->name);
    assert_int_equal(schema_field_type(ours), schema_field_type(theirs));
    assert_int_equal(ours->out_type == FIELD_OUT_PORT, theirs->out_type == FIELD_OUT_PORT);
    assert_int_equal(walk_fixed_size(ours, 4, &our_size), walk_fixed_size(theirs, 4, &their_size));
    assert_int_equal(our_size, their_size);
    assert_true(ours->in_type == theirs->in_type ||
                (ours->in_type == FIELD_IN_HEX32 && theirs->in_type == FIELD_IN_UINT32) ||
                (ours->in_type == FIELD_IN_HEX64 && theirs->in_type == FIELD_IN_UINT64));
    assert_int_equal(ours->length.kind, theirs->length.kind);
    assert_int_equal(ours->length.value, theirs->length.value);
    assert_int_equal(ours->count.kind, theirs->count.kind);
}

/* Returns whether the reference has a layout to compare. */
static bool assert_same_event(const struct schema *ours, const struct schema *theirs)
{
    assert_int_equal(ours->level, theirs->level);
    assert_int_equal(ours->opcode, theirs->opcode);
    assert_int_equal(ours->keywords & ~theirs->keywords, 0);
    assert_int_equal(ours->keywords == 0, theirs->keywords == 0);
    if (theirs->layout_unknown) {
        return false;
    }
    assert_int_equal(ours->top_count, theirs->top_count);
    for (size_t i = 0; i < ours->top_count; i++) {
        assert_same_field(&ours->fields[i], &theirs->fields[i]);
    }
    return true;
}

static void agrees_with_the_reference_manifest(void **state)
{
    const struct reference_case *row = *state;
    char relative[128];
    char path[1024];
    (void)snprintf(relative, sizeof relative, "manifests/%s", row->name);
    unit_shared_path(path, sizeof path, relative);

    struct schema_set reference;
    struct error err;
    schema_set_init(&reference);
    assert_true(manifest_load(&reference, path, &err));
    struct catalog *catalog = fixture_catalog();
    size_t layouts = 0;
    for (const struct schema **theirs = map_oldest(&reference.schemas); theirs != NULL;
         theirs = map_newer(theirs)) {
        struct event event = fixture_event(&(*theirs)->provider, (*theirs)->id);
        event.version = (*theirs)->version;
        const struct schema *ours = catalog_find(catalog, &event);
        layouts += ours != NULL && assert_same_event(ours, *theirs);
    }
    assert_int_equal(layouts, row->layouts);
    catalog_destroy(catalog);
    schema_set_deinit(&reference);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(decodes_kernel_events, kernel_cases),
        UNIT_ROWS(has_the_documented_size, size_cases),
        UNIT_TEST(never_guesses_a_version),
        UNIT_ROWS(refuses_a_wrong_table, error_cases),
        UNIT_TEST(a_table_is_loaded_or_memory_ran_out),
        UNIT_TEST(survives_a_failed_allocation),
        UNIT_ROWS(agrees_with_the_reference_manifest, reference_cases),
    };
    return UNIT_RUN(tests);
}
