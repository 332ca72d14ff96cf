/* reply_fuzz.c: a receiver's reply, from where libcurl hands it over to what the sender makes of
 * it. An input is a `struct head`, a line that stands for each header's value, and the body. */
#include <string.h>

#include "base/utf.h"
#include "exporters/otlp/outcome.h"
#include "exporters/otlp/retry.h"
#include "exporters/otlp/secrets.h"
#include "fuzz/fuzz.h"

/* One is inside another, and one ends as another begins. No other text has the Z. */
#define HEADER_WORDS "Bearer prod k3yZabab"
#define URL_WORDS "prod-Z81 ababZ7"

enum { HAS_TYPE = 1, HAS_LOCATION = 2, IS_TOO_LARGE = 4 };

struct head {
    int64_t retry_after_s;
    uint16_t status;
    uint16_t random;
    uint16_t failures;
    uint16_t flags;
};

static struct otlp_destination destination;

static void seed(uint16_t status, uint16_t flags, const char *rest)
{
    struct buffer input = {0};
    buffer_append(&input, &(struct head){7, status, 9, 1, flags}, sizeof(struct head));
    buffer_append_text(&input, rest);
    fuzz_seed(input.data, input.length);
    buffer_deinit(&input);
}

void fuzz_start(void)
{
    otlp_secrets_add(&destination.headers.secrets, HEADER_WORDS);
    otlp_secrets_add(&destination.secrets, URL_WORDS);
    seed(200, 0, "\n\n\7\b\3\22\3old");
    seed(400, HAS_TYPE, "application/x-protobuf\n\b\3\22\10prod-Z81");
    seed(401, HAS_TYPE, "application/json\n{\"error\": \"k3yZababZ7 is wrong\"}\n");
    seed(429, HAS_TYPE, "text/plain; charset=utf-8\nslow down, \xC3\xA9\r\n");
    seed(307, HAS_LOCATION, "https://u:p@gw/prod-Z81?k=v\n");
    seed(0, 0, "Connection refused\n");
}

/* Whether each Z of a text is part of a secret, so that none may be shown. */
static bool has_only_secret_marks(const char *text, size_t length)
{
    static const char *const secrets[] = {"k3yZabab", "prod-Z81", "ababZ7"};
    for (size_t at = 0; at < length; at++) {
        bool is_covered = text[at] != 'Z';
        for (size_t i = 0; !is_covered && i < COUNT_OF(secrets); i++) {
            size_t before = strcspn(secrets[i], "Z");
            is_covered = at >= before && at - before + strlen(secrets[i]) <= length &&
                         memcmp(text + at - before, secrets[i], strlen(secrets[i])) == 0;
        }
        if (!is_covered) {
            return false;
        }
    }
    return true;
}

static void check_remark(const struct otlp_outcome *outcome, const struct otlp_reply *reply)
{
    const char *remark = outcome->remark;
    FUZZ_CHECK(utf8_valid_length((const uint8_t *)remark, strlen(remark)) == strlen(remark));
    FUZZ_CHECK(*remark != '\0' || (reply->status < 300 && outcome->rejected == 0));
    FUZZ_CHECK(strstr(remark, "prod") == NULL && strstr(remark, "Bearer") == NULL);
    /* In protobuf, the length of a text can cut a secret short. */
    bool is_text = reply->status < 200 || reply->location != NULL ||
                   (reply->content_type != NULL && strcmp(reply->content_type, "text/plain") == 0);
    if (is_text && reply->status / 100 != 2 &&
        has_only_secret_marks(reply->failure, strlen(reply->failure)) &&
        has_only_secret_marks(reply->body->data, reply->body->length)) {
        FUZZ_CHECK(strchr(remark, 'Z') == NULL);
    }
}

static void check_next_step(const struct otlp_outcome *outcome, const struct head *head)
{
    enum otlp_verdict verdict = otlp_retry_verdict(outcome->status, outcome->reply_too_large);
    FUZZ_CHECK(verdict != OTLP_VERDICT_DELIVERED || outcome->status / 100 == 2);
    FUZZ_CHECK(outcome->rejected == 0 || verdict == OTLP_VERDICT_DELIVERED);
    uint64_t delay_ms =
        otlp_retry_delay_ms(head->failures + 1U, outcome->retry_after_s, UINT64_MAX, head->random);
    FUZZ_CHECK(delay_ms >= 500 && delay_ms <= 375000);
    FUZZ_CHECK(head->retry_after_s > 300 || (int64_t)delay_ms / 1000 >= head->retry_after_s);
}

bool fuzz_one(const uint8_t *data, size_t size)
{
    struct head head;
    const uint8_t *end =
        size < sizeof head ? NULL : memchr(data + sizeof head, '\n', size - sizeof head);
    if (end == NULL) {
        return false;
    }
    memcpy(&head, data, sizeof head);
    struct buffer line = {0};
    struct buffer body = {0};
    buffer_append(&line, data + sizeof head, (size_t)(end - data) - sizeof head);
    buffer_append(&body, end + 1, size - (size_t)(end + 1 - data));
    FUZZ_CHECK(line.data != NULL && body.data != NULL);
    const struct otlp_reply reply = {
        .status = head.status % 1000,
        .failure = line.data,
        .content_type = (head.flags & HAS_TYPE) != 0 ? line.data : NULL,
        .location = (head.flags & HAS_LOCATION) != 0 ? line.data : NULL,
        .retry_after_s = head.retry_after_s,
        .body = &body,
        .is_too_large = (head.flags & IS_TOO_LARGE) != 0,
    };
    struct otlp_outcome outcome = otlp_outcome_read(&reply, &destination);
    check_remark(&outcome, &reply);
    check_next_step(&outcome, &head);
    buffer_deinit(&line);
    buffer_deinit(&body);
    return *outcome.remark != '\0';
}
