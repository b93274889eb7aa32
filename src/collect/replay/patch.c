#include "collect/replay/patch.h"

#include "base/minmax.h"
#include "collect/replay/format.h"

/* Bytes are compared in blocks of this size; a shorter run would not pay for its copy. */
#define BLOCK_BYTES ((size_t)16)
/* Equal bytes are stepped over this many at a time. */
#define STRIDE_BYTES ((size_t)1024)

void patch_finish(struct patch *patch) {
    if (patch->copy_size > 0) {
        buf_put_varint(patch->out, patch->copy_size * 2);
        buf_put_varint(patch->out, patch->copy_offset);
        patch->copy_size = 0;
    }
}

void patch_copy(struct patch *patch, struct extent from) {
    if (from.size == 0) {
        return;
    }
    if (patch->copy_offset + patch->copy_size != from.offset) {
        patch_finish(patch);
        patch->copy_offset = from.offset;
    }
    patch->copy_size += from.size;
}

static void put_bytes(struct patch *patch, const uint8_t *bytes, size_t size) {
    if (size > 0) {
        patch_finish(patch);
        buf_put_varint(patch->out, size * 2 + 1);
        buf_put(patch->out, bytes, size);
    }
}

/* How far from the start the blocks are all equal, or all unequal. */
static size_t run_of_blocks(const uint8_t *a, const uint8_t *b, size_t size, bool equal) {
    size_t at = 0;
    while (equal && size - at >= STRIDE_BYTES && memcmp(a + at, b + at, STRIDE_BYTES) == 0) {
        at += STRIDE_BYTES;
    }
    for (; size - at >= BLOCK_BYTES; at += BLOCK_BYTES) {
        if ((memcmp(a + at, b + at, BLOCK_BYTES) == 0) != equal) {
            return at;
        }
    }
    if ((memcmp(a + at, b + at, size - at) == 0) != equal) {
        return at;
    }
    return size;
}

/* `bytes` are compared with as many of the source's from `offset` on. */
static void diff_in_place(struct patch *patch, const uint8_t *source, size_t offset,
                          const uint8_t *bytes, size_t size) {
    const uint8_t *old = source + offset;
    for (size_t at = 0; at < size;) {
        size_t same = run_of_blocks(old + at, bytes + at, size - at, true);
        patch_copy(patch, (struct extent){offset + at, same});
        at += same;
        size_t changed = run_of_blocks(old + at, bytes + at, size - at, false);
        put_bytes(patch, bytes + at, changed);
        at += changed;
    }
}

void patch_diff(struct patch *patch, const uint8_t *source, struct extent old, const uint8_t *bytes,
                size_t size) {
    /* If the size has changed, something was put in or taken out, and what follows it has moved. */
    size_t shared = smaller(size, old.size);
    size_t front = run_of_blocks(source + old.offset, bytes, shared, true);
    size_t back = shared - front;
    patch_copy(patch, (struct extent){old.offset, front});
    put_bytes(patch, bytes + front, size - shared);
    diff_in_place(patch, source, old.offset + old.size - back, bytes + size - back, back);
}

bool patch_apply(struct cursor patch, const struct buf *source, struct buf *out,
                 struct error *error) {
    while (patch.left > 0) {
        uint64_t code = cursor_varint(&patch);
        struct cursor copied = {.at = source->data, .left = source->size};
        struct cursor *from = &patch;
        if (code % 2 == 0) {
            from = &copied;
            cursor_bytes(from, cursor_varint(&patch));
        }
        const uint8_t *bytes = cursor_bytes(from, code / 2);
        if (patch.failed || copied.failed || code / 2 > REPLAY_MAX_UNPACKED_BYTES - out->size) {
            return error_set(error, ERROR_BAD_REPLAY, "its changes to the model are damaged");
        }
        buf_put(out, bytes, code / 2);
    }
    return buf_check(out, error);
}
