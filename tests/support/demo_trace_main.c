/* demo_trace OUT.etl [REQUESTS]: writes a synthetic minute in the life of an IIS web server, and
 * prints the totals of what it wrote as "name value" lines. The same arguments give the same
 * file. */
#include <inttypes.h>
#include <stdlib.h>

#include "support/demo.h"

enum { DEFAULT_REQUESTS = 3000, MAX_REQUESTS = 1000000 };

static void print_total(const char *name, uint64_t value)
{
    printf("%s %" PRIu64 "\n", name, value);
}

static void print_totals(const struct totals *totals, uint32_t requests)
{
    print_total("records", totals->records);
    print_total("requests", requests);
    for (int status = 0; status < STATUS_LIMIT; status++) {
        if (totals->requests[status] > 0) {
            printf("requests_%d %" PRIu64 "\n", status, totals->requests[status]);
        }
    }
    print_total("requests_over_1s", totals->slow_requests);
    print_total("request_duration_ns", totals->request_ns);
    print_total("tcp_accepts", totals->tcp_accepts);
    print_total("disk_reads", totals->disk_operations[0]);
    print_total("disk_writes", totals->disk_operations[1]);
    print_total("disk_bytes_read", totals->disk_bytes[0]);
    print_total("disk_bytes_written", totals->disk_bytes[1]);
    print_total("hard_faults", totals->hard_faults);
    print_total("process_starts", totals->process_starts);
    print_total("process_exits", totals->process_exits);
    print_total("collections",
                totals->collections[0] + totals->collections[1] + totals->collections[2]);
    for (size_t i = 0; i < COUNT_OF(totals->collections); i++) {
        printf("collections_gen%zu %" PRIu64 "\n", i, totals->collections[i]);
    }
    print_total("gc_pause_ns", totals->pause_ns);
    print_total("exceptions", totals->exceptions);
    print_total("checkouts", totals->checkouts);
    print_total("checkout_ns", totals->checkout_ns);
}

/* 0 if the text is not a valid count. */
static uint32_t parse_requests(const char *text)
{
    char *end = NULL;
    unsigned long count = strtoul(text, &end, 10);
    return *end == '\0' && count <= MAX_REQUESTS ? (uint32_t)count : 0;
}

int main(int argc, char **argv)
{
    uint32_t requests = argc == 3 ? parse_requests(argv[2]) : DEFAULT_REQUESTS;
    if (argc < 2 || argc > 3 || argv[1][0] == '-' || requests == 0) {
        (void)fprintf(stderr, "usage: demo_trace OUT.etl [REQUESTS, from 1 to %d]\n", MAX_REQUESTS);
        return 2;
    }
    struct demo demo = {0};
    demo_schedule_requests(&demo, requests);
    demo_schedule_kernel(&demo);
    demo_schedule_dotnet(&demo);
    demo_schedule_shop(&demo);
    bool ok = !demo.steps.failed && demo_write_steps(&demo, argv[1]);
    buffer_deinit(&demo.steps);
    if (!ok) {
        (void)fprintf(stderr, "demo_trace: cannot write %s\n", argv[1]);
        return 1;
    }
    print_totals(&demo.totals, requests);
    return 0;
}
