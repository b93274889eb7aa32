/* From a clip to the bytes of its attachments. */
#include "clip/format.h"

#include <assert.h>
#include <math.h>

static void put_header(struct buf *out, const char *magic, uint32_t count) {
    buf_put(out, magic, CLIP_MAGIC_BYTES);
    buf_put_u32(out, CLIP_VERSION);
    buf_put_u32(out, count);
}

static void put_text(struct buf *out, const char *text) {
    if (text) {
        buf_puts(out, text);
    }
    buf_put_u8(out, 0);
}

void clip_begin_meshes(struct buf *out, uint32_t count) {
    put_header(out, CLIP_MESHES_MAGIC, count);
}

void clip_put_mesh(struct buf *out, const struct clip_mesh *mesh) {
    uint32_t sizes[] = {mesh->kind, mesh->rows, mesh->columns, mesh->element_count};
    buf_put(out, sizes, sizeof sizes);
    buf_put(out, mesh->numbers, sizeof(float) * mesh->rows * mesh->columns);
    buf_put(out, mesh->corners, sizeof(uint32_t) * clip_corners_each(mesh) * mesh->element_count);
}

void clip_put_shapes(struct buf *out, const struct clip *clip) {
    put_header(out, CLIP_SHAPES_MAGIC, clip->part_count);
    for (uint32_t i = 0; i < clip->part_count; i++) {
        const struct clip_part *part = &clip->parts[i];
        put_text(out, part->name);
        put_text(out, part->body);
        buf_put_u8(out, (uint8_t)part->shape);
        buf_put_u8(out, part->moves * CLIP_PART_MOVES | part->collides * CLIP_PART_COLLIDES);
        buf_put_u32(out, part->mesh);
        buf_put(out, part->size_m, sizeof part->size_m);
        if (!part->moves) {
            buf_put(out, &part->pose, sizeof part->pose);
        }
    }
}

struct clip_counts clip_count(const struct clip *clip) {
    struct clip_counts counts = {0};
    for (uint32_t i = 0; i < clip->part_count; i++) {
        const struct clip_part *part = &clip->parts[i];
        counts.poses += part->moves;
        if (part->shape == CLIP_CLOTH) {
            assert(part->mesh < clip->mesh_count && !part->moves);
            counts.vertices += clip->meshes[part->mesh].rows;
        }
    }
    return counts;
}

/* Where the part starts, or NULL if it does not move or is already lost. */
static const double *start_of(const struct clip *clip, const struct clip_part *part,
                              struct clip_counts before) {
    const double *pos_m = NULL;
    if (part->moves) {
        pos_m = clip->steps[0].poses[before.poses].pos_m;
    } else if (part->shape == CLIP_CLOTH) {
        pos_m = &clip->steps[0].vertices_m[3 * before.vertices];
    }
    if (pos_m && fabs(pos_m[0]) + fabs(pos_m[1]) + fabs(pos_m[2]) < 1e9) {
        return pos_m;
    }
    return NULL;
}

/* Floats are precise only near their origin, so that is where a part at fault starts. */
static const double *choose_origin(const struct clip *clip) {
    static const double zero[3];
    const double *fallback = zero;
    struct clip_counts before = {0};
    for (uint32_t i = 0; i < clip->part_count; i++) {
        const struct clip_part *part = &clip->parts[i];
        const double *start = start_of(clip, part, before);
        if (start && part->side != CLIP_BYSTANDER) {
            return start;
        }
        if (start && fallback == zero) {
            fallback = start;
        }
        before.poses += part->moves;
        if (part->shape == CLIP_CLOTH) {
            before.vertices += clip->meshes[part->mesh].rows;
        }
    }
    return fallback;
}

/* A position from the origin, and then `count` other numbers, all as floats. */
static void put_floats(struct buf *out, const double pos_m[3], const double origin_m[3],
                       const double *others, size_t count) {
    float floats[8];
    assert(3 + count <= COUNT_OF(floats));
    for (size_t i = 0; i < 3; i++) {
        floats[i] = (float)(pos_m[i] - origin_m[i]);
    }
    for (size_t i = 0; i < count; i++) {
        floats[3 + i] = (float)others[i];
    }
    buf_put(out, floats, (3 + count) * sizeof(float));
}

static void put_step(struct buf *out, const struct clip_step *step, struct clip_counts counts,
                     const double origin_m[3]) {
    buf_put_f64(out, step->t_s);
    buf_put_f64(out, step->depth_m);
    for (size_t i = 0; i < counts.poses; i++) {
        put_floats(out, step->poses[i].pos_m, origin_m, step->poses[i].quat, 4);
    }
    for (size_t i = 0; i < counts.vertices; i++) {
        put_floats(out, &step->vertices_m[3 * i], origin_m, NULL, 0);
    }
    if (!step->has_contacts) {
        buf_put_u32(out, CLIP_NOT_RECORDED);
        return;
    }
    buf_put_u32(out, step->contact_count);
    for (uint32_t i = 0; i < step->contact_count; i++) {
        const struct clip_contact *contact = &step->contacts[i];
        const double *normal = contact->normal;
        double others[] = {normal[0], normal[1], normal[2], contact->depth_m, contact->force_n};
        buf_put_u32(out, contact->a);
        buf_put_u32(out, contact->b);
        put_floats(out, contact->pos_m, origin_m, others, COUNT_OF(others));
    }
}

void clip_put_steps(struct buf *out, const struct clip *clip) {
    assert(clip->step_count > 0);
    const double *origin_m = choose_origin(clip);
    put_header(out, CLIP_STEPS_MAGIC, clip->step_count);
    put_text(out, clip->flag);
    buf_put(out, origin_m, 3 * sizeof *origin_m);
    buf_put_u32(out, clip->part_count);
    for (uint32_t i = 0; i < clip->part_count; i++) {
        buf_put_u8(out, (uint8_t)clip->parts[i].side);
    }
    struct clip_counts counts = clip_count(clip);
    for (uint32_t i = 0; i < clip->step_count; i++) {
        put_step(out, &clip->steps[i], counts, origin_m);
    }
}
