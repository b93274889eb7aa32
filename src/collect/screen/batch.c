/* Walks a batch's log: quiet steps become stretches, and the rest are judged or reported lost. */
#include "client/private_api.h"
#include "collect/collector.h"
#include "collect/screen/record.h"

#include <math.h>
#include <stdlib.h>

/* A longer run of quiet steps becomes several stretches. */
#define STRETCH_STEPS 1024
#define PREFETCH_WORLDS 4

struct walk {
    struct collector *collector;
    const struct screen_mirror *mirror;
    const struct screen_batch *batch;
    struct screen_result *result;
    uint32_t raised_step;
    struct error *error;
};

static const uint32_t *entry_at(const struct walk *walk, uint32_t step, uint32_t world) {
    return walk->batch->log +
           ((size_t)step * walk->collector->world_count + world) * SCREEN_ENTRY_WORDS;
}

/* One frame, at the time of the last of `steps`, says that they could not be judged. */
static bool report_lost(const struct walk *walk, uint32_t index, uint32_t reasons, uint64_t steps,
                        const char *why) {
    struct collector *collector = walk->collector;
    struct collect_world *world = collector->worlds[index];
    world->tick = world->frames > 0 ? world->tick + steps : 0;
    if (world->stopped) {
        return true;
    }
    faults_add(&collector->faults, SIMHEALTH_DATA_GAP, "%s", why);
    if (reasons & SCREEN_BAD_NUMBER) {
        faults_add(&collector->faults, SIMHEALTH_DIVERGED,
                   "the state became NaN, infinite or huge");
    }
    struct frame_source source = {
        .data = &walk->mirror->data,
        .world = index,
        .t_s = (double)world->tick * collector->dt_s,
        .lost = true,
    };
    if (!frame_judge(collector, &source, walk->error)) {
        return false;
    }
    world->stopped = world->verdict.action != SIMHEALTH_GO_ON;
    return true;
}

/*
 * The device may have gone by a plan from before another world brought a thinner geom. Then the
 * peak is given the thickness of its own world. False if it is not quiet even so.
 */
static bool vouch_for_peak(const struct walk *walk, simhealth_stretch_data *stretch,
                           double depth_m) {
    const struct collector *collector = walk->collector;
    const struct parts *parts = judge_parts(client_judge(collector->run));
    uint32_t a = stretch->peak_a;
    uint32_t b = stretch->peak_b;
    if (larger(a, b) >= collector->cache->geom_count) {
        return false;
    }
    if (depth_m <= parts_quiet_depth_m(parts, a, b, NAN)) {
        return true;
    }
    const struct shape *shapes = collector->worlds[stretch->world]->shape_set->shapes;
    if (!shapes) {
        return false;
    }
    stretch->peak_thickness_m =
        smaller(shape_width_bound_m(&shapes[a]), shape_width_bound_m(&shapes[b]));
    return isfinite(stretch->peak_thickness_m) &&
           depth_m <= parts_quiet_depth_m(parts, a, b, stretch->peak_thickness_m);
}

static bool submit_stretch(const struct walk *walk, simhealth_stretch_data *stretch) {
    struct collector *collector = walk->collector;
    struct collect_world *world = collector->worlds[stretch->world];
    stretch->first_step = world->frames > 0 ? world->tick + 1 : 0;
    world->tick = stretch->first_step + stretch->step_count - 1;
    if (world->stopped) {
        return true;
    }
    simhealth_error refusal;
    if (!simhealth_stretch(collector->run, stretch, &world->verdict, &refusal)) {
        return client_import_error(&refusal, walk->error);
    }
    if (collector->tally) {
        collector->tally->frames += stretch->step_count;
        if (world->verdict.status != SIMHEALTH_OK) {
            collector->tally->warned_frames += stretch->step_count;
        }
    }
    world->frames += stretch->step_count;
    world->t_s = (double)world->tick * collector->dt_s;
    world->depth_m = stretch->depths_m[stretch->step_count - 1];
    return true;
}

/* Judges the quiet steps from `*step`, which is one, and leaves that at the first step after. */
static bool judge_quiet(const struct walk *walk, uint32_t world, uint32_t *step, uint32_t end) {
    float depths_m[STRETCH_STEPS];
    uint32_t count = 0;
    uint32_t contacts = 0;
    uint32_t peak_bits = 0; /* floats that are not negative compare as their bits do */
    uint32_t peak_pair = 0;
    for (; *step + count < end && count < STRETCH_STEPS; count++) {
        const uint32_t *entry = entry_at(walk, *step + count, world);
        if (entry[SCREEN_ENTRY_REASONS] & SCREEN_REASONS) {
            break;
        }
        depths_m[count] = screen_float(entry[SCREEN_ENTRY_DEPTH]);
        contacts += entry[SCREEN_ENTRY_REASONS] >> SCREEN_REASON_BITS;
        peak_pair = entry[SCREEN_ENTRY_DEPTH] > peak_bits ? entry[SCREEN_ENTRY_PAIR] : peak_pair;
        peak_bits = larger(entry[SCREEN_ENTRY_DEPTH], peak_bits);
    }
    *step += count;
    simhealth_stretch_data stretch = {
        .world = world,
        .depths_m = depths_m,
        .step_count = count,
        .contact_count = contacts,
        .peak_a = peak_pair >> 16,
        .peak_b = peak_pair & 0xffff,
        .peak_thickness_m = NAN,
    };
    if (peak_bits && !vouch_for_peak(walk, &stretch, screen_float(peak_bits))) {
        return report_lost(walk, world, 0, count,
                           "the model changed in mid-episode, after these steps were screened");
    }
    return submit_stretch(walk, &stretch);
}

static bool note_outcome(const struct walk *walk, uint32_t world, size_t at) {
    const struct screen_batch *batch = walk->batch;
    if (batch->outcome_count > OUTCOME_MAX_VALUES ||
        at + batch->outcome_count > batch->ring_words) {
        return error_set(walk->error, ERROR_BAD_ARRAY,
                         "the device's outcome of world %u is damaged", world);
    }
    simhealth_value values[OUTCOME_MAX_VALUES];
    for (size_t i = 0; i < batch->outcome_count; i++) {
        values[i] = (simhealth_value){batch->outcome_names[i], screen_float(batch->ring[at + i])};
    }
    simhealth_error refusal;
    if (!simhealth_note(walk->collector->run, world, values, batch->outcome_count, &refusal)) {
        return client_import_error(&refusal, walk->error);
    }
    return true;
}

static bool end_episode(const struct walk *walk, uint32_t world, const uint32_t *entry) {
    uint32_t outcome = entry[SCREEN_ENTRY_OUTCOME];
    if (outcome && walk->collector->worlds[world]->frames > 0 &&
        !note_outcome(walk, world, outcome - 1)) {
        return false;
    }
    return collector_end_episode(walk->collector, world, walk->error);
}

/* The episode may have ended by the time that the caller could ask about it. */
static bool keep_first_raised(struct walk *walk, uint32_t world, uint32_t step) {
    struct screen_result *result = walk->result;
    if (walk->collector->worlds[world]->verdict.action != SIMHEALTH_RAISE ||
        (result->raised && walk->raised_step <= step)) {
        return true;
    }
    free(result->raised);
    simhealth_error refusal;
    result->raised = simhealth_world_json(walk->collector->run, world, &refusal);
    walk->raised_step = step;
    if (!result->raised) {
        return client_import_error(&refusal, walk->error);
    }
    return true;
}

static bool judge_in_full(struct walk *walk, uint32_t world, uint32_t step) {
    const struct screen_batch *batch = walk->batch;
    const uint32_t *entry = entry_at(walk, step, world);
    uint32_t reasons = entry[SCREEN_ENTRY_REASONS] & SCREEN_REASONS;
    if (reasons & SCREEN_RESET && !end_episode(walk, world, entry)) {
        return false;
    }
    *batch->scan = batch->first_scan + step;
    if (reasons & SCREEN_LOST) {
        return report_lost(walk, world, reasons, 1,
                           "the device's ring was full: call collect() more often, or raise "
                           "ring_bytes");
    }
    size_t at = smaller((size_t)entry[SCREEN_ENTRY_RECORD], batch->ring_words);
    struct screen_record record = {world, batch->ring + at, batch->ring_words - at};
    return screen_judge_record(walk->collector, walk->mirror, record, &walk->result->judged_steps,
                               walk->error);
}

/* Thousands of worlds are too many for the processor's cache. */
static void prefetch(const struct walk *walk, uint32_t world, uint32_t step, uint32_t end) {
    if (world >= walk->collector->world_count) {
        return;
    }
    __builtin_prefetch(&walk->collector->worlds[world]->tick, 1);
    judge_prefetch(client_judge(walk->collector->run), world);
    /* A line of the cache holds the entries of several worlds, so each takes a share of the steps.
     */
    for (step += world % PREFETCH_WORLDS; step < end; step += PREFETCH_WORLDS) {
        __builtin_prefetch(entry_at(walk, step, world));
    }
}

static bool judge_steps(struct walk *walk, uint32_t step, uint32_t end) {
    for (uint32_t world = 0; world < walk->collector->world_count; world++) {
        prefetch(walk, world + PREFETCH_WORLDS, step, end);
        for (uint32_t at = step; at < end;) {
            if (!(entry_at(walk, at, world)[SCREEN_ENTRY_REASONS] & SCREEN_REASONS)) {
                if (!judge_quiet(walk, world, &at, end)) {
                    return false;
                }
                continue;
            }
            if (!judge_in_full(walk, world, at) || !keep_first_raised(walk, world, at)) {
                return false;
            }
            at++;
        }
    }
    return true;
}

static bool any_is_thinner(const struct walk *walk, uint32_t step) {
    uint32_t reasons = 0;
    for (uint32_t world = 0; world < walk->collector->world_count; world++) {
        reasons |= entry_at(walk, step, world)[SCREEN_ENTRY_REASONS];
    }
    return reasons & SCREEN_THINNER;
}

/* Worlds are taken one by one, but a thickness is the run's, so all must reach its change first. */
static bool judge_log(struct walk *walk) {
    uint32_t done = 0;
    for (uint32_t step = 0; walk->batch->any_thinner && step < walk->batch->steps; step++) {
        if (any_is_thinner(walk, step)) {
            if (!judge_steps(walk, done, step) || !judge_steps(walk, step, step + 1)) {
                return false;
            }
            done = step + 1;
        }
    }
    return judge_steps(walk, done, walk->batch->steps);
}

/* Where steps were lost, nothing says whether they came before a reset or after it. */
static bool judge_last_entry(struct walk *walk, uint32_t world) {
    const struct screen_batch *batch = walk->batch;
    const uint32_t *entry = entry_at(walk, batch->steps, world);
    const char *why = "more steps were scanned than the log holds: call collect() more often, or "
                      "raise ring_steps";
    uint32_t reasons = entry[SCREEN_ENTRY_REASONS];
    *batch->scan = batch->first_scan + batch->steps;
    if (batch->lost_steps && (!report_lost(walk, world, reasons, batch->lost_steps, why) ||
                              !keep_first_raised(walk, world, batch->steps))) {
        return false;
    }
    if (!(reasons & SCREEN_RESET)) {
        return true;
    }
    if (!end_episode(walk, world, entry)) {
        return false;
    }
    return !batch->lost_steps || report_lost(walk, world, 0, 1, why);
}

static bool check_mirror(const struct collector *collector, const struct screen_mirror *mirror,
                         struct error *error) {
    const struct model_cache *cache = collector->cache;
    if (!data_arrays_check(&mirror->data, &cache->model, error)) {
        return false;
    }
    const size_t rows[] = {[SCREEN_OF_CONTACT] = mirror->data.contact.dist.rows,
                           [SCREEN_OF_GEOM] = cache->geom_count,
                           [SCREEN_OF_BODY] = cache->body_count,
                           [SCREEN_OF_ROOT] = cache->body_count};
    for (size_t i = 0; i < mirror->field_count; i++) {
        const struct screen_field *field = &mirror->fields[i];
        bool has_words = field->array.type == ARRAY_F32 || field->array.type == ARRAY_I32;
        if (!has_words || field->scope >= COUNT_OF(rows) ||
            field->array.rows < rows[field->scope]) {
            return error_set(error, ERROR_BAD_ARRAY, "field %zu needs all its rows, in 32 bits", i);
        }
    }
    return true;
}

bool screen_judge(struct collector *collector, const struct screen_mirror *mirror,
                  const struct screen_batch *batch, struct screen_result *result,
                  struct error *error) {
    if (!check_mirror(collector, mirror, error)) {
        return false;
    }
    for (uint32_t world = 0; world < collector->world_count; world++) {
        if (!collector_world(collector, world, error)) {
            return false;
        }
    }
    struct walk walk = {collector, mirror, batch, result, .error = error};
    if (!judge_log(&walk)) {
        return false;
    }
    for (uint32_t world = 0; world < collector->world_count; world++) {
        if (!judge_last_entry(&walk, world)) {
            return false;
        }
        result->invalid[world] = collector->worlds[world]->verdict.status == SIMHEALTH_INVALID;
    }
    return true;
}
