/* What only the engine can know, put into words for a frame. */
#pragma once

#include "client/simhealth.h"
#include "engines/described/engine.h"
#include "engines/described/names.h"
#include "geometry/sweep.h"

#define FAULTS_MAX 16
#define FAULT_DETAIL_BYTES 512

/* Any past the most are dropped: by then the flag has been raised. */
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

/* The engine's warning counters, as last seen. */
struct counters {
    const int32_t *rows[COUNTER_COUNT];
    int32_t counts[COUNTER_COUNT];
};

/* False unless `warnings` holds 32-bit integers, and each row that the engine names. */
bool counters_init(struct counters *counters, const struct engine *engine,
                   const struct array *warnings);
void counters_take_note(struct counters *counters);
/*
 * The counters that a step has raised, a bit for each. A repeat of a blow-up clears its counter and
 * sets it to 1 again, so where time `went_back` any that stands counts as raised.
 */
uint32_t counters_take_raised(struct counters *counters, bool went_back);

#define COUNTERS_BLOW_UP (1U << COUNTER_BAD_QPOS | 1U << COUNTER_BAD_QVEL | 1U << COUNTER_BAD_QACC)

void faults_add(struct faults *faults, uint32_t flag, const char *format, ...) PRINTF_LIKE(3);
void faults_add_crossing(struct faults *faults, const struct sweep_crossing *crossing);
void faults_add_fatal(struct faults *faults, const char *message);
void faults_add_raised(struct faults *faults, const struct counters *counters, uint32_t raised,
                       bool engine_reset, const struct model_arrays *model,
                       const struct part_names *names);
