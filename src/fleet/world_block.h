/*
 * The two blobs in a row of the fleet's table `worlds`. They are apart from a host's own forms,
 * which a release may change, since hosts of several releases ship to one fleet. No I/O.
 */
#pragma once

#include "store/reader.h"

/* Appends all of the block's tallies. */
void world_block_put_tallies(struct buf *out, const struct tally_block *block);
/*
 * Set `out->first` and `out->count` before. Worlds past the end of the bytes, as in a block that
 * has not arrived, read as never having had a frame. False if the bytes are damaged.
 */
bool world_block_read_tallies(struct cursor in, struct tally_block *out);

/* Appends the next world's state. It is empty for one that never had a frame. */
void world_block_put_state(struct buf *out, struct cursor state);
/* The bytes for world_decode, of the world at that place in its block. Empty if it has none. */
struct cursor world_block_find_state(struct cursor states, uint32_t place);
