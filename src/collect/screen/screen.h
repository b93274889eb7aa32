/*
 * The host's half of screening a pool on its device; simhealth/_device/screen has the kernels.
 *
 * The device is given a plan, which says how deep each pair may go before a step has to be judged.
 * It answers with batches. A batch has a log, with an entry for every step of every world, and a
 * ring, with a record for each step that has to be judged in full. Both are 32-bit words.
 *
 * The sweep can find no crossing at an episode's first step, or while every overlap is only
 * DEPTH_SUNK. So the device holds back what the sweep needs of such steps, as records with only
 * the deep contacts. If a step that the sweep must see comes of them, they follow its record,
 * oldest first. They are then swept, but not judged again.
 *
 * Threads and errors are as in collect.h.
 */
#pragma once

#include "base/buf.h"
#include "collect/collect.h"

/* What the kernels and the host agree on. The kernels read these from the native module. */
#define SCREEN_CONSTANTS(X)                                                                        \
    /* Why a step is not quiet. */                                                                 \
    X(RESET, 1 << 0)      /* the user ended the episode before it */                               \
    X(FRESH, 1 << 1)      /* the sweep starts from it */                                           \
    X(UNSCREENED, 1 << 2) /* the screen cannot vouch for any step of its episode */                \
    X(SUNK, 1 << 3)       /* two geoms may have sunk into each other */                            \
    X(ASKED, 1 << 4)      /* a contact or a fault may raise a flag */                              \
    X(BAD_NUMBER, 1 << 5) /* its state is not finite, or is huge */                                \
    X(FLEX, 1 << 6)       /* a flex is touched */                                                  \
    X(RESIZED, 1 << 7)    /* its episode has sizes that the host has not seen */                   \
    X(THINNER, 1 << 8)    /* and these may change other worlds' thicknesses */                     \
    X(MOVED, 1 << 9)      /* the scenery is not as it was planned for */                           \
    X(LOST, 1 << 10)      /* there was no room for its record */                                   \
    X(READING, 1 << 11)   /* a gauge has one */                                                    \
    X(REASON_BITS, 12)                                                                             \
    /* An entry's words. The first has the reasons, and above them the count of contacts. */       \
    X(ENTRY_REASONS, 0)                                                                            \
    X(ENTRY_DEPTH, 1)   /* if it is quiet: a float */                                              \
    X(ENTRY_PAIR, 2)    /* if it is quiet: two geoms, in 16 bits each */                           \
    X(ENTRY_RECORD, 1)  /* if not: where its record begins in the ring */                          \
    X(ENTRY_OUTCOME, 2) /* after a reset: 1 more than where its values are in the ring, or 0 */    \
    X(ENTRY_WORDS, 3)                                                                              \
    /* A record's first words. The world's fields follow, then its contacts, then its geoms. */    \
    X(RECORD_TIME_BEFORE, 0) /* a float; NaN at the first scan */                                  \
    X(RECORD_WANTED, 1)      /* the pool's `ncon` */                                               \
    X(RECORD_GEOMS, 2)                                                                             \
    X(RECORD_POSES, 3) /* for each geom: 1, or 3 with those of the two steps before */             \
    X(RECORD_ENTRY, 4) /* its step's logged reasons, and above them its own count of contacts */   \
    X(RECORD_HELD, 5)  /* how many held records follow it */                                       \
    X(RECORD_WORDS, 6)                                                                             \
    /* Which rows of a field go into a record. */                                                  \
    X(OF_WORLD, 0)                                                                                 \
    X(OF_CONTACT, 1)                                                                               \
    X(OF_GEOM, 2)                                                                                  \
    X(OF_BODY, 3) /* the geom's */                                                                 \
    X(OF_ROOT, 4) /* that body's */                                                                \
    /* What the screen does about a geom. */                                                       \
    X(ROLE_NONE, 0)                                                                                \
    X(ROLE_MOVING, 1)                                                                              \
    X(ROLE_FIXED, 2)

#define SCREEN_MEMBER(name, value) SCREEN_##name = (value),
enum {
    SCREEN_CONSTANTS(SCREEN_MEMBER)
};

/* ---- plan.c ---- */

/* The kernels' `Geom` has the same members. Lengths are in metres. */
struct screen_geom {
    int32_t kind; /* this and the next four are those of struct shape, in world 0 */
    float half[3];
    float inner;
    float swing;
    float outer;
    int32_t role;
    int32_t row; /* a moving geom's in the table of pairs, or -1 */
    int32_t body;
    int32_t root;
    int32_t weld;
    int32_t asset;
    int32_t has_gap_pair; /* an explicit pair with a gap band may name it */
    float half_thickness; /* as declared */
    /* A hull's `count` points or a heightfield's `count` rows begin at `first` in `numbers`. */
    int32_t first;
    int32_t count;
    int32_t columns;
    float middle[3]; /* of a hull */
    float extent[3]; /* a hull's half-widths, or the first three of a heightfield's sizes */
};

/* Likewise `Pair`. */
struct screen_pair {
    float quiet; /* up to this depth, a contact needs no details, and meets no flag */
    int32_t collides;
};

/* Starts as {0}. The caller frees the buffers. */
struct screen_plan {
    struct buf geoms;      /* a struct screen_geom for each */
    struct buf pairs;      /* a row for each moving geom, with a struct screen_pair for each geom */
    struct buf numbers;    /* floats */
    struct buf unscreened; /* an int32_t for each world: whether all its steps must be judged */
    bool raises_fast;      /* the policy does not ignore FAST_CONTACT */
};

bool screen_plan(struct collector *collector, struct screen_plan *plan, struct error *error);
/* Changes when a new plan would have other thresholds. */
uint64_t screen_plan_fingerprint(const struct collector *collector);

/* ---- batch.c ---- */

/* One of the engine's arrays, as the host holds it. It must be writable, with 32-bit numbers. */
struct screen_field {
    struct array array;
    uint32_t scope; /* SCREEN_OF_WORLD or one of its kin */
    uint32_t when;  /* a record has it for any of these reasons; if 0, always */
    bool lasts;     /* it is the model's; any other is filled with `blank` after its step */
    uint32_t blank;
};

/* Where records are unpacked. Apart from the model's, its arrays have room for one world. */
struct screen_mirror {
    /* Its geom_xpos and geom_xmat are packed, writable doubles, and NaN but for the scenery. */
    struct data_arrays data;
    const struct screen_field *fields;
    size_t field_count;
    uint32_t pose_words; /* 7 with a quaternion, or 12 with a matrix */
};

struct screen_batch {
    /* For each of `steps`, and once more for what came after them, every world's entry. */
    const uint32_t *log;
    uint32_t steps;
    uint64_t lost_steps; /* those after them, for which the log had no room */
    bool any_thinner;
    const uint32_t *ring;
    size_t ring_words;
    const char *const *outcome_names;
    size_t outcome_count;
    /* Before each step that is judged in full, this is set to `first_scan` plus its row. */
    int64_t *scan;
    int64_t first_scan;
};

struct screen_result {
    uint8_t *invalid;      /* the caller's, as for collect_pool */
    uint64_t judged_steps; /* in full, or quiet but swept later */
    char
        *raised; /* the World of the first failure under `raise`, or NULL; release it with free() */
};

/* Judges a batch as collect_pool would have judged its steps. ERROR_BAD_ARRAY if it is damaged. */
bool screen_judge(struct collector *collector, const struct screen_mirror *mirror,
                  const struct screen_batch *batch, struct screen_result *result,
                  struct error *error);

/* ---- record.c ---- */

/* Writes a geom's pose into the mirror, from the engine's own floats. */
void screen_put_pose(const struct screen_mirror *mirror, uint32_t geom, const float *pose);
