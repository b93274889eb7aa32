#include "base/buf.h"

#include "base/minmax.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#define MIN_CAPACITY 128
/* 64 bits, at seven to a byte. */
#define MAX_VARINT_BYTES 10

void buf_free(struct buf *buf) {
    free(buf->data);
    *buf = (struct buf){0};
}

/* Not inlined, so that the callers of buf_reserve need save no registers for it. */
static __attribute__((noinline)) bool grow(struct buf *buf, size_t extra) {
    assert(buf->size <= buf->capacity);
    uint8_t *data = NULL;
    size_t capacity = larger(larger(buf->capacity * 2, MIN_CAPACITY), buf->size + extra);
    /* A larger `extra` could have made the sum wrap round. */
    if (extra < SIZE_MAX / 4) {
        data = realloc(buf->data, capacity);
    }
    if (!data) {
        buf->failed = true;
        return false;
    }
    buf->data = data;
    buf->capacity = capacity;
    return true;
}

static inline bool reserve(struct buf *buf, size_t extra) {
    if (buf->failed) {
        return false;
    }
    if (buf->data && buf->capacity - buf->size >= extra) {
        return true;
    }
    return grow(buf, extra);
}

bool buf_reserve(struct buf *buf, size_t extra) {
    return reserve(buf, extra);
}

bool buf_try_reserve(struct buf *buf, size_t extra) {
    bool failed = buf->failed;
    bool reserved = buf_reserve(buf, extra);
    buf->failed = failed;
    return reserved;
}

void *buf_extend(struct buf *buf, size_t size) {
    if (!buf_reserve(buf, size)) {
        return NULL;
    }
    buf->size += size;
    return buf->data + buf->size - size;
}

void buf_drop_front(struct buf *buf, size_t size) {
    assert(size <= buf->size);
    buf->size -= size;
    if (size && buf->size) {
        memmove(buf->data, buf->data + size, buf->size);
    }
}

/* Inlined, a number is one store. */
static inline void put(struct buf *buf, const void *bytes, size_t size) {
    if (size && reserve(buf, size)) {
        uint8_t *room = buf->data + buf->size;
        buf->size += size;
        memcpy(room, bytes, size);
    }
}

void buf_put(struct buf *buf, const void *bytes, size_t size) {
    put(buf, bytes, size);
}

void buf_puts(struct buf *buf, const char *text) {
    buf_put(buf, text, strlen(text));
}

void buf_vprintf(struct buf *buf, const char *format, va_list arguments) {
    char small[256];
    va_list again;
    va_copy(again, arguments);
    int size = vsnprintf(small, sizeof small, format, arguments);
    if (size < 0) {
        buf->failed = true;
    } else if ((size_t)size < sizeof small) {
        buf_put(buf, small, (size_t)size);
    } else if (buf_reserve(buf, (size_t)size + 1)) {
        vsnprintf((char *)buf->data + buf->size, (size_t)size + 1, format, again);
        buf->size += (size_t)size;
    }
    va_end(again);
}

void buf_printf(struct buf *buf, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(buf, format, arguments);
    va_end(arguments);
}

void buf_put_u8(struct buf *buf, uint8_t value) {
    put(buf, &value, sizeof value);
}

void buf_put_u32(struct buf *buf, uint32_t value) {
    put(buf, &value, sizeof value);
}

void buf_put_u64(struct buf *buf, uint64_t value) {
    put(buf, &value, sizeof value);
}

void buf_put_f64(struct buf *buf, double value) {
    put(buf, &value, sizeof value);
}

void buf_put_varint(struct buf *buf, uint64_t value) {
    if (!reserve(buf, MAX_VARINT_BYTES)) {
        return;
    }
    uint8_t *at = buf->data + buf->size;
    for (; value >= 0x80; value >>= 7) {
        *at++ = (uint8_t)(value | 0x80);
    }
    buf->size = (size_t)(at + 1 - buf->data);
    *at = (uint8_t)value;
}

const char *buf_text(struct buf *buf) {
    if (!buf_reserve(buf, 1)) {
        return "";
    }
    buf->data[buf->size] = '\0';
    return (const char *)buf->data;
}

char *buf_take_text(struct buf *buf) {
    buf_text(buf);
    char *text = NULL;
    if (!buf->failed) {
        text = (char *)buf->data;
        buf->data = NULL;
    }
    buf_free(buf);
    return text;
}

static inline const uint8_t *take(struct cursor *cursor, size_t size) {
    if (cursor->failed || size > cursor->left) {
        cursor->failed = true;
        return NULL;
    }
    const uint8_t *bytes = cursor->at;
    cursor->at += size;
    cursor->left -= size;
    return bytes;
}

const uint8_t *cursor_bytes(struct cursor *cursor, size_t size) {
    return take(cursor, size);
}

/* Past the end, a number reads as zeros. */
static const uint8_t *take_number(struct cursor *cursor, size_t size) {
    static const uint8_t zeros[8];
    const uint8_t *bytes = take(cursor, size);
    return bytes ? bytes : zeros;
}

uint8_t cursor_u8(struct cursor *cursor) {
    return *take_number(cursor, 1);
}

uint32_t cursor_u32(struct cursor *cursor) {
    return load_u32(take_number(cursor, 4));
}

uint64_t cursor_u64(struct cursor *cursor) {
    return load_u64(take_number(cursor, 8));
}

double cursor_f64(struct cursor *cursor) {
    return load_f64(take_number(cursor, 8));
}

uint64_t cursor_varint(struct cursor *cursor) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint8_t byte = *take_number(cursor, 1);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    cursor->failed = true;
    return 0;
}
