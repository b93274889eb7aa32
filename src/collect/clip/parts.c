/* Which of a model's parts a clip shows, and as what shapes. */
#include "collect/clip/draft.h"

#include "engines/described/geom_type.h"

#include <math.h>

/* Many geoms may share a mesh. Without memory, the draft's list of meshes has failed. */
static uint32_t mesh_index(struct clip_draft *draft, struct mesh_origin origin, uint32_t rows) {
    uint64_t key = (uint64_t)origin.kind << 32 | origin.id;
    uint32_t index = table_get(&draft->mesh_at, key);
    if (index == TABLE_NONE) {
        index = draft->mesh_at.count;
        draft->meshes.failed |= !table_put(&draft->mesh_at, key, index);
        buf_put(&draft->meshes, &(struct clip_mesh){.rows = rows}, sizeof(struct clip_mesh));
        buf_put(&draft->origins, &origin, sizeof origin);
    }
    return index;
}

/* One with no triangles to draw is shown as the box round it, if the model says what that is. */
static bool shape_solid(struct clip_draft *draft, uint32_t geom, enum shape_kind kind,
                        struct clip_part *part) {
    const struct clip_frame *frame = &draft->frame;
    const struct model_arrays *model = &frame->world->cache->model;
    const struct shape *measured = &frame->world->shape_set->shapes[geom];
    int64_t mesh = array_integer_or(&model->geom_dataid, frame->index, geom, -1);
    if (measured->mesh) {
        memcpy(part->size_m, measured->size, sizeof measured->size);
    }
    struct mesh_origin origin;
    /* What is only drawn may have any number of triangles. */
    if (part->collides && mesh_origin_of_solid(model, mesh, kind == SHAPE_MESH, &origin)) {
        part->shape = CLIP_MESH;
        part->mesh = mesh_index(draft, origin, 0);
        return true;
    }
    part->shape = CLIP_BOX;
    return measured->mesh || array_has(&model->geom_aabb);
}

/* False for a geom that cannot be drawn. */
static bool shape_geom(struct clip_draft *draft, uint32_t geom, struct clip_part *part) {
    static const enum clip_shape primitives[] = {
        [SHAPE_PLANE] = CLIP_PLANE,       [SHAPE_SPHERE] = CLIP_SPHERE,
        [SHAPE_CAPSULE] = CLIP_CAPSULE,   [SHAPE_ELLIPSOID] = CLIP_ELLIPSOID,
        [SHAPE_CYLINDER] = CLIP_CYLINDER, [SHAPE_BOX] = CLIP_BOX};
    const struct clip_frame *frame = &draft->frame;
    const struct model_cache *cache = frame->world->cache;
    enum shape_kind kind =
        shape_kind_of_geom_type(array_integer(&cache->model.geom_type, frame->index, geom, 0));
    array_reals(&cache->model.geom_size, frame->index, geom, 3, part->size_m);
    if (kind == SHAPE_MESH || kind == SHAPE_SDF) {
        return shape_solid(draft, geom, kind, part);
    }
    if (kind != SHAPE_HEIGHTFIELD) {
        part->shape = primitives[kind];
        return true;
    }
    const struct heightfield *field = frame->world->shape_set->shapes[geom].heightfield;
    if (field) {
        struct mesh_origin origin = {FROM_HEIGHTS, (uint32_t)(field - cache->heightfields)};
        part->shape = CLIP_HEIGHTFIELD;
        part->mesh = mesh_index(draft, origin, 0);
        memcpy(part->size_m, field->size, sizeof part->size_m);
    }
    return field != NULL;
}

static bool shape_flex(struct clip_draft *draft, uint32_t flex, struct clip_part *part) {
    const struct model_arrays *model = &draft->frame.world->cache->model;
    struct mesh_origin origin;
    if (!mesh_origin_of_flex(model, flex, &origin)) {
        return false;
    }
    part->shape = CLIP_CLOTH;
    part->collides = true;
    part->mesh =
        mesh_index(draft, origin, (uint32_t)array_integer(&model->flex_vertnum, 0, flex, 0));
    part->size_m[0] = array_real_or(&model->flex_radius, draft->frame.index, flex, 0);
    return true;
}

/* A byte for each body: whether a geom of its weld group collides. NULL without memory. */
static const uint8_t *find_solid_bodies(struct clip_draft *draft,
                                        const struct collision_switches *switches) {
    const struct model_cache *cache = draft->frame.world->cache;
    buf_clear(&draft->bodies);
    uint8_t *is_solid = buf_extend(&draft->bodies, cache->body_count + 1);
    if (!is_solid) {
        return NULL;
    }
    /* A model with no bounds is not MuJoCo's, and may list geoms that this world does not have. */
    memset(is_solid, !array_has(&cache->model.geom_aabb), cache->body_count + 1);
    for (uint32_t geom = 0; geom < cache->geom_count; geom++) {
        uint32_t weld = smaller(cache->filter.geoms[geom].weld, cache->body_count);
        is_solid[weld] |= collision_takes_part(&cache->filter, switches, geom);
    }
    return is_solid;
}

static void add_part(struct clip_draft *draft, uint32_t index, struct clip_part *part) {
    const struct collector *collector = draft->frame.collector;
    part->name = collector->declared.parts[index].name;
    part->body = collector->declared.parts[index].body;
    ((uint32_t *)draft->clip_parts.data)[index] = draft->clip.part_count++;
    buf_put(&draft->parts, part, sizeof *part);
    buf_put_u32(&draft->model_parts, index);
}

/* A joint can be at fault in a body that nothing touches, so that shows what it is drawn with. */
static bool add_geoms(struct clip_draft *draft) {
    const struct clip_frame *frame = &draft->frame;
    const struct model_cache *cache = frame->world->cache;
    struct collision_switches switches = model_cache_switches(cache, frame->index);
    const uint8_t *is_solid = find_solid_bodies(draft, &switches);
    struct collect_history now = history_of_data(frame->data);
    struct posed_step step = {cache, &cache->model, frame->index, &now, frame->index, NULL, false};
    for (uint32_t geom = 0; is_solid && geom < cache->geom_count; geom++) {
        const struct collision_geom *facts = &cache->filter.geoms[geom];
        struct clip_part part = {.moves = facts->moves,
                                 .collides = collision_takes_part(&cache->filter, &switches, geom)};
        bool stands_in = part.moves && !is_solid[smaller(facts->weld, cache->body_count)];
        if ((part.collides || stands_in) && shape_geom(draft, geom, &part)) {
            if (!part.moves) {
                part.pose = posed_geom(&step, geom);
            }
            add_part(draft, geom, &part);
        }
    }
    return is_solid != NULL;
}

bool draft_find_parts(struct clip_draft *draft, struct error *error) {
    const struct model_cache *cache = draft->frame.world->cache;
    struct buf *lists[] = {&draft->parts, &draft->model_parts, &draft->clip_parts, &draft->meshes,
                           &draft->origins};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        buf_clear(lists[i]);
    }
    table_clear(&draft->mesh_at);
    draft->clip = (struct clip){0};
    size_t size = (cache->part_count + 1) * sizeof(uint32_t);
    if (!buf_extend(&draft->clip_parts, size)) {
        return error_no_memory(error);
    }
    memset(draft->clip_parts.data, 0xff, size); /* PART_NONE */
    if (!add_geoms(draft)) {
        return error_no_memory(error);
    }
    for (uint32_t index = cache->geom_count; index < cache->part_count; index++) {
        struct clip_part part = {.pose.quat = {1}};
        if (shape_flex(draft, index - cache->geom_count, &part)) {
            add_part(draft, index, &part);
        }
    }
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        if (!buf_check(lists[i], error)) {
            return false;
        }
    }
    if (draft->clip.part_count > CLIP_MAX_PARTS) {
        return error_set(error, ERROR_TOO_LARGE, "it has more than %u parts", CLIP_MAX_PARTS);
    }
    draft->clip.parts = draft_parts(draft);
    draft->clip.meshes = (const struct clip_mesh *)draft->meshes.data;
    draft->clip.mesh_count = draft->mesh_at.count;
    return true;
}
