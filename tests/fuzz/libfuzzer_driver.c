/* libfuzzer_driver.c: hands a target to libFuzzer, with its seeds in the folder `seeds`. */
#include <sys/stat.h>

#include "fuzz/fuzz.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

void fuzz_seed(const void *data, size_t size)
{
    static unsigned count;
    char path[32];
    (void)snprintf(path, sizeof path, "seeds/%u", count++);
    fuzz_write_file(path, data, size);
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    (void)count, (void)arguments;
    (void)mkdir("seeds", 0777);
    fuzz_start();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    (void)fuzz_run(data, size);
    return 0;
}
