/* Hands records to a consumer. A payload ends at a page that cannot be read, and all of a record is
 * overwritten when its callback returns. */
#include "shim.h"

#include <evntrace.h>

#include <evntcons.h>
#include <string.h>

enum { MAX_ITEMS = 32, ROOM_BYTES = 128 * 1024, GUARD_BYTES = 4096, POISON = 0xDD };

struct item_header {
    uint16_t type;
    uint16_t size;
};

/* On the wire: the record up to its pointers, each item after an item_header, the payload. */
static const uint8_t *deliver_one(const EVENT_TRACE_LOGFILEW *logfile, const uint8_t *next,
                                  uint8_t *room, const LARGE_INTEGER *stamp)
{
    EVENT_RECORD *record = (EVENT_RECORD *)room;
    EVENT_HEADER_EXTENDED_DATA_ITEM *items = (EVENT_HEADER_EXTENDED_DATA_ITEM *)(record + 1);
    uint8_t *data = (uint8_t *)(items + MAX_ITEMS);
    memcpy(record, next, offsetof(EVENT_RECORD, ExtendedData));
    next += offsetof(EVENT_RECORD, ExtendedData);
    if (stamp != NULL) {
        record->EventHeader.TimeStamp = *stamp;
    }
    if (record->ExtendedDataCount > MAX_ITEMS) {
        link_die("a record has too many extended items");
    }
    for (size_t i = 0; i < record->ExtendedDataCount; i++) {
        struct item_header header;
        memcpy(&header, next, sizeof header);
        items[i] = (EVENT_HEADER_EXTENDED_DATA_ITEM){
            .ExtType = header.type, .DataSize = header.size, .DataPtr = (uintptr_t)data};
        items[i].Linkage = i + 1 < record->ExtendedDataCount;
        memcpy(data, next + sizeof header, header.size);
        next += sizeof header + header.size;
        data += (header.size + 7U) & ~7U;
    }
    size_t size = record->UserDataLength;
    uint8_t *payload = memcpy(room + ROOM_BYTES - size, next, size);
    record->ExtendedData = record->ExtendedDataCount > 0 ? items : NULL;
    record->UserData = size > 0 ? payload : NULL;
    record->UserContext = logfile->Context;

    if (logfile->EventRecordCallback != NULL) {
        logfile->EventRecordCallback(record);
    }
    memset(room, POISON, (size_t)(data - room));
    memset(payload, POISON, size);
    return next + size;
}

static uint8_t *allocate_room(void)
{
    uint8_t *room = VirtualAlloc(NULL, ROOM_BYTES + GUARD_BYTES, MEM_RESERVE, PAGE_NOACCESS);
    if (room == NULL || VirtualAlloc(room, ROOM_BYTES, MEM_COMMIT, PAGE_READWRITE) == NULL) {
        link_die("no memory for a record");
    }
    return room;
}

static EVENT_TRACE_LOGFILEW deliver_records(const uint8_t *bytes, size_t size, uint8_t *room,
                                            const LARGE_INTEGER *stamp)
{
    EVENT_TRACE_LOGFILEW logfile;
    memcpy(&logfile, bytes, sizeof logfile);
    for (const uint8_t *next = bytes + sizeof logfile; next < bytes + size;) {
        next = deliver_one(&logfile, next, room, stamp);
    }
    return logfile;
}

static bool end_buffer(EVENT_TRACE_LOGFILEW logfile)
{
    return logfile.BufferCallback == NULL || logfile.BufferCallback(&logfile) != FALSE;
}

bool records_deliver(const uint8_t *bytes, size_t size)
{
    uint8_t *room = allocate_room();
    EVENT_TRACE_LOGFILEW logfile = deliver_records(bytes, size, room, NULL);
    VirtualFree(room, 0, MEM_RELEASE);
    return end_buffer(logfile);
}

bool records_repeat(const uint8_t *bytes, size_t size, uint32_t rounds, uint32_t per_second)
{
    uint8_t *room = allocate_room();
    bool wants_more = true;
    LARGE_INTEGER start;
    LARGE_INTEGER now;
    clock_counter(&start);
    for (int64_t round = 0; wants_more && round < rounds; round++) {
        int64_t due = start.QuadPart + round * page->frequency / per_second;
        for (clock_counter(&now); now.QuadPart < due; clock_counter(&now)) {
            Sleep(1);
        }
        wants_more = end_buffer(deliver_records(bytes, size, room, &now));
    }
    VirtualFree(room, 0, MEM_RELEASE);
    return wants_more;
}
