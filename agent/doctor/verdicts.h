/* verdicts.h: what the doctor found, and the two forms of its report. Any thread may add to it. */
#ifndef DOCTOR_VERDICTS_H
#define DOCTOR_VERDICTS_H

#include <uv.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* In the order of the report. */
enum check {
    CHECK_CONFIGURATION,
    CHECK_SERVICE,
    CHECK_FOLDERS,
    CHECK_RIGHTS,
    CHECK_SESSIONS,
    CHECK_LEFTOVERS,
    CHECK_PROVIDERS,
    CHECK_PORT,
    CHECK_OTLP,
    CHECK_CERTIFICATES,
    CHECK_SELF_TEST,
    CHECK_COUNT,
};

enum verdict_status { VERDICT_PASS, VERDICT_WARN, VERDICT_FAIL, VERDICT_SKIP, VERDICT_STATUSES };

struct verdicts {
    uv_mutex_t lock;
    struct arena arena;
    struct verdict *first[CHECK_COUNT];
    struct verdict *last[CHECK_COUNT];
    size_t totals[VERDICT_STATUSES];
    size_t failures[CHECK_COUNT];
    bool lacks_some; /* Memory ran out. */
};

bool verdicts_init(struct verdicts *verdicts, struct error *err);
void verdicts_deinit(struct verdicts *verdicts);

void verdicts_pass(struct verdicts *verdicts, enum check check, const char *format, ...)
    PRINTF_LIKE(3, 4);
void verdicts_skip(struct verdicts *verdicts, enum check check, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* A kind of trouble. These are constants. */
struct fault {
    enum check check;
    const char *cause; /* For programs to match, so it never changes. */
    const char *remedy;
};

void verdicts_warn(struct verdicts *verdicts, const struct fault *fault, const char *format, ...)
    PRINTF_LIKE(3, 4);
void verdicts_fail(struct verdicts *verdicts, const struct fault *fault, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Says why each check from `first` to `last` that has no verdict yet was not made. */
void verdicts_skip_rest(struct verdicts *verdicts, enum check first, enum check last,
                        const char *reason);

/* Only when no other thread adds any more. */
void verdicts_write_text(const struct verdicts *verdicts, struct buffer *out);
void verdicts_write_json(const struct verdicts *verdicts, struct buffer *out);

#endif
