#include "etl/inputs.h"

#include <string.h>

#include "base/text.h"
#include "base/utf.h"
#include "etl/zip.h"

struct archive {
    struct inputs *inputs;
    const char *path;
    struct file file;
    size_t first_input;
    struct error skipped; /* Why the last member that was skipped is of no use. */
};

static bool check_count(const struct inputs *inputs, struct error *err)
{
    return inputs->count + inputs->skipped_count < INPUTS_MAX_TRACES ||
           error_set(err, ERROR_KIND_USAGE, "up to %d traces can be read at once",
                     INPUTS_MAX_TRACES);
}

/* Takes over `file`, also on failure. */
static bool append(struct inputs *inputs, struct input input, struct error *err)
{
    struct input *kept = arena_alloc(&inputs->arena, sizeof *kept);
    if (kept == NULL || input.label == NULL || input.name == NULL) {
        file_close(&input.file);
        return error_no_memory(err);
    }
    *kept = input;
    *(inputs->last == NULL ? &inputs->first : &inputs->last->next) = kept;
    inputs->last = kept;
    inputs->count++;
    return true;
}

/* Accepts NULL for `cause`. */
static bool note_fault(struct archive *archive, const char *label, const char *cause,
                       struct error *err)
{
    if (cause == NULL) {
        return true;
    }
    struct inputs *inputs = archive->inputs;
    struct error text;
    error_set(&text, ERROR_KIND_CORRUPT, "%s: %s", label, cause);
    struct input_fault *fault = arena_alloc(&inputs->arena, sizeof *fault);
    const char *message = arena_strdup(&inputs->arena, text.message);
    if (fault == NULL || message == NULL) {
        return error_no_memory(err);
    }
    *fault = (struct input_fault){message, archive->first_input, NULL};
    *(inputs->last_fault == NULL ? &inputs->first_fault : &inputs->last_fault->next) = fault;
    inputs->last_fault = fault;
    return true;
}

static bool add_packed(struct archive *archive, const struct packed *packed, const char *label,
                       const char *name, struct error *err)
{
    struct inputs *inputs = archive->inputs;
    struct input input = {.path = archive->path, .label = label, .name = name};
    inputs->packed_bytes += packed->end - packed->offset;
    uint64_t allowance = unpack_allowance(inputs->packed_bytes);
    uint64_t room = allowance - inputs->unpacked_bytes;
    const char *damage = NULL;
    bool ok = unpack_trace(&archive->file, packed, &room, &input.file, &damage, err);
    inputs->unpacked_bytes = allowance - room;
    return ok && append(inputs, input, err) && note_fault(archive, label, damage, err);
}

static bool add_gzip(struct archive *archive, struct error *err)
{
    const char *base = file_base_name(archive->path);
    size_t suffix = text_ends_with_nocase(base, ".etl.gz")  ? strlen(".gz")
                    : text_ends_with_nocase(base, ".etlgz") ? strlen("gz")
                                                            : 0;
    const char *name = arena_copy(&archive->inputs->arena, base, strlen(base) - suffix);
    struct packed packed = {.packing = PACKING_GZIP, .end = archive->file.size};
    return add_packed(archive, &packed, archive->path, name, err);
}

static bool check_member(const struct zip_member *member, struct error *err)
{
    if (member->is_encrypted) {
        return error_set(err, ERROR_KIND_IO, "it is encrypted; extract it with its password");
    }
    return member->has_known_method ||
           error_set(err, ERROR_KIND_IO,
                     "it is packed with method %d, and only deflate is read; extract it first",
                     member->method);
}

static bool add_member(void *context, const struct zip_member *member, struct error *err)
{
    /* macOS stores a file's attributes as a member "._NAME". */
    if (!text_ends_with_nocase(member->name, ".etl") || text_starts_with(member->name, "._")) {
        return true;
    }
    struct archive *archive = context;
    struct inputs *inputs = archive->inputs;
    size_t start = strlen(archive->path) + 1;
    size_t room = strlen(member->name) * UTF8_MAX_GROWTH;
    char *label = arena_alloc(&inputs->arena, start + room + 1);
    if (label == NULL) {
        return error_no_memory(err);
    }
    (void)snprintf(label, start + 1, "%s:", archive->path);
    char *name = label + start;
    utf8_repair(name, room, (const uint8_t *)member->name, strlen(member->name));
    if (check_count(inputs, err) && check_member(member, err) &&
        add_packed(archive, &member->packed, label, name, err)) {
        return true;
    }
    error_wrap(err, "%s", name);
    if (err->kind != ERROR_KIND_CORRUPT) {
        return false;
    }
    archive->skipped = *err;
    inputs->skipped_count++;
    return note_fault(archive, archive->path, archive->skipped.message, err);
}

static bool add_zip(struct archive *archive, struct error *err)
{
    const char *damage = NULL;
    if (!zip_visit(&archive->file, add_member, archive, &damage, err)) {
        return false;
    }
    if (archive->inputs->count > archive->first_input) {
        return note_fault(archive, archive->path, damage, err);
    }
    if (archive->skipped.kind != ERROR_KIND_NONE) {
        *err = archive->skipped;
        return false;
    }
    return error_set(err, ERROR_KIND_CORRUPT, "the zip archive holds no .etl file%s%s",
                     damage == NULL ? "" : "; ", damage == NULL ? "" : damage);
}

bool inputs_add(struct inputs *inputs, const char *path, struct error *err)
{
    path = arena_strdup(&inputs->arena, path);
    if (path == NULL) {
        return error_no_memory(err);
    }
    struct archive archive = {.inputs = inputs, .path = path, .first_input = inputs->count};
    if (!check_count(inputs, err) || !file_open_read(&archive.file, path, err)) {
        return false;
    }
    /* A trace starts with the size of a buffer, which is even and at most 16 MiB. */
    uint8_t magic[4] = {0};
    bool ok = archive.file.size < sizeof magic ||
              file_read_at(&archive.file, 0, magic, sizeof magic, err);
    if (ok && memcmp(magic, "PK\3\4", 4) == 0) {
        ok = add_zip(&archive, err);
    } else if (ok && memcmp(magic, "PK\5\6", 4) == 0) {
        ok = error_set(err, ERROR_KIND_CORRUPT, "the zip archive is empty");
    } else if (ok && memcmp(magic, "\x1F\x8B\x08", 3) == 0) {
        ok = add_gzip(&archive, err);
    } else if (ok) {
        return append(inputs, (struct input){archive.file, path, path, file_base_name(path), NULL},
                      err);
    }
    file_close(&archive.file);
    return ok;
}

void inputs_deinit(struct inputs *inputs)
{
    for (struct input *input = inputs->first; input != NULL; input = input->next) {
        file_close(&input->file);
    }
    arena_deinit(&inputs->arena);
    *inputs = (struct inputs){0};
}
