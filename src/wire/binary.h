/* The binary encoding's constants, for src/wire alone. proto/wire.md is the spec. */
#pragma once

/* No JSON text can start with this byte. */
#define BINARY_MAGIC "\x89SHB"
#define BINARY_MAGIC_BYTES 4
#define BINARY_VERSION 1
/* The magic, then the version as a u32. */
#define BINARY_PREAMBLE_BYTES 8
/* Each message: a u32 length of the rest, a u8 kind, the body. */
#define BINARY_LENGTH_BYTES 4
/* u32 world, f64 t_s, u32 contact count, u32 size of the details. */
#define BINARY_FRAME_HEAD_BYTES 20
/* u32 world, u64 first step, u32 contact count, u32 a, u32 b, f64 thickness. */
#define BINARY_STRETCH_HEAD_BYTES 32
/* Added to the number of a gap's piece, for a state that is `whole`. */
#define BINARY_GAP_WHOLE 0x80

enum binary_kind {
    BINARY_JSON = 1,
    BINARY_FRAME = 2,
    BINARY_RESET = 3,
    BINARY_GAP = 4,
    BINARY_ATTACHMENT = 5,
    BINARY_NOTE = 6,
    BINARY_STRETCH = 7,
};
