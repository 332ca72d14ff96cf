/* packtest.h: runs the tests that packs carry, and reports on them. */
#ifndef PACKTEST_PACKTEST_H
#define PACKTEST_PACKTEST_H

#include "base/buffer.h"
#include "config/config.h"

struct packtest_totals {
    size_t packs;
    size_t passed;
    size_t failed; /* An expectation was not met. */
    size_t errors; /* A test or a whole pack could not be run as it is written. */
};

/* Tests the packs of `config`, or else all built-in ones, with their default params. `catalog` has
 * the schemas that `config` names. Fails only if it cannot go on at all. */
bool packtest_run(const struct config *config, struct catalog *catalog, struct buffer *report,
                  struct packtest_totals *totals, struct error *err);

#endif
