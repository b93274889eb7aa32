#include "fleet/pg_encode.h"

#include "base/text.h"

#include <assert.h>
#include <endian.h>
#include <math.h>

/* Since release 14, the server takes any number past its built-in types for any type of ours. */
#define OWN_TYPE 16384
#define NULL_LENGTH UINT32_MAX
/* Where a parameter's row begins: it has no length before it. */
#define NO_LENGTH SIZE_MAX
/* Where an array's count is, from its length: after that, its rank, flags and element type. */
#define ARRAY_COUNT_AT 16
/* Its type, its length and its value. */
#define NUMBER_FIELD_BYTES 16

static void store_word(uint8_t *at, uint32_t value) {
    value = htobe32(value);
    memcpy(at, &value, sizeof value);
}

static void store_long(uint8_t *at, uint64_t value) {
    value = htobe64(value);
    memcpy(at, &value, sizeof value);
}

static void put_word(struct buf *out, uint32_t value) {
    buf_put_u32(out, htobe32(value));
}

static void set_word(struct buf *out, size_t at, size_t value) {
    if (!out->failed) {
        store_word(out->data + at, (uint32_t)value);
    }
}

/* The length at `at` is that of all that follows it. */
static void set_length(struct buf *out, size_t at) {
    set_word(out, at, out->size - at - sizeof(uint32_t));
}

static void put_array_head(struct buf *out, uint32_t element_type, size_t count) {
    const uint32_t head[] = {htobe32(1), 0, htobe32(element_type), htobe32((uint32_t)count),
                             htobe32(1)};
    buf_put(out, head, sizeof head);
}

static void put_text(struct buf *out, const char *text) {
    for (size_t left = strlen(text); left;) {
        size_t size = text_valid_prefix(text, left);
        buf_put(out, text, size);
        if (size < left) {
            buf_puts(out, "\xef\xbf\xbd");
            size++;
        }
        text += size;
        left -= size;
    }
}

static void put_integers(struct buf *out, const uint64_t *values, size_t count) {
    put_array_head(out, PG_TYPE_INT, count);
    for (size_t i = 0; i < count; i++) {
        put_word(out, sizeof *values);
        buf_put_u64(out, htobe64(values[i]));
    }
}

static bool is_null(const struct pg_value *value) {
    if (value->type == PG_TYPE_REAL) {
        return isnan(value->real);
    }
    if (value->type == PG_TYPE_TEXT) {
        return !value->bytes;
    }
    return value->is_null;
}

void pg_put_value(struct buf *out, const struct pg_value *value) {
    size_t at = out->size;
    put_word(out, NULL_LENGTH);
    if (is_null(value)) {
        return;
    }
    switch (value->type) {
    case PG_TYPE_BOOL:
        buf_put_u8(out, (uint8_t)value->integer);
        break;
    case PG_TYPE_INT:
    case PG_TYPE_REAL:
        buf_put_u64(out, htobe64((uint64_t)value->integer));
        break;
    case PG_TYPE_TEXT:
        put_text(out, value->bytes);
        break;
    case PG_TYPE_INTS:
        put_integers(out, value->bytes, (size_t)value->integer);
        break;
    case PG_TYPE_BYTES:
    case PG_TYPE_INFERRED:
        buf_put(out, value->bytes, (size_t)value->integer);
        break;
    }
    set_length(out, at);
}

struct pg_list pg_begin_parameter(struct buf *out) {
    assert(out->size == 0);
    put_word(out, 0);
    return (struct pg_list){.at = NO_LENGTH};
}

struct pg_list pg_begin_element(struct buf *out, struct pg_list *array) {
    struct pg_list row = {.at = out->size};
    array->count++;
    buf_put_u64(out, 0);
    return row;
}

/* Nearly every field of an episode or an event is a number, so those are written in place. */
void pg_put_field_list(struct buf *out, struct pg_list *row, const struct pg_value *values,
                       int count) {
    row->count += (uint32_t)count;
    for (const struct pg_value *value = values + 1; value <= values + count; value++) {
        if (value->type != PG_TYPE_INT && value->type != PG_TYPE_REAL) {
            put_word(out, value->type);
            pg_put_value(out, value);
            continue;
        }
        if (out->capacity - out->size < NUMBER_FIELD_BYTES &&
            !buf_reserve(out, NUMBER_FIELD_BYTES)) {
            return;
        }
        uint8_t *at = out->data + out->size;
        bool is_absent = is_null(value);
        store_word(at, value->type);
        store_word(at + 4, is_absent ? NULL_LENGTH : sizeof value->integer);
        store_long(at + 8, (uint64_t)value->integer);
        out->size += is_absent ? 8 : NUMBER_FIELD_BYTES;
    }
}

void pg_end_row(struct buf *out, const struct pg_list *row) {
    if (row->at == NO_LENGTH) {
        set_word(out, 0, row->count);
        return;
    }
    set_length(out, row->at);
    set_word(out, row->at + sizeof(uint32_t), row->count);
}

void pg_put_element_list(struct buf *out, struct pg_list *array, const struct pg_value *values,
                         int count) {
    struct pg_list row = pg_begin_element(out, array);
    pg_put_field_list(out, &row, values, count);
    pg_end_row(out, &row);
}

struct pg_list pg_begin_array(struct buf *out, struct pg_list *row) {
    row->count++;
    put_word(out, OWN_TYPE);
    struct pg_list array = {.at = out->size};
    put_word(out, 0);
    put_array_head(out, OWN_TYPE, 0);
    return array;
}

void pg_end_array(struct buf *out, const struct pg_list *array) {
    set_length(out, array->at);
    set_word(out, array->at + ARRAY_COUNT_AT, array->count);
}

void pg_drop_array(struct buf *out, const struct pg_list *array) {
    if (!out->failed) {
        out->size = array->at;
        put_word(out, NULL_LENGTH);
    }
}
