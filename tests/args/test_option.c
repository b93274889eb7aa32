#include "args/option.h"

#include "base/buf.h"

#include <criterion/criterion.h>

static const struct option first[] = {
    {.name = "max-age", .kind = OPTION_SECONDS, .max = 86400},
    {.name = "all", .kind = OPTION_FLAG},
    {0},
};
static const struct option second[] = {
    {.name = "open", .kind = OPTION_SWITCH},
    {.name = "name", .kind = OPTION_TEXT},
    {0},
};
static const struct option_set set = {.tables = {first, NULL, second}};

Test(option, tables_are_counted_through_in_order) {
    cr_assert_eq(option_at(&set, 1), &first[1]);
    cr_assert_eq(option_at(&set, 2), &second[0]);
    cr_assert_null(option_at(&set, 4));
}

Test(option, only_a_whole_name_is_found) {
    struct option_set lenient = {{first}, .underscores = true};
    cr_assert_eq(option_find(&set, "max-age=1s"), &first[0]);
    cr_assert_eq(option_find(&lenient, "max_age"), &first[0]);
    cr_assert_null(option_find(&set, "max_age"));
    cr_assert_null(option_find(&set, "max"));
    cr_assert_null(option_find(&set, "max-ages"));
    cr_assert_null(option_find(&set, ""));
}

Test(option, a_word_takes_its_value_and_no_more) {
    static const struct {
        char *words[3];
        const struct option *option;
        const char *value;
        int used;
    } cases[] = {
        {{"--name", "x"}, &second[1], "x", 2},
        {{"--name", "-1"}, &second[1], "-1", 2},
        {{"--name=a=b", "x"}, &second[1], "a=b", 1},
        {{"--name=", "x"}, &second[1], "", 1},
        {{"--name", "--all"}, &second[1], NULL, 1},
        {{"--name"}, &second[1], NULL, 1},
        {{"--all", "x"}, &first[1], NULL, 1},
        {{"--open", "no"}, &second[0], NULL, 1},
        {{"--open=no"}, &second[0], "no", 1},
        {{"--other", "x"}, NULL, NULL, 1},
        {{"-name", "x"}, NULL, NULL, 1},
        {{"---name", "x"}, NULL, NULL, 1},
        {{"--", "x"}, NULL, NULL, 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *const *words = cases[i].words;
        struct argument argument = option_take(&set, &words);
        cr_assert_eq(argument.word, cases[i].words[0], "case %zu", i);
        cr_assert_eq(argument.option, cases[i].option, "case %zu", i);
        cr_assert_eq(words - cases[i].words, cases[i].used, "case %zu", i);
        if (cases[i].value) {
            cr_assert_str_eq(argument.value, cases[i].value);
        } else {
            cr_assert_null(argument.value, "case %zu", i);
        }
    }
}

Test(option, each_kind_checks_its_value) {
    static const struct {
        enum option_kind kind;
        const char *good;
        uint64_t number;
        const char *bad;
        const char *message;
    } cases[] = {
        {OPTION_SWITCH, "Yes", 1, "maybe", "\"maybe\" is neither true nor false"},
        {OPTION_PATH, "-", 0, "", "is empty"},
        {OPTION_ADDRESS, "[::1]:80", 0, "80", "is not HOST:PORT"},
        {OPTION_PAIR, "a=", 0, "=b", "takes ab|c, not '=b'"},
        {OPTION_CHOICE, "c", 0, "a", "takes one of ab|c, not 'a'"},
        {OPTION_NUMBER, "1e-3", 0, "inf", "takes a number, 0 or more, not 'inf'"},
        {OPTION_INTEGER, "2000", 2000, "2001", "takes a whole number from 1 to 2000, not '2001'"},
        {OPTION_COUNT, "7.0", 7, "0", "must be at least 1"},
        {OPTION_BYTES, "0.1KiB", 103, "2KiB", "must be at most 2000 bytes"},
        {OPTION_SECONDS, "0.1h", 360, "0.5s", "\"0.5s\" is not whole seconds"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct option option = {.kind = cases[i].kind, .value = "ab|c", .min = 1, .max = 2000};
        uint64_t number = 0;
        struct error error;
        cr_assert(option_read_value(&option, cases[i].good, &number, &error), "%s", error.message);
        cr_assert_eq(number, cases[i].number, "case %zu", i);
        cr_assert_not(option_read_value(&option, cases[i].bad, &number, &error), "case %zu", i);
        cr_assert(strstr(error.message, cases[i].message), "%s", error.message);
    }
}
