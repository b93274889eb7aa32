/*
 * Parsing. The scan checks the whole grammar, because cJSON accepts too much, cannot say what it
 * disliked, and reports where only through a global.
 */
#include "base/json.h"

#include "base/text.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* cJSON reads no more of a number than this. */
#define MAX_NUMBER_BYTES 63
/* An object with more keys than this is checked for duplicates by sorting, not pair by pair. */
#define MAX_UNSORTED_KEYS 16

struct scan {
    const char *at;
    const char *end;
    const char *problem;
    size_t values;
    /* A copy with null for NaN and 1e999 for Infinity, for cJSON. Begun at the first of them. */
    struct buf respelled;
    const char *copied_to;
    struct buf nans; /* for each NaN, a uint32_t: its place among the values, from 1 */
    /* For json_number_spellings: the numbers still to pass, and then those to copy. */
    size_t numbers_to_skip;
    size_t numbers_to_spell;
    struct buf *spelling;
};

static bool fail(struct scan *scan, const char *problem) {
    scan->problem = scan->at < scan->end ? problem : "the JSON ends too early";
    return false;
}

static inline uint8_t peek(const struct scan *scan) {
    return scan->at < scan->end ? (uint8_t)*scan->at : 0;
}

static inline uint8_t peek_past_space(struct scan *scan) {
    uint8_t c = peek(scan);
    while (c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t')) {
        scan->at++;
        c = peek(scan);
    }
    return c;
}

static bool take_word(struct scan *scan, const char *word) {
    size_t size = strlen(word);
    if ((size_t)(scan->end - scan->at) < size || memcmp(scan->at, word, size) != 0) {
        return false;
    }
    scan->at += size;
    return true;
}

static bool take_unicode_escape(struct scan *scan, unsigned long *unit) {
    char hex[5] = {0};
    if (!take_word(scan, "\\u") || scan->end - scan->at < 4) {
        return false;
    }
    memcpy(hex, scan->at, 4);
    if (strspn(hex, "0123456789abcdefABCDEF") != 4) {
        return false;
    }
    scan->at += 4;
    *unit = strtoul(hex, NULL, 16);
    return true;
}

static bool scan_escape(struct scan *scan) {
    if (scan->end - scan->at >= 2 && scan->at[1] && strchr("\"\\/bfnrt", scan->at[1])) {
        scan->at += 2;
        return true;
    }
    unsigned long unit = 0;
    if (!take_unicode_escape(scan, &unit)) {
        return fail(scan, "a bad escape in a string; write a backslash as \\\\");
    }
    if (unit == 0) {
        return fail(scan, "a string may not hold \\u0000");
    }
    if (unit < 0xd800 || unit > 0xdfff) {
        return true;
    }
    /* A high surrogate must come first, and a low one next. */
    if (unit >= 0xdc00 || !take_unicode_escape(scan, &unit) || unit < 0xdc00 || unit > 0xdfff) {
        return fail(scan, "half a surrogate pair in a string");
    }
    return true;
}

static bool scan_unusual_character(struct scan *scan) {
    uint32_t code_point = 0;
    if (peek(scan) == '\\') {
        return scan_escape(scan);
    }
    if (peek(scan) < ' ') {
        return fail(scan, "a control character or line break in a string; is a quote missing?");
    }
    size_t length = text_decode(scan->at, (size_t)(scan->end - scan->at), &code_point);
    if (length == 0) {
        return fail(scan, "a string is not UTF-8");
    }
    scan->at += length;
    return true;
}

static inline bool scan_string(struct scan *scan) {
    const char *at = scan->at + 1;
    for (;;) {
        uint8_t c = at < scan->end ? (uint8_t)*at : 0;
        if (c == '"') {
            scan->at = at + 1;
            return true;
        }
        if (c >= ' ' && c < 0x80 && c != '\\') {
            at++;
            continue;
        }
        scan->at = at;
        if (!scan_unusual_character(scan)) {
            return false;
        }
        at = scan->at;
    }
}

static inline bool take_digits(struct scan *scan) {
    const char *at = scan->at;
    while (at < scan->end && *at >= '0' && *at <= '9') {
        at++;
    }
    bool any = at > scan->at;
    scan->at = at;
    return any;
}

static void respell(struct scan *scan, const char *start, const char *spelling) {
    buf_put(&scan->respelled, scan->copied_to, (size_t)(start - scan->copied_to));
    buf_puts(&scan->respelled, spelling);
    scan->copied_to = scan->at;
}

static bool scan_magnitude(struct scan *scan) {
    const char *start = scan->at;
    if (!take_digits(scan)) {
        if (!take_word(scan, "Infinity")) {
            return fail(scan, "expected a value");
        }
        respell(scan, start, "1e999");
        return true;
    }
    if (*start == '0' && scan->at - start > 1) {
        scan->at = start;
        return fail(scan, "a number may not have a leading zero");
    }
    if (peek(scan) == '.') {
        scan->at++;
        if (!take_digits(scan)) {
            return fail(scan, "expected a digit after the decimal point");
        }
    }
    if (peek(scan) == 'e' || peek(scan) == 'E') {
        scan->at++;
        scan->at += peek(scan) == '+' || peek(scan) == '-';
        if (!take_digits(scan)) {
            return fail(scan, "expected a digit in the exponent");
        }
    }
    return true;
}

static bool scan_number(struct scan *scan) {
    const char *start = scan->at;
    scan->at += peek(scan) == '-';
    if (!scan_magnitude(scan)) {
        return false;
    }
    if (scan->at - start > MAX_NUMBER_BYTES) {
        scan->at = start;
        return fail(scan, "a number is longer than 63 characters");
    }
    if (scan->numbers_to_skip > 0) {
        scan->numbers_to_skip--;
    } else if (scan->numbers_to_spell > 0) {
        scan->numbers_to_spell--;
        buf_put(scan->spelling, start, (size_t)(scan->at - start));
        buf_put_u8(scan->spelling, 0);
    }
    return true;
}

static bool scan_word(struct scan *scan) {
    const char *start = scan->at;
    if (take_word(scan, "NaN")) {
        respell(scan, start, "null");
        buf_put_u32(&scan->nans, (uint32_t)scan->values);
        return true;
    }
    if (take_word(scan, "null") || take_word(scan, "true") || take_word(scan, "false")) {
        return true;
    }
    return fail(scan, "expected a value");
}

static bool scan_value(struct scan *scan, int depth);

static bool scan_key(struct scan *scan) {
    uint8_t c = peek_past_space(scan);
    if (c != '"') {
        if (c == '/' || c == '#') {
            return fail(scan, "JSON has no comments");
        }
        return fail(scan, "expected a key in straight double quotes");
    }
    if (!scan_string(scan)) {
        return false;
    }
    if (peek_past_space(scan) != ':') {
        return fail(scan, "expected ':' after a key");
    }
    scan->at++;
    return true;
}

/* Flattened, so that only an object or an array costs a call. */
static __attribute__((flatten)) bool scan_members(struct scan *scan, uint8_t closer, int depth) {
    if (depth > JSON_MAX_DEPTH) {
        return fail(scan, "nested deeper than 32 levels");
    }
    scan->at++;
    uint8_t c = peek_past_space(scan);
    while (c != closer) {
        if ((closer == '}' && !scan_key(scan)) || !scan_value(scan, depth)) {
            return false;
        }
        c = peek_past_space(scan);
        if (c == ',') {
            scan->at++;
            if (peek_past_space(scan) == closer) {
                return fail(scan, "a comma before the closing bracket");
            }
        } else if (c != closer) {
            return fail(scan, closer == '}' ? "expected ',' or '}'" : "expected ',' or ']'");
        }
    }
    scan->at++;
    return true;
}

static bool scan_value(struct scan *scan, int depth) {
    uint8_t c = peek_past_space(scan);
    if (++scan->values > JSON_MAX_VALUES) {
        return fail(scan, "more than 1048576 values in one document");
    }
    switch (c) {
    case '"':
        return scan_string(scan);
    case '{':
        return scan_members(scan, '}', depth + 1);
    case '[':
        return scan_members(scan, ']', depth + 1);
    case 'n':
    case 't':
    case 'f':
    case 'N':
        return scan_word(scan);
    default:
        return scan_number(scan);
    }
}

static bool scan_document(struct scan *scan) {
    take_word(scan, "\xef\xbb\xbf"); /* a byte-order mark */
    if (!scan_value(scan, 0)) {
        return false;
    }
    peek_past_space(scan);
    if (scan->at != scan->end) {
        return fail(scan, "more text after the JSON value");
    }
    return true;
}

static void describe_problem(const char *text, const struct scan *scan, struct error *error) {
    assert(scan->problem && scan->at <= scan->end);
    size_t line = 1;
    size_t column = 1;
    for (const char *at = text; at < scan->at; at++) {
        if (*at == '\n') {
            line++;
            column = 1;
        } else if ((*at & 0xc0) != 0x80) { /* not the rest of a UTF-8 character */
            column++;
        }
    }
    if (memchr(text, '\n', (size_t)(scan->end - text))) {
        error_set(error, ERROR_BAD_JSON, "line %zu, column %zu: %s", line, column, scan->problem);
    } else {
        error_set(error, ERROR_BAD_JSON, "column %zu: %s", column, scan->problem);
    }
}

static bool refuse_key(const char *key, struct error *error) {
    return error_set(error, ERROR_BAD_JSON, "the key \"%.100s\" appears twice in one object", key);
}

static bool check_keys_by_sorting(const cJSON *object, struct error *error) {
    size_t count = (size_t)cJSON_GetArraySize(object);
    const char **keys = malloc(count * sizeof *keys);
    if (!keys) {
        return error_no_memory(error);
    }
    size_t i = 0;
    for (const cJSON *item = object->child; item; item = item->next) {
        keys[i++] = item->string;
    }
    const char *twice = text_find_repeated(keys, i);
    free(keys);
    if (twice) {
        return refuse_key(twice, error);
    }
    return true;
}

static bool check_own_keys(const cJSON *object, struct error *error) {
    size_t count = 0;
    for (const cJSON *item = object->child; item; item = item->next) {
        if (++count > MAX_UNSORTED_KEYS) {
            return check_keys_by_sorting(object, error);
        }
        for (const cJSON *other = object->child; other != item; other = other->next) {
            if (other->string[0] == item->string[0] && strcmp(other->string, item->string) == 0) {
                return refuse_key(item->string, error);
            }
        }
    }
    return true;
}

static bool check_keys(const cJSON *node, struct error *error) {
    for (const cJSON *item = node->child; item; item = item->next) {
        if (item->child && !check_keys(item, error)) {
            return false;
        }
    }
    if (node->type != cJSON_Object) {
        return true;
    }
    return check_own_keys(node, error);
}

/* `values` counts those that came before `node`. */
static void mark_nans(cJSON *node, uint32_t *values, struct cursor *nans) {
    for (; node && nans->left > 0; node = node->next) {
        if (++*values == load_u32(nans->at)) {
            node->valuedouble = NAN;
            cursor_u32(nans);
        }
        mark_nans(node->child, values, nans);
    }
}

static void scan_free(struct scan *scan) {
    buf_free(&scan->respelled);
    buf_free(&scan->nans);
}

cJSON *json_parse(const char *text, size_t size, struct error *error) {
    text = size ? text : "";
    struct scan scan = {.at = text, .end = text + size, .copied_to = text};
    if (!scan_document(&scan)) {
        describe_problem(text, &scan, error);
        scan_free(&scan);
        return NULL;
    }
    cJSON *root = NULL;
    if (scan.copied_to == text) {
        root = cJSON_ParseWithLength(text, size);
    } else {
        respell(&scan, scan.end, "");
        root = scan.nans.failed ? NULL : cJSON_Parse(buf_text(&scan.respelled));
        mark_nans(root, &(uint32_t){0},
                  &(struct cursor){.at = scan.nans.data, .left = scan.nans.size});
        scan_free(&scan);
    }
    if (!root) {
        error_no_memory(error);
    } else if (!check_keys(root, error)) {
        cJSON_Delete(root);
        return NULL;
    }
    return root;
}

/* Counts the numbers that come before `wanted` in the text. True once it is found. */
static bool count_numbers_before(const cJSON *node, const cJSON *wanted, size_t *count) {
    for (; node; node = node->next) {
        if (node == wanted || count_numbers_before(node->child, wanted, count)) {
            return true;
        }
        *count += cJSON_IsNumber(node) != 0;
    }
    return false;
}

void json_number_spellings(const char *text, size_t size, const cJSON *root, const cJSON *node,
                           struct buf *out) {
    struct scan scan = {.at = text, .end = text + size, .copied_to = text, .spelling = out};
    count_numbers_before(root, node, &scan.numbers_to_skip);
    count_numbers_before(node->child, NULL, &scan.numbers_to_spell);
    scan_document(&scan);
    scan_free(&scan);
}
