/* session_windows.c: the calls of api.h that control and consume sessions. */
#include <windows.h>

#include <assert.h>
#include <evntcons.h>
#include <evntrace.h>

#include "base/mem.h"
#include "base/win32.h"
#include "etw/api.h"

enum { NAME_UNITS = 1025, USUAL_SESSION_LIMIT = 64, HIGHEST_SESSION_LIMIT = 256 };

/* MinGW's headers lack these. */
#define FILTER_TYPE_PID 0x80000004U
#define FILTER_TYPE_EVENT_ID 0x80000200U
#define FILTER_TYPE_STACKWALK 0x80001000U

#define SAME_PLACE(ours, member, theirs, their_member) \
    static_assert(offsetof(struct ours, member) == offsetof(theirs, their_member), #member)

static_assert(sizeof(struct etw_record) == sizeof(EVENT_RECORD), "etw_record");
SAME_PLACE(etw_record, flags, EVENT_RECORD, EventHeader.Flags);
SAME_PLACE(etw_record, tid, EVENT_RECORD, EventHeader.ThreadId);
SAME_PLACE(etw_record, stamp, EVENT_RECORD, EventHeader.TimeStamp);
SAME_PLACE(etw_record, provider, EVENT_RECORD, EventHeader.ProviderId);
SAME_PLACE(etw_record, id, EVENT_RECORD, EventHeader.EventDescriptor.Id);
SAME_PLACE(etw_record, opcode, EVENT_RECORD, EventHeader.EventDescriptor.Opcode);
SAME_PLACE(etw_record, keywords, EVENT_RECORD, EventHeader.EventDescriptor.Keyword);
SAME_PLACE(etw_record, activity, EVENT_RECORD, EventHeader.ActivityId);
SAME_PLACE(etw_record, cpu, EVENT_RECORD, BufferContext);
SAME_PLACE(etw_record, item_count, EVENT_RECORD, ExtendedDataCount);
SAME_PLACE(etw_record, items, EVENT_RECORD, ExtendedData);
SAME_PLACE(etw_record, payload, EVENT_RECORD, UserData);
static_assert(sizeof(struct etw_item) == sizeof(EVENT_HEADER_EXTENDED_DATA_ITEM), "etw_item");
SAME_PLACE(etw_item, type, EVENT_HEADER_EXTENDED_DATA_ITEM, ExtType);
SAME_PLACE(etw_item, size, EVENT_HEADER_EXTENDED_DATA_ITEM, DataSize);
SAME_PLACE(etw_item, data, EVENT_HEADER_EXTENDED_DATA_ITEM, DataPtr);
static_assert(ETW_QUERY == EVENT_TRACE_CONTROL_QUERY && ETW_STOP == EVENT_TRACE_CONTROL_STOP &&
                  ETW_UPDATE == EVENT_TRACE_CONTROL_UPDATE &&
                  ETW_FLUSH == EVENT_TRACE_CONTROL_FLUSH,
              "etw_control");

/* Every call overwrites its block, so each builds a new one. */
struct block {
    EVENT_TRACE_PROPERTIES properties;
    WCHAR name[NAME_UNITS];
    WCHAR file[NAME_UNITS];
    WCHAR end; /* Stays 0, and lies outside what Windows is told of. */
};

static void block_init(struct block *block, bool has_file_name)
{
    memset(block, 0, sizeof *block);
    block->properties.Wnode.BufferSize = offsetof(struct block, end);
    block->properties.Wnode.Flags = WNODE_FLAG_TRACED_GUID;
    block->properties.LoggerNameOffset = offsetof(struct block, name);
    block->properties.LogFileNameOffset = has_file_name ? offsetof(struct block, file) : 0;
}

static void write_settings(EVENT_TRACE_PROPERTIES *properties, const struct etw_session *session)
{
    memcpy(&properties->Wnode.Guid, &session->guid, sizeof session->guid);
    properties->Wnode.ClientContext = session->clock;
    properties->LogFileMode = session->mode;
    properties->EnableFlags = session->kernel_flags;
    properties->BufferSize = session->buffer_kib;
    properties->MinimumBuffers = session->min_buffers;
    properties->MaximumBuffers = session->max_buffers;
    properties->FlushTimer = session->flush_seconds;
    properties->MaximumFileSize = session->max_file_size;
}

static struct etw_session read_session(const struct block *block)
{
    const EVENT_TRACE_PROPERTIES *properties = &block->properties;
    struct etw_session session = {
        .clock = properties->Wnode.ClientContext,
        .mode = properties->LogFileMode,
        .kernel_flags = properties->EnableFlags,
        .buffer_kib = properties->BufferSize,
        .min_buffers = properties->MinimumBuffers,
        .max_buffers = properties->MaximumBuffers,
        .flush_seconds = properties->FlushTimer,
        .max_file_size = properties->MaximumFileSize,
        .handle = properties->Wnode.HistoricalContext,
        .thread_id = (uintptr_t)properties->LoggerThreadId,
        .buffers = properties->NumberOfBuffers,
        .free_buffers = properties->FreeBuffers,
        .events_lost = properties->EventsLost,
        .buffers_written = properties->BuffersWritten,
        .log_buffers_lost = properties->LogBuffersLost,
        .realtime_buffers_lost = properties->RealTimeBuffersLost,
    };
    memcpy(&session.guid, &properties->Wnode.Guid, sizeof session.guid);
    win32_narrow(block->file, session.file, sizeof session.file);
    return session;
}

uint32_t etw_start(const char *name, const struct etw_session *settings, uint64_t *handle)
{
    WCHAR wide[NAME_UNITS];
    if (!win32_widen(name, wide, NAME_UNITS)) {
        return ETW_INVALID_PARAMETER;
    }
    struct block block;
    block_init(&block, settings->file[0] != '\0');
    if (!win32_widen(settings->file, block.file, NAME_UNITS)) {
        return ETW_BAD_PATH;
    }
    write_settings(&block.properties, settings);
    return StartTraceW(handle, wide, &block.properties);
}

uint32_t etw_control(const char *name, enum etw_control control, struct etw_session *session)
{
    WCHAR wide[NAME_UNITS];
    if (!win32_widen(name, wide, NAME_UNITS)) {
        return ETW_INVALID_PARAMETER;
    }
    struct block block;
    block_init(&block, control == ETW_QUERY || control == ETW_STOP);
    if (control == ETW_UPDATE) {
        write_settings(&block.properties, session);
    }
    ULONG code = ControlTraceW(0, wide, &block.properties, control);
    if (code == ERROR_SUCCESS || code == ERROR_MORE_DATA) {
        *session = read_session(&block);
    }
    return code;
}

uint32_t etw_save(const char *name, const char *path)
{
    WCHAR wide[NAME_UNITS];
    if (!win32_widen(name, wide, NAME_UNITS)) {
        return ETW_INVALID_PARAMETER;
    }
    struct block block;
    block_init(&block, true);
    if (!win32_widen(path, block.file, NAME_UNITS)) {
        return ETW_BAD_PATH;
    }
    return ControlTraceW(0, wide, &block.properties, EVENT_TRACE_CONTROL_FLUSH);
}

static void visit_block(const struct block *block, etw_session_visitor *visit, void *context)
{
    char name[ETW_PATH_SIZE];
    win32_narrow(block->name, name, sizeof name);
    struct etw_session session = read_session(block);
    visit(context, name, &session);
}

static ULONG query_all(struct block *blocks, ULONG room, ULONG *count)
{
    EVENT_TRACE_PROPERTIES *pointers[HIGHEST_SESSION_LIMIT];
    for (size_t i = 0; i < room; i++) {
        block_init(&blocks[i], true);
        pointers[i] = &blocks[i].properties;
    }
    return QueryAllTracesW(pointers, room, count);
}

uint32_t etw_list(etw_session_visitor *visit, void *context)
{
    struct block *blocks = mem_alloc_source(HIGHEST_SESSION_LIMIT * sizeof *blocks);
    if (blocks == NULL) {
        return ETW_NO_MEMORY;
    }
    /* Room for more than the host's limit is refused, and that limit can be half the usual. */
    ULONG room = USUAL_SESSION_LIMIT;
    ULONG count = 0;
    ULONG code = query_all(blocks, room, &count);
    if (code == ERROR_INVALID_PARAMETER) {
        room /= 2;
        code = query_all(blocks, room, &count);
    }
    while (code == ERROR_MORE_DATA && count > room && count <= HIGHEST_SESSION_LIMIT) {
        room = count;
        code = query_all(blocks, room, &count);
    }
    bool is_filled = code == ERROR_SUCCESS || code == ERROR_MORE_DATA;
    for (size_t i = 0; is_filled && i < count && i < room; i++) {
        visit_block(&blocks[i], visit, context);
    }
    mem_free(blocks);
    return code;
}

uint32_t etw_set_kernel_stacks(uint64_t handle, const struct kernel_stack_event *events,
                               size_t count)
{
    CLASSIC_EVENT_ID ids[ETW_MAX_KERNEL_STACKS] = {0};
    if (count > ETW_MAX_KERNEL_STACKS) {
        return ETW_INVALID_PARAMETER;
    }
    for (size_t i = 0; i < count; i++) {
        memcpy(&ids[i].EventGuid, &events[i].class_guid, sizeof(GUID));
        ids[i].Type = events[i].opcode;
    }
    return TraceSetInformation(handle, TraceStackTracingInfo, ids, (ULONG)(count * sizeof *ids));
}

static EVENT_FILTER_DESCRIPTOR describe_ids(const struct etw_id_filter *filter, ULONG type)
{
    size_t size = offsetof(struct etw_id_filter, ids) + filter->count * sizeof *filter->ids;
    return (EVENT_FILTER_DESCRIPTOR){(uintptr_t)filter, (ULONG)size, type};
}

uint32_t etw_control_provider(uint64_t handle, const struct guid *provider,
                              enum etw_provider_control control, const struct etw_enable *settings,
                              uint32_t timeout_ms)
{
    EVENT_FILTER_DESCRIPTOR filters[3];
    ULONG count = 0;
    if (settings->pid_count > 0) {
        filters[count++] = (EVENT_FILTER_DESCRIPTOR){
            (uintptr_t)settings->pids, settings->pid_count * (ULONG)sizeof *settings->pids,
            FILTER_TYPE_PID};
    }
    if (settings->ids.count > 0) {
        filters[count++] = describe_ids(&settings->ids, FILTER_TYPE_EVENT_ID);
    }
    if (settings->stack_ids.count > 0) {
        filters[count++] = describe_ids(&settings->stack_ids, FILTER_TYPE_STACKWALK);
    }
    ENABLE_TRACE_PARAMETERS parameters = {
        .Version = ENABLE_TRACE_PARAMETERS_VERSION_2,
        .EnableProperty = settings->properties,
        .EnableFilterDesc = count > 0 ? filters : NULL,
        .FilterDescCount = count,
    };
    GUID guid;
    memcpy(&guid, provider, sizeof guid);
    return EnableTraceEx2(handle, &guid, control, settings->level, settings->any, settings->all,
                          timeout_ms, &parameters);
}

static void WINAPI receive(EVENT_RECORD *theirs)
{
    const struct etw_consumer *consumer = theirs->UserContext;
    struct etw_record record;
    memcpy(&record, theirs, sizeof record);
    consumer->receive(consumer->context, &record);
}

uint32_t etw_consumer_open(struct etw_consumer *consumer, const char *name)
{
    WCHAR wide[NAME_UNITS];
    if (!win32_widen(name, wide, NAME_UNITS)) {
        return ETW_INVALID_PARAMETER;
    }
    EVENT_TRACE_LOGFILEW logfile;
    memset(&logfile, 0, sizeof logfile);
    logfile.LoggerName = wide;
    logfile.ProcessTraceMode = PROCESS_TRACE_MODE_REAL_TIME | PROCESS_TRACE_MODE_EVENT_RECORD;
    if (consumer->wants_raw_stamps) {
        logfile.ProcessTraceMode |= PROCESS_TRACE_MODE_RAW_TIMESTAMP;
    }
    logfile.EventRecordCallback = receive;
    logfile.Context = consumer;
    consumer->handle = OpenTraceW(&logfile);
    return consumer->handle == UINT64_MAX ? GetLastError() : ETW_OK;
}

uint32_t etw_consumer_run(struct etw_consumer *consumer)
{
    TRACEHANDLE handle = consumer->handle;
    return ProcessTrace(&handle, 1, NULL, NULL);
}

void etw_consumer_close(struct etw_consumer *consumer)
{
    CloseTrace(consumer->handle);
}
