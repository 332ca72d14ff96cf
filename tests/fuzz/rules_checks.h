/* rules_checks.h: what the targets for expressions, packs and the configuration share. */
#ifndef FUZZ_RULES_CHECKS_H
#define FUZZ_RULES_CHECKS_H

#include "aggregate/snapshot.h"
#include "base/findings.h"
#include "schema/catalog.h"

/* Silences the log, and lets only the files of a NULL-ended list be read. */
void rules_checks_start(const char *const *readable);

/* Undoes what events have taught, which is much quicker than a new catalog. */
void rules_checks_forget(struct catalog *catalog);

/* Checks a refusal, which must not show `secret` unless that is NULL. Returns false. */
bool rules_checks_refusal(const struct error *err, const char *secret);
void rules_checks_findings(const struct findings *findings, const char *secret);

void rules_checks_attributes(const struct attribute *attributes, size_t count);

/* Finishes, checks and releases it. */
void rules_checks_snapshot(struct snapshot *snapshot);

#endif
