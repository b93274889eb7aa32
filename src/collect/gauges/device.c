#include "collect/gauges/device.h"

#include "collect/collector.h"
#include "collect/gauges/sizes.h"

#include <math.h>
#include <stdio.h>

enum {
    CODE,
    SUBJECT,
    OTHER,
    AMOUNT,
    SIZE,
    COLUMNS
};

struct gauge_plan gauge_plan(const struct collector *collector) {
    struct gauge_plan plan = {0};
    if (collector->policy->ignore & FLAG_BIT(FLAG_BAD_CONTROL)) {
        plan.floors[GAUGE_CODE_CONTROL] = INFINITY;
    }
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        plan.floors[GAUGE_CODE_MEASURES + measure] = collector->gauge_output.floors[measure];
        plan.holds_s[GAUGE_CODE_MEASURES + measure] =
            gauge_longest_limit(collector->policy, measure).hold_s;
    }
    return plan;
}

size_t gauge_body_count(const struct collector *collector) {
    return collector->cache->model.body_weldid.rows;
}

double gauge_body_width_m(const struct collector *collector, size_t body) {
    return size_of_body_m(&collector->cache->model, (int64_t)body);
}

static uint32_t id_of(double number) {
    return number < 0 ? GAUGE_NO_ID : (uint32_t)number;
}

static void add_bad_control(const struct gauge_step *step, const double row[COLUMNS]) {
    char place[32] = "a control";
    if (row[OTHER] >= 0) {
        snprintf(place, sizeof place, "ctrl[%u]", id_of(row[OTHER]));
    }
    const char *infinity = row[AMOUNT] > 0 ? "inf" : "-inf";
    char detail[64];
    snprintf(detail, sizeof detail, "%s was %s", place, isnan(row[AMOUNT]) ? "NaN" : infinity);
    gauge_report_fault(step, SIMHEALTH_BAD_CONTROL, PART_ACTUATOR, id_of(row[SUBJECT]), detail);
}

static bool add_row(const struct gauge_step *step, const double row[COLUMNS]) {
    if (!(row[CODE] >= GAUGE_CODE_CONTROL && row[CODE] < GAUGE_CODE_COUNT &&
          row[SUBJECT] < PARTS_MAX && row[OTHER] < PARTS_MAX)) {
        return false;
    }
    if (row[CODE] < GAUGE_CODE_MEASURES) {
        add_bad_control(step, row);
        return true;
    }
    enum measure measure = (enum measure)(row[CODE] - GAUGE_CODE_MEASURES);
    enum part_kind kind = measure_info[measure].subject;
    if (kind == PART_RIGID &&
        larger(row[SUBJECT], row[OTHER]) >= step->collector->cache->part_count) {
        return false;
    }
    gauge_add_reading(step, measure, kind, id_of(row[SUBJECT]), id_of(row[OTHER]), row[AMOUNT],
                      row[SIZE]);
    return true;
}

bool gauge_take_rows(struct collector *collector, const struct array *rows, uint32_t world,
                     struct error *error) {
    for (size_t i = 0; i < rows->rows && array_real(rows, world, i, CODE) != GAUGE_CODE_NONE; i++) {
        struct gauge_step step = {.model = &collector->cache->model,
                                  .floors = collector->gauge_output.floors,
                                  .collector = collector,
                                  .world = collector->worlds[world]};
        double row[COLUMNS];
        array_reals(rows, world, i, COLUMNS, row);
        if (!add_row(&step, row)) {
            return error_set(error, ERROR_BAD_ARRAY, "reading %zu of world %u is damaged", i,
                             world);
        }
    }
    return buf_check(&collector->gauge_output.readings, error);
}
