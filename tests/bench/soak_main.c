/* soak_main.c: writes the trace of soak.py, and prints what it holds as JSON.
 *
 *     bench_soak EVENTS FILE
 *
 * A round of 10 ms starts a process and two requests, with ids and names that no round had before.
 * One request is answered, one never is, and three processes of four never exit. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "support/trace_writer.h"

enum { CPUS = 4, ROUND_NS = 10000000, EVENT_GAP_NS = 100000 };
enum { PROCESS_START = 1, PROCESS_END = 2, RECEIVE = 1, PARSE = 2, DELIVER = 3, SENT = 12 };
enum { ROUNDS_PER_LONG_URL = 50000, LONG_URL_LENGTH = 5000 };

static const struct guid http = GUID_INIT(0xdd5ef90a, 0x6398, 0x47a4, 0xad34, 0x4dcecdef795f);

struct soak {
    struct trace_writer *writer;
    uint64_t round;
    int64_t at_ns;
    uint64_t events;
    uint64_t requests;
    uint64_t long_urls;
};

static uint32_t pid_of(const struct soak *soak)
{
    return (uint32_t)(4 * (soak->round + 2));
}

static void add(struct soak *soak, struct trace_record record, struct payload payload)
{
    record.at_ns = soak->at_ns += EVENT_GAP_NS;
    record.cpu = (uint16_t)(soak->round % CPUS);
    record.pid = pid_of(soak);
    trace_writer_add(soak->writer, &record, payload);
    soak->events++;
}

static void add_process(struct soak *soak, uint8_t opcode, const char *name)
{
    add(soak,
        (struct trace_record){.header = TRACE_HEADER_SYSTEM,
                              .group = TRACE_GROUP_PROCESS,
                              .opcode = opcode,
                              .version = 3},
        PAYLOAD(PUT_POINTER(0), PUT_U32(pid_of(soak)), PUT_ZEROS(12), PUT_POINTER(0), PUT_U32(0),
                PUT_ANSI(name), PUT_UTF16("")));
}

static void add_request(struct soak *soak, const char *pool, const char *url, bool is_answered)
{
    uint64_t id = ++soak->requests;
    struct guid activity = {{1}};
    memcpy(activity.bytes + 8, &id, sizeof id);
    add(soak, (struct trace_record){.provider = &http, .id = RECEIVE, .related = &activity},
        PAYLOAD(PUT_U64(id), PUT_U64(1), PUT_U32(0)));
    add(soak, (struct trace_record){.provider = &http, .id = PARSE, .activity = &activity},
        PAYLOAD(PUT_POINTER(0), PUT_U32(4), PUT_UTF16(url)));
    add(soak, (struct trace_record){.provider = &http, .id = DELIVER, .activity = &activity},
        PAYLOAD(PUT_POINTER(0), PUT_U64(id), PUT_U32(1), PUT_UTF16(pool), PUT_UTF16(""),
                PUT_U32(0)));
    if (is_answered) {
        add(soak, (struct trace_record){.provider = &http, .id = SENT, .activity = &activity},
            PAYLOAD(PUT_U64(id), PUT_U16(200)));
    }
}

static void add_round(struct soak *soak)
{
    char name[32];
    char url[LONG_URL_LENGTH + 1];
    (void)snprintf(name, sizeof name, "p%" PRIu64, soak->round);
    (void)snprintf(url, sizeof url, "http://s/%s", name);
    soak->at_ns = (int64_t)soak->round * ROUND_NS;
    add_process(soak, PROCESS_START, name);
    add_request(soak, name, url, true);
    if (soak->round % ROUNDS_PER_LONG_URL == 0) {
        memset(url, 'x', LONG_URL_LENGTH);
        url[LONG_URL_LENGTH] = '\0';
        soak->long_urls++;
    }
    add_request(soak, name, url, false);
    if (soak->round % 4 == 0) {
        add_process(soak, PROCESS_END, name);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        (void)fputs("usage: bench_soak EVENTS FILE\n", stderr);
        return 2;
    }
    struct soak soak = {
        .writer = trace_writer_open(argv[2], &(struct trace_options){.compressed = true})};
    for (uint64_t wanted = strtoull(argv[1], NULL, 10); soak.events < wanted; soak.round++) {
        add_round(&soak);
    }
    printf("{\"events\": %" PRIu64 ", \"rounds\": %" PRIu64 ", \"long_urls\": %" PRIu64 "}\n",
           soak.events, soak.round, soak.long_urls);
    return trace_writer_close(soak.writer) ? EXIT_SUCCESS : EXIT_FAILURE;
}
