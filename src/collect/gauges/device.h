/*
 * The host's half of the gauges that measure a pool on its device; simhealth/_device/gauges has
 * the kernels. Threads and errors are as in collect.h.
 *
 * They fill the pool's array `readings`. A row holds a code, the model's number for the subject,
 * that of a second one, the amount and the size. A number is -1 for none.
 */
#pragma once

#include "collect/collect.h"
#include "health/measure.h"

enum {
    GAUGE_CODE_NONE,     /* ends a world's rows */
    GAUGE_CODE_CONTROL,  /* an actuator, the control's place in `ctrl`, and its value */
    GAUGE_CODE_MEASURES, /* from here on, in the order of their table */
    GAUGE_CODE_COUNT = GAUGE_CODE_MEASURES + MEASURE_COUNT,
};

/* What the kernels need of the policy, by code. */
struct gauge_plan {
    double floors[GAUGE_CODE_COUNT];  /* as gauge_floor, and infinite for what is switched off */
    double holds_s[GAUGE_CODE_COUNT]; /* the longest */
};

struct gauge_plan gauge_plan(const struct collector *collector);
/* The count of the model's bodies, and the size_of_body_m of one. */
size_t gauge_body_count(const struct collector *collector);
double gauge_body_width_m(const struct collector *collector, size_t body);
/* Adds a world's rows to the frame that is being built. */
bool gauge_take_rows(struct collector *collector, const struct array *rows, uint32_t world,
                     struct error *error);
