/* flight_folder.h: the captures on disk. Their names are the only record: one holds the second of
 * its capture and a check of that and the host's name, as in flight-20260131T235959Z-0a1b2c3d.etl.
 * A file whose name does not pass the check is neither counted nor deleted. */
#ifndef FLIGHT_FLIGHT_FOLDER_H
#define FLIGHT_FLIGHT_FOLDER_H

#include "base/error.h"
#include "base/hash.h"

enum { FLIGHT_MAX_FOLDER_BYTES = 500, FLIGHT_PATH_SIZE = FLIGHT_MAX_FOLDER_BYTES + 64 };

/* The files of one capture. */
enum flight_part { FLIGHT_PART_RUNDOWN, FLIGHT_PART_KERNEL, FLIGHT_PART_MAIN, FLIGHT_PART_COUNT };

struct flight_folder {
    char path[FLIGHT_MAX_FOLDER_BYTES + 2]; /* Absolute, and with a separator at its end. */
    struct hash_key key;
};

struct flight_stock {
    uint64_t count;
    uint64_t bytes;
    int64_t newest_second; /* Since 1970; 0 if there is no capture. */
    uint64_t deleted;      /* Captures that were deleted to get here. */
};

/* Makes the folder unless it exists. */
bool flight_folder_open(struct flight_folder *folder, const char *path, const char *host,
                        struct error *err);

/* Touches no file. Returns `out`. */
char *flight_folder_name(const struct flight_folder *folder, int64_t second, enum flight_part part,
                         char out[FLIGHT_PATH_SIZE]);

/* Deletes the oldest captures until the rest is within both limits. One that cannot be deleted is
 * passed over, so `stock` may still exceed them. Fails only if the folder cannot be read. */
bool flight_folder_trim(const struct flight_folder *folder, uint64_t max_count, uint64_t max_bytes,
                        struct flight_stock *stock, struct error *err);

bool flight_folder_remove(const struct flight_folder *folder, int64_t second, struct error *err);

#endif
