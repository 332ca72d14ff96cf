#include "doctor/listener.h"

#include <winsock2.h>
#include <ws2tcpip.h>

#include <iphlpapi.h>

#include "base/mem.h"

enum { FIRST_BYTES = 16 * 1024, ATTEMPTS = 3 };

/* NULL if it cannot be had. The table can grow between two calls. */
static void *read_table(ULONG family)
{
    DWORD size = FIRST_BYTES;
    DWORD code = ERROR_INSUFFICIENT_BUFFER;
    for (int i = 0; i < ATTEMPTS && code == ERROR_INSUFFICIENT_BUFFER; i++) {
        void *table = mem_zalloc(size);
        if (table == NULL) {
            return NULL;
        }
        code = GetExtendedTcpTable(table, &size, FALSE, family, TCP_TABLE_OWNER_PID_LISTENER, 0);
        if (code == NO_ERROR) {
            return table;
        }
        mem_free(table);
    }
    return NULL;
}

struct search {
    uint16_t port; /* In network order, as the tables have it. */
    uint32_t preferred;
    uint32_t found;
};

static void offer(struct search *search, DWORD port, DWORD pid)
{
    if ((uint16_t)port == search->port && pid != 0 &&
        (search->found == 0 || pid == search->preferred)) {
        search->found = pid;
    }
}

uint32_t listener_find(uint16_t port, uint32_t preferred)
{
    struct search search = {htons(port), preferred, 0};
    MIB_TCPTABLE_OWNER_PID *v4 = read_table(AF_INET);
    for (DWORD i = 0; v4 != NULL && i < v4->dwNumEntries; i++) {
        offer(&search, v4->table[i].dwLocalPort, v4->table[i].dwOwningPid);
    }
    mem_free(v4);
    MIB_TCP6TABLE_OWNER_PID *v6 = read_table(AF_INET6);
    for (DWORD i = 0; v6 != NULL && i < v6->dwNumEntries; i++) {
        offer(&search, v6->table[i].dwLocalPort, v6->table[i].dwOwningPid);
    }
    mem_free(v6);
    return search.found;
}
