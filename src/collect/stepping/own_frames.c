#include "collect/stepping/own_frames.h"

#include "collect/collector.h"

#include <math.h>

/* A position and a quaternion. */
#define POSE_NUMBERS 7
/* How many frames' poses a world keeps for a clip, unless all the worlds' would take too much. */
#define KEPT_FRAMES 128
#define KEPT_BYTES ((size_t)256 << 20)

static bool check_poses(const struct collector *collector, const struct own_frame *frame,
                        struct error *error) {
    uint32_t count = collector->cache->geom_count;
    const struct array *pos = &frame->geom_xpos;
    const struct array *quat = &frame->geom_xquat;
    if (pos->type != ARRAY_F64 || pos->rows != count || pos->columns != 3 ||
        quat->type != ARRAY_F64 || quat->rows != count || quat->columns != 4) {
        return error_set(error, ERROR_BAD_ARRAY, "a frame needs a pose for each of %u parts",
                         count);
    }
    return true;
}

static void read_pose(const struct own_frame *frame, uint32_t part, double pose[POSE_NUMBERS]) {
    array_reals(&frame->geom_xpos, frame->data.world, part, 3, pose);
    array_reals(&frame->geom_xquat, frame->data.world, part, 4, pose + 3);
}

static void find_divergence(struct collector *collector, const struct own_frame *frame) {
    for (uint32_t part = 0; part < collector->cache->geom_count; part++) {
        double pose[POSE_NUMBERS];
        read_pose(frame, part, pose);
        for (size_t i = 0; i < POSE_NUMBERS; i++) {
            if (!isfinite(pose[i])) {
                faults_add(&collector->faults, SIMHEALTH_DIVERGED,
                           "the pose of %.200s became NaN or infinite",
                           collector->declared.parts[part].name);
                return;
            }
        }
    }
}

/* A ring is in two pieces, and a history in one. */
static bool fetch_history(void *context, uint32_t index, struct collect_history *out) {
    struct collector *collector = context;
    const struct state_ring *ring = &collector->worlds[index]->own_poses;
    size_t entry_bytes = state_ring_entry_bytes(ring->state_size);
    buf_clear(&collector->own_history);
    for (uint32_t age = ring->count; age-- > 0;) {
        buf_put(&collector->own_history, state_ring_back(ring, age), entry_bytes);
    }
    if (ring->count == 0 || collector->own_history.failed) {
        return false;
    }
    const struct state_ring_entry *first = (const void *)collector->own_history.data;
    struct array steps = {.type = ARRAY_F64,
                          .rows = collector->cache->geom_count,
                          .row_stride = POSE_NUMBERS * sizeof(double),
                          .worlds = ring->count,
                          .world_stride = entry_bytes};
    *out = (struct collect_history){.t_s = steps, .geom_xpos = steps, .geom_xquat = steps};
    out->t_s.data = &first->t_s;
    out->t_s.rows = out->t_s.columns = 1;
    out->geom_xpos.data = first->state;
    out->geom_xpos.columns = 3;
    out->geom_xquat.data = first->state + 3;
    out->geom_xquat.columns = 4;
    return true;
}

/* Without memory, a clip has only its last step. */
static void keep_poses(struct collector *collector, struct collect_world *world,
                       const struct own_frame *frame) {
    struct state_ring *ring = &world->own_poses;
    size_t size = (size_t)collector->cache->geom_count * POSE_NUMBERS;
    if (!ring->slots) {
        size_t room = KEPT_BYTES / collector->world_count / state_ring_entry_bytes(size);
        if (!state_ring_init(ring, size, (uint32_t)smaller(larger(room, 2U), KEPT_FRAMES))) {
            return;
        }
        collect_set_history(collector, fetch_history, collector);
    }
    if (world->frames == 0) {
        ring->count = 0;
    }
    for (uint32_t part = 0; part < collector->cache->geom_count; part++) {
        read_pose(frame, part, state_ring_next(ring)->state + (size_t)part * POSE_NUMBERS);
    }
    state_ring_push(ring, frame->data.t_s, 0);
}

bool collect_own_frame(struct collector *collector, const struct own_frame *frame,
                       simhealth_verdict *verdict, struct error *error) {
    struct collect_world *world = collector_world(collector, frame->data.world, error);
    if (!world || !check_poses(collector, frame, error)) {
        return false;
    }
    if (world->frames > 0 && frame->data.t_s < world->t_s) {
        world->frames = 0; /* the judge ends this episode by itself, as a rewind */
        if (!collector_end_episode(collector, frame->data.world, error)) {
            return false;
        }
        world->verdict.seen_flags = 0;
    }
    if (collector->clips.is_on) {
        keep_poses(collector, world, frame);
    }
    find_divergence(collector, frame);
    struct data_arrays data = {.geom_xpos = frame->geom_xpos, .geom_xquat = frame->geom_xquat};
    struct frame_source source = {
        .data = &data,
        .world = frame->data.world,
        .t_s = frame->data.t_s,
        .direct_path = &data,
        .own = frame,
    };
    bool judged = frame_judge(collector, &source, error);
    *verdict = world->verdict;
    return judged;
}
