/* test.c: the `test` command. */
#include "cli/command.h"
#include "cli/output.h"
#include "config/packs.h"
#include "packtest/packtest.h"
#include "setup/setup.h"

static bool add_operands(struct config *config, const struct invocation *invocation,
                         struct error *err)
{
    struct node *names = arena_array(&config->arena, invocation->file_count, sizeof *names);
    if (names == NULL) {
        return error_no_memory(err);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < invocation->file_count; i++) {
        names[i] = (struct node){.file = "test", .text = invocation->files[i]};
        ok = packs_add(config, &names[i], err);
    }
    return ok;
}

static enum exit_code run(const struct invocation *invocation, struct error *err)
{
    /* The copy borrows all that the original points to, and adds to an arena of its own. */
    struct config config = invocation->config;
    config.arena = (struct arena){0};
    struct buffer report = {0};
    struct packtest_totals totals;
    struct catalog *catalog =
        add_operands(&config, invocation, err) ? setup_load_catalog(&config, err) : NULL;
    bool ok = catalog != NULL && packtest_run(&config, catalog, &report, &totals, err);
    catalog_destroy(catalog);
    if (ok) {
        buffer_printf(&report, "\n%zu pack%s: %zu passed, %zu failed, %zu in error\n", totals.packs,
                      totals.packs == 1 ? "" : "s", totals.passed, totals.failed, totals.errors);
        ok = output_write(NULL, &report, err);
    }
    buffer_deinit(&report);
    arena_deinit(&config.arena);
    if (ok && totals.errors > 0) {
        ok = error_set(err, ERROR_KIND_USAGE, "not every test could be run");
    } else if (ok && totals.failed > 0) {
        error_set(err, ERROR_KIND_NONE, "%zu of %zu tests failed", totals.failed,
                  totals.failed + totals.passed);
        return EXIT_CODE_FAILED;
    }
    return ok ? EXIT_CODE_DONE : exit_code_for(err);
}

const struct command test_command = {
    .name = "test",
    .operands = " [PACK...]",
    .purpose = "Run the tests of packs, on any system",
    .details = "A PACK is a file or the name of a built-in one. With none, and none in --config,\n"
               "all built-in packs are tested. The exit code is 1 if an expectation is not met,\n"
               "and 2 if a pack or a test has a mistake in it.\n"
               "\n"
               "Example: etwmeter test billing.yaml --manifest billing.man\n",
    .flags = FLAG_BIT(FLAG_CONFIG) | FLAG_BIT(FLAG_PACK) | FLAG_BIT(FLAG_MANIFEST),
    .takes_operands = true,
    .run = run,
};
