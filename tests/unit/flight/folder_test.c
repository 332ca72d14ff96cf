#include "flight/flight_folder.h"

#include "base/file.h"
#include "support/unit.h"

/* By `date -u -d @SECOND`. */
enum { LEAP_DAY = 1709251199 /* 2024-02-29 23:59:59 */, NEW_YEAR = 1735689600 /* 2025-01-01 */ };

static struct flight_folder open_empty(const char *host)
{
    struct flight_folder folder;
    struct flight_stock stock;
    struct error err;
    assert_true(flight_folder_open(&folder, "captures", host, &err));
    assert_true(flight_folder_trim(&folder, 0, 0, &stock, &err));
    return folder;
}

static bool has(const struct flight_folder *folder, int64_t second, enum flight_part part)
{
    char path[FLIGHT_PATH_SIZE];
    return file_exists(flight_folder_name(folder, second, part, path));
}

static void put(const struct flight_folder *folder, int64_t second, enum flight_part part)
{
    char path[FLIGHT_PATH_SIZE];
    struct error err;
    assert_true(
        file_write_all(flight_folder_name(folder, second, part, path), "0123456789", 10, &err));
}

/* A later version must still take these for its own. */
static void names_never_change(void **state)
{
    (void)state;
    char path[FLIGHT_PATH_SIZE];
    struct flight_folder folder = open_empty("WEB-01");
    assert_string_equal(
        file_base_name(flight_folder_name(&folder, LEAP_DAY, FLIGHT_PART_RUNDOWN, path)),
        "flight-20240229T235959Z-5b88a91f.kernelRundown.etl");
}

static void trims_the_oldest_of_its_own(void **state)
{
    (void)state;
    struct flight_folder other = open_empty("web-02");
    struct flight_folder folder = open_empty("web-01");
    put(&other, LEAP_DAY - 5, FLIGHT_PART_MAIN);
    put(&folder, LEAP_DAY - 1, FLIGHT_PART_KERNEL); /* Left by a crash. */
    put(&folder, LEAP_DAY, FLIGHT_PART_MAIN);
    put(&folder, LEAP_DAY, FLIGHT_PART_RUNDOWN);
    put(&folder, LEAP_DAY + 1, FLIGHT_PART_MAIN);
    put(&folder, NEW_YEAR, FLIGHT_PART_MAIN);

    struct flight_stock stock;
    struct error err;
    assert_true(flight_folder_trim(&folder, 3, 50, &stock, &err));
    assert_memory_equal(&stock, (&(struct flight_stock){3, 50, NEW_YEAR, 0}), sizeof stock);
    assert_true(flight_folder_trim(&folder, 3, 39, &stock, &err));
    assert_memory_equal(&stock, (&(struct flight_stock){2, 20, NEW_YEAR, 2}), sizeof stock);
    assert_false(has(&folder, LEAP_DAY, FLIGHT_PART_RUNDOWN));
    assert_true(flight_folder_trim(&folder, 1, 50, &stock, &err));
    assert_false(has(&folder, LEAP_DAY + 1, FLIGHT_PART_MAIN));
    assert_true(has(&folder, NEW_YEAR, FLIGHT_PART_MAIN));
    assert_true(has(&other, LEAP_DAY - 5, FLIGHT_PART_MAIN));
}

static bool refuse(const char *path, struct error *err)
{
    return error_set(err, ERROR_KIND_USAGE, "%s is not trusted", path);
}

static void makes_no_folder_that_the_guard_refuses(void **state)
{
    (void)state;
    struct flight_folder folder;
    struct error err;
    file_set_guard(refuse);
    bool ok = flight_folder_open(&folder, "refused", "web-01", &err);
    file_set_guard(NULL);
    assert_false(ok);
    assert_string_equal(err.message, "use the folder refused: refused is not trusted");
    assert_false(file_exists("refused"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_never_change),
        cmocka_unit_test(trims_the_oldest_of_its_own),
        cmocka_unit_test(makes_no_folder_that_the_guard_refuses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
