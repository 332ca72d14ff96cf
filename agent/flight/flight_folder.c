#include "flight/flight_folder.h"

#include <inttypes.h>
#include <string.h>
#include <uv.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timestamp.h"

#define PREFIX "flight-"

enum { TIME_BYTES = sizeof "20260131T235959" - 1, FIRST_YEAR = 1970, LAST_YEAR = 2200 };

/* Every version must know the captures of every other, so the check never changes. */
static struct hash_key key_of(const char *host)
{
    char lower[UV_MAXHOSTNAMESIZE];
    size_t length = 0;
    for (; length < sizeof lower && host[length] != '\0'; length++) {
        lower[length] = ascii_lower(host[length]);
    }
    return (struct hash_key){hash_bytes(&(struct hash_key){0, 0}, lower, length), 0};
}

/* The kernel opens the files, and does not know our working folder. */
static bool resolve(struct flight_folder *folder, const char *path, struct error *err)
{
    uv_fs_t request;
    int code = uv_fs_realpath(NULL, &request, path, NULL);
    const char *full = request.ptr;
    bool ok = code == 0 || error_set(err, ERROR_KIND_IO, "%s", uv_strerror(code));
    if (ok && strlen(full) > FLIGHT_MAX_FOLDER_BYTES) {
        ok = error_set(err, ERROR_KIND_USAGE, "its full path is over %d bytes",
                       FLIGHT_MAX_FOLDER_BYTES);
    } else if (ok) {
        const char *separator = full[0] == '/' ? "/" : "\\";
        (void)snprintf(folder->path, sizeof folder->path, "%s%s", full,
                       *file_base_name(full) == '\0' ? "" : separator);
    }
    uv_fs_req_cleanup(&request);
    return ok;
}

bool flight_folder_open(struct flight_folder *folder, const char *path, const char *host,
                        struct error *err)
{
    folder->key = key_of(host);
    return (file_is_allowed(path, err) && file_make_folder(path, err) &&
            file_is_allowed(path, err) && resolve(folder, path, err)) ||
           error_wrap(err, "use the folder %.300s", path);
}

char *flight_folder_name(const struct flight_folder *folder, int64_t second, enum flight_part part,
                         char out[FLIGHT_PATH_SIZE])
{
    static const char *const endings[] = {[FLIGHT_PART_RUNDOWN] = ".kernelRundown.etl",
                                          [FLIGHT_PART_KERNEL] = ".kernel.etl",
                                          [FLIGHT_PART_MAIN] = ".etl"};
    char text[TIMESTAMP_TEXT_SIZE];
    char time[TIME_BYTES + 1] = "";
    const char *next = timestamp_format(second * NS_PER_SECOND, text);
    for (size_t length = 0; length < TIME_BYTES; next++) {
        time[length] = *next;
        length += *next != '-' && *next != ':';
    }
    (void)snprintf(out, FLIGHT_PATH_SIZE, "%s" PREFIX "%sZ-%08" PRIx32 "%s", folder->path, time,
                   (uint32_t)hash_bytes(&folder->key, time, TIME_BYTES), endings[part]);
    return out;
}

static int64_t read_digits(const char *text, size_t count)
{
    int64_t number = 0;
    for (size_t i = 0; i < count; i++) {
        number = number * 10 + (ascii_is_digit(text[i]) ? text[i] - '0' : 0);
    }
    return number;
}

/* Only a guess, or 0: the name is a capture's if this second gives it back. */
static int64_t guess_second(const char *name)
{
    enum { DAYS_TO_1970 = 719468 };
    if (!text_starts_with(name, PREFIX) || strlen(name) < strlen(PREFIX) + TIME_BYTES) {
        return 0;
    }
    const char *time = name + strlen(PREFIX);
    int64_t year = read_digits(time, 4);
    int64_t month = read_digits(time + 4, 2);
    if (year < FIRST_YEAR || year > LAST_YEAR) {
        return 0;
    }
    /* A year that starts in March has its leap day last. */
    year -= month <= 2;
    int64_t days = 365 * year + year / 4 - year / 100 + year / 400 +
                   (153 * ((month + 9) % 12) + 2) / 5 + read_digits(time + 6, 2) - 1 - DAYS_TO_1970;
    return ((days * 24 + read_digits(time + 9, 2)) * 60 + read_digits(time + 11, 2)) * 60 +
           read_digits(time + 13, 2);
}

struct survey {
    const struct flight_folder *folder;
    int64_t after_second;
    int64_t oldest_second; /* Of those after that; INT64_MAX if there is none. */
    struct flight_stock stock;
};

static void note_part(struct survey *survey, const char *path, int64_t second, bool is_main)
{
    uv_fs_t request;
    if (uv_fs_lstat(NULL, &request, path, NULL) == 0 &&
        (request.statbuf.st_mode & S_IFMT) == S_IFREG) {
        struct flight_stock *stock = &survey->stock;
        stock->count += is_main;
        stock->bytes += request.statbuf.st_size;
        stock->newest_second = second > stock->newest_second ? second : stock->newest_second;
        if (second > survey->after_second && second < survey->oldest_second) {
            survey->oldest_second = second;
        }
    }
    uv_fs_req_cleanup(&request);
}

static bool note_file(void *context, const char *path, const char *name, struct error *err)
{
    (void)path;
    (void)err;
    struct survey *survey = context;
    int64_t second = guess_second(name);
    for (int part = 0; second > 0 && part < FLIGHT_PART_COUNT; part++) {
        char ours[FLIGHT_PATH_SIZE];
        flight_folder_name(survey->folder, second, (enum flight_part)part, ours);
        if (strcmp(name, file_base_name(ours)) == 0) {
            note_part(survey, ours, second, part == FLIGHT_PART_MAIN);
        }
    }
    return true;
}

/* The main file goes last, so that a capture counts for as long as any of it is left. */
bool flight_folder_remove(const struct flight_folder *folder, int64_t second, struct error *err)
{
    for (int part = 0; part < FLIGHT_PART_COUNT; part++) {
        char path[FLIGHT_PATH_SIZE];
        if (!file_remove(flight_folder_name(folder, second, (enum flight_part)part, path), err)) {
            return error_wrap(err, "delete %s", path);
        }
    }
    return true;
}

bool flight_folder_trim(const struct flight_folder *folder, uint64_t max_count, uint64_t max_bytes,
                        struct flight_stock *stock, struct error *err)
{
    *stock = (struct flight_stock){0};
    for (int64_t after_second = 0;;) {
        struct survey survey = {folder, after_second, INT64_MAX, {.deleted = stock->deleted}};
        if (!file_list_folder(folder->path, note_file, &survey, err)) {
            return error_wrap(err, "read the folder %s", folder->path);
        }
        *stock = survey.stock;
        if ((stock->count <= max_count && stock->bytes <= max_bytes) ||
            survey.oldest_second == INT64_MAX) {
            return true;
        }
        after_second = survey.oldest_second;
        if (flight_folder_remove(folder, after_second, err)) {
            stock->deleted++;
        } else {
            log_warning("the flight recorder cannot %s", err->message);
        }
    }
}
