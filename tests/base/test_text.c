#include "base/text.h"

#include "base/address.h"
#include "base/clock.h"
#include "base/glob.h"
#include "support/random.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

Test(text, globs_match_as_a_shell_does) {
    static const struct {
        const char *pattern;
        const char *text;
        bool matches;
    } cases[] = {
        {"*_foot", "LF_foot", true},
        {"*_foot", "LF_FOOT", false},
        {"clip*", "clip", true},
        {"a?c", "a板c", true},
        {"a?c", "ac", false},
        {"w[0-3]", "w2", true},
        {"w[!0-3]", "w2", false},
        {"w[]x]", "w]", true},
        {"w[1", "w[1", true},
        {"a\\*", "a*", true},
        {"a\\*", "ab", false},
        {"*", "robot/arm.1", true},
        {"*a*b", "aabab", true},
        {"", "a", false},
        {"*a*a*a*a*a*a*a*a*a*a*a*a*b", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa",
         false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_expect_eq(glob_match(cases[i].pattern, cases[i].text, &(int64_t){1000}),
                     cases[i].matches, "%s on %s", cases[i].pattern, cases[i].text);
    }
}

Test(text, controls_cannot_reach_a_terminal) {
    struct buf out = {0};
    text_put_printable(&out, "a\x1b[2J\n板\xc2\x9b\xff");
    cr_expect_str_eq(buf_text(&out), "a\\x1b[2J\\x0a板\\u009b\\xff");
    buf_free(&out);
}

static void expect_normalized(const char *bytes, size_t size, const char *expected) {
    struct buf text = {0};
    struct error error;
    buf_put(&text, bytes, size);
    cr_expect_str_eq(text_normalize(&text, &error) ? buf_text(&text) : error.message, expected);
    buf_free(&text);
}

Test(text, files_read_the_same_however_windows_saved_them) {
    expect_normalized("\xef\xbb\xbf{}", 5, "{}");
    expect_normalized("\xff\xfe{\0\x7f\x67\x3d\xd8\x00\xde", 10, "{板😀");
    expect_normalized("\xfe\xff\0{", 4, "{");
    expect_normalized("{\0}\0", 4, "{}");
    expect_normalized("\xff\xfe{", 3, "broken UTF-16; save the file as UTF-8");
    expect_normalized("a\ncaf\xe9", 6, "line 2: byte 0xe9 is not text; save the file as UTF-8");
}

Test(text, an_error_cut_short_stays_utf8) {
    struct error error;
    error_set(&error, ERROR_BAD_TEXT, "%.4s", "板板");
    error_context(&error, "in %s", "x");
    cr_expect_str_eq(error.message, "in x: 板?");
}

Test(text, times_are_rfc_3339) {
    char text[CLOCK_TEXT_SIZE];
    int64_t wall_us = 0;
    cr_assert(clock_parse("2026-03-01T01:30:00.25+02:00", &wall_us));
    cr_expect_str_eq(clock_format(wall_us, text), "2026-02-28T23:30:00.250000Z");
    cr_assert(clock_parse("2026-03-01", &wall_us));
    cr_expect_str_eq(clock_format(wall_us, text), "2026-03-01T00:00:00.000000Z");
    const char *bad[] = {
        "", "today", "2026-02-30", "2026-00-01", "2026-03-01T01:30:00", "2026-03-01T25:00:00Z"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        cr_expect_not(clock_parse(bad[i], &wall_us), "%s", bad[i]);
    }
}

Test(text, addresses_need_a_host_and_a_port) {
    struct address address;
    struct error error;
    cr_assert(address_parse("[::1]:7450", &address, &error));
    cr_expect_str_eq(address.host, "::1");
    cr_expect_str_eq(address.port, "7450");
    const char *bad[] = {"localhost",  ":7450",           "::1:7450",
                         "localhost:", "localhost:65536", "http://localhost:1"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        cr_expect_not(address_parse(bad[i], &address, &error), "%s", bad[i]);
    }
}

static void expect_as_printf_writes(double value) {
    char wanted[40];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(wanted, sizeof wanted, "%.*g", digits, value);
        if (strtod(wanted, NULL) == value) {
            break;
        }
    }
    struct buf out = {0};
    text_put_number(&out, value);
    if (strcmp(buf_text(&out), wanted) != 0) {
        cr_assert_fail("%s was written as %s", wanted, buf_text(&out));
    }
    buf_free(&out);
}

Test(text, a_number_has_the_fewest_of_15_to_17_digits_that_read_back) {
    for (int power = -20; power <= 55; power++) {
        double edges[] = {ldexp(1, power), pow(10, trunc(power / 3.0)),
                          ldexp(5000000000000001, power - 55)};
        for (size_t i = 0; i < COUNT_OF(edges); i++) {
            expect_as_printf_writes(nextafter(edges[i], 0));
            expect_as_printf_writes(-edges[i]);
            expect_as_printf_writes(nextafter(edges[i], INFINITY));
        }
    }
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        double value = pow(10, random_between(&seed, -5, 16));
        expect_as_printf_writes(value);
        expect_as_printf_writes((float)-value);
        expect_as_printf_writes(round(value * 1000) / 1000);
    }
}
