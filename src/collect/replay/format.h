/* The attachments' format, which docs/replay.md describes, for the files of this folder. */
#pragma once

#include "collect/replay/replay.h"

#include <limits.h>
#include <zstd.h>

#define REPLAY_MAGIC "SHREPLAY"
#define REPLAY_MAGIC_BYTES 8
/* The states alone, beside a whole model. */
#define REPLAY_VERSION_WHOLE 1
/* The states with a patch for the model. A reader refuses any later one. */
#define REPLAY_VERSION_PATCHED 2
/* As large as a model can be, and twice what a run keeps of its states. */
#define REPLAY_MAX_UNPACKED_BYTES ((size_t)INT_MAX)

/* ---- pack.c ---- */

/* The simulation waits for the packing, so speed counts for more than size. */
#define REPLAY_MODEL_LEVEL 1
/* This one only finds repeats. What is left of the states is noise, which would not shrink. */
#define REPLAY_STATES_LEVEL (-1)

/* Replaces `out` with a Zstandard frame of `plain`, which may have failed. So may `context`. */
bool replay_pack(ZSTD_CCtx *context, int level, const struct buf *plain, struct buf *out,
                 struct error *error);
/* Tells models and their parts apart, several times as fast as hash_bytes. Part of the format. */
uint64_t replay_hash(const void *bytes, size_t size, uint64_t seed);

/* ---- read.c ---- */

/* Reads the states as far as the header's end. Free `replay` with replay_free either way. */
bool replay_read_header(struct cursor *cursor, struct replay *replay, uint32_t *version,
                        struct error *error);
