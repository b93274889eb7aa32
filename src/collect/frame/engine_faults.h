/*
 * Faults that a frame's contacts cannot show, put into words: a crossing, a blow-up, an overflow.
 * Also reads the engine's warning counters, which report the last two. Nothing here can fail. A
 * fault's detail points into its `struct faults`, so that must not be copied.
 */
#pragma once

#include "client/simhealth.h"
#include "engines/described/engine.h"
#include "engines/described/names.h"
#include "geometry/sweep/sweep.h"

/* For one frame. Any more are dropped. */
#define FAULTS_MAX 16
/* With its NUL. A longer detail is cut. */
#define FAULT_DETAIL_BYTES 512

/* Set `count` to 0 to empty it. */
struct faults {
    simhealth_fault items[FAULTS_MAX];
    char details[FAULTS_MAX][FAULT_DETAIL_BYTES];
    size_t count;
};

enum counter {
    COUNTER_BAD_QPOS,
    COUNTER_BAD_QVEL,
    COUNTER_BAD_QACC,
    COUNTER_CONTACT_FULL,
    COUNTER_CONSTRAINT_FULL,
    COUNTER_COUNT,
};

/* The columns of `warning`. */
enum {
    WARNING_LAST_INFO,
    WARNING_NUMBER
};

/* The engine's warning counters, as last seen. */
struct counters {
    const int32_t *rows[COUNTER_COUNT]; /* borrowed from the engine's data */
    int32_t counts[COUNTER_COUNT];
};

/* False unless `warnings` holds 32-bit integers, and each row that the engine names. */
bool counters_init(struct counters *counters, const struct engine *engine,
                   const struct array *warnings);
/* Takes the present counts as seen, so that they are not reported. */
void counters_take_note(struct counters *counters);
/*
 * The counters that a step has raised, a bit for each. When MuJoCo resets itself it clears them and
 * then counts 1, so a second blow-up shows no change. So if time `went_back`, any blow-up counter
 * above 0 counts as raised.
 */
uint32_t counters_take_raised(struct counters *counters, bool went_back);
/* What counters_take_raised would return. They stay raised. */
uint32_t counters_raised(const struct counters *counters, bool went_back);

/* True at nearly every step. The two functions above then return 0, and change nothing. */
static inline bool counters_are_zero(const struct counters *counters) {
    int32_t any = 0;
#pragma GCC unroll 8
    for (size_t i = 0; i < COUNTER_COUNT; i++) {
        any |= counters->rows[i][WARNING_NUMBER] | counters->counts[i];
    }
    return any == 0;
}

#define COUNTERS_BLOW_UP (1U << COUNTER_BAD_QPOS | 1U << COUNTER_BAD_QVEL | 1U << COUNTER_BAD_QACC)

/* A fault that names no parts. */
void faults_add(struct faults *faults, uint32_t flag, const char *format, ...) PRINTF_LIKE(3);
/* One that names two. */
void faults_add_pair(struct faults *faults, uint32_t flag, struct geom_pair parts,
                     const char *format, ...) PRINTF_LIKE(4);
/* TUNNEL, naming the two parts. `stale` says that one of them has outgrown its bounds. */
void faults_add_crossing(struct faults *faults, const struct sweep_crossing *crossing, bool stale);
/* DIVERGED with the engine's message on one line, and OVERFLOW too if it ran out of memory. */
void faults_add_fatal(struct faults *faults, const char *message);
/* DIVERGED, OVERFLOW or both, for what counters_take_raised returned. */
void faults_add_raised(struct faults *faults, const struct counters *counters, uint32_t raised,
                       bool engine_reset, const struct model_arrays *model,
                       const struct part_names *names);
