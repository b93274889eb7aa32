/* From a clip's attachments, which any sender may have written, to a clip. */
#include "clip/format.h"

#include <assert.h>
#include <math.h>

#define refuse(error, ...) error_set(error, ERROR_BAD_CLIP, __VA_ARGS__)

/* The bytes of `count` items, or NULL. However large the count, it does not overflow. */
static const void *take_items(struct cursor *cursor, uint64_t count, size_t size) {
    if (count > cursor->left / size) {
        cursor->failed = true;
        return NULL;
    }
    return cursor_bytes(cursor, count * size);
}

static void take_doubles(struct cursor *cursor, double *out, size_t count) {
    for (size_t i = 0; i < count; i++) {
        out[i] = cursor_f64(cursor);
    }
}

static void take_floats(struct cursor *cursor, double *out, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = cursor_u32(cursor);
        float value;
        memcpy(&value, &bits, sizeof value);
        out[i] = value;
    }
}

static bool take_text(struct cursor *cursor, const char **out, struct error *error) {
    size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;
    *out = (const char *)cursor_bytes(cursor, length + 1);
    if (cursor->failed) {
        return refuse(error, "it is cut short");
    }
    if (length > CLIP_MAX_NAME_BYTES) {
        return refuse(error, "a name is longer than %d bytes", CLIP_MAX_NAME_BYTES);
    }
    return true;
}

static bool take_header(struct cursor *cursor, const char *magic, uint32_t most, uint32_t *count,
                        struct error *error) {
    const uint8_t *start = cursor_bytes(cursor, CLIP_MAGIC_BYTES);
    if (!start || memcmp(start, magic, CLIP_MAGIC_BYTES) != 0) {
        return refuse(error, "it does not start with %s", magic);
    }
    uint32_t version = cursor_u32(cursor);
    *count = cursor_u32(cursor);
    if (cursor->failed) {
        return refuse(error, "it is cut short");
    }
    if (version != CLIP_VERSION) {
        return refuse(error, "its format is %u, and this release reads %d", version, CLIP_VERSION);
    }
    if (*count > most) {
        return refuse(error, "it has %u items, and may have %u", *count, most);
    }
    return true;
}

static bool check_end(const struct cursor *cursor, struct error *error) {
    if (cursor->failed) {
        return refuse(error, "it is cut short");
    }
    if (cursor->left) {
        return refuse(error, "it has %zu bytes after its end", cursor->left);
    }
    return true;
}

static bool has_its_kinds_sizes(const struct clip_mesh *mesh) {
    if (mesh->kind == CLIP_HEIGHTS) {
        return mesh->rows >= 2 && mesh->columns >= 2 && mesh->element_count == 0;
    }
    return mesh->element_count > 0 && mesh->columns == (mesh->kind == CLIP_SOLID ? 3 : 0);
}

/* All that is in the file has four bytes, so its arrays are aligned where they lie. */
static bool read_mesh(struct cursor *cursor, struct clip_mesh *mesh, struct error *error) {
    uint32_t kind = cursor_u32(cursor);
    if (kind >= CLIP_MESH_KIND_COUNT) {
        return refuse(error, "its kind is %u, which is not known", kind);
    }
    mesh->kind = kind;
    mesh->rows = cursor_u32(cursor);
    mesh->columns = cursor_u32(cursor);
    mesh->element_count = cursor_u32(cursor);
    uint64_t corner_count = (uint64_t)mesh->element_count * clip_corners_each(mesh);
    mesh->numbers = take_items(cursor, (uint64_t)mesh->rows * mesh->columns, sizeof(float));
    mesh->corners = take_items(cursor, corner_count, sizeof(uint32_t));
    if (cursor->failed) {
        return refuse(error, "it is cut short");
    }
    if (!has_its_kinds_sizes(mesh)) {
        return refuse(error, "kind %u cannot have %u rows, %u columns and %u elements", kind,
                      mesh->rows, mesh->columns, mesh->element_count);
    }
    for (uint64_t i = 0; i < corner_count; i++) {
        if (mesh->corners[i] >= mesh->rows) {
            return refuse(error, "it names vertex %u, and has %u", mesh->corners[i], mesh->rows);
        }
    }
    return true;
}

static bool read_meshes(struct cursor *cursor, struct read_clip *out, struct error *error) {
    if (cursor->left == 0) {
        return true;
    }
    if (!take_header(cursor, CLIP_MESHES_MAGIC, CLIP_MAX_PARTS, &out->clip.mesh_count, error)) {
        return false;
    }
    for (uint32_t i = 0; i < out->clip.mesh_count; i++) {
        struct clip_mesh mesh = {0};
        if (!read_mesh(cursor, &mesh, error)) {
            return error_context(error, "mesh %u", i);
        }
        buf_put(&out->meshes, &mesh, sizeof mesh);
    }
    out->clip.meshes = (const struct clip_mesh *)out->meshes.data;
    return buf_check(&out->meshes, error);
}

static bool check_mesh_of(const struct clip *clip, const struct clip_part *part,
                          struct error *error) {
    static const enum clip_shape users[] = {[CLIP_HEIGHTS] = CLIP_HEIGHTFIELD,
                                            [CLIP_SOLID] = CLIP_MESH,
                                            [CLIP_SHEET] = CLIP_CLOTH,
                                            [CLIP_ROPE] = CLIP_CLOTH};
    if (!clip_shape_has_mesh(part->shape)) {
        return true;
    }
    if (part->mesh >= clip->mesh_count) {
        return refuse(error, "it names mesh %u, and there are %u", part->mesh, clip->mesh_count);
    }
    if (users[clip->meshes[part->mesh].kind] != part->shape) {
        return refuse(error, "mesh %u is of the wrong kind for its shape", part->mesh);
    }
    if (part->shape == CLIP_CLOTH && part->moves) {
        return refuse(error, "a cloth has vertices in each step, and no pose there");
    }
    return true;
}

static bool read_part(struct cursor *cursor, const struct clip *clip, struct clip_part *part,
                      struct error *error) {
    if (!take_text(cursor, &part->name, error) || !take_text(cursor, &part->body, error)) {
        return false;
    }
    if (!*part->body) {
        part->body = NULL;
    }
    uint8_t shape = cursor_u8(cursor);
    uint8_t bits = cursor_u8(cursor);
    part->moves = bits & CLIP_PART_MOVES;
    part->collides = bits & CLIP_PART_COLLIDES;
    part->mesh = cursor_u32(cursor);
    take_doubles(cursor, part->size_m, COUNT_OF(part->size_m));
    if (!part->moves) {
        take_doubles(cursor, part->pose.pos_m, 3);
        take_doubles(cursor, part->pose.quat, 4);
    }
    if (cursor->failed) {
        return refuse(error, "it is cut short");
    }
    if (shape >= CLIP_SHAPE_COUNT) {
        return refuse(error, "its shape is %u, which is not known", shape);
    }
    part->shape = shape;
    return check_mesh_of(clip, part, error);
}

static bool read_shapes(struct cursor *cursor, struct read_clip *out, struct error *error) {
    if (!take_header(cursor, CLIP_SHAPES_MAGIC, CLIP_MAX_PARTS, &out->clip.part_count, error)) {
        return false;
    }
    for (uint32_t i = 0; i < out->clip.part_count; i++) {
        struct clip_part part = {0};
        if (!read_part(cursor, &out->clip, &part, error)) {
            return error_context(error, "part %u", i);
        }
        buf_put(&out->parts, &part, sizeof part);
    }
    out->clip.parts = (const struct clip_part *)out->parts.data;
    return buf_check(&out->parts, error);
}

static bool read_contacts(struct cursor *cursor, struct read_clip *out, uint32_t count,
                          struct error *error) {
    for (uint32_t i = 0; i < count && !cursor->failed; i++) {
        struct clip_contact contact;
        contact.a = cursor_u32(cursor);
        contact.b = cursor_u32(cursor);
        take_floats(cursor, contact.pos_m, 3);
        take_floats(cursor, contact.normal, 3);
        take_floats(cursor, &contact.depth_m, 1);
        take_floats(cursor, &contact.force_n, 1);
        if (contact.a >= out->clip.part_count || contact.b >= out->clip.part_count) {
            return refuse(error, "contact %u names parts %u and %u, and there are %u", i, contact.a,
                          contact.b, out->clip.part_count);
        }
        buf_put(&out->contacts, &contact, sizeof contact);
    }
    return true;
}

static bool read_step(struct cursor *cursor, struct read_clip *out, struct clip_counts counts,
                      struct clip_step *step, struct error *error) {
    step->t_s = cursor_f64(cursor);
    step->depth_m = cursor_f64(cursor);
    for (size_t i = 0; i < counts.poses && !cursor->failed; i++) {
        struct clip_pose pose;
        take_floats(cursor, pose.pos_m, 3);
        take_floats(cursor, pose.quat, 4);
        buf_put(&out->poses, &pose, sizeof pose);
    }
    for (size_t i = 0; i < counts.vertices && !cursor->failed; i++) {
        double vertex_m[3];
        take_floats(cursor, vertex_m, 3);
        buf_put(&out->vertices, vertex_m, sizeof vertex_m);
    }
    uint32_t count = cursor_u32(cursor);
    step->has_contacts = count != CLIP_NOT_RECORDED;
    step->contact_count = step->has_contacts ? count : 0;
    if (!read_contacts(cursor, out, step->contact_count, error)) {
        return false;
    }
    if (cursor->failed) {
        return refuse(error, "it is cut short");
    }
    return true;
}

/* Where a step's share of a buffer starts. An empty buffer has no address to add to. */
static const void *item_at(const struct buf *items, size_t index, size_t size) {
    return items->size ? items->data + index * size : NULL;
}

/* Only now that the buffers have stopped growing can the steps point into them. */
static bool link_steps(struct read_clip *out, struct clip_counts counts, struct error *error) {
    if (out->steps.failed || out->poses.failed || out->vertices.failed || out->contacts.failed) {
        return error_no_memory(error);
    }
    struct clip_step *steps = (struct clip_step *)out->steps.data;
    size_t contacts = 0;
    for (size_t i = 0; i < out->clip.step_count; i++) {
        steps[i].poses = item_at(&out->poses, i * counts.poses, sizeof(struct clip_pose));
        steps[i].vertices_m = item_at(&out->vertices, i * counts.vertices, 3 * sizeof(double));
        steps[i].contacts = item_at(&out->contacts, contacts, sizeof(struct clip_contact));
        contacts += steps[i].contact_count;
    }
    out->clip.steps = steps;
    return true;
}

/* It also moves the fixed parts, so that they are from the origin like all else. */
static bool read_sides(struct cursor *cursor, struct read_clip *out, struct error *error) {
    take_doubles(cursor, out->origin_m, 3);
    uint32_t count = cursor_u32(cursor);
    const uint8_t *sides = cursor_bytes(cursor, count);
    if (cursor->failed) {
        return refuse(error, "it is cut short");
    }
    if (count != out->clip.part_count) {
        return refuse(error, "it is for %u parts, and there are %u", count, out->clip.part_count);
    }
    if (!isfinite(out->origin_m[0] + out->origin_m[1] + out->origin_m[2])) {
        return refuse(error, "its origin is not finite");
    }
    struct clip_part *parts = (struct clip_part *)out->parts.data;
    for (uint32_t i = 0; i < count; i++) {
        if (sides[i] > CLIP_SIDE_B) {
            return refuse(error, "the side of part %u is %u, which is not known", i, sides[i]);
        }
        parts[i].side = sides[i];
        for (size_t axis = 0; axis < 3; axis++) {
            parts[i].pose.pos_m[axis] -= out->origin_m[axis];
        }
    }
    return true;
}

static bool read_steps(struct cursor *cursor, struct read_clip *out, struct error *error) {
    struct clip *clip = &out->clip;
    if (!take_header(cursor, CLIP_STEPS_MAGIC, CLIP_MAX_STEPS, &clip->step_count, error) ||
        !take_text(cursor, &clip->flag, error) || !read_sides(cursor, out, error)) {
        return false;
    }
    if (clip->step_count == 0) {
        return refuse(error, "it has no steps");
    }
    struct clip_counts counts = clip_count(clip);
    double before_s = -INFINITY;
    for (uint32_t i = 0; i < clip->step_count; i++) {
        struct clip_step step = {0};
        if (!read_step(cursor, out, counts, &step, error)) {
            return error_context(error, "step %u", i);
        }
        if (!(step.t_s >= before_s && fabs(step.t_s) < 1e15)) {
            return refuse(error, "step %u: its time, %g s, is out of order", i, step.t_s);
        }
        before_s = step.t_s;
        buf_put(&out->steps, &step, sizeof step);
    }
    return link_steps(out, counts, error);
}

bool clip_read(const struct clip_files *files, struct read_clip *out, struct error *error) {
    const struct {
        const char *name;
        const struct buf *bytes;
        bool (*read)(struct cursor *cursor, struct read_clip *out, struct error *error);
    } all[] = {
        {CLIP_MESHES_NAME, &files->meshes, read_meshes},
        {CLIP_SHAPES_NAME, &files->shapes, read_shapes},
        {CLIP_STEPS_NAME, &files->steps, read_steps},
    };
    assert((uintptr_t)files->meshes.data % sizeof(uint32_t) == 0);
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        struct cursor cursor = {.at = all[i].bytes->data, .left = all[i].bytes->size};
        if (!all[i].read(&cursor, out, error) || !check_end(&cursor, error)) {
            return error_context(error, "%s", all[i].name);
        }
    }
    return true;
}

void read_clip_free(struct read_clip *clip) {
    buf_free(&clip->meshes);
    buf_free(&clip->parts);
    buf_free(&clip->steps);
    buf_free(&clip->poses);
    buf_free(&clip->vertices);
    buf_free(&clip->contacts);
}
