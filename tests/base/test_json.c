#include "base/json.h"

#include "support/random.h"

#include <criterion/criterion.h>
#include <math.h>

static cJSON *parse(const char *text, struct error *error) {
    return json_parse(text, strlen(text), error);
}

Test(json, what_cjson_would_let_through_is_refused_with_its_place) {
    static const char *const cases[][2] = {
        {"{} x", "column 4: more text"},
        {"{\"a\":1,\"a\":2}", "\"a\" appears twice"},
        {"[{\"a\":1,\"\\u0061\":2}]", "\"a\" appears twice"},
        {"\"a\\u0000b\"", "\\u0000"},
        {"\"\xff\"", "not UTF-8"},
        {"\"\xc0\xaf\"", "not UTF-8"},
        {"\"\\ud800\"", "surrogate"},
        {"\"a\tb\"", "control character"},
        {"\"C:\\dir\"", "bad escape"},
        {"[01]", "leading zero"},
        {"[1.]", "digit after the decimal point"},
        {"[1e]", "exponent"},
        {"[+1]", "expected a value"},
        {"{\n\"a\": 1,\n}", "line 3, column 1: a comma before"},
        {"{ // why\n}", "no comments"},
        {"{'a':1}", "double quotes"},
        {"{\"a\":[1", "ends too early"},
        {"", "ends too early"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error = {0};
        cr_expect_null(parse(cases[i][0], &error), "%s", cases[i][0]);
        cr_expect(strstr(error.message, cases[i][1]), "%s gave %s", cases[i][0], error.message);
    }
}

Test(json, a_repeated_key_is_found_in_a_large_object) {
    struct buf text = {0};
    struct error error;
    for (int i = 0; i < 50; i++) {
        buf_printf(&text, "%c\"k%d\":0", i ? ',' : '{', i % 49);
    }
    buf_puts(&text, "}");
    cr_expect_null(parse(buf_text(&text), &error));
    cr_expect(strstr(error.message, "\"k0\" appears twice"));
    buf_free(&text);
}

Test(json, nesting_stops_at_32) {
    for (int depth = 32; depth <= 33; depth++) {
        char text[80] = {0};
        struct error error;
        memset(text, '[', (size_t)depth);
        memset(text + depth, ']', (size_t)depth);
        cJSON *json = parse(text, &error);
        cr_expect_eq(json != NULL, depth == 32);
        cJSON_Delete(json);
    }
}

Test(json, pythons_bare_numbers_are_read_but_not_inside_strings) {
    struct error error;
    cJSON *json =
        parse("\xef\xbb\xbf{\"a\":NaN,\"b\":-Infinity,\"c\":\"NaN\",\"A\":Infinity}", &error);
    cr_assert_not_null(json, "%s", error.message);
    cr_expect_null(json_get(json, "a"));
    cr_expect_eq(json_get_number(json, "b"), -INFINITY);
    cr_expect_str_eq(json_get_string(json, "c"), "NaN");
    cr_expect_eq(json_get_number(json, "A"), INFINITY);
    cJSON_Delete(json);
}

Test(json, every_double_reads_back_the_same) {
    uint64_t seed = 1;
    struct buf out = {0};
    int wrong = 0;
    for (int i = 0; i < 50000; i++) {
        uint64_t bits = random_next(&seed);
        double value = i % 2 ? load_f64(&bits) : random_between(&seed, 0, 0.02);
        struct error error;
        buf_clear(&out);
        json_put_number(&out, NULL, value);
        cJSON *json = parse(buf_text(&out), &error);
        wrong += isfinite(value) ? json->valuedouble != value : !cJSON_IsNull(json);
        cJSON_Delete(json);
    }
    cr_expect_eq(wrong, 0);
    buf_clear(&out);
    json_put_vector(&out, NULL, (double[]){0.1, 5000000000000001, 0.1 + 0.2});
    cr_expect_str_eq(buf_text(&out), "[0.1,5000000000000001,0.30000000000000004]");
    buf_free(&out);
}

Test(json, any_text_is_written_as_valid_json) {
    struct buf out = {0};
    json_begin_object(&out, NULL);
    json_put_string(&out, "k\"", "a\\\n板\xff ");
    json_put_string(&out, "none", NULL);
    json_end_object(&out);
    cr_expect_str_eq(buf_text(&out), "{\"k\\\"\":\"a\\\\\\u000a板\\ufffd \",\"none\":null}");
    buf_free(&out);
}
