/* boot.h: the sessions that Windows starts at boot: AutoLoggers, which have providers, and the one
 * Global Logger, which has kernel events. Only those that etwmeter set up are ever changed. */
#ifndef ETW_BOOT_H
#define ETW_BOOT_H

#include "base/error.h"
#include "etw/api.h"
#include "etw/session_options.h"

#define BOOT_GLOBAL_LOGGER "GlobalLogger"

struct boot_entry {
    const char *name;
    bool is_ours;
    bool starts;
    bool has_status;
    uint32_t status; /* Windows' error code from the last boot. */
};

bool boot_is_global(const char *name);

/* What the session is called once it runs. */
const char *boot_session_name(const char *name);

/* Replaces an earlier one of ours. `file` is an absolute path, or NULL for a real-time session. A
 * failure to write leaves none. */
bool boot_add(const struct session_options *options, const char *file, uint32_t max_file_mib,
              struct error *err);

bool boot_remove(const char *name, struct error *err);

/* Visits all of them, whoever set them up. */
typedef void boot_visitor(void *context, const struct boot_entry *entry);
bool boot_list(boot_visitor *visit, void *context, struct error *err);

#endif
