/* The World, its timeline and its incident as JSON. docs/world.md describes the members. */
#include "health/words/words.h"

#include "health/lean.h"
#include "health/topics.h"

#include <math.h>
#include <stdlib.h>

static const char *const rule_names[RULE_COUNT] = {
    "dwell",    "hard_depth", "reversed_normal", "not_finite",
    "reported", "lean",       "reading",         "escalated",
};

static void put_pair(struct buf *out, struct pair pair, const struct world_names *names) {
    json_put_string(out, "a", names_part(names, pair.a));
    json_put_string(out, "b", names_part(names, pair.b));
}

static void put_amount(struct buf *out, const struct hold *hold) {
    json_put_string(out, "measure", measure_info[hold->measure].name);
    json_put_number(out, "amount", hold->amount);
    json_put_string(out, "unit", unit_names[measure_info[hold->measure].unit]);
    json_put_number(out, "threshold", hold->threshold);
}

/* "detail", as a sentence, and the amount. */
static void put_hold(struct buf *out, const struct hold *hold, const struct world_names *names) {
    struct buf text = {0};
    words_put_hold(&text, hold, names);
    words_finish(out, "detail", &text);
    put_amount(out, hold);
}

static void put_seen(struct buf *out, const struct world *world, const struct world_names *names) {
    enum flag sorted[FLAG_COUNT];
    int count = flags_sort_by_name(world->seen_flags, sorted);
    json_begin_object(out, "seen");
    for (int i = 0; i < count; i++) {
        const struct seen *seen = world_seen_slot(world, sorted[i]);
        json_begin_object(out, flag_names[sorted[i]]);
        json_put_number(out, "first_t_s", seconds_of(seen->first_ns));
        json_put_number(out, "last_t_s", seconds_of(seen->last_ns));
        json_put_integer(out, "checks", (int64_t)seen->checks);
        put_pair(out, seen->pair, names);
        json_put_number(out, "depth_m", seen->depth_m);
        const struct hold *hold = world_worst_hold(world, sorted[i]);
        if (hold) {
            put_hold(out, hold, names);
        } else {
            json_put_string(out, "detail", seen->detail);
        }
        json_end_object(out);
    }
    json_end_object(out);
}

static void put_depths(struct buf *out, const struct world *world,
                       const struct world_names *names) {
    json_put_number(out, "max_penetration_m", world->frames ? world->max_depth_m : NAN);
    json_put_number(out, "peak_penetration_m", world->frames ? world->peak.depth_m : NAN);
    if (world->peak.depth_m > 0) {
        json_begin_object(out, "peak");
        put_pair(out, world->peak.pair, names);
        json_put_number(out, "t_s", seconds_of(world->peak_ns));
        json_end_object(out);
    } else {
        json_put_null(out, "peak");
    }
    json_begin_array(out, "pairs");
    for (int i = 0; i < world->pair_count; i++) {
        json_begin_object(out, NULL);
        put_pair(out, world->pairs[i], names);
        json_put_number(out, "depth_m", world->pair_depth_m[i]);
        flags_put_json(out, "flags", world->pair_flags[i]);
        json_end_object(out);
    }
    json_end_array(out);
}

static int compare_deepest_first(const void *a, const void *b) {
    const struct clock *first = *(const struct clock *const *)a;
    const struct clock *second = *(const struct clock *const *)b;
    if (first->depth_m != second->depth_m) {
        return first->depth_m > second->depth_m ? -1 : 1;
    }
    return first < second ? -1 : 1;
}

static void put_clocks(struct buf *out, const struct world *world,
                       const struct world_names *names) {
    const struct clock **order = calloc(world->clock_count + 1, sizeof(struct clock *));
    if (!order) {
        out->failed = true;
        return;
    }
    for (uint32_t i = 0; i < world->clock_count; i++) {
        order[i] = &world->clocks[i];
    }
    qsort(order, world->clock_count, sizeof(struct clock *), compare_deepest_first);
    bool shared = names->policy->world_clock;
    /* A shared clock is shown once, with the deepest pair. */
    uint32_t shown = shared ? smaller(world->clock_count, 1) : world->clock_count;
    json_begin_array(out, "clocks");
    for (uint32_t i = 0; i < shown; i++) {
        int64_t since_ns = shared ? world->shared_dwell.since_ns : order[i]->since_ns;
        json_begin_object(out, NULL);
        put_pair(out, order[i]->pair, names);
        json_put_number(out, "elapsed_s", seconds_of(world->t_ns - since_ns));
        json_put_number(out, "depth_m", order[i]->depth_m);
        json_put_number(out, "limit_m", order[i]->limit_m);
        json_end_object(out);
    }
    json_end_array(out);
    free(order);
}

void world_put_failure_json(struct buf *out, const struct world *world,
                            const struct world_names *names) {
    const struct failure *failure = world->failure;
    if (!failure) {
        json_put_null(out, "failure");
        return;
    }
    const struct policy *policy = names->policy;
    json_begin_object(out, "failure");
    json_put_string(out, "flag", flag_names[failure->flag]);
    json_put_string(out, "rule", rule_names[failure->rule]);
    put_pair(out, failure->overlap.pair, names);
    json_put_number(out, "t_s", seconds_of(failure->t_ns));
    json_put_number(out, "depth_m", failure->overlap.depth_m);
    json_put_number(out, "limit_m", failure->overlap.limit_m);
    json_put_number(out, "hard_depth_m", failure->overlap.hard_depth_m);
    const char *reason = NULL;
    if ((uint32_t)failure->reason_override < policy->override_count) {
        reason = policy->overrides[failure->reason_override].reason;
    }
    json_put_string(out, "reason", reason);
    if (failure->rule == RULE_READING) {
        put_hold(out, &failure->hold, names);
    } else {
        json_put_string(out, "detail", failure->detail);
    }
    json_put_string(out, "fit", names_fit(names, failure->fit));
    json_put_number(out, "lean_ratio", failure->lean_ratio);
    json_end_object(out);
}

static void put_patches(struct buf *out, const struct fit_state *state) {
    if (isnan(state->lean_ratio)) {
        json_put_null(out, "patches");
        return;
    }
    json_begin_array(out, "patches");
    for (uint32_t i = 0; i < state->patch_count; i++) {
        json_begin_object(out, NULL);
        json_put_integer(out, "rows", state->patches[i].rows);
        json_put_number(out, "deepest_m", state->patches[i].deepest_m);
        json_put_number(out, "mean_m", state->patches[i].mean_m);
        json_end_object(out);
    }
    json_end_array(out);
}

static void put_explanation(struct buf *out, const struct fit *fit, const struct fit_state *state) {
    struct lean lean = {
        .allowed_lean_rad = state->allowed_lean_rad,
        .lean_ratio = state->lean_ratio,
        .peak_lean_ratio = state->peak_lean_ratio,
        .direction_rad = state->direction_rad,
        .wall_penetration_m = state->wall_penetration_m,
        .wall_ratio = state->wall_ratio,
        .one_row_ratio = state->one_row_ratio,
        .warn_ratio = fit->warn_ratio,
        .fail_ratio = fit->fail_ratio,
    };
    struct buf text = {0};
    lean_put_words(&text, &lean);
    words_finish(out, "explanation", &text);
}

static void put_fit(struct buf *out, const struct fit *fit, const struct fit_state *state) {
    json_begin_object(out, NULL);
    json_put_string(out, "name", fit->name);
    json_put_number(out, "allowed_lean_rad", state->allowed_lean_rad);
    json_put_number(out, "lean_ratio", state->lean_ratio);
    json_put_number(out, "peak_lean_ratio", state->peak_lean_ratio);
    json_put_number(out, "direction_rad", state->direction_rad);
    json_put_number(out, "wall_penetration_m", state->wall_penetration_m);
    json_put_number(out, "peak_wall_penetration_m", state->peak_wall_penetration_m);
    put_patches(out, state);
    json_put_number(out, "wall_ratio", state->wall_ratio);
    json_put_number(out, "one_row_ratio", state->one_row_ratio);
    json_put_integer(out, "row_switches", (int64_t)state->row_switches);
    json_put_number(out, "warn_ratio", fit->warn_ratio);
    json_put_number(out, "fail_ratio", fit->fail_ratio);
    json_put_number(out, "wall_m", fit->wall_m);
    put_explanation(out, fit, state);
    json_end_object(out);
}

static void put_fits(struct buf *out, const struct world *world, const struct policy *policy) {
    struct fit_state unread;
    fit_state_clear(&unread);
    json_begin_array(out, "fits");
    for (uint32_t i = 0; i < policy->fit_count; i++) {
        put_fit(out, &policy->fits[i], i < world->fit_count ? &world->fits[i] : &unread);
    }
    json_end_array(out);
}

static void put_identity(struct buf *out, const struct world *world) {
    json_put_integer(out, "world", world->index);
    json_put_integer(out, "episode", (int64_t)world->episode);
}

void world_put_json(struct buf *out, uint32_t index, const struct world *world,
                    const struct world_names *names) {
    if (!world) {
        world_put_json(out, index, &(struct world){.index = index}, names);
        return;
    }
    struct world_summary summary = world_summarize(world);
    put_identity(out, world);
    json_put_number(out, "t_s", summary.t_s);
    json_put_integer(out, "frames", (int64_t)summary.frames);
    json_put_integer(out, "warned_checks", (int64_t)world->warned_checks);
    json_put_string(out, "status", status_names[summary.status]);
    json_put_string(out, "worst_status", status_names[summary.worst_status]);
    json_put_bool(out, "frozen",
                  summary.failed_at_latest_frame && names->policy->on_fail != ON_FAIL_RECORD);
    flags_put_json(out, "flags", summary.flags);
    flags_put_json(out, "seen_flags", summary.seen_flags);
    put_seen(out, world, names);
    put_depths(out, world, names);
    put_clocks(out, world, names);
    world_put_failure_json(out, world, names);
    world_put_problem(out, world, names);
    world_put_advice(out, world, names);
    topics_put_json(out, (struct topics){.flags = summary.seen_flags});
    put_fits(out, world, names->policy);
    world_put_outcome_json(out, world);
}

void world_put_timeline_json(struct buf *out, const struct world *world,
                             const struct world_names *names) {
    struct timeline_point points[TIMELINE_BUCKETS];
    struct timeline_point peak = {world->peak_ns - world->start_ns, world->peak.depth_m};
    int count = 0;
    if (world->frames > 0) {
        count = timeline_points(&world->timeline, peak, points);
    }
    bool touched = world->peak.depth_m > 0;
    put_identity(out, world);
    json_put_number(out, "warn_m", touched ? world->peak_warn_m : names->policy->warn_m);
    json_put_number(out, "limit_m", touched ? world->peak.limit_m : names->policy->limit_m);
    json_put_number(out, "hard_depth_m", world->peak.hard_depth_m);
    json_put_number(out, "stretch_s",
                    ldexp(seconds_of(world->timeline.tick_ns), world->timeline.level));
    json_begin_array(out, "points");
    for (int i = 0; i < count; i++) {
        json_begin_object(out, NULL);
        json_put_number(out, "t_s", seconds_of(world->start_ns + points[i].t_ns));
        json_put_number(out, "depth_m", points[i].depth_m);
        json_end_object(out);
    }
    json_end_array(out);
}

/* Writes `count` doubles, which is 1 or 3, or null if they were not given. */
static void put_detail(struct buf *out, const char *key, bool given, const double *values,
                       int count) {
    if (!given) {
        json_put_null(out, key);
    } else if (count == 3) {
        json_put_vector(out, key, values);
    } else {
        json_put_number(out, key, *values);
    }
}

static void put_contact(struct buf *out, const struct contact *contact,
                        const struct world_names *names) {
    uint32_t fields = contact->fields;
    json_begin_object(out, NULL);
    put_pair(out, (struct pair){contact->a, contact->b}, names);
    json_put_number(out, "dist_m", contact->dist_m);
    json_put_number(out, "depth_m", contact->dist_m >= 0 ? 0 : -contact->dist_m);
    put_detail(out, "thickness_m", fields & CONTACT_THICKNESS, &contact->thickness_m, 1);
    put_detail(out, "closing_m_s", fields & CONTACT_CLOSING, &contact->closing_m_s, 1);
    put_detail(out, "normal", fields & CONTACT_NORMAL, contact->normal, 3);
    put_detail(out, "pos_m", fields & CONTACT_POS, contact->pos_m, 3);
    put_detail(out, "force_n", fields & CONTACT_FORCE, &contact->force_n, 1);
    if (fields & (CONTACT_ACTIVE | CONTACT_INACTIVE)) {
        json_put_bool(out, "active", fields & CONTACT_ACTIVE);
    } else {
        json_put_null(out, "active");
    }
    json_end_object(out);
}

void world_put_incident_json(struct buf *out, const struct world *world,
                             const struct world_names *names) {
    const struct failure *failure = world->failure;
    put_identity(out, world);
    json_put_number(out, "t_s", failure ? seconds_of(failure->t_ns) : NAN);
    world_put_failure_json(out, world, names);
    world_put_problem(out, world, names);
    json_put_integer(out, "contact_count", failure ? failure->contact_count : 0);
    json_begin_array(out, "contacts");
    for (uint32_t i = 0; failure && i < failure->kept_count; i++) {
        put_contact(out, &failure->kept[i], names);
    }
    json_end_array(out);
}
