/* A replay for a pool's failure, whose states are stepped again by the pool's stand-in. */
#include "collect/collector.h"
#include "collect/replay/write.h"
#include "collect/stepping/pool.h"

#include <assert.h>
#include <math.h>

void collect_set_stand_in(struct collector *collector, const struct collect_instance *instance,
                          const char *engine_name) {
    collector->stand_in = instance;
    collector->stand_in_name = engine_name;
}

/* The host has kept a depth only for the steps that warned. NaN for any other. */
static double recorded_depth_m(const struct collect_world *world, double t_s) {
    const struct state_ring *log = &world->clip_memory.contacts;
    for (uint32_t age = 0; age < log->count; age++) {
        if (state_ring_back(log, age)->t_s == t_s) {
            return state_ring_back(log, age)->depth_m;
        }
    }
    return t_s == world->t_s ? world->depth_m : NAN;
}

static bool take_states(const struct collector *collector, const struct collect_world *world,
                        const struct collect_history *history, struct state_ring *ring,
                        struct error *error) {
    const struct array *states = &history->state;
    uint32_t given = larger(states->worlds, 1U);
    uint32_t count =
        (uint32_t)smaller(world->frames, smaller(given, replay_steps_wanted(collector)));
    assert(count > 0 && count <= world->tick + 1);
    if (!state_ring_init(ring, states->rows, count)) {
        return error_no_memory(error);
    }
    uint64_t ticks = pool_ticks_between(collector, history, given - count, given - 1);
    for (uint32_t step = given - count; step < given; step++) {
        for (size_t i = 0; i < states->rows; i++) {
            state_ring_next(ring)->state[i] = array_real(states, step, i, 0);
        }
        double t_s = ((double)world->tick - (double)ticks) * collector->dt_s;
        ticks -= pool_ticks_between(collector, history, step, smaller(step + 1, given - 1));
        state_ring_push(ring, t_s, recorded_depth_m(world, t_s));
    }
    return true;
}

static bool write_replay(struct collector *collector, uint32_t index, struct error *error) {
    bool wanted;
    if (!client_offer_attachment(collector->run, index, REPLAY_STATES_NAME, &wanted, error)) {
        return false;
    }
    struct collect_history history = {0};
    const struct clips *clips = &collector->clips;
    if (!wanted || !clips->fetch_history(clips->history_context, index, &history) ||
        !array_has(&history.state)) {
        return true;
    }
    struct state_ring ring = {0};
    struct replay_source source = {
        .index = index,
        .instance = collector->stand_in,
        .engine_name = collector->stand_in_name,
        .ring = &ring,
    };
    bool ok = take_states(collector, collector->worlds[index], &history, &ring, error) &&
              replay_write(collector, &source, error);
    state_ring_free(&ring);
    return ok;
}

void replay_attach_stand_in(struct collector *collector, uint32_t index) {
    assert(collector->stand_in && collector->clips.fetch_history);
    struct error error;
    if (!write_replay(collector, index, &error)) {
        replay_log_loss(collector, index, &error);
    }
}
