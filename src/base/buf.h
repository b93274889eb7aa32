/*
 * A growing byte buffer, and a cursor that reads one back. Both remember a failure, so a run of
 * calls needs one check at its end. Numbers are little-endian; varints are LEB128.
 *
 * A buffer owns its bytes, and any call that adds to it may move them. A cursor borrows its bytes.
 * Neither has a lock: one thread at a time may use each.
 */
#pragma once

#include "base/error.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Starts as {0}. */
struct buf {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed; /* an allocation failed, and the contents are incomplete */
};

/* Leaves the buffer as {0}, ready for use again. */
void buf_free(struct buf *buf);
/* Empties the buffer and forgets a failure, keeping its memory. */
static inline void buf_clear(struct buf *buf) {
    buf->size = 0;
    buf->failed = false;
}
/* False, with ERROR_NO_MEMORY, if the buffer has failed. */
static inline bool buf_check(const struct buf *buf, struct error *error) {
    if (buf->failed) {
        return error_no_memory(error);
    }
    return true;
}
/* Makes room for `extra` more bytes. */
bool buf_reserve(struct buf *buf, size_t extra);
/* The same, but a failure is not remembered: the contents are still whole. */
bool buf_try_reserve(struct buf *buf, size_t extra);
/* Adds `size` unset bytes and returns them, or NULL. Pointers go stale at the next addition. */
void *buf_extend(struct buf *buf, size_t size);
/* Removes the first `size` bytes, which it must have, and moves the rest down. */
void buf_drop_front(struct buf *buf, size_t size);

/* Each of these appends, unless the buffer has failed. Text is added without its NUL. */
void buf_put(struct buf *buf, const void *bytes, size_t size);
void buf_puts(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2);
void buf_vprintf(struct buf *buf, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
void buf_put_u8(struct buf *buf, uint8_t value);
void buf_put_u32(struct buf *buf, uint32_t value);
void buf_put_u64(struct buf *buf, uint64_t value);
void buf_put_f64(struct buf *buf, double value);
void buf_put_varint(struct buf *buf, uint64_t value);
/* The contents as a C string, without changing `size`; "" after a failure. */
const char *buf_text(struct buf *buf);
/* The same, for the caller to free; NULL after a failure. Leaves the buffer as {0}. */
char *buf_take_text(struct buf *buf);

/* Reading past the end sets `failed` and gives zeros. */
struct cursor {
    const uint8_t *at;
    size_t left;
    bool failed;
};

/* Steps over `size` bytes and returns where they are, or NULL if fewer are left. */
const uint8_t *cursor_bytes(struct cursor *cursor, size_t size);
/* Each of these reads what the buf_put of the same name wrote. */
uint8_t cursor_u8(struct cursor *cursor);
uint32_t cursor_u32(struct cursor *cursor);
uint64_t cursor_u64(struct cursor *cursor);
double cursor_f64(struct cursor *cursor);
uint64_t cursor_varint(struct cursor *cursor);

/* Numbers from bytes at any alignment. */
static inline uint32_t load_u32(const void *bytes) {
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline uint64_t load_u64(const void *bytes) {
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline double load_f64(const void *bytes) {
    double value;
    memcpy(&value, bytes, sizeof value);
    return value;
}
