/* trust_windows.c: reads from Windows the facts that trust.c judges. */
#include <windows.h>

#include <aclapi.h>
#include <sddl.h>
#include <string.h>

#include "base/mem.h"
#include "base/win32.h"
#include "service/trust.h"

/* Nothing is inherited. LocalSystem and Administrators have all rights, and the service may modify
 * files, in case it is given an account of its own. */
#define FOLDER_ACCESS \
    "O:BAD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;0x1301bf;;;" TRUST_SERVICE_SID ")"

enum { DRIVE_UNITS = 3 }; /* As in C:\ */

static void write_sid(PSID sid, char text[TRUST_SID_SIZE])
{
    char *converted = NULL;
    bool ok = sid != NULL && ConvertSidToStringSidA(sid, &converted);
    (void)snprintf(text, TRUST_SID_SIZE, "%s", ok ? converted : "an unknown account");
    LocalFree(converted);
}

static void read_own_sid(char text[TRUST_SID_SIZE])
{
    union {
        TOKEN_USER user;
        uint8_t room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } answer;
    HANDLE token = NULL;
    DWORD size = 0;
    text[0] = '\0';
    if (OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token)) {
        if (GetTokenInformation(token, TokenUser, &answer, sizeof answer, &size)) {
            write_sid(answer.user.User.Sid, text);
        }
        CloseHandle(token);
    }
}

static bool read_grants(ACL *list, struct trust_facts *facts, struct error *err)
{
    ACCESS_ALLOWED_ACE *entry = NULL;
    for (DWORD i = 0; i < list->AceCount; i++) {
        if (!GetAce(list, i, (void **)&entry)) {
            return win32_fail(err, GetLastError(), "read its access list");
        }
        BYTE type = entry->Header.AceType;
        if (type == ACCESS_DENIED_ACE_TYPE || type == ACCESS_DENIED_CALLBACK_ACE_TYPE) {
            continue;
        }
        if (facts->grant_count == TRUST_MAX_GRANTS) {
            return error_set(err, ERROR_KIND_USAGE, "its access list has more than %d entries",
                             TRUST_MAX_GRANTS);
        }
        /* Other kinds of entry keep their account elsewhere, and are taken for a stranger's. */
        bool is_plain = type == ACCESS_ALLOWED_ACE_TYPE || type == ACCESS_ALLOWED_CALLBACK_ACE_TYPE;
        struct trust_grant *grant = &facts->grants[facts->grant_count++];
        write_sid(is_plain ? &entry->SidStart : NULL, grant->sid);
        grant->rights = entry->Mask;
        grant->is_for_children = (entry->Header.AceFlags & INHERIT_ONLY_ACE) != 0;
    }
    return true;
}

static bool read_security(HANDLE handle, struct trust_facts *facts, struct error *err)
{
    PSID owner = NULL;
    ACL *list = NULL;
    PSECURITY_DESCRIPTOR descriptor = NULL;
    DWORD code = GetSecurityInfo(handle, SE_FILE_OBJECT,
                                 OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, &owner,
                                 NULL, &list, NULL, &descriptor);
    if (code != ERROR_SUCCESS) {
        return win32_fail(err, code, "read its owner and access list");
    }
    write_sid(owner, facts->owner);
    facts->is_unrestricted = list == NULL;
    facts->grant_count = 0;
    bool ok = list == NULL || read_grants(list, facts, err);
    LocalFree(descriptor);
    return ok;
}

static bool read_facts(const WCHAR *path, DWORD attributes, struct trust_facts *facts,
                       struct error *err)
{
    HANDLE handle = CreateFileW(
        path, READ_CONTROL, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
        OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT, NULL);
    if (handle == INVALID_HANDLE_VALUE) {
        return win32_fail(err, GetLastError(), "open it");
    }
    facts->is_reparse_point = (attributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0;
    bool ok = read_security(handle, facts, err);
    CloseHandle(handle);
    return ok;
}

/* The length of the part of `path` that follows the first `length` units by one name. */
static size_t extend(const WCHAR *path, size_t length)
{
    length += path[length] == L'\\';
    return length + wcscspn(path + length, L"\\");
}

static DWORD attributes_of(WCHAR *path, size_t length)
{
    WCHAR kept = path[length];
    path[length] = L'\0';
    DWORD attributes = GetFileAttributesW(path);
    path[length] = kept;
    return attributes;
}

/* After attributes_of has found none. What is there but cannot be seen cannot be judged. */
static bool check_absent(struct error *err)
{
    DWORD code = GetLastError();
    return code == ERROR_FILE_NOT_FOUND || code == ERROR_PATH_NOT_FOUND ||
           win32_fail(err, code, "look into it");
}

/* From the drive down: what a trusted folder holds cannot be swapped once it has been judged. */
static bool check_each(WCHAR *path, struct trust_facts *facts, struct error *err)
{
    char own_sid[TRUST_SID_SIZE];
    read_own_sid(own_sid);
    DWORD attributes = FILE_ATTRIBUTE_DIRECTORY;
    for (size_t length = DRIVE_UNITS; attributes != INVALID_FILE_ATTRIBUTES;) {
        size_t next = extend(path, length);
        DWORD below = next > length ? attributes_of(path, next) : INVALID_FILE_ATTRIBUTES;
        bool holds_folder = below != INVALID_FILE_ATTRIBUTES && (below & FILE_ATTRIBUTE_DIRECTORY);
        enum trust_role above = length == DRIVE_UNITS ? TRUST_ROLE_ROOT : TRUST_ROLE_ANCESTOR;
        WCHAR kept = path[length];
        path[length] = L'\0';
        if ((next > length && below == INVALID_FILE_ATTRIBUTES && !check_absent(err)) ||
            !read_facts(path, attributes, facts, err) ||
            !trust_judge(facts, holds_folder ? above : TRUST_ROLE_CONTENT, own_sid, err)) {
            char text[TRUST_MAX_PATH];
            return error_wrap(err, "the service does not trust %s",
                              win32_narrow(path, text, sizeof text));
        }
        path[length] = kept;
        attributes = below;
        length = next;
    }
    return true;
}

bool trust_check(const char *path, struct error *err)
{
    WCHAR wide[TRUST_MAX_PATH];
    WCHAR full[TRUST_MAX_PATH];
    DWORD length = win32_widen(path, wide, ARRAYSIZE(wide))
                       ? GetFullPathNameW(wide, ARRAYSIZE(full), full, NULL)
                       : 0;
    if (length < DRIVE_UNITS || length >= ARRAYSIZE(full) || full[1] != L':') {
        return error_set(err, ERROR_KIND_USAGE,
                         "the service uses only paths on a drive of this host, of fewer than %d "
                         "characters",
                         TRUST_MAX_PATH);
    }
    struct trust_facts *facts = mem_zalloc(sizeof *facts);
    bool ok = facts != NULL ? check_each(full, facts, err) : error_no_memory(err);
    mem_free(facts);
    return ok;
}

bool trust_make_folder(const char *path, struct error *err)
{
    WCHAR wide[TRUST_MAX_PATH];
    SECURITY_ATTRIBUTES access = {.nLength = sizeof access};
    DWORD code = ERROR_SUCCESS;
    if (!win32_widen(path, wide, ARRAYSIZE(wide)) ||
        (GetFileAttributesW(wide) == INVALID_FILE_ATTRIBUTES &&
         (!ConvertStringSecurityDescriptorToSecurityDescriptorA(
              FOLDER_ACCESS, SDDL_REVISION_1, &access.lpSecurityDescriptor, NULL) ||
          !CreateDirectoryW(wide, &access)))) {
        code = GetLastError();
    }
    LocalFree(access.lpSecurityDescriptor);
    if (code != ERROR_SUCCESS && code != ERROR_ALREADY_EXISTS) {
        win32_fail(err, code == ERROR_INVALID_OWNER ? ERROR_ACCESS_DENIED : code,
                   "make the folder");
        return error_wrap(err, "%s", path);
    }
    return trust_check(path, err);
}

bool trust_check_owner(void *handle, struct error *err)
{
    char own_sid[TRUST_SID_SIZE];
    read_own_sid(own_sid);
    struct trust_facts *facts = mem_zalloc(sizeof *facts);
    if (facts == NULL) {
        return error_no_memory(err);
    }
    bool ok =
        read_security(handle, facts, err) &&
        (trust_is_administrative(facts->owner, own_sid) ||
         error_set(err, ERROR_KIND_IO, "it belongs to %s, who is no administrator", facts->owner));
    mem_free(facts);
    return ok;
}
