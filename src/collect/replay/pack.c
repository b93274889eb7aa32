/* Compresses, unpacks and hashes a replay's attachments. */
#include "collect/replay/format.h"

#include "base/table.h"

#include <assert.h>

bool replay_pack(ZSTD_CCtx *context, int level, const struct buf *plain, struct buf *out,
                 struct error *error) {
    size_t room = ZSTD_compressBound(plain->size);
    buf_clear(out);
    if (!context || plain->failed || !buf_reserve(out, room)) {
        return error_no_memory(error);
    }
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size_t size = ZSTD_compress2(context, out->data, room, plain->data, plain->size);
    if (ZSTD_isError(size)) {
        return error_no_memory(error);
    }
    assert(size <= room);
    out->size = size;
    return true;
}

/* Memory is taken as bytes come out, since the size in a Zstandard header may be false. */
static bool unpack_with(ZSTD_DCtx *context, ZSTD_inBuffer *in, struct buf *out,
                        struct error *error) {
    for (;;) {
        if (!buf_reserve(out, ZSTD_DStreamOutSize())) {
            return error_no_memory(error);
        }
        ZSTD_outBuffer piece = {.dst = out->data + out->size, .size = ZSTD_DStreamOutSize()};
        size_t left = ZSTD_decompressStream(context, &piece, in);
        if (ZSTD_isError(left)) {
            return error_set(error, ERROR_BAD_REPLAY, "it does not unpack: %s",
                             ZSTD_getErrorName(left));
        }
        out->size += piece.pos;
        if (out->size > REPLAY_MAX_UNPACKED_BYTES) {
            return error_set(error, ERROR_BAD_REPLAY, "it unpacks to more than 2 GiB");
        }
        if (in->pos == in->size && left == 0) {
            return true;
        }
        if (in->pos == in->size && piece.pos < piece.size) {
            return error_set(error, ERROR_BAD_REPLAY, "it is cut short");
        }
    }
}

bool replay_unpack(const void *bytes, size_t size, struct buf *out, struct error *error) {
    ZSTD_DCtx *context = ZSTD_createDCtx();
    if (!context) {
        return error_no_memory(error);
    }
    ZSTD_inBuffer in = {.src = bytes, .size = size};
    bool ok = unpack_with(context, &in, out, error);
    ZSTD_freeDCtx(context);
    return ok;
}

static uint64_t stir(uint64_t lane, const uint8_t *word) {
    lane += load_u64(word) * 0xd6e8feb86659fd93U;
    return (lane << 29 | lane >> 35) * 0x9e3779b97f4a7c15U;
}

/* The four lanes do not wait for one another. */
uint64_t replay_hash(const void *bytes, size_t size, uint64_t seed) {
    const uint8_t *at = bytes;
    uint64_t a = seed;
    uint64_t b = size;
    uint64_t c = 1;
    uint64_t d = 2;
    for (; size >= 32; at += 32, size -= 32) {
        a = stir(a, at);
        b = stir(b, at + 8);
        c = stir(c, at + 16);
        d = stir(d, at + 24);
    }
    uint64_t lanes[] = {a, b, c, d, hash_bytes(at, size)};
    return hash_bytes(lanes, sizeof lanes);
}
