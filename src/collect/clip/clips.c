/* When a clip is due, and attaching it with the shapes and meshes that it shares with others. */
#include "client/private_api.h"
#include "collect/clip/draft.h"
#include "collect/replay/format.h"

#include <assert.h>
#include <stdio.h>

/* Samples are at least this far apart, in steps and in time. So many of them span over a second. */
#define SAMPLE_STEPS 32
#define SAMPLE_PERIOD_S 0.04
#define TRAIL_SAMPLES 32
/*
 * An episode has room for 16 attachments, of which a replay, a failure's clip and what clips share
 * may take eight. A flag that finds no room waits for another episode.
 */
#define DEGRADED_ATTACHMENTS 8
#define REMEMBERED_MESHES 16
/* The shapes and meshes that a pool was opened with do not change. */
#define POOL_BULK_STAMP 1

struct clip_writer {
    struct clip_draft draft;
    struct buf bytes;
    uint32_t due;      /* the one bit of the clip that is being made */
    char own_name[64]; /* of its own shapes or meshes */
    /* The hashes of meshes that were attached, by their bulk stamp and which they are. */
    struct {
        uint64_t key;
        uint64_t hash;
    } meshes[REMEMBERED_MESHES];
};

void clips_start(struct clips *clips, double dt_s) {
    uint64_t period = SAMPLE_STEPS;
    while ((double)period * dt_s < SAMPLE_PERIOD_S && period < UINT32_MAX) {
        period *= 2;
    }
    clips->is_on = true;
    clips->sample_mask = period - 1;
}

void clips_free(struct clips *clips) {
    if (!clips->writer) {
        return;
    }
    struct clip_draft *draft = &clips->writer->draft;
    struct buf *buffers[] = {&draft->parts,        &draft->model_parts, &draft->clip_parts,
                             &draft->meshes,       &draft->origins,     &draft->bodies,
                             &draft->poses,        &draft->vertices,    &draft->contacts,
                             &clips->writer->bytes};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buf_free(buffers[i]);
    }
    table_free(&draft->mesh_at);
    free(clips->writer);
}

void collect_set_history(struct collector *collector, collect_history_fetcher *fetch,
                         void *context) {
    collector->clips.fetch_history = fetch;
    collector->clips.history_context = context;
}

void clip_memory_clear(struct clip_memory *memory) {
    *memory = (struct clip_memory){.contacts = memory->contacts, .trail = memory->trail};
    memory->contacts.count = 0;
    memory->trail.count = 0;
}

void clip_memory_free(struct clip_memory *memory) {
    state_ring_free(&memory->contacts);
    state_ring_free(&memory->trail);
    clip_memory_clear(memory);
}

static bool attach(const struct clip_frame *frame, const char *name, uint64_t hash,
                   const struct buf *bytes, struct error *error) {
    if (!buf_check(bytes, error)) {
        return false;
    }
    if (bytes->size > CLIP_MAX_BYTES) {
        return error_set(error, ERROR_TOO_LARGE, "%s would take more than %zu MiB", name,
                         CLIP_MAX_BYTES >> 20);
    }
    struct client_attachment attachment = {frame->index, name, hash};
    return client_attach(frame->collector->run, attachment, bytes->data, bytes->size, error);
}

/* An edit to the model must not spoil the episode's earlier clips, so then this one has its own. */
static bool choose_name(struct clip_writer *writer, const char **name, uint64_t shared_hash,
                        struct error *error) {
    const struct clip_frame *frame = &writer->draft.frame;
    const char *owner = CLIP_OF_FAILURE_NAME;
    if (!shared_hash) {
        return true;
    }
    if (writer->due != CLIP_OF_FAILURE) {
        owner = flag_names[flags_lowest(writer->due)];
        if (frame->world->clip_memory.degraded_attachments++ >= DEGRADED_ATTACHMENTS) {
            frame->collector->clips.shown &= ~writer->due;
            return error_set(error, ERROR_TOO_LARGE, "its episode has no room for that of %s",
                             owner);
        }
    }
    snprintf(writer->own_name, sizeof writer->own_name, "%s.%s", *name, owner);
    *name = writer->own_name;
    return true;
}

static bool attach_shapes(struct clip_writer *writer, struct error *error) {
    const struct clip_frame *frame = &writer->draft.frame;
    uint64_t *shared_hash = &frame->world->clip_memory.shapes_hash;
    struct buf *bytes = &writer->bytes;
    buf_clear(bytes);
    clip_put_shapes(bytes, &writer->draft.clip);
    uint64_t hash = replay_hash(bytes->data, bytes->size, 0);
    const char *name = CLIP_SHAPES_NAME;
    if (hash == *shared_hash) {
        return true;
    }
    if (!choose_name(writer, &name, *shared_hash, error) ||
        !attach(frame, name, hash, bytes, error)) {
        return false;
    }
    if (!*shared_hash) {
        *shared_hash = hash;
    }
    return true;
}

/* `bytes` is empty if the hash was remembered, and then they are made only if they must be sent. */
static bool send_meshes(struct clip_writer *writer, uint64_t hash, struct buf *bytes,
                        struct error *error) {
    const struct clip_frame *frame = &writer->draft.frame;
    uint64_t *shared_hash = &frame->world->clip_memory.meshes_hash;
    struct client_attachment meshes = {frame->index, CLIP_MESHES_NAME, hash};
    if (hash == *shared_hash) {
        return true;
    }
    if (!choose_name(writer, &meshes.name, *shared_hash, error)) {
        return false;
    }
    if (!client_attach_again(frame->collector->run, meshes)) {
        if (bytes->size == 0) {
            draft_put_meshes(bytes, &writer->draft);
        }
        if (!attach(frame, meshes.name, hash, bytes, error)) {
            return false;
        }
    }
    if (!*shared_hash) {
        *shared_hash = hash;
    }
    return true;
}

static bool attach_meshes(struct clip_writer *writer, uint64_t bulk_stamp, struct error *error) {
    const struct clip_draft *draft = &writer->draft;
    if (draft->clip.mesh_count == 0) {
        return true;
    }
    const struct model_arrays *model = &draft->frame.world->cache->model;
    uint64_t key = replay_hash(draft->origins.data, draft->origins.size, bulk_stamp);
    /* These are no part of the bulk. */
    key = array_hash(&model->flex_elem, 0, array_hash(&model->hfield_ncol, 0, key));
    size_t slot = key % REMEMBERED_MESHES;
    uint64_t hash = writer->meshes[slot].hash;
    struct buf bytes = {0};
    if (!bulk_stamp || writer->meshes[slot].key != key) {
        draft_put_meshes(&bytes, draft);
        hash = replay_hash(bytes.data, bytes.size, 0);
    }
    bool ok = buf_check(&bytes, error) && send_meshes(writer, hash, &bytes, error);
    buf_free(&bytes);
    if (ok && bulk_stamp) {
        writer->meshes[slot].key = key;
        writer->meshes[slot].hash = hash;
    }
    return ok;
}

static bool make_draft(struct clip_draft *draft, uint32_t due, struct error *error) {
    if (!draft_find_parts(draft, error) ||
        !draft_find_steps(draft, due != CLIP_OF_FAILURE, error)) {
        return false;
    }
    draft_blame(draft, due);
    if (draft->clip.flag == flag_names[FLAG_DIVERGED]) {
        draft_blame_blow_up(draft);
    }
    return draft_find_contacts(draft, error);
}

static bool attach_clip(struct clip_writer *writer, uint32_t due, uint64_t bulk_stamp,
                        struct error *error) {
    writer->due = due;
    struct clip_draft *draft = &writer->draft;
    const struct clip_frame *frame = &draft->frame;
    char name[64] = CLIP_STEPS_NAME;
    if (due != CLIP_OF_FAILURE) {
        snprintf(name, sizeof name, CLIP_FLAG_PREFIX "%s", flag_names[flags_lowest(due)]);
    }
    bool wanted;
    if (!client_offer_attachment(frame->collector->run, frame->index, name, &wanted, error)) {
        return false;
    }
    if (!wanted) {
        return true;
    }
    /* A step that was lost at the start of an episode has not had its shapes measured. */
    if (frame->world->stale && !collector_update_shapes(frame->collector, frame->index, error)) {
        return false;
    }
    if (!make_draft(draft, due, error) || !attach_meshes(writer, bulk_stamp, error) ||
        !attach_shapes(writer, error)) {
        return false;
    }
    struct buf *bytes = &writer->bytes;
    buf_clear(bytes);
    clip_put_steps(bytes, &draft->clip);
    return attach(frame, name, replay_hash(bytes->data, bytes->size, 0), bytes, error);
}

void clips_attach(struct collector *collector, uint32_t index, uint64_t bulk_stamp) {
    struct clips *clips = &collector->clips;
    assert(clips->writer && clips->writer->draft.frame.index == index);
    for (; clips->due; clips->due &= clips->due - 1) {
        struct error error;
        if (!attach_clip(clips->writer, FLAG_BIT(flags_lowest(clips->due)), bulk_stamp, &error) &&
            collector->log) {
            error_context(&error, "world %u will have no clip", index);
            collector->log(collector->log_context, error.message);
        }
    }
}

static uint32_t find_due(struct clips *clips, struct collect_world *world, uint32_t seen_before) {
    uint32_t due = world->verdict.just_failed ? CLIP_OF_FAILURE : 0;
    uint32_t left = world->verdict.seen_flags & ~seen_before & ~clips->shown & ~FLAGS_INVALID;
    for (; left && world->clip_memory.degraded_attachments < DEGRADED_ATTACHMENTS;
         left &= left - 1) {
        due |= FLAG_BIT(flags_lowest(left));
        world->clip_memory.degraded_attachments++;
    }
    clips->shown |= due;
    return due;
}

static void add_to_trail(const struct clip_frame *frame) {
    const struct instance *instance = frame->world->instance;
    const struct state_ring *ring = &instance->ring;
    struct state_ring *trail = &frame->world->clip_memory.trail;
    if (trail->state_size != ring->state_size) {
        state_ring_free(trail);
        /* A ring that was cut down for lack of memory gets a short trail too. */
        state_ring_init(trail, ring->state_size, smaller(ring->slot_count / 3, TRAIL_SAMPLES));
    }
    if (trail->slots && instance->next_is_known) {
        memcpy(state_ring_next(trail)->state, state_ring_next(ring)->state,
               ring->state_size * sizeof(double));
        state_ring_push(trail, frame->t_s, frame->world->depth_m);
    }
}

void clips_note_frame(struct collector *collector, uint32_t index, const struct data_arrays *data,
                      const struct snapshot *snapshot, double t_s, uint32_t seen_before) {
    struct clips *clips = &collector->clips;
    struct collect_world *world = collector->worlds[index];
    if (world->instance && !collector->replays) {
        return;
    }
    struct clip_frame frame = {collector, world, index, data, {0}, !snapshot, t_s};
    if (snapshot) {
        frame.snapshot = *snapshot;
    }
    bool is_sample = world->instance && !(world->frames & clips->sample_mask);
    bool warns =
        (world->verdict.flags & FLAGS_FOR_ONE_CHECK) && world->verdict.status != SIMHEALTH_INVALID;
    if (snapshot && (is_sample || warns)) {
        contact_log_add(&frame);
    }
    if (snapshot && is_sample) {
        add_to_trail(&frame);
    }
    uint32_t due = find_due(clips, world, seen_before);
    if (due && !clips->writer) {
        clips->writer = calloc(1, sizeof *clips->writer);
    }
    if (due && clips->writer) {
        clips->due = due;
        clips->writer->draft.frame = frame;
    }
    if (clips->due && !world->instance) {
        clips_attach(collector, index, POOL_BULK_STAMP);
    }
}
