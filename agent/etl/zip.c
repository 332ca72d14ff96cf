#include "etl/zip.h"

#include <string.h>

#include "base/cursor.h"
#include "base/mem.h"

enum {
    LOCAL_BYTES = 30,
    CENTRAL_BYTES = 46,
    END_BYTES = 22,
    LOCATOR_BYTES = 20,
    END64_BYTES = 56,
    DESCRIPTOR_BYTES = 16,
    DESCRIPTOR64_BYTES = 24,
    SEARCH_BYTES = 4096,
    VIEW_BYTES = CENTRAL_BYTES + 2 * UINT16_MAX,
};

enum { FLAG_ENCRYPTED = 1, FLAG_DESCRIPTOR = 8, METHOD_STORED = 0, METHOD_DEFLATE = 8 };
enum { EXTRA_ZIP64 = 1 };

struct zip {
    const struct file *archive;
    zip_visitor *visit;
    void *context;
    const char *damage;
    size_t member_count;
    uint64_t claimed_bytes; /* By the data of members. */
    uint64_t header_bytes;  /* Read so far. */
    uint8_t view[VIEW_BYTES];
};

/* A local or central header. */
struct entry {
    bool is_valid;
    uint16_t flags;
    uint16_t method;
    uint32_t crc;
    uint64_t packed_bytes;
    uint64_t unpacked_bytes;
    uint64_t local_offset;
    uint64_t end; /* Of the header. */
    char name[ZIP_MAX_NAME_BYTES + 1];
};

/* Gives `count` bytes or as many as the archive has there, until the next call. */
static bool look_at(struct zip *zip, uint64_t offset, size_t count, struct cursor *bytes,
                    struct error *err)
{
    uint64_t left = offset < zip->archive->size ? zip->archive->size - offset : 0;
    *bytes = cursor_over(zip->view, left < count ? (size_t)left : count);
    return file_read_at(zip->archive, offset, zip->view, bytes->left, err);
}

static bool starts(struct cursor bytes, const char *signature, size_t size)
{
    return bytes.left >= size && memcmp(bytes.next, signature, 4) == 0;
}

static void keep_name(struct entry *entry, const uint8_t *name, size_t length)
{
    size_t start = length;
    while (start > 0 && length - start < ZIP_MAX_NAME_BYTES && name[start - 1] != '/' &&
           name[start - 1] != '\\') {
        start--;
    }
    memcpy(entry->name, name + start, length - start);
    entry->name[length - start] = '\0';
}

static void widen(struct entry *entry, struct cursor extras)
{
    while (extras.left > 0 && !extras.overrun) {
        uint16_t id = cursor_u16le(&extras);
        uint16_t size = cursor_u16le(&extras);
        struct cursor data = cursor_over(cursor_take(&extras, size), size);
        uint64_t *values[] = {&entry->unpacked_bytes, &entry->packed_bytes, &entry->local_offset};
        for (size_t i = 0; id == EXTRA_ZIP64 && !extras.overrun && i < COUNT_OF(values); i++) {
            if (*values[i] == UINT32_MAX && data.left >= sizeof(uint64_t)) {
                *values[i] = cursor_u64le(&data);
            }
        }
    }
}

static bool refuse_overlap(struct error *err)
{
    return error_set(err, ERROR_KIND_CORRUPT, "the archive's members overlap");
}

static bool read_entry(struct zip *zip, uint64_t offset, bool is_central, struct entry *entry,
                       struct error *err)
{
    *entry = (struct entry){0};
    size_t fixed = is_central ? CENTRAL_BYTES : LOCAL_BYTES;
    struct cursor bytes;
    if (!look_at(zip, offset, fixed, &bytes, err)) {
        return false;
    }
    if (!starts(bytes, is_central ? "PK\1\2" : "PK\3\4", fixed)) {
        return true;
    }
    cursor_take(&bytes, is_central ? 8 : 6);
    entry->flags = cursor_u16le(&bytes);
    entry->method = cursor_u16le(&bytes);
    cursor_take(&bytes, 4);
    entry->crc = cursor_u32le(&bytes);
    entry->packed_bytes = cursor_u32le(&bytes);
    entry->unpacked_bytes = cursor_u32le(&bytes);
    size_t name_bytes = cursor_u16le(&bytes);
    size_t extra_bytes = cursor_u16le(&bytes);
    size_t comment_bytes = cursor_u16le(&bytes); /* A local header has ended, and gives zeros. */
    cursor_take(&bytes, 8);
    entry->local_offset = cursor_u32le(&bytes);
    entry->end = offset + fixed + name_bytes + extra_bytes + comment_bytes;
    if (!look_at(zip, offset + fixed, name_bytes + extra_bytes, &bytes, err)) {
        return false;
    }
    /* The directory is read twice, and a damaged length may reach to the archive's end. */
    zip->header_bytes += bytes.left;
    if (zip->header_bytes / 4 > zip->archive->size) {
        return refuse_overlap(err);
    }
    entry->is_valid = bytes.left == name_bytes + extra_bytes;
    if (entry->is_valid) {
        keep_name(entry, cursor_take(&bytes, name_bytes), name_bytes);
        widen(entry, bytes);
    }
    return true;
}

static bool refuse_count(struct error *err)
{
    return error_set(err, ERROR_KIND_IO, "an archive may have up to %d members", ZIP_MAX_MEMBERS);
}

static bool offer(struct zip *zip, const struct entry *entry, uint64_t offset, bool has_sums,
                  struct error *err)
{
    uint64_t left = zip->archive->size - offset;
    uint64_t size = entry->packed_bytes < left ? entry->packed_bytes : left;
    zip->claimed_bytes += size;
    if (zip->claimed_bytes > zip->archive->size) {
        return refuse_overlap(err);
    }
    struct zip_member member = {
        .name = entry->name,
        .is_encrypted = (entry->flags & FLAG_ENCRYPTED) != 0,
        .has_known_method = entry->method == METHOD_STORED || entry->method == METHOD_DEFLATE,
        .method = entry->method,
        .packed = {entry->method == METHOD_STORED ? PACKING_STORED : PACKING_DEFLATE, offset,
                   offset + size, has_sums, entry->crc, entry->unpacked_bytes},
    };
    return ++zip->member_count <= ZIP_MAX_MEMBERS ? zip->visit(zip->context, &member, err)
                                                  : refuse_count(err);
}

/* A writer that cannot seek puts the sizes after the data. They are known by their signature and
 * by telling their own distance. `*next` is what follows them, or 0 if there are none. */
static bool find_descriptor(struct zip *zip, struct entry *entry, uint64_t *next, struct error *err)
{
    *next = 0;
    entry->packed_bytes = UINT64_MAX;
    struct cursor bytes = {0};
    for (uint64_t at = entry->end; at + DESCRIPTOR_BYTES <= zip->archive->size; at++) {
        if (bytes.left < DESCRIPTOR64_BYTES && !look_at(zip, at, SEARCH_BYTES, &bytes, err)) {
            return false;
        }
        if (starts(bytes, "PK\7\10", DESCRIPTOR_BYTES) &&
            load_u32le(bytes.next + 8) == (uint32_t)(at - entry->end)) {
            /* Narrow sizes have the unpacked one where wide ones have their upper half. */
            bool is_wide = load_u64le(bytes.next + 8) == at - entry->end &&
                           bytes.left >= DESCRIPTOR64_BYTES &&
                           memcmp(bytes.next + DESCRIPTOR_BYTES, "PK\3\4", 4) != 0;
            entry->crc = load_u32le(bytes.next + 4);
            entry->packed_bytes = at - entry->end;
            entry->unpacked_bytes =
                is_wide ? load_u64le(bytes.next + 16) : load_u32le(bytes.next + 12);
            *next = at + (is_wide ? DESCRIPTOR64_BYTES : DESCRIPTOR_BYTES);
            return true;
        }
        cursor_take(&bytes, 1);
    }
    return true;
}

static bool visit_by_headers(struct zip *zip, struct error *err)
{
    zip->damage = "the archive is cut short or its directory is damaged, so it may lack members";
    uint64_t offset = 0;
    do {
        struct entry entry;
        if (!read_entry(zip, offset, false, &entry, err)) {
            return false;
        }
        if (!entry.is_valid) {
            return true;
        }
        bool has_descriptor = (entry.flags & FLAG_DESCRIPTOR) != 0;
        offset = entry.packed_bytes < zip->archive->size ? entry.end + entry.packed_bytes : 0;
        if ((has_descriptor && !find_descriptor(zip, &entry, &offset, err)) ||
            !offer(zip, &entry, entry.end, !has_descriptor || offset > 0, err)) {
            return false;
        }
    } while (offset > 0);
    return true;
}

struct directory {
    bool is_valid;
    uint64_t offset;
    uint64_t count;
};

static bool read_end(struct zip *zip, struct directory *directory, struct error *err)
{
    size_t most = LOCATOR_BYTES + END_BYTES + UINT16_MAX;
    struct cursor tail;
    if (!look_at(zip, zip->archive->size > most ? zip->archive->size - most : 0, most, &tail,
                 err)) {
        return false;
    }
    size_t at = tail.left;
    while (at > LOCATOR_BYTES &&
           !starts(cursor_over(tail.next + at, tail.left - at), "PK\5\6", END_BYTES)) {
        at--;
    }
    if (at <= LOCATOR_BYTES) {
        return true;
    }
    const uint8_t *end = tail.next + at;
    *directory = (struct directory){true, load_u32le(end + 16), load_u16le(end + 10)};
    if (memcmp(end - LOCATOR_BYTES, "PK\6\7", 4) != 0) {
        return true;
    }
    if (!look_at(zip, load_u64le(end - LOCATOR_BYTES + 8), END64_BYTES, &tail, err)) {
        return false;
    }
    if (starts(tail, "PK\6\6", END64_BYTES)) {
        *directory =
            (struct directory){true, load_u64le(tail.next + 48), load_u64le(tail.next + 32)};
    }
    return true;
}

/* A directory is believed if all its entries are there, and no more. */
static bool check_directory(struct zip *zip, struct directory *directory, struct error *err)
{
    uint64_t offset = directory->offset;
    directory->is_valid &= directory->count > 0;
    for (uint64_t i = 0; directory->is_valid && i <= directory->count; i++) {
        struct entry entry;
        if (i > ZIP_MAX_MEMBERS) {
            return refuse_count(err);
        }
        if (!read_entry(zip, offset, true, &entry, err)) {
            return false;
        }
        directory->is_valid = entry.is_valid == (i < directory->count);
        offset = entry.end;
    }
    return true;
}

static bool visit_by_directory(struct zip *zip, const struct directory *directory,
                               struct error *err)
{
    uint64_t offset = directory->offset;
    for (uint64_t i = 0; i < directory->count; i++) {
        struct entry entry;
        struct entry local;
        if (!read_entry(zip, offset, true, &entry, err) ||
            !read_entry(zip, entry.local_offset, false, &local, err)) {
            return false;
        }
        if (!local.is_valid || strcmp(local.name, entry.name) != 0) {
            zip->damage = "the header of a member is damaged";
        }
        if (local.is_valid && !offer(zip, &entry, local.end, true, err)) {
            return false;
        }
        offset = entry.end;
    }
    return true;
}

bool zip_visit(const struct file *archive, zip_visitor *visit, void *context, const char **damage,
               struct error *err)
{
    struct zip *zip = mem_zalloc(sizeof *zip);
    if (zip == NULL) {
        return error_no_memory(err);
    }
    zip->archive = archive;
    zip->visit = visit;
    zip->context = context;
    struct directory directory = {0};
    bool ok = read_end(zip, &directory, err) && check_directory(zip, &directory, err) &&
              (directory.is_valid ? visit_by_directory(zip, &directory, err)
                                  : visit_by_headers(zip, err));
    *damage = zip->damage;
    mem_free(zip);
    return ok;
}
