#include "collect/gauges/panel.h"

#include "collect/collector.h"
#include "collect/gauges/gauge_list.h"
#include "collect/gauges/subjects.h"
#include "health/frame.h"

#include <assert.h>
#include <math.h>

#define X(name) &(name),
static const struct gauge *const gauges[] = {GAUGE_LIST(X)};
#undef X

/* Enough to name the fault, however many joints or threads of a cloth have it. */
#define MAX_READINGS 256
/* Their gauges need neither forces nor every step. */
#define FLAGS_OF_POSES (SIMHEALTH_JOINT_GAP | SIMHEALTH_LIMIT_OVERRUN)

struct gauge_slot {
    void *state; /* NULL if the gauge is off */
    uint64_t due_frame;
};

static void close_slot(struct gauge_slot *slot, const struct gauge *gauge) {
    if (slot->state && gauge->close) {
        gauge->close(slot->state);
    }
    free(slot->state);
    *slot = (struct gauge_slot){.due_frame = UINT64_MAX};
}

void gauge_panel_close(struct gauge_panel *panel) {
    for (size_t i = 0; panel->slots && i < COUNT_OF(gauges); i++) {
        close_slot(&panel->slots[i], gauges[i]);
    }
    free(panel->slots);
    *panel = (struct gauge_panel){0};
}

RARELY_CALLED static bool open_gauges(struct gauge_panel *panel, const struct gauge_step *step) {
    uint32_t wanted = ~step->collector->policy->ignore;
    if (step->world->instance && step->world->instance->is_posed) {
        wanted &= FLAGS_OF_POSES;
    }
    panel->slots = calloc(COUNT_OF(gauges), sizeof *panel->slots);
    for (size_t i = 0; panel->slots && i < COUNT_OF(gauges); i++) {
        const struct gauge *gauge = gauges[i];
        struct gauge_slot *slot = &panel->slots[i];
        if (gauge->flags & wanted) {
            slot->state = calloc(1, larger(gauge->state_size, 1));
        }
        if (!slot->state || (gauge->open && !gauge->open(slot->state, step))) {
            close_slot(slot, gauge);
        }
    }
    return panel->slots != NULL;
}

static __attribute__((noinline)) void restart_gauges(struct gauge_panel *panel,
                                                     const struct gauge_step *step) {
    for (int i = 0; step->frame == 0 && i < MEASURE_COUNT; i++) {
        panel->held_until_s[i] = -INFINITY;
    }
    for (size_t i = 0; i < COUNT_OF(gauges); i++) {
        struct gauge_slot *slot = &panel->slots[i];
        if (!slot->state) {
            continue;
        }
        slot->due_frame = 0;
        if (gauges[i]->restart) {
            gauges[i]->restart(slot->state, step);
        }
    }
    panel->is_running = true;
}

bool gauge_panel_read(struct gauge_panel *panel, struct gauge_step *step, struct error *error) {
    struct gauge_output *output = &step->collector->gauge_output;
    step->floors = output->floors;
    step->is_observed = step->world->instance->observed;
    step->held_until_s = panel->held_until_s;
    if (!panel->slots && !open_gauges(panel, step)) {
        return error_no_memory(error);
    }
    if (!panel->is_running) {
        restart_gauges(panel, step);
    }
    /* Which gauges are due cannot be foreseen, so they are found with no branch. */
    struct gauge_slot *slots = panel->slots;
    uint32_t due = 0;
#pragma GCC unroll 16
    for (size_t i = 0; i < COUNT_OF(gauges); i++) {
        due |= (uint32_t)(slots[i].due_frame <= step->frame) << i;
    }
    for (; due; due &= due - 1) {
        int i = __builtin_ctz(due);
        slots[i].due_frame = step->frame + gauges[i]->read(slots[i].state, step);
    }
    uint64_t due_frame = UINT64_MAX;
#pragma GCC unroll 16
    for (size_t i = 0; i < COUNT_OF(gauges); i++) {
        due_frame = smaller(due_frame, slots[i].due_frame);
    }
    panel->due_frame = due_frame;
    return buf_check(&output->readings, error);
}

uint32_t gauge_steps_in(const struct gauge_step *step, double period_s) {
    return (uint32_t)smaller(larger(period_s / step->dt_s + 0.5, 1), GAUGE_NEVER);
}

uint32_t gauge_next_sample(const struct gauge_step *step, double period_s) {
    uint32_t period = gauge_steps_in(step, period_s);
    return period - (uint32_t)(gauge_tick(step) % period);
}

void gauge_add_reading(const struct gauge_step *step, enum measure measure, enum part_kind kind,
                       uint32_t id, uint32_t other_id, double amount, double size_m) {
    struct collector *collector = step->collector;
    struct buf *readings = &collector->gauge_output.readings;
    bool is_past = amount > gauge_floor(step, measure, size_m);
    if (!isfinite(amount) || readings->size >= MAX_READINGS * sizeof(simhealth_reading)) {
        return;
    }
    simhealth_reading reading = {.measure = measure_info[measure].name,
                                 .amount = larger(amount, 0),
                                 .size_m = larger(size_m, 0)};
    /* A subject that the run does not have cannot have a clock to stop. */
    const struct model_arrays *model = is_past ? step->model : NULL;
    if (!gauge_find_subject(collector, model, kind, id, &reading.a) ||
        !gauge_find_subject(collector, model, kind, other_id, &reading.b)) {
        return;
    }
    if (is_past && measure_info[measure].hold_key) {
        step->world->panel.held_until_s[measure] = step->t_s + READING_LAPSE_S;
    }
    buf_put(readings, &reading, sizeof reading);
}

void gauge_report_fault(const struct gauge_step *step, uint32_t flag, enum part_kind kind,
                        uint32_t id, const char *detail) {
    struct faults *faults = &step->collector->faults;
    size_t index = faults->count;
    faults_add(faults, flag, "%s", detail);
    if (index < faults->count) {
        gauge_find_subject(step->collector, step->model, kind, id, &faults->items[index].a);
    }
}

struct measure_limit gauge_longest_limit(const struct policy *policy, enum measure measure) {
    struct measure_limit longest = {0};
    for (uint32_t i = 0; i <= policy->override_count; i++) {
        struct measure_limit limit = policy->measures[measure];
        if (i > 0) {
            limit = policy->overrides[i - 1].measures[measure];
        }
        longest.hold_s = fmax(longest.hold_s, limit.hold_s);
        if (isfinite(limit.threshold)) {
            longest.threshold = larger(longest.threshold, limit.threshold);
        }
    }
    return longest;
}

double gauge_steps_to_recur(const struct policy *policy, double dt_s) {
    double most = 0;
    for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
        uint32_t flag = FLAG_BIT(measure_info[measure].flag) & policy->escalate;
        struct measure_limit limit = gauge_longest_limit(policy, measure);
        for (size_t i = 0; i < COUNT_OF(gauges); i++) {
            if (gauges[i]->flags & flag) {
                double steps = ceil((limit.hold_s + gauges[i]->look_back_s) / dt_s);
                most = larger(most, steps + (limit.threshold + 1) * gauges[i]->steps_per_count);
            }
        }
    }
    return most;
}
