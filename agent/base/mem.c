#include "base/mem.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct header {
    alignas(16) size_t bytes;
    atomic_size_t *account;
};

static atomic_size_t heap_bytes;
static atomic_size_t source_bytes;
static atomic_size_t limit_bytes = SIZE_MAX;
static atomic_uint_fast64_t allocations;
static atomic_uint_fast64_t refusals;
static atomic_uint_fast64_t first_fault;
static atomic_bool faults_persist;

static bool fault_is_due(void)
{
    uint64_t number = ++allocations;
    uint64_t first = first_fault;
    return first != 0 && (number == first || (number > first && faults_persist));
}

static void *refuse(atomic_size_t *account, size_t charged)
{
    *account -= charged;
    refusals++;
    return NULL;
}

static void *resize(struct header *old, size_t size, atomic_size_t *account)
{
    if (fault_is_due() || size > SIZE_MAX / 4) {
        return refuse(account, 0);
    }
    size_t bytes = sizeof(struct header) + size;
    size_t old_bytes = old == NULL ? 0 : old->bytes;
    size_t growth = bytes > old_bytes ? bytes - old_bytes : 0;
    size_t total = atomic_fetch_add(account, growth) + growth;
    if (growth > 0 && account == &heap_bytes && total > limit_bytes) {
        return refuse(account, growth);
    }
    struct header *header = realloc(old, bytes);
    if (header == NULL) {
        return refuse(account, growth);
    }
    *account -= old_bytes + growth - bytes;
    header->bytes = bytes;
    header->account = account;
    return header + 1;
}

void *mem_alloc(size_t size)
{
    return resize(NULL, size, &heap_bytes);
}

void *mem_alloc_source(size_t size)
{
    return resize(NULL, size, &source_bytes);
}

void *mem_zalloc(size_t size)
{
    void *block = mem_alloc(size);
    return block == NULL ? NULL : memset(block, 0, size);
}

void *mem_calloc(size_t count, size_t size)
{
    if (size != 0 && count > SIZE_MAX / size) {
        return refuse(&heap_bytes, 0);
    }
    return mem_zalloc(count * size);
}

char *mem_strdup(const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = mem_alloc(size);
    return copy == NULL ? NULL : memcpy(copy, text, size);
}

void *mem_realloc(void *block, size_t size)
{
    if (block == NULL) {
        return mem_alloc(size);
    }
    struct header *header = (struct header *)block - 1;
    return resize(header, size, header->account);
}

void mem_free(void *block)
{
    if (block != NULL) {
        struct header *header = (struct header *)block - 1;
        *header->account -= header->bytes;
        free(header);
    }
}

void mem_set_limit(size_t bytes)
{
    limit_bytes = bytes;
}

bool mem_state_may_grow(void)
{
    return heap_bytes < limit_bytes / 2;
}

size_t mem_scale(size_t bytes)
{
    enum { LEAST_MIB = 16, FULL_MIB = 128 };
    size_t limit_mib = limit_bytes >> 20;
    limit_mib = limit_mib > LEAST_MIB ? limit_mib : LEAST_MIB;
    return limit_mib >= FULL_MIB ? bytes : bytes / FULL_MIB * limit_mib;
}

size_t mem_limit(void)
{
    return limit_bytes;
}

size_t mem_used(void)
{
    return heap_bytes + source_bytes;
}

uint64_t mem_allocation_count(void)
{
    return allocations;
}

uint64_t mem_refusal_count(void)
{
    return refusals;
}

void mem_fail_at(uint64_t nth, bool persist)
{
    faults_persist = persist;
    first_fault = nth == 0 ? 0 : allocations + nth;
}
