#include "exporters/otlp/spool.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/file_lock.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/text.h"
#include "base/timestamp.h"

#define EXTENSION ".otlpq"
#define VERSION "1"
#define MAX_NUMBER (UINT64_MAX / 2)

enum {
    CHECKSUM_AT = 4,
    PLAIN_LENGTH_AT = 8,
    HEADER_BYTES = 12,
    MAX_BODY_BYTES = 2 * OTLP_BATCH_MAX_BYTES,
    BLOCK_BYTES = 4096,
    NAME_SIZE = 96,
};

enum trouble { TROUBLE_WRITE, TROUBLE_READ, TROUBLE_DAMAGE, TROUBLE_REMOVE, TROUBLE_COUNT };

static const uint8_t magic[CHECKSUM_AT] = {'E', 'T', 'W', 'Q'};

struct otlp_spool {
    struct file lock;
    uint64_t lock_stamp;
    uint64_t last_file;
    uint64_t quiet_until_ns[TROUBLE_COUNT];
    char *folder;
    char *name;  /* The last part of the path. */
    char path[]; /* Of the file that was named last. */
};

/* What a file's name says. */
struct entry {
    uint64_t file;
    enum otlp_signal signal;
    size_t items;
    size_t length;
    struct otlp_batch *stub;
};

struct listing {
    struct buffer entries;
    size_t other_versions;
};

static void format_name(char name[NAME_SIZE], const struct entry *entry)
{
    (void)snprintf(name, NAME_SIZE, "%016" PRIx64 "-%s-%zu-%zu" EXTENSION VERSION, entry->file,
                   otlp_signal_name(entry->signal), entry->items, entry->length);
}

static void name_file(struct otlp_spool *spool, enum otlp_signal signal,
                      const struct otlp_batch *batch)
{
    format_name(spool->name,
                &(struct entry){batch->file, signal, batch->items, batch->length, NULL});
}

/* Accepts only what format_name would write. */
static bool parse_name(const char *name, struct entry *entry)
{
    char *end = NULL;
    entry->file = strtoull(name, &end, 16);
    const char *counts = *end == '-' ? strchr(end + 1, '-') : NULL;
    if (counts == NULL) {
        return false;
    }
    entry->items = (size_t)strtoull(counts + 1, &end, 10);
    entry->length = *end == '-' ? (size_t)strtoull(end + 1, NULL, 10) : 0;
    if (entry->file == 0 || entry->file > MAX_NUMBER || entry->items == 0 ||
        entry->items > OTLP_BATCH_MAX_ITEMS || entry->length > MAX_BODY_BYTES) {
        return false;
    }
    for (entry->signal = 0; entry->signal < OTLP_SIGNAL_COUNT; entry->signal++) {
        char expected[NAME_SIZE];
        format_name(expected, entry);
        if (strcmp(name, expected) == 0) {
            return true;
        }
    }
    return false;
}

static void warn(struct otlp_spool *spool, enum trouble trouble, const struct error *err)
{
    static const char *const effects[TROUBLE_COUNT] = {
        [TROUBLE_WRITE] = "not written; data waits in memory meanwhile",
        [TROUBLE_READ] = "not read",
        [TROUBLE_DAMAGE] = "dropped as damaged",
        [TROUBLE_REMOVE] = "not removed, so the next start sends it again",
    };
    uint64_t now_ns = uv_hrtime();
    if (now_ns >= spool->quiet_until_ns[trouble]) {
        spool->quiet_until_ns[trouble] = now_ns + NS_PER_MINUTE;
        log_warning("queue_dir: %s: %s (%s)", spool->path, err->message, effects[trouble]);
    }
}

/* Makes and locks the folder, also again after someone has deleted it. The guard is asked once more
 * afterwards, since another may have been quicker to make it. */
static bool claim_folder(struct otlp_spool *spool, struct error *err)
{
    (void)snprintf(spool->name, NAME_SIZE, "lock");
    if (spool->lock.descriptor >= 0 && file_stamp(spool->path) == spool->lock_stamp) {
        return true;
    }
    file_close(&spool->lock);
    bool is_taken = false;
    if (file_is_allowed(spool->folder, err) && file_make_folder(spool->folder, err) &&
        file_is_allowed(spool->folder, err) &&
        file_lock_open(&spool->lock, spool->path, &is_taken, err)) {
        spool->lock_stamp = file_stamp(spool->path);
        return true;
    }
    if (is_taken) {
        error_set(err, ERROR_KIND_IO, "another etwmeter is using it; give each its own folder");
    }
    return false;
}

struct otlp_spool *otlp_spool_open(const char *folder, struct error *err)
{
    size_t length = strlen(folder);
    struct otlp_spool *spool = mem_zalloc(sizeof *spool + length + 1 + NAME_SIZE);
    if (spool == NULL) {
        error_no_memory(err);
        return NULL;
    }
    spool->lock.descriptor = -1;
    spool->folder = mem_strdup(folder);
    spool->name = spool->path + length + 1;
    (void)snprintf(spool->path, length + 1 + NAME_SIZE, "%s/", folder);
    if ((spool->folder != NULL || error_no_memory(err)) && claim_folder(spool, err)) {
        return spool;
    }
    error_wrap(err, "queue_dir %s", folder);
    otlp_spool_close(spool);
    return NULL;
}

static bool note_file(void *context, const char *path, const char *name, struct error *err)
{
    (void)path;
    struct listing *listing = context;
    const char *extension = strrchr(name, '.');
    struct entry entry = {0};
    if (!parse_name(name, &entry)) {
        listing->other_versions += extension != NULL && text_starts_with(extension, EXTENSION) &&
                                   strcmp(extension, EXTENSION VERSION) != 0;
        return true;
    }
    entry.stub = mem_alloc(sizeof *entry.stub);
    if (entry.stub == NULL) {
        return error_no_memory(err);
    }
    *entry.stub = (struct otlp_batch){
        .file = entry.file, .is_stub = true, .items = entry.items, .length = entry.length};
    buffer_append(&listing->entries, &entry, sizeof entry);
    if (listing->entries.failed) {
        mem_free(entry.stub);
        return error_no_memory(err);
    }
    return true;
}

static int compare_entries(const void *a, const void *b)
{
    uint64_t first = ((const struct entry *)a)->file;
    uint64_t second = ((const struct entry *)b)->file;
    return (first > second) - (first < second);
}

bool otlp_spool_list(struct otlp_spool *spool, otlp_spool_found *found, void *context,
                     struct error *err)
{
    struct listing listing = {0};
    bool ok = file_list_folder(spool->folder, note_file, &listing, err) ||
              error_wrap(err, "queue_dir %s", spool->folder);
    struct entry *entries = (void *)listing.entries.data;
    size_t count = listing.entries.length / sizeof *entries;
    if (count > 0) {
        qsort(entries, count, sizeof *entries, compare_entries);
        spool->last_file = entries[count - 1].file;
    }
    for (size_t i = 0; i < count; i++) {
        if (ok) {
            found(context, entries[i].signal, entries[i].stub);
        } else {
            mem_free(entries[i].stub);
        }
    }
    if (listing.other_versions > 0) {
        log_warning("queue_dir %s: leaving alone what another version of etwmeter wrote (%zu "
                    "file%s)",
                    spool->folder, listing.other_versions, listing.other_versions == 1 ? "" : "s");
    }
    buffer_deinit(&listing.entries);
    return ok;
}

uint64_t otlp_spool_cost(const struct otlp_batch *batch)
{
    return (HEADER_BYTES + batch->length + BLOCK_BYTES - 1) / BLOCK_BYTES * BLOCK_BYTES;
}

/* The name is covered too, since it tells the signal and the number of items. */
static uint32_t checksum(const char *name, const uint8_t *header, const struct otlp_batch *batch)
{
    uLong sum = crc32_z(0, (const Bytef *)name, strlen(name));
    sum = crc32_z(sum, header + PLAIN_LENGTH_AT, HEADER_BYTES - PLAIN_LENGTH_AT);
    return (uint32_t)crc32_z(sum, batch->body, batch->length);
}

static void store_u32le(uint8_t *bytes, uint32_t number)
{
    for (int i = 0; i < 4; i++) {
        bytes[i] = (uint8_t)(number >> (8 * i));
    }
}

/* The file has its final name from the first, so that the next start can count what a kill in the
 * middle of the write has cost. */
static bool write_batch(struct otlp_spool *spool, enum otlp_signal signal, struct otlp_batch *batch,
                        struct error *err)
{
    if (spool->last_file == MAX_NUMBER) {
        return error_set(err, ERROR_KIND_IO, "a file in the folder has the highest number");
    }
    batch->file = ++spool->last_file;
    name_file(spool, signal, batch);
    uint8_t header[HEADER_BYTES];
    memcpy(header, magic, sizeof magic);
    store_u32le(header + PLAIN_LENGTH_AT, (uint32_t)batch->plain_length);
    store_u32le(header + CHECKSUM_AT, checksum(spool->name, header, batch));

    struct buffer content = {0};
    buffer_append(&content, header, sizeof header);
    buffer_append(&content, batch->body, batch->length);
    bool ok = (!content.failed || error_no_memory(err)) &&
              file_write_new(spool->path, content.data, content.length, err);
    buffer_deinit(&content);
    return ok;
}

bool otlp_spool_write(struct otlp_spool *spool, enum otlp_signal signal, struct otlp_batch *batch)
{
    struct error err;
    bool ok = claim_folder(spool, &err) && write_batch(spool, signal, batch, &err);
    if (!ok) {
        batch->file = 0;
        warn(spool, TROUBLE_WRITE, &err);
    }
    return ok;
}

static bool read_batch(const struct otlp_spool *spool, const struct file *file,
                       struct otlp_batch *batch, struct error *err)
{
    uint8_t header[HEADER_BYTES];
    if (file->size != HEADER_BYTES + batch->length) {
        return error_set(err, ERROR_KIND_CORRUPT, "it has %" PRIu64 " bytes, not %zu", file->size,
                         HEADER_BYTES + batch->length);
    }
    if (!file_read_at(file, 0, header, sizeof header, err) ||
        !file_read_at(file, sizeof header, batch->body, batch->length, err)) {
        return false;
    }
    batch->is_stub = false;
    batch->plain_length = load_u32le(header + PLAIN_LENGTH_AT);
    if (memcmp(header, magic, sizeof magic) != 0 ||
        load_u32le(header + CHECKSUM_AT) != checksum(spool->name, header, batch) ||
        batch->plain_length > OTLP_BATCH_MAX_BYTES) {
        return error_set(err, ERROR_KIND_CORRUPT, "it fails its checksum");
    }
    /* One that does not expand could never be sent uncompressed, and would block its line. */
    uint8_t *plain = otlp_batch_expand(batch, err);
    bool expands = plain != NULL;
    mem_free(plain);
    return expands;
}

struct otlp_batch *otlp_spool_read(struct otlp_spool *spool, enum otlp_signal signal,
                                   const struct otlp_batch *stub, enum error_kind *failure)
{
    struct otlp_batch *batch = mem_alloc(sizeof *batch + stub->length);
    if (batch == NULL) {
        *failure = ERROR_KIND_MEMORY;
        return NULL;
    }
    *batch = *stub;
    name_file(spool, signal, stub);
    struct file file;
    struct error err;
    bool ok = file_open_read(&file, spool->path, &err) && read_batch(spool, &file, batch, &err);
    file_close(&file);
    if (ok) {
        return batch;
    }
    *failure = file_exists(spool->path) ? err.kind : ERROR_KIND_CORRUPT;
    warn(spool, *failure == ERROR_KIND_CORRUPT ? TROUBLE_DAMAGE : TROUBLE_READ, &err);
    mem_free(batch);
    return NULL;
}

bool otlp_spool_remove(struct otlp_spool *spool, enum otlp_signal signal,
                       const struct otlp_batch *batch)
{
    name_file(spool, signal, batch);
    struct error err;
    bool ok = file_remove(spool->path, &err);
    if (!ok) {
        warn(spool, TROUBLE_REMOVE, &err);
    }
    return ok;
}

void otlp_spool_close(struct otlp_spool *spool)
{
    if (spool != NULL) {
        file_close(&spool->lock);
        mem_free(spool->folder);
        mem_free(spool);
    }
}
