#include "schema/quota.h"

#include "base/mem.h"

void quota_init(struct quota *quota, size_t max_count, size_t max_bytes)
{
    *quota = (struct quota){.limit = {max_count, max_bytes}};
    map_init(&quota->providers, sizeof(struct quota_use));
}

void quota_deinit(struct quota *quota)
{
    map_deinit(&quota->providers);
}

static bool has_room(const struct quota *quota, const struct quota_use *use, size_t divisor)
{
    return use->count < quota->limit.count / divisor &&
           use->bytes < mem_scale(quota->limit.bytes) / divisor;
}

struct quota_use *quota_admit(struct quota *quota, const struct guid *provider)
{
    if (!has_room(quota, &quota->total, 1)) {
        return NULL;
    }
    struct quota_use *account = map_find(&quota->providers, provider, sizeof *provider);
    if (account == NULL) {
        return map_insert(&quota->providers, provider, sizeof *provider);
    }
    return has_room(quota, account, 2) ? account : NULL;
}

void quota_charge(struct quota *quota, struct quota_use *account, size_t bytes)
{
    account->count++;
    account->bytes += bytes;
    quota->total.count++;
    quota->total.bytes += bytes;
}
