/* fuzz.h: what a fuzz target, NAME_fuzz.c, defines and may call.
 *
 * The `fuzz` preset links a target to libFuzzer. The other Linux presets make it a test of its
 * seeds, whole and cut short. Either way it runs in a folder of its own. */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Defined by the target. Runs once and first: calls fuzz_seed for each seed, and makes whatever
 * all inputs share. */
void fuzz_start(void);

/* Defined by the target. Returns whether the parser accepted the input, as it must each seed. It
 * has to release all that it allocates. */
bool fuzz_one(const uint8_t *data, size_t size);

void fuzz_seed(const void *data, size_t size);
void fuzz_seed_text(const char *text);
void fuzz_seed_file(const char *path);

/* For parsers that take a path. */
void fuzz_write_file(const char *path, const void *data, size_t size);

/* Makes the input a finding unless `condition` holds. */
#define FUZZ_CHECK(condition) \
    ((condition)              \
         ? (void)0            \
         : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), abort()))

/* For the two drivers: fuzz_one, with the checks of memory and time. */
bool fuzz_run(const uint8_t *data, size_t size);

#endif
