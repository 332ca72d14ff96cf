/* zip.h: lists the members of a zip archive: by its directory or, where that is missing or
 * damaged, by the header in front of each. */
#ifndef ETL_ZIP_H
#define ETL_ZIP_H

#include "etl/unpack.h"

enum { ZIP_MAX_MEMBERS = 100000, ZIP_MAX_NAME_BYTES = 255 };

struct zip_member {
    const char *name; /* Without folders, and only its end if it is long. Untrusted bytes. */
    bool is_encrypted;
    bool has_known_method; /* Otherwise `packed.packing` means nothing. */
    uint16_t method;
    struct packed packed;
};

/* `member` is borrowed for the call. A failure ends the visit. */
typedef bool zip_visitor(void *context, const struct zip_member *member, struct error *err);

/* `*damage` becomes NULL, or says why members may have been missed. Members never overlap, so an
 * archive cannot unpack to more than deflate's 1,032 times its size. Errors give the cause only. */
bool zip_visit(const struct file *archive, zip_visitor *visit, void *context, const char **damage,
               struct error *err);

#endif
