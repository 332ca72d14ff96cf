/* unpack.h: expands one packed trace into a scratch file. */
#ifndef ETL_UNPACK_H
#define ETL_UNPACK_H

#include "base/file.h"

/* Unused space in a trace packs a thousandfold, and events about tenfold. */
enum { UNPACK_FREE_MIB = 256, UNPACK_MAX_RATIO = 100, UNPACK_MAX_GIB = 32 };

/* How many bytes archives of this size may unpack to. */
uint64_t unpack_allowance(uint64_t archive_bytes);

enum packing { PACKING_STORED, PACKING_DEFLATE, PACKING_GZIP };

struct packed {
    enum packing packing;
    uint64_t offset;
    uint64_t end;  /* Within the archive. */
    bool has_sums; /* The next two are known. Gzip data carries its own. */
    uint32_t crc;
    uint64_t unpacked_bytes;
};

/* `*room` is how many more bytes may be unpacked, and is lessened. `*damage` becomes NULL, or says
 * why `out` is not all that was packed. Data that does not start as a trace does is refused at
 * once, with ERROR_KIND_CORRUPT. Errors give the cause only, and leave `out` closed. */
bool unpack_trace(const struct file *archive, const struct packed *packed, uint64_t *room,
                  struct file *out, const char **damage, struct error *err);

#endif
