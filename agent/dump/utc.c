#include "dump/utc.h"

#include <string.h>

#include "base/text.h"
#include "base/timestamp.h"

enum { FIRST_YEAR = 1678, LAST_YEAR = 2261, DAYS_FROM_YEAR_0_TO_1970 = 719468 };

static int64_t number_at(const char *text, size_t count)
{
    int64_t number = 0;
    for (size_t i = 0; i < count; i++) {
        number = number * 10 + (text[i] - '0');
    }
    return number;
}

/* Years start in March here, which puts the leap day last. */
static int64_t days_since_1970(int64_t year, int64_t month, int64_t day)
{
    year -= month <= 2;
    int64_t day_of_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    return year * 365 + year / 4 - year / 100 + year / 400 + day_of_year - DAYS_FROM_YEAR_0_TO_1970;
}

bool utc_parse(const char *text, int64_t *unix_ns)
{
    char full[] = "0000-00-00T00:00:00.000000000";
    size_t length = strlen(text);
    length -= length > 0 && ascii_lower(text[length - 1]) == 'z';
    if (length >= sizeof full || (length != 10 && length != 16 && length != 19 && length < 21)) {
        return false;
    }
    for (size_t i = 0; i < length; i++) {
        if (full[i] == '0' && ascii_is_digit(text[i])) {
            full[i] = text[i];
        } else if (text[i] != full[i] && (full[i] != 'T' || (text[i] != ' ' && text[i] != 't'))) {
            return false;
        }
    }
    int64_t year = number_at(full, 4);
    if (year < FIRST_YEAR || year > LAST_YEAR) {
        return false;
    }
    int64_t days = days_since_1970(year, number_at(full + 5, 2), number_at(full + 8, 2));
    int64_t minutes = (days * 24 + number_at(full + 11, 2)) * 60 + number_at(full + 14, 2);
    if (minutes > INT64_MAX / NS_PER_MINUTE - 2) {
        return false;
    }
    *unix_ns =
        minutes * NS_PER_MINUTE + number_at(full + 17, 2) * NS_PER_SECOND + number_at(full + 20, 9);
    /* A date that does not exist comes back as another. */
    char again[TIMESTAMP_TEXT_SIZE];
    return memcmp(timestamp_format(*unix_ns, again), full, 19) == 0;
}
