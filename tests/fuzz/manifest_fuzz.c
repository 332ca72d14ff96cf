/* manifest_fuzz.c: a manifest file, and a payload that its events are given. */
#include "fuzz/decoding.h"
#include "fuzz/fuzz.h"
#include "fuzz/samples.h"

void fuzz_start(void)
{
    static const char small[] =
        "<provider name='P' guid='00112233-4455-6677-8899-aabbccddeeff'><templates>"
        "<template tid='t'><data name='a' inType='win:Double' count='2'/></template></templates>"
        "<events><event value='1' template='t' message='%1!8.3f!'/></events></provider>";
    decoding_start();
    decoding_seed(cursor_over(sample_manifest, strlen(sample_manifest)), sample_payload());
    decoding_seed(cursor_over(small, strlen(small)), sample_payload());
    struct buffer wide = {0};
    payload_append(&wide, PAYLOAD(PUT_U16(0xFEFF), PUT_UTF16_UNENDED(small)), 0);
    decoding_seed(cursor_over(wide.data, wide.length), sample_payload());
    buffer_deinit(&wide);
}

bool fuzz_one(const uint8_t *data, size_t size)
{
    return decoding_check_file(catalog_load_manifests, cursor_over(data, size));
}
