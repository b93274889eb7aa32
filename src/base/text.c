#include "base/text.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_surrogate(uint32_t code_point) {
    return code_point >= 0xd800 && code_point <= 0xdfff;
}

size_t text_decode(const char *text, size_t size, uint32_t *code_point) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    if (size == 0) {
        return 0;
    }
    if (bytes[0] < 0x80) {
        *code_point = bytes[0];
        return 1;
    }
    size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8 || length > size) {
        return 0;
    }
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < smallest[length] || value > 0x10ffff || is_surrogate(value)) {
        return 0;
    }
    *code_point = value;
    return length;
}

size_t text_valid_prefix(const char *text, size_t size) {
    size_t at = 0;
    while (at < size) {
        uint32_t code_point = 0;
        size_t length = text_decode(text + at, size - at, &code_point);
        if (length == 0 || code_point == 0) {
            break;
        }
        at += length;
    }
    return at;
}

bool text_check(const char *key, const char *text, size_t max_bytes, struct error *error) {
    size_t size = text ? strnlen(text, max_bytes + 1) : 0;
    if (size > max_bytes) {
        return error_set(error, ERROR_BAD_FIELD, "%.100s is longer than %zu bytes", key, max_bytes);
    }
    if (text_valid_prefix(text, size) != size) {
        return error_set(error, ERROR_BAD_FIELD, "%.100s is not UTF-8", key);
    }
    return true;
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *text_find_repeated(const char **texts, size_t count) {
    qsort(texts, count, sizeof *texts, compare_texts);
    for (size_t i = 1; i < count; i++) {
        if (strcmp(texts[i - 1], texts[i]) == 0) {
            return texts[i];
        }
    }
    return NULL;
}

/* Besides C0 and C1: the line separators, and the marks that reorder the text around them. */
static bool is_control(uint32_t c) {
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069);
}

void text_put_printable(struct buf *out, const char *text) {
    for (size_t left = strlen(text); left > 0;) {
        uint32_t code_point = 0;
        size_t length = text_decode(text, left, &code_point);
        if (length == 0 || (length == 1 && is_control(code_point))) {
            buf_printf(out, "\\x%02x", (uint8_t)*text);
            length = 1;
        } else if (is_control(code_point)) {
            buf_printf(out, "\\u%04x", code_point);
        } else {
            buf_put(out, text, length);
        }
        text += length;
        left -= length;
    }
}

/* The host program's locale may print another decimal mark, even one of several bytes. */
static void put_with_point(struct buf *out, const char *number) {
    static const char plain[] = "0123456789+-einfa";
    size_t whole = strspn(number, plain);
    buf_put(out, number, whole);
    if (number[whole]) {
        buf_put_u8(out, '.');
        buf_puts(out, number + whole + strcspn(number + whole, plain));
    }
}

void text_put_integer(struct buf *out, int64_t value) {
    char digits[20];
    size_t start = sizeof digits;
    uint64_t left = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        digits[--start] = (char)('0' + left % 10);
        left /= 10;
    } while (left > 0);
    if (value < 0) {
        digits[--start] = '-';
    }
    buf_put(out, digits + start, sizeof digits - start);
}

/* `digits` with a point before its last `decimals`, and no zeros at the end of those. */
static void put_decimal(struct buf *out, bool is_negative, uint64_t digits, int decimals) {
    for (; decimals > 0 && digits % 10 == 0; decimals--) {
        digits /= 10;
    }
    char text[32];
    size_t start = sizeof text;
    for (int place = 0; digits > 0 || place <= decimals; place++, digits /= 10) {
        if (place == decimals && place > 0) {
            text[--start] = '.';
        }
        text[--start] = (char)('0' + digits % 10);
    }
    if (is_negative) {
        text[--start] = '-';
    }
    buf_put(out, text + start, sizeof text - start);
}

/*
 * What text_put_number's loop writes for a size from 1e-4 to below 1e15, in a small share of its
 * time. The size is a whole number of units of its last bit, so all of this is exact.
 */
static void put_without_exponent(struct buf *out, double value) {
    __extension__ typedef unsigned __int128 wide;
    uint64_t bits = load_u64(&value);
    int shift = 1075 - (int)(bits >> 52 & 0x7ff);
    wide units = (bits & ((UINT64_C(1) << 52) - 1)) | UINT64_C(1) << 52;
    wide one = (wide)1 << shift;
    wide last_bit = 1;
    for (int decimals = 0;; decimals++, units *= 10, last_bit *= 10) {
        uint64_t digits = (uint64_t)(units >> shift);
        if (digits < UINT64_C(100000000000000)) {
            continue; /* it has fewer than 15 */
        }
        wide rest = units & (one - 1);
        bool rounds_up = 2 * rest > one || (2 * rest == one && digits % 2 == 1);
        /* It reads back the same if it is within half a bit, as 17 digits always are. */
        if (2 * (rounds_up ? one - rest : rest) < last_bit) {
            put_decimal(out, value < 0, digits + rounds_up, decimals);
            return;
        }
    }
}

void text_put_number(struct buf *out, double value) {
    if (!signbit(value) && value < 1e15 && value == (double)(int64_t)value) {
        text_put_integer(out, (int64_t)value);
        return;
    }
    if (fabs(value) >= 1e-4 && fabs(value) < 1e15) {
        put_without_exponent(out, value);
        return;
    }
    char text[40];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (digits == 17 || strtod(text, NULL) == value) {
            break;
        }
    }
    put_with_point(out, text);
}

void text_put_rounded(struct buf *out, double value, int digits) {
    char text[40];
    /* People read 2500 more easily than 2.5e+03. */
    if (fabs(value) >= pow(10, digits) - 0.5 && fabs(value) < 1e9) {
        snprintf(text, sizeof text, "%.0f", value);
    } else {
        snprintf(text, sizeof text, "%.*g", digits, value);
    }
    put_with_point(out, text);
}

static void put_code_point(struct buf *out, uint32_t c) {
    static const uint8_t lead[] = {0, 0xc0, 0xe0, 0xf0};
    assert(c <= 0x10ffff);
    int more = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
    buf_put_u8(out, (uint8_t)(lead[more] | c >> (6 * more)));
    while (more-- > 0) {
        buf_put_u8(out, (uint8_t)(0x80 | ((c >> (6 * more)) & 0x3f)));
    }
}

static uint32_t take_utf16_unit(struct cursor *in, bool big_endian) {
    uint32_t first = cursor_u8(in);
    uint32_t second = cursor_u8(in);
    return big_endian ? first << 8 | second : second << 8 | first;
}

static bool convert_utf16(struct buf *text, bool big_endian, struct error *error) {
    struct cursor in = {.at = text->data, .left = text->size};
    struct buf out = {0};
    while (in.left > 0 && !in.failed) {
        uint32_t unit = take_utf16_unit(&in, big_endian);
        if (is_surrogate(unit)) {
            uint32_t low = take_utf16_unit(&in, big_endian);
            in.failed |= unit >= 0xdc00 || low < 0xdc00 || low > 0xdfff;
            unit = 0x10000 + ((unit & 0x3ff) << 10) + (low & 0x3ff);
        }
        put_code_point(&out, unit);
    }
    if (in.failed || out.failed) {
        buf_free(&out);
        if (in.failed) {
            return error_set(error, ERROR_BAD_TEXT, "broken UTF-16; save the file as UTF-8");
        }
        return error_no_memory(error);
    }
    buf_free(text);
    *text = out;
    return true;
}

bool text_normalize(struct buf *text, struct error *error) {
    if (text->size >= 2) {
        const uint8_t *start = text->data;
        /* UTF-16 shows by its byte-order mark, or by the zero byte of a first ASCII character. */
        bool little = (start[0] == 0xff && start[1] == 0xfe) || (start[0] && !start[1]);
        bool big = (start[0] == 0xfe && start[1] == 0xff) || (!start[0] && start[1]);
        if ((little || big) && !convert_utf16(text, big, error)) {
            return false;
        }
    }
    if (text->size >= 3 && memcmp(text->data, "\xef\xbb\xbf", 3) == 0) {
        buf_drop_front(text, 3);
    }
    size_t valid = text_valid_prefix((const char *)text->data, text->size);
    if (valid == text->size) {
        return true;
    }
    size_t line = 1;
    for (size_t i = 0; i < valid; i++) {
        line += text->data[i] == '\n';
    }
    return error_set(error, ERROR_BAD_TEXT,
                     "line %zu: byte 0x%02x is not text; save the file as UTF-8", line,
                     text->data[valid]);
}
