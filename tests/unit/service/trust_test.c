#include "service/trust.h"

#include "support/unit.h"

#define SYSTEM "S-1-5-18"
#define ADMINISTRATORS "S-1-5-32-544"
#define USERS "S-1-5-32-545"
#define SOMEONE "S-1-5-21-1-2-3-1001"
#define CONTENT TRUST_ROLE_CONTENT
#define ANCESTOR TRUST_ROLE_ANCESTOR
#define ROOT TRUST_ROLE_ROOT

/* Masks as icacls names them. */
enum { FULL = 0x1F01FF, MODIFY = 0x1301BF, READ_EXECUTE = 0x1200A9, WD_AD_WEA_WA = 0x116 };

static const struct judge_case {
    const char *name;
    const char *owner;
    const char *sid;
    uint32_t rights;
    bool is_for_children;
    enum trust_role role;
    const char *refusal;
} judge_cases[] = {
    {"users may read", ADMINISTRATORS, USERS, READ_EXECUTE, false, CONTENT, NULL},
    {"the service may write", SYSTEM, TRUST_SERVICE_SID, MODIFY, false, CONTENT, NULL},
    {"creator owner is the owner", SYSTEM, "S-1-3-0", 0x10000000, true, CONTENT, NULL},
    {"ProgramData may be above", SYSTEM, USERS, WD_AD_WEA_WA, false, ANCESTOR, NULL},
    {"inherited from ProgramData", SYSTEM, USERS, WD_AD_WEA_WA, false, CONTENT, "Users can"},
    {"a user made it first", SOMEONE, SYSTEM, FULL, false, CONTENT, "its owner is " SOMEONE},
    {"a user's folder above", SOMEONE, SYSTEM, FULL, false, ANCESTOR, "its owner is " SOMEONE},
    {"a grant for children above", SYSTEM, "S-1-5-11", MODIFY, true, ANCESTOR, NULL},
    {"a data drive", SYSTEM, "S-1-5-11", MODIFY, false, ROOT, NULL},
    {"renamable above", SYSTEM, "S-1-5-11", MODIFY, false, ANCESTOR, "Authenticated Users can"},
    {"new files would be writable", SYSTEM, USERS, MODIFY, true, CONTENT, "Users can"},
    {"delete child", SYSTEM, "S-1-1-0", 0x40, false, ROOT, "Everyone can"},
    {"write DAC", SYSTEM, SOMEONE, 0x40000, false, ANCESTOR, SOMEONE " can"},
    {"write owner", SYSTEM, SOMEONE, 0x80000, false, ROOT, SOMEONE " can"},
    {"generic write", SYSTEM, USERS, 0x40000000, false, CONTENT, "Users can"},
    {"append only", SYSTEM, USERS, 0x4, false, CONTENT, "Users can"},
};

static void judges(void **state)
{
    const struct judge_case *row = *state;
    struct trust_facts facts = {
        .grants = {{ADMINISTRATORS, FULL, false}, {"", row->rights, row->is_for_children}},
        .grant_count = 2};
    struct error err = {0};
    (void)snprintf(facts.owner, sizeof facts.owner, "%s", row->owner);
    (void)snprintf(facts.grants[1].sid, sizeof facts.grants[1].sid, "%s", row->sid);

    assert_int_equal(trust_judge(&facts, row->role, SYSTEM, &err), row->refusal == NULL);
    if (row->refusal != NULL) {
        assert_memory_equal(err.message, row->refusal, strlen(row->refusal));
    }
}

static void refuses_links_and_missing_lists(void **state)
{
    (void)state;
    struct error err = {0};
    struct trust_facts link = {.is_reparse_point = true, .owner = SYSTEM};
    struct trust_facts open = {.is_unrestricted = true, .owner = SYSTEM};

    assert_false(trust_judge(&link, ANCESTOR, SYSTEM, &err));
    assert_non_null(strstr(err.message, "junction"));
    assert_false(trust_judge(&open, ROOT, SYSTEM, &err));
    assert_non_null(strstr(err.message, "no access list"));
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(judges, judge_cases),
        UNIT_TEST(refuses_links_and_missing_lists),
    };
    return UNIT_RUN(tests);
}
