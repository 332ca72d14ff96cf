#include "service/trust.h"

#include <string.h>

/* Windows' access rights. */
#define RIGHTS_TO_ADD_OR_WRITE UINT32_C(0x40000006) /* Generic write; write and append data. */
#define RIGHTS_TO_TAKE_OVER UINT32_C(0x100C0040)    /* Generic all, DACL, owner, delete a child. */
#define RIGHT_TO_DELETE UINT32_C(0x00010000)

static const struct known_account {
    const char *sid;
    const char *name;
} known_accounts[] = {
    {"S-1-1-0", "Everyone"},
    {"S-1-5-4", "Interactive users"},
    {"S-1-5-11", "Authenticated Users"},
    {"S-1-5-32-545", "Users"},
};

/* Asking Windows for a name can mean waiting for a domain controller. */
static const char *name_of(const char *sid)
{
    for (size_t i = 0; i < COUNT_OF(known_accounts); i++) {
        if (strcmp(sid, known_accounts[i].sid) == 0) {
            return known_accounts[i].name;
        }
    }
    return sid;
}

bool trust_is_administrative(const char *sid, const char *own_sid)
{
    static const char *const trusted[] = {
        "S-1-5-18",                                                       /* LocalSystem */
        "S-1-5-32-544",                                                   /* Administrators */
        "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464", /* TrustedInstaller */
        TRUST_SERVICE_SID,
    };
    bool is_trusted = strcmp(sid, own_sid) == 0;
    for (size_t i = 0; i < COUNT_OF(trusted); i++) {
        is_trusted |= strcmp(sid, trusted[i]) == 0;
    }
    return is_trusted;
}

/* CREATOR OWNER and OWNER RIGHTS stand for an owner, who is judged as such. */
static bool stands_for_owner(const char *sid)
{
    return strcmp(sid, "S-1-3-0") == 0 || strcmp(sid, "S-1-3-4") == 0;
}

bool trust_judge(const struct trust_facts *facts, enum trust_role role, const char *own_sid,
                 struct error *err)
{
    uint32_t forbidden = RIGHTS_TO_TAKE_OVER | (role == TRUST_ROLE_ROOT ? 0 : RIGHT_TO_DELETE) |
                         (role == TRUST_ROLE_CONTENT ? RIGHTS_TO_ADD_OR_WRITE : 0);
    if (facts->is_reparse_point) {
        return error_set(err, ERROR_KIND_USAGE, "it is a link, junction or other reparse point");
    }
    if (!trust_is_administrative(facts->owner, own_sid)) {
        return error_set(err, ERROR_KIND_USAGE, "its owner is %s, not Administrators",
                         name_of(facts->owner));
    }
    if (facts->is_unrestricted) {
        return error_set(err, ERROR_KIND_USAGE, "it has no access list, so anyone can change it");
    }
    for (size_t i = 0; i < facts->grant_count; i++) {
        const struct trust_grant *grant = &facts->grants[i];
        /* What the service makes in a folder of its own inherits that folder's grants. */
        bool applies = !grant->is_for_children || role == TRUST_ROLE_CONTENT;
        if (applies && (grant->rights & forbidden) != 0 && !stands_for_owner(grant->sid) &&
            !trust_is_administrative(grant->sid, own_sid)) {
            return error_set(err, ERROR_KIND_USAGE, "%s can change it", name_of(grant->sid));
        }
    }
    return true;
}
