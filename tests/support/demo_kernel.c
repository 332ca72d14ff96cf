/* demo_kernel.c: processes, disks, page faults and CPU samples. */
#include "support/demo.h"

enum { DISK_OPERATIONS = 900, HARD_FAULTS = 60, JOBS = 5, SAMPLES = 2000 };
enum { TICK_NS = 100, PAGE_BYTES = 4096, MODULE_BYTES = 1 << 20, FIRST_JOB_PID = 7000 };
enum { GROUP_CONFIG = 0x0B, GROUP_PERF_INFO = 0x0F, GROUP_IMAGE = 0x14, GROUP_STACK_WALK = 0x18 };

static const struct process {
    uint32_t pid;
    const char *name;
} processes[] = {
    {PID_SYSTEM, "System"}, {PID_SVCHOST, "svchost.exe"}, {PID_SQL, "sqlservr.exe"},
    {PID_SHOP, "w3wp.exe"}, {PID_API, "w3wp.exe"},
};

static void add_process(struct demo *demo, uint8_t opcode, uint32_t pid, const char *name)
{
    static const uint8_t local_system[] = {1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0};
    demo_add(demo, demo_kernel_record(TRACE_HEADER_SYSTEM, TRACE_GROUP_PROCESS, opcode, 4),
             PAYLOAD(PUT_POINTER(KERNEL_ADDRESS + pid), PUT_U32(pid),
                     PUT_U32(pid > PID_SVCHOST ? PID_SVCHOST : 0), PUT_U32(0),
                     PUT_U32(opcode == OPCODE_END ? 0 : 259), PUT_POINTER(0x1AD000), PUT_U32(0),
                     PUT_POINTER(KERNEL_ADDRESS + 0x1230), PUT_POINTER(0),
                     PUT_BYTES(local_system, sizeof local_system), PUT_ANSI(name), PUT_UTF16(name),
                     PUT_UTF16(""), PUT_UTF16("")));
}

static void add_thread(struct demo *demo, uint8_t opcode, uint32_t pid)
{
    demo_add(demo, demo_kernel_record(TRACE_HEADER_SYSTEM, TRACE_GROUP_THREAD, opcode, 3),
             PAYLOAD(PUT_U32(pid), PUT_U32(pid + 4), PUT_ZEROS(7 * sizeof(uint64_t)), PUT_U32(0),
                     PUT_U8(8), PUT_U8(5), PUT_U8(2), PUT_U8(0)));
}

static void write_rundown(struct demo *demo, uint32_t number)
{
    add_process(demo, OPCODE_RUNDOWN, processes[number].pid, processes[number].name);
    add_thread(demo, OPCODE_RUNDOWN, processes[number].pid);
}

static const char *job_name(uint32_t number)
{
    return number % 2 == 0 ? "powershell.exe" : "appcmd.exe";
}

static void write_job_start(struct demo *demo, uint32_t number)
{
    add_process(demo, OPCODE_START, FIRST_JOB_PID + 8 * number, job_name(number));
    add_thread(demo, OPCODE_START, FIRST_JOB_PID + 8 * number);
    demo->totals.process_starts++;
}

static void write_job_end(struct demo *demo, uint32_t number)
{
    add_thread(demo, OPCODE_END, FIRST_JOB_PID + 8 * number);
    add_process(demo, OPCODE_END, FIRST_JOB_PID + 8 * number, job_name(number));
    demo->totals.process_exits++;
}

static void write_disk_operation(struct demo *demo, uint32_t number)
{
    static const uint32_t owners[] = {PID_SQL, PID_SQL, PID_SQL, PID_SHOP, PID_SYSTEM};
    uint32_t pid = owners[demo_draw(number, OWNER, COUNT_OF(owners))];
    bool is_write = pid == PID_SYSTEM || demo_draw(number, DIRECTION, 4) == 0;
    uint32_t bytes = (uint32_t)PAGE_BYTES << demo_draw(number, SIZE, 6);
    demo_add(demo,
             demo_kernel_record(TRACE_HEADER_PERFINFO, TRACE_GROUP_DISK_IO, is_write ? 11 : 10, 3),
             PAYLOAD(PUT_U32(pid == PID_SQL), PUT_U32(0x60043), PUT_U32(bytes), PUT_U32(0),
                     PUT_U64((uint64_t)number << 20), PUT_POINTER(KERNEL_ADDRESS + pid),
                     PUT_POINTER(KERNEL_ADDRESS + number),
                     PUT_U64(demo_draw_duration_ns(number, 250) / TICK_NS), PUT_U32(pid + 4)));
    demo->totals.disk_operations[is_write]++;
    demo->totals.disk_bytes[is_write] += bytes;
}

static void write_hard_fault(struct demo *demo, uint32_t number)
{
    uint32_t pid = processes[1 + demo_draw(number, OWNER, COUNT_OF(processes) - 1)].pid;
    int64_t began =
        trace_writer_stamp(demo->writer, demo->now_ns - demo_draw_duration_ns(number, 300));
    demo_add(demo, demo_kernel_record(TRACE_HEADER_PERFINFO, TRACE_GROUP_PAGE_FAULT, 32, 2),
             PAYLOAD(PUT_U64(began), PUT_U64((uint64_t)number * PAGE_BYTES),
                     PUT_POINTER(0x7FF600001000), PUT_POINTER(KERNEL_ADDRESS + pid),
                     PUT_U32(pid + 4), PUT_U32(PAGE_BYTES)));
    demo->totals.hard_faults++;
}

static void write_hardware(struct demo *demo, uint32_t number)
{
    (void)number;
    demo_add(demo, demo_kernel_record(TRACE_HEADER_SYSTEM, GROUP_CONFIG, 10, 2),
             PAYLOAD(PUT_U32(2600), PUT_U32(CPUS), PUT_U32(16384), PUT_U32(PAGE_BYTES),
                     PUT_U32(65536), PUT_ZEROS((size_t)2 * (256 + 134)), PUT_POINTER(0)));
}

/* Each process's modules, from its outermost frames to its innermost. */
static const struct busy_process {
    uint32_t pid;
    const char *modules[4];
} busy[] = {
    {PID_SHOP, {"ntdll.dll", "iiscore.dll", "clr.dll", "System.Web.ni.dll"}},
    {PID_SQL, {"ntdll.dll", "sqldk.dll", "sqllang.dll", "sqlmin.dll"}},
    {PID_API, {"ntdll.dll", "iiscore.dll", "clr.dll", "System.Data.ni.dll"}},
    {PID_SVCHOST, {"ntdll.dll", "svchost.exe", "iisw3adm.dll", "rpcrt4.dll"}},
};

static uint64_t module_base(uint32_t module)
{
    return UINT64_C(0x7FF800000000) + (uint64_t)module * MODULE_BYTES;
}

static void write_modules(struct demo *demo, uint32_t number)
{
    for (uint32_t i = 0; i < COUNT_OF(busy[number].modules); i++) {
        demo_add(demo, demo_kernel_record(TRACE_HEADER_SYSTEM, GROUP_IMAGE, OPCODE_RUNDOWN, 2),
                 PAYLOAD(PUT_POINTER(module_base(i)), PUT_POINTER(MODULE_BYTES),
                         PUT_U32(busy[number].pid), PUT_ZEROS(36),
                         PUT_UTF16(busy[number].modules[i])));
    }
}

static void write_sample(struct demo *demo, uint32_t number)
{
    uint32_t pid = busy[demo_draw(number, OWNER, 8) * demo_draw(number, SITE, 8) / 13].pid;
    uint64_t frames[2 * COUNT_OF(busy->modules)];
    uint32_t depth = COUNT_OF(frames) - demo_draw(number, SIZE, 4) * demo_draw(number, URL, 4) / 2;
    for (uint32_t i = 0; i < depth; i++) {
        uint32_t callee = i >= 3 && demo_draw(number * 8 + i, SPREAD, 4) == 0;
        frames[depth - 1 - i] =
            module_base(i / 2) + 16 * (uint64_t)demo_draw(2 * i + callee, SIZE, 60000);
    }
    demo_add(demo, demo_kernel_record(TRACE_HEADER_PERFINFO, GROUP_PERF_INFO, 46, 2),
             PAYLOAD(PUT_POINTER(frames[0]), PUT_U32(pid + 4), PUT_U16(1), PUT_U16(0)));
    demo_add(demo, demo_kernel_record(TRACE_HEADER_PERFINFO, GROUP_STACK_WALK, 32, 2),
             PAYLOAD(PUT_U64(trace_writer_stamp(demo->writer, demo->now_ns)), PUT_U32(pid),
                     PUT_U32(pid + 4), PUT_BYTES(frames, depth * sizeof *frames)));
}

void demo_schedule_kernel(struct demo *demo)
{
    for (uint32_t i = 0; i < COUNT_OF(processes); i++) {
        demo_schedule(demo, NS_PER_MS, write_rundown, i);
    }
    for (uint32_t i = 0; i < JOBS; i++) {
        int64_t start = demo_draw_time_ns(i, JOBS + 1);
        demo_schedule(demo, start, write_job_start, i);
        demo_schedule(demo, start + demo_draw_duration_ns(i, 300000), write_job_end, i);
    }
    for (uint32_t i = 0; i < COUNT_OF(busy); i++) {
        demo_schedule(demo, NS_PER_MS, write_modules, i);
    }
    demo_schedule(demo, NS_PER_MS, write_hardware, 0);
    /* The load on the processors comes in three waves. */
    for (uint32_t i = 0; i < SAMPLES; i++) {
        int64_t swell_ns = (int64_t)demo_draw(i, SLOW, 3) * 17 * NS_PER_SECOND;
        int64_t spread_ms = demo_draw(i, WHEN, 8000) + demo_draw(i, DELAY, 8000);
        demo_schedule(demo, NS_PER_SECOND + swell_ns + spread_ms * NS_PER_MS, write_sample, i);
    }
    demo_schedule_evenly(demo, write_disk_operation, DISK_OPERATIONS);
    demo_schedule_evenly(demo, write_hard_fault, HARD_FAULTS);
}
