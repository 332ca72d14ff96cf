#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "runtime/machine.h"

void machine_read_id(char id[MACHINE_ID_SIZE])
{
    struct buffer text = {0};
    struct error err;
    bool is_read = file_read_text("/etc/machine-id", MACHINE_ID_SIZE, &text, &err);
    if (!is_read || text.data == NULL || sscanf(text.data, "%32[0-9a-f]", id) != 1 ||
        strlen(id) != 32) {
        id[0] = '\0';
    }
    buffer_deinit(&text);
}

const char *machine_os_type(void)
{
    return "linux";
}
