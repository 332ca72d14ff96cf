#include "exporters/http/auth.h"

#include "base/file.h"
#include "support/unit.h"

/* The example of RFC 7617. */
#define ALADDIN "QWxhZGRpbjpvcGVuIHNlc2FtZQ=="

static const struct header_case {
    const char *header;
    const char *username;
    bool admitted;
} header_cases[] = {
    {"Bearer token", NULL, true},
    {"bEARER   token ", NULL, true},
    {"", NULL, false},
    {"Bearer", NULL, false},
    {"Bearer ", NULL, false},
    {"Bearertoken", NULL, false},
    {"Bearer toke", NULL, false},
    {"Bearer Token", NULL, false},
    {"Bearer token,Bearer x", NULL, false},
    {"Basic token", NULL, false},
    {"Basic " ALADDIN, "Aladdin", true},
    {"Basic " ALADDIN, "aladdin", false},
    {"Bearer " ALADDIN, "Aladdin", false},
    {"Basic open sesame", "Aladdin", false},
};

static void judges_headers(void **state)
{
    const struct header_case *row = *state;
    const struct http_auth_options options = {
        .username = row->username, .secret = row->username != NULL ? "open sesame" : "token"};
    struct http_auth auth;
    struct error err;
    assert_true(http_auth_init(&auth, &options, &err));
    assert_int_equal(http_auth_admits(&auth, row->header, 0), row->admitted);
    http_auth_deinit(&auth);
}

static void tries_a_changed_file_until_it_is_read(void **state)
{
    (void)state;
    struct http_auth auth;
    struct error err;
    assert_true(file_write_all("token", "old\n", 4, &err));
    assert_true(http_auth_init(&auth, &(struct http_auth_options){.secret_file = "token"}, &err));
    assert_true(file_write_all("token", "newer\n", 6, &err));
    mem_fail_at(1, true);
    assert_true(http_auth_admits(&auth, "Bearer old", 0));
    mem_fail_at(0, false);
    assert_false(http_auth_admits(&auth, "Bearer newer", HTTP_AUTH_CHECK_MS - 1));
    assert_true(http_auth_admits(&auth, "Bearer newer", HTTP_AUTH_CHECK_MS));
    assert_false(http_auth_admits(&auth, "Bearer old", HTTP_AUTH_CHECK_MS));
    http_auth_deinit(&auth);
}

int main(void)
{
    const struct unit_test tests[] = {
        UNIT_ROWS(judges_headers, header_cases),
        UNIT_TEST(tries_a_changed_file_until_it_is_read),
    };
    return UNIT_RUN(tests);
}
