/* tmf_fuzz.c: a .tmf file, and a payload that its messages are given. */
#include "fuzz/decoding.h"
#include "fuzz/fuzz.h"
#include "fuzz/samples.h"

#define HEAD "// PDB: a.pdb\r\n00112233-4455-6677-8899-aabbccddeeff shop // SRC=io.c MJ= MN=\r\n"

void fuzz_start(void)
{
    static const char *const texts[] = {
        HEAD "#typev io_c42 10 \"%0%!FUNC!: %10!04x! %11!-8s! %12!s! 5%%\" // "
             "LEVEL=TRACE_LEVEL_ERROR FUNC=sell\r\n{\r\nn, ItemShort -- 10\r\n"
             "f(a, b), ItemWString -- 11\r\nip, ItemIPAddr -- 12\r\n}\r\n",
        HEAD "#typev a 11 \"%10!s! %11!s! %12!d!\"\n{\non, ItemListByte(off,on=2) -- 10\n"
             "set, ItemSetShort(A, B,C) -- 11\nstate, ItemEnum(_STATE) -- 12\n}\n"
             "#enumv _STATE\n{\nBusy,0x2\nGone,-1\n}\n",
    };
    decoding_start();
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        decoding_seed(cursor_over(texts[i], strlen(texts[i])), sample_payload());
    }
}

bool fuzz_one(const uint8_t *data, size_t size)
{
    return decoding_check_file(catalog_load_tmf, cursor_over(data, size));
}
