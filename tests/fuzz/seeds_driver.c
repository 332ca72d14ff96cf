/* seeds_driver.c: runs a target on its seeds, so that neither can rot unseen. */
#include <string.h>

#include "fuzz/fuzz.h"

enum { MAX_SEEDS = 1024, CUTS = 16 };

static struct seed {
    uint8_t *data;
    size_t size;
} seeds[MAX_SEEDS];
static size_t seed_count;

/* A block of the exact size lets AddressSanitizer see a read past its end. */
static uint8_t *copy_of(const void *data, size_t size)
{
    uint8_t *copy = malloc(size > 0 ? size : 1);
    FUZZ_CHECK(copy != NULL);
    return memcpy(copy, data, size);
}

void fuzz_seed(const void *data, size_t size)
{
    FUZZ_CHECK(seed_count < MAX_SEEDS);
    seeds[seed_count++] = (struct seed){copy_of(data, size), size};
}

int main(void)
{
    fuzz_start();
    FUZZ_CHECK(seed_count > 0);
    for (size_t i = 0; i < seed_count; i++) {
        if (!fuzz_run(seeds[i].data, seeds[i].size)) {
            (void)fprintf(stderr, "seed %zu is refused\n", i);
            return EXIT_FAILURE;
        }
        for (size_t cut = 0; cut < CUTS; cut++) {
            size_t size = seeds[i].size * cut / CUTS;
            uint8_t *part = copy_of(seeds[i].data, size);
            (void)fuzz_run(part, size);
            free(part);
        }
    }
    return EXIT_SUCCESS;
}
