/* A run's worlds, and the way of a frame through the rules. */
#include "health/judge/check.h"

#include <assert.h>
#include <stdlib.h>

/* A step must be at least the clocks' resolution, and 1.5 steps within 64 bits of nanoseconds. */
#define MIN_DT_S 1e-9
#define MAX_DT_S 1e9
/* Judging a frame in this many worlds takes as long as a read from memory. */
#define PREFETCH_LEAD_WORLDS 8

static size_t page_count(const struct judge *judge) {
    return (judge->world_count + WORLDS_PER_PAGE - 1) / WORLDS_PER_PAGE;
}

static size_t page_slots(const struct judge *judge) {
    return smaller(judge->world_count, WORLDS_PER_PAGE);
}

static bool check_settings(uint32_t world_count, double dt_s, struct error *error) {
    if (world_count < 1 || world_count > JUDGE_MAX_WORLDS) {
        return error_set(error, ERROR_BAD_FIELD, "worlds must be from 1 to %u", JUDGE_MAX_WORLDS);
    }
    if (dt_s != 0 && !(dt_s >= MIN_DT_S && dt_s <= MAX_DT_S)) {
        return error_set(error, ERROR_BAD_FIELD, "dt_s must be from 1e-9 to 1e9 seconds");
    }
    return true;
}

struct judge *judge_new(struct policy *policy, uint32_t world_count, double dt_s,
                        const struct judge_effects *effects, struct error *error) {
    if (!check_settings(world_count, dt_s, error)) {
        policy_free(policy);
        return NULL;
    }
    struct judge *judge = calloc(1, sizeof *judge);
    if (!judge) {
        policy_free(policy);
        error_no_memory(error);
        return NULL;
    }
    judge->policy = policy;
    judge->world_count = world_count;
    judge->failing_flags = FLAGS_INVALID | policy->escalate;
    judge->lasting_flags = ~FLAGS_FOR_ONE_CHECK | policy->escalate;
    judge->dt_s = dt_s;
    judge->dt_ns = nanoseconds_of(dt_s);
    judge->gap_ns = dt_s > 0 ? judge->dt_ns * 3 / 2 : INT64_MAX;
    if (effects) {
        judge->effects = *effects;
    }
    parts_init(&judge->parts, policy);
    judge->pages = calloc(page_count(judge), sizeof(struct world_page *));
    judge->scratch.fits = calloc(policy->fit_count + 1, sizeof *judge->scratch.fits);
    if (!judge->pages || !judge->scratch.fits) {
        judge_free(judge);
        error_no_memory(error);
        return NULL;
    }
    return judge;
}

void judge_free(struct judge *judge) {
    if (!judge) {
        return;
    }
    for (size_t page = 0; judge->pages && page < page_count(judge); page++) {
        for (size_t slot = 0; judge->pages[page] && slot < page_slots(judge); slot++) {
            world_free(judge->pages[page]->worlds[slot]);
        }
        free(judge->pages[page]);
    }
    free(judge->pages);
    free(judge->scratch.flagged);
    free(judge->scratch.deep_pairs);
    free(judge->scratch.normals);
    free(judge->scratch.presses);
    free(judge->scratch.fits);
    buf_free(&judge->scratch.walls);
    table_free(&judge->scratch.deep_pair_by_key);
    table_free(&judge->scratch.last_press_by_body);
    parts_close(&judge->parts);
    policy_free(judge->policy);
    free(judge);
}

bool judge_set_parts(struct judge *judge, const struct part *parts, size_t count,
                     struct error *error) {
    if (count > 0) {
        memset(judge->known_pairs, 0, sizeof judge->known_pairs);
    }
    return parts_set(&judge->parts, parts, count, error);
}

void judge_truncate_parts(struct judge *judge, uint32_t count) {
    parts_truncate(&judge->parts, count);
}

bool judge_check_world(const struct judge *judge, uint32_t world, struct error *error) {
    if (world >= judge->world_count) {
        return error_set(error, ERROR_BAD_FIELD, "world is %u, but the run has worlds 0 to %u",
                         world, judge->world_count - 1);
    }
    return true;
}

struct world *judge_make_world(struct judge *judge, uint32_t index, struct error *error) {
    assert(index < judge->world_count && !judge_find_world(judge, index));
    struct world_page **page = &judge->pages[index / WORLDS_PER_PAGE];
    if (!*page) {
        size_t bytes = sizeof **page + page_slots(judge) * sizeof(struct world *);
        *page = calloc(1, bytes);
        if (!*page) {
            error_no_memory(error);
            return NULL;
        }
        judge->world_bytes += bytes;
    }
    struct world *world = world_new(index, judge->policy->fit_count);
    if (!world) {
        error_no_memory(error);
        return NULL;
    }
    judge->world_bytes += world_memory_bytes(world);
    (*page)->worlds[index % WORLDS_PER_PAGE] = world;
    return world;
}

void judge_prefetch(const struct judge *judge, uint32_t world) {
    const struct world *later = judge_find_world(judge, world + PREFETCH_LEAD_WORLDS);
    if (later) {
        __builtin_prefetch(later, 1);
        __builtin_prefetch(&later->peak.depth_m, 1);
        __builtin_prefetch(&later->timeline.count, 1);
    }
    /* Where a timeline grows is read from its start, which an earlier call asked for. */
    const struct world *next = judge_find_world(judge, world);
    if (next) {
        __builtin_prefetch(&next->timeline.depth_m[next->timeline.count], 1);
    }
}

static bool run_rules(struct check *check, struct error *error) {
    if (check->frame->fault_count && !check_faults(check, error)) {
        return false;
    }
    if (!check_contacts(check, error)) {
        return false;
    }
    if (check->before && check->t_ns - check->before->t_ns > check->judge->gap_ns) {
        check_hit(check, FLAG_DATA_GAP, NO_PAIR, NAN);
    }
    if (check->deep_pair_count) {
        check_clocks(check);
    }
    if (check->frame->reading_count && !check_readings(check, error)) {
        return false;
    }
    if (check->judge->policy->fit_count | check->frame->fit_count) {
        return check_fits(check, error);
    }
    return true;
}

bool judge_check_frame(struct judge *judge, const struct frame *frame, struct error *error) {
    if (!judge_check_world(judge, frame->world, error)) {
        return false;
    }
    if (!is_time(frame->t_s)) {
        return error_set(error, ERROR_BAD_FIELD, "t_s must be finite, and within 4e9 seconds of 0");
    }
    struct world *world = judge_find_world(judge, frame->world);
    /* Not zeroed: that would cost more than most checks do. */
    struct check check;
    check.judge = judge;
    check.frame = frame;
    check.t_ns = nanoseconds_of(frame->t_s);
    check.before = world && world->frames > 0 && check.t_ns >= world->t_ns ? world : NULL;
    check.met = check.met_measures = 0;
    check.flagged_count = check.deep_pair_count = check.normal_count = 0;
    if (!run_rules(&check, error)) {
        return false;
    }
    if (!world) {
        world = judge_make_world(judge, frame->world, error);
        if (!world) {
            return false;
        }
    }
    return check_apply(&check, world, error);
}

bool judge_frame(struct judge *judge, const struct frame *frame, struct error *error) {
    if (frame->details_size || frame_has_extras(frame)) {
        return judge_check_frame(judge, frame, error);
    }
    return judge_plain_frame(judge, frame->world, frame->t_s, frame->records, frame->contact_count,
                             error);
}

void judge_announce(const struct judge *judge, const struct world *world, uint32_t seen_before) {
    const struct judge_effects *effects = &judge->effects;
    for (uint32_t left = world->seen_flags & ~seen_before; effects->flag_seen && left;
         left &= left - 1) {
        effects->flag_seen(effects->context, world, flags_lowest(left));
    }
    if (effects->failed && world->failure && !(seen_before & judge->failing_flags)) {
        effects->failed(effects->context, world);
    }
}

void judge_end_episode(struct judge *judge, struct world *world, enum ended_by ended_by) {
    assert(world->frames > 0 && ended_by < ENDED_BY_COUNT);
    if (judge->effects.episode_ended) {
        judge->effects.episode_ended(judge->effects.context, world, ended_by);
    }
    if (ended_by != ENDED_BY_CLOSE) {
        judge->world_bytes -= world_memory_bytes(world);
        world_clear(world);
        judge->world_bytes += world_memory_bytes(world);
        world->episode++;
        judge_mark_changed(judge, world);
    }
}

static void replace_outcome(struct judge *judge, struct world *world, struct outcome *outcome) {
    judge->world_bytes -= world_memory_bytes(world);
    world_forget_outcome(world);
    world->outcome = outcome;
    judge->world_bytes += world_memory_bytes(world);
    judge_mark_changed(judge, world);
}

bool judge_note(struct judge *judge, uint32_t world, const struct outcome_value *values,
                size_t count, struct error *error) {
    struct world *found = judge_find_world(judge, world);
    struct outcome *merged = NULL;
    if (!judge_check_world(judge, world, error) ||
        !outcome_merge(found, values, count, &merged, error)) {
        return false;
    }
    if (!found && !(found = judge_make_world(judge, world, error))) {
        free(merged);
        return false;
    }
    replace_outcome(judge, found, merged);
    return true;
}

bool judge_reset(struct judge *judge, uint32_t world, struct error *error) {
    struct world *found = judge_find_world(judge, world);
    if (found && found->frames > 0) {
        judge_end_episode(judge, found, ENDED_BY_RESET);
    } else if (found && found->outcome) {
        replace_outcome(judge, found, NULL);
    }
    return judge_check_world(judge, world, error);
}

void judge_close(struct judge *judge) {
    for (uint32_t index = 0; index < judge->world_count; index++) {
        struct world *world = judge_find_world(judge, index);
        if (world && world->frames > 0) {
            judge_end_episode(judge, world, ENDED_BY_CLOSE);
        }
    }
}

static void take_changed_worlds(struct world_page *page, const struct judge_visitor *visitor) {
    for (size_t word = 0; word < COUNT_OF(page->changed); word++) {
        for (uint64_t left = page->changed[word]; left; left &= left - 1) {
            struct world *world = page->worlds[word * 64 + (size_t)__builtin_ctzll(left)];
            world->changed = false;
            if (visitor->world) {
                visitor->world(visitor->context, world);
            }
        }
        page->changed[word] = 0;
    }
}

void judge_take_changes(struct judge *judge, const struct judge_visitor *visitor) {
    struct parts *parts = &judge->parts;
    for (size_t at = 0; at < parts->changed.size; at += sizeof(uint32_t)) {
        uint32_t index = load_u32(parts->changed.data + at);
        parts->entries[index].changed = false;
        if (visitor->part) {
            visitor->part(visitor->context, index, parts_at(parts, index));
        }
    }
    buf_clear(&parts->changed);
    for (size_t page = 0; page < page_count(judge); page++) {
        if (judge->pages[page]) {
            take_changed_worlds(judge->pages[page], visitor);
        }
    }
}

const struct policy *judge_policy(const struct judge *judge) {
    return judge->policy;
}

const struct parts *judge_parts(const struct judge *judge) {
    return &judge->parts;
}

uint32_t judge_world_count(const struct judge *judge) {
    return judge->world_count;
}

double judge_dt_s(const struct judge *judge) {
    return judge->dt_s;
}

const struct world *judge_world(const struct judge *judge, uint32_t world) {
    return judge_find_world(judge, world);
}

static const char *part_name(void *context, uint32_t index) {
    const struct parts *parts = context;
    return index < parts->count ? parts_at(parts, index)->name : NULL;
}

struct world_names judge_names(const struct judge *judge) {
    return (struct world_names){judge->policy, part_name, (void *)&judge->parts};
}

struct judge_totals judge_totals(const struct judge *judge) {
    return judge->totals;
}

void judge_set_totals(struct judge *judge, struct judge_totals totals) {
    judge->totals = totals;
}

size_t judge_memory_bytes(const struct judge *judge) {
    const struct scratch *scratch = &judge->scratch;
    size_t for_each_contact = FLAGGED_PER_CONTACT * sizeof *scratch->flagged +
                              sizeof *scratch->deep_pairs + sizeof *scratch->normals +
                              sizeof *scratch->presses;
    return sizeof *judge + page_count(judge) * sizeof(struct world_page *) + judge->world_bytes +
           parts_memory_bytes(&judge->parts) + scratch->capacity * for_each_contact +
           table_memory_bytes(&scratch->deep_pair_by_key) +
           table_memory_bytes(&scratch->last_press_by_body) + scratch->walls.capacity;
}
