/* fuzz.c: what the two drivers share. */
#include "fuzz/fuzz.h"

#include <signal.h>
#include <string.h>
#include <sys/time.h>

#include "base/arena_testing.h"
#include "base/mem.h"

enum { MAX_CPU_SECONDS = 10, MAX_SEED_BYTES = 1 << 20 };

void fuzz_seed_text(const char *text)
{
    fuzz_seed(text, strlen(text));
}

void fuzz_seed_file(const char *path)
{
    static uint8_t bytes[MAX_SEED_BYTES];
    FILE *file = fopen(path, "rb");
    FUZZ_CHECK(file != NULL);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    FUZZ_CHECK(feof(file));
    (void)fclose(file);
    fuzz_seed(bytes, size);
}

void fuzz_write_file(const char *path, const void *data, size_t size)
{
    /* Some file systems flush a file that is overwritten, but not a new one. */
    (void)remove(path);
    FILE *file = fopen(path, "wb");
    FUZZ_CHECK(file != NULL && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

static void on_overtime(int number)
{
    (void)number;
    abort();
}

/* libFuzzer's own timeout is of wall time, which a busy machine stretches. */
static void allow_cpu_seconds(int seconds)
{
    const struct itimerval timer = {.it_value.tv_sec = seconds};
    FUZZ_CHECK(signal(SIGPROF, on_overtime) != SIG_ERR);
    FUZZ_CHECK(setitimer(ITIMER_PROF, &timer, NULL) == 0);
}

bool fuzz_run(const uint8_t *data, size_t size)
{
    size_t bytes_before = mem_used();
    arena_isolate(true);
    allow_cpu_seconds(MAX_CPU_SECONDS);
    bool is_accepted = fuzz_one(data, size);
    allow_cpu_seconds(0);
    FUZZ_CHECK(mem_used() == bytes_before);
    return is_accepted;
}
