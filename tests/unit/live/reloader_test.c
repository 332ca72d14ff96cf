#include <stdatomic.h>
#include <uv.h>

#include "base/file.h"
#include "setup/reloader.h"
#include "support/unit.h"

static atomic_bool lacks_memory;

static bool read_config(const void *path, struct config *config, struct error *err)
{
    return lacks_memory ? error_no_memory(err) : config_load(config, path, err);
}

static void configure(const char *text)
{
    struct error err;
    assert_true(file_write_all("watched.yaml", text, strlen(text), &err));
}

static void keeps_watching_after_memory_ran_out(void **state)
{
    (void)state;
    struct error err;
    configure("packs: [disk]");
    struct reloader_options options = {read_config, "watched.yaml", SETUP_FOR_CHECK};
    struct reloader *reloader = reloader_open(&options, &err);
    assert_non_null(reloader);

    lacks_memory = true;
    reloader_request(reloader);
    while (!reloader_read_status(reloader).is_answered) {
        uv_sleep(1);
        assert_null(reloader_take(reloader));
    }
    lacks_memory = false;

    configure("packs: [process]");
    for (int ms = 0; reloader_take(reloader) == NULL; ms++) {
        assert_true(ms < 60000);
        uv_sleep(1);
    }
    error_no_memory(&err);
    reloader_refuse(reloader, &err);
    reloader_close(reloader);
}

int main(void)
{
    const struct unit_test tests[] = {UNIT_TEST(keeps_watching_after_memory_ran_out)};
    return UNIT_RUN(tests);
}
