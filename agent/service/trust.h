/* trust.h: whether only administrators and the service can change what a path leads to. The service
 * has the highest rights, so whoever can change its files has them too. Any thread. */
#ifndef SERVICE_TRUST_H
#define SERVICE_TRUST_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* That of NT SERVICE\etwmeter, which Windows derives from the name. */
#define TRUST_SERVICE_SID "S-1-5-80-2471513792-467575773-3228735481-498458154-92692995"

enum { TRUST_SID_SIZE = 192, TRUST_MAX_GRANTS = 64, TRUST_MAX_PATH = 1024 };

struct trust_grant {
    char sid[TRUST_SID_SIZE];
    uint32_t rights;
    bool is_for_children; /* It does not apply to the folder itself. */
};

/* Who controls one file or folder. Entries that deny are left out, as they only narrow. */
struct trust_facts {
    bool is_reparse_point;
    bool is_unrestricted; /* It has no access list, so anyone may do anything. */
    char owner[TRUST_SID_SIZE];
    struct trust_grant grants[TRUST_MAX_GRANTS];
    size_t grant_count;
};

enum trust_role {
    TRUST_ROLE_CONTENT,  /* The path itself, or the folder of a file: no stranger may write. */
    TRUST_ROLE_ANCESTOR, /* Strangers may add to it, as to ProgramData, but replace nothing. */
    TRUST_ROLE_ROOT,     /* The same for a drive, which nobody can delete or rename. */
};

/* `own_sid` is the account that this process runs as. */
bool trust_is_administrative(const char *sid, const char *own_sid);

bool trust_judge(const struct trust_facts *facts, enum trust_role role, const char *own_sid,
                 struct error *err);

/* Judges `path` and every folder above it; for one that does not exist, the folder that would hold
 * it. Off Windows it fails. */
bool trust_check(const char *path, struct error *err);

/* Makes a folder that only administrators and the service can open, unless it exists, and then
 * checks it. */
bool trust_make_folder(const char *path, struct error *err);

/* Whether an administrator or the service owns the object behind a Windows handle. */
bool trust_check_owner(void *handle, struct error *err);

#endif
