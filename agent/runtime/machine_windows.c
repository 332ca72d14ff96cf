#include <windows.h>

#include "runtime/machine.h"

void machine_read_id(char id[MACHINE_ID_SIZE])
{
    DWORD size = MACHINE_ID_SIZE;
    if (RegGetValueA(HKEY_LOCAL_MACHINE, "SOFTWARE\\Microsoft\\Cryptography", "MachineGuid",
                     RRF_RT_REG_SZ, NULL, id, &size) != ERROR_SUCCESS) {
        id[0] = '\0';
    }
}

const char *machine_os_type(void)
{
    return "windows";
}
