/* The bytes of a clip's attachments, for the files of this folder. See proto/clip.md. */
#pragma once

#include "clip/clip.h"

#define CLIP_MAGIC_BYTES 8
#define CLIP_MESHES_MAGIC "SHMESHES"
#define CLIP_SHAPES_MAGIC "SHSHAPES"
#define CLIP_STEPS_MAGIC "SHMOTION"
/* A reader refuses any other. */
#define CLIP_VERSION 1

/* Bits of a part. */
#define CLIP_PART_MOVES 1U
#define CLIP_PART_COLLIDES 2U
/* In place of a step's count of contacts. */
#define CLIP_NOT_RECORDED UINT32_MAX

/* What each step holds. */
struct clip_counts {
    size_t poses;
    size_t vertices;
};

/* Each cloth's mesh must exist. */
struct clip_counts clip_count(const struct clip *clip);

/* A clip that was read. Its positions are from `origin_m`, and it borrows from its files. */
struct read_clip {
    struct clip clip;
    double origin_m[3];
    struct buf meshes; /* these hold what `clip` points to */
    struct buf parts;
    struct buf steps;
    struct buf poses;
    struct buf vertices;
    struct buf contacts;
};

/*
 * Checks every count and index, and that times rise; any other number may be anything. `out` starts
 * as {0}. Free it either way.
 */
bool clip_read(const struct clip_files *files, struct read_clip *out, struct error *error);
void read_clip_free(struct read_clip *clip);
