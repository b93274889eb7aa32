/*
 * From a clip to incident.glb: a node for each part under one root, and one animation. What glTF
 * has no word for, such as the contacts, is in `extras`. proto/clip.md describes the file.
 */
#include "clip/format.h"
#include "clip/gltf.h"
#include "clip/surface.h"

#include "base/table.h"

#include <assert.h>
#include <math.h>

/* A clip is slowed to last this long, since most viewers play only at full speed. */
#define LEAST_DURATION_S 4.0
/* A part that is further than this from the origin has blown up. */
#define FURTHEST_M 1e6
/* A fine capsule takes 400 KB, and each size needs its own. */
#define MOST_FINE_CAPSULES 16
#define NO_ACCESSOR UINT32_MAX
#define MODE_LINES 1

static const char *const shape_names[CLIP_SHAPE_COUNT] = {
    "plane", "heightfield", "sphere", "capsule", "ellipsoid", "cylinder", "box", "mesh", "cloth"};

/* The first two are for bystanders that move and that do not; then one for each side. */
#define MATERIAL(name, colour, mode)                                                               \
    "{\"name\":\"" name "\",\"doubleSided\":true,\"alphaMode\":\"" mode                            \
    "\",\"pbrMetallicRoughness\":{\"metallicFactor\":0,\"baseColorFactor\":[" colour "]}}"
static const char materials[] = "[" MATERIAL("part", "0.5,0.5,0.55,1", "OPAQUE") //
    "," MATERIAL("fixed", "0.25,0.25,0.27,1", "OPAQUE")                          //
    "," MATERIAL("fault_a", "0.9,0.2,0.03,0.6", "BLEND")                         //
    "," MATERIAL("fault_b", "0.03,0.3,0.9,0.6", "BLEND") "]";

/* The accessors of a surface. */
struct geometry {
    uint32_t positions;
    uint32_t normals; /* or NO_ACCESSOR */
    uint32_t corners;
};

struct incident {
    const struct clip *clip;
    struct gltf gltf;
    uint32_t times;           /* their accessor */
    uint32_t weights;         /* that of every cloth's, or 0 */
    double reach_m;           /* from the origin, of all that moves */
    struct buf geometries;    /* which parts share */
    struct table geometry_at; /* by surface_key */
    bool has_coarse_capsules; /* even those at fault */
    /* Where the part that is being added lies in each step's poses and vertices. */
    struct clip_counts at;
};

static bool is_near(const double pos_m[3]) {
    return fabs(pos_m[0]) + fabs(pos_m[1]) + fabs(pos_m[2]) < FURTHEST_M;
}

static double size_of(const struct clip_part *part, size_t index) {
    double size_m = fabs(part->size_m[index]);
    return size_m < FURTHEST_M ? size_m : 0;
}

static void put_floats(struct buf *out, const double *numbers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        float number = (float)numbers[i];
        buf_put(out, &number, sizeof number);
    }
}

static uint32_t add_and_free(struct incident *incident, enum gltf_data data, struct buf *numbers) {
    uint32_t accessor = gltf_add_accessor(&incident->gltf, data, numbers);
    buf_free(numbers);
    return accessor;
}

/* ---- Motion ---- */

/* A position, and a unit quaternion in glTF's order: x, y, z, w. */
struct placement {
    double translation[3];
    double rotation[4];
    int64_t lost_from_step; /* or -1 */
};

static double length_of(const double q[4]) {
    return sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]);
}

static bool is_usable(const struct clip_pose *pose) {
    double length = length_of(pose->quat);
    return is_near(pose->pos_m) && length > 1e-6 && length < 1e6;
}

/* Moves to the pose by the shorter turn. A part that is lost stays where it was. */
static void follow(struct placement *place, const struct clip_pose *pose, uint32_t step) {
    const double *q = pose->quat;
    const double *was = place->rotation;
    double length = length_of(q);
    if (!is_usable(pose)) {
        if (place->lost_from_step < 0) {
            place->lost_from_step = step;
        }
        return;
    }
    if (q[1] * was[0] + q[2] * was[1] + q[3] * was[2] + q[0] * was[3] < 0) {
        length = -length;
    }
    for (size_t i = 0; i < 4; i++) {
        place->rotation[i] = q[(i + 1) % 4] / length;
    }
    memcpy(place->translation, pose->pos_m, sizeof place->translation);
}

/* Of the moving part that is being added. NULL if it was lost all along. */
static const struct clip_pose *first_placed_pose(const struct incident *incident) {
    for (uint32_t i = 0; i < incident->clip->step_count; i++) {
        const struct clip_pose *pose = &incident->clip->steps[i].poses[incident->at.poses];
        if (is_usable(pose)) {
            return pose;
        }
    }
    return NULL;
}

/* Leaves `place` at the last step. */
static void animate_pose(struct incident *incident, uint32_t node, struct placement *place) {
    struct buf translations = {0};
    struct buf rotations = {0};
    follow(place, first_placed_pose(incident), 0);
    for (uint32_t i = 0; i < incident->clip->step_count; i++) {
        follow(place, &incident->clip->steps[i].poses[incident->at.poses], i);
        put_floats(&translations, place->translation, 3);
        put_floats(&rotations, place->rotation, 4);
    }
    gltf_animate(&incident->gltf, node, "translation", incident->times,
                 add_and_free(incident, GLTF_TRANSLATIONS, &translations));
    gltf_animate(&incident->gltf, node, "rotation", incident->times,
                 add_and_free(incident, GLTF_ROTATIONS, &rotations));
}

/* Each step has a morph target of its own, which has all the weight at that step. */
static void animate_weights(struct incident *incident, uint32_t node) {
    uint32_t steps = incident->clip->step_count;
    struct buf weights = {0};
    if (!incident->weights) {
        for (uint32_t i = 0; i < steps * steps; i++) {
            put_floats(&weights, &(double){i / steps == i % steps}, 1);
        }
        incident->weights = add_and_free(incident, GLTF_WEIGHTS, &weights);
    }
    gltf_animate(&incident->gltf, node, "weights", incident->times, incident->weights);
}

static double slowed_by(const struct clip *clip) {
    double span_s = clip->steps[clip->step_count - 1].t_s - clip->steps[0].t_s;
    return span_s > 1e-12 ? larger(LEAST_DURATION_S / span_s, 1) : 1;
}

/* glTF's times must rise, also as floats. */
static void find_times(const struct clip *clip, float *times) {
    times[0] = 0;
    for (uint32_t i = 1; i < clip->step_count; i++) {
        float time = (float)((clip->steps[i].t_s - clip->steps[0].t_s) * slowed_by(clip));
        times[i] = fmaxf(time, nextafterf(times[i - 1], INFINITY));
    }
}

/* ---- Geometry ---- */

static struct geometry add_surface(struct incident *incident, struct surface *surface) {
    struct gltf *gltf = &incident->gltf;
    struct geometry geometry = {.normals = NO_ACCESSOR};
    geometry.positions = gltf_add_accessor(gltf, GLTF_POSITIONS, &surface->positions);
    if (surface->normals.size > 0 || surface->normals.failed) {
        geometry.normals = gltf_add_accessor(gltf, GLTF_NORMALS, &surface->normals);
    }
    geometry.corners = gltf_add_accessor(gltf, GLTF_INDICES, &surface->corners);
    surface_free(surface);
    return geometry;
}

static void copy_corners(struct surface *surface, const struct clip_mesh *mesh) {
    buf_put(&surface->corners, mesh->corners,
            sizeof(uint32_t) * clip_corners_each(mesh) * mesh->element_count);
}

/* A plane has no end, so this draws the piece of it that lies under all that moves. */
static void draw_plane(const struct incident *incident, const struct placement *place,
                       struct surface *out) {
    double x = place->rotation[0];
    double y = place->rotation[1];
    double z = place->rotation[2];
    double w = place->rotation[3];
    const double x_axis[] = {1 - 2 * (y * y + z * z), 2 * (x * y + w * z), 2 * (x * z - w * y)};
    const double y_axis[] = {2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)};
    double x_m = 0;
    double y_m = 0;
    for (size_t i = 0; i < 3; i++) {
        x_m -= x_axis[i] * place->translation[i];
        y_m -= y_axis[i] * place->translation[i];
    }
    surface_square(out, x_m, y_m, 3 * incident->reach_m);
}

static bool is_fine(const struct incident *incident, const struct clip_part *part) {
    if (part->shape == CLIP_CAPSULE && incident->has_coarse_capsules) {
        return false;
    }
    return part->side != CLIP_BYSTANDER && !clip_shape_has_mesh(part->shape);
}

static void draw(struct incident *incident, const struct clip_part *part,
                 const struct placement *place, struct surface *out) {
    const struct clip_mesh *meshes = incident->clip->meshes;
    bool fine = is_fine(incident, part);
    switch (part->shape) {
    case CLIP_PLANE:
        draw_plane(incident, place, out);
        break;
    case CLIP_HEIGHTFIELD:
        surface_heightfield(out, &meshes[part->mesh], part->size_m);
        break;
    case CLIP_CAPSULE:
        surface_capsule(out, size_of(part, 0), size_of(part, 1), fine);
        break;
    case CLIP_CYLINDER:
        surface_cylinder(out, fine);
        break;
    case CLIP_BOX:
        surface_box(out);
        break;
    case CLIP_MESH:
        buf_put(&out->positions, meshes[part->mesh].numbers,
                3 * sizeof(float) * meshes[part->mesh].rows);
        copy_corners(out, &meshes[part->mesh]);
        break;
    default:
        surface_capsule(out, 1, 0, fine);
    }
}

/* What makes a shape of size 1 into the part. False for a shape that is drawn at its own size. */
static bool find_scale(const struct clip_part *part, double scale[3]) {
    static const char *const sizes[CLIP_SHAPE_COUNT] = {[CLIP_SPHERE] = "000",
                                                        [CLIP_ELLIPSOID] = "012",
                                                        [CLIP_CYLINDER] = "001",
                                                        [CLIP_BOX] = "012"};
    if (!sizes[part->shape]) {
        return false;
    }
    for (size_t axis = 0; axis < 3; axis++) {
        scale[axis] = size_of(part, (size_t)(sizes[part->shape][axis] - '0'));
    }
    return true;
}

/* It is the same for parts that are drawn alike. Sizes count to a float's precision. */
static uint64_t surface_key(const struct incident *incident, const struct clip_part *part) {
    struct {
        uint32_t shape;
        uint32_t variety;
        float size_m[4];
    } key = {part->shape, is_fine(incident, part), {0}};
    if (clip_shape_has_mesh(part->shape)) {
        key.variety = part->mesh;
    } else if (part->shape == CLIP_PLANE) {
        key.variety = incident->gltf.nodes.count;
    }
    if (part->shape == CLIP_CAPSULE || part->shape == CLIP_HEIGHTFIELD) {
        for (size_t i = 0; i < COUNT_OF(key.size_m); i++) {
            key.size_m[i] = (float)size_of(part, i);
        }
    }
    return hash_bytes(&key, sizeof key);
}

static struct geometry rigid_geometry(struct incident *incident, const struct clip_part *part,
                                      const struct placement *place) {
    uint64_t key = surface_key(incident, part);
    uint32_t index = table_get(&incident->geometry_at, key);
    if (index != TABLE_NONE) {
        return ((const struct geometry *)incident->geometries.data)[index];
    }
    size_t bytes = 0;
    if (part->shape == CLIP_HEIGHTFIELD) {
        /* Each height takes a vertex and two triangles. */
        const struct clip_mesh *grid = &incident->clip->meshes[part->mesh];
        bytes = 9 * sizeof(float) * grid->rows * grid->columns;
    }
    if (!gltf_has_room(&incident->gltf, bytes)) {
        return (struct geometry){0};
    }
    struct surface surface = {0};
    draw(incident, part, place, &surface);
    struct geometry geometry = add_surface(incident, &surface);
    index = (uint32_t)(incident->geometries.size / sizeof geometry);
    buf_put(&incident->geometries, &geometry, sizeof geometry);
    /* Without memory it is only drawn again. */
    if (!incident->geometries.failed) {
        table_put(&incident->geometry_at, key, index);
    }
    return geometry;
}

static bool is_whole_at(const struct incident *incident, const struct clip_mesh *cloth,
                        uint32_t step) {
    assert(cloth->rows > 0);
    const double *vertices_m = incident->clip->steps[step].vertices_m + 3 * incident->at.vertices;
    for (size_t i = 0; i < cloth->rows; i++) {
        if (!is_near(&vertices_m[3 * i])) {
            return false;
        }
    }
    return true;
}

/* A cloth's vertices at a step, or at the latest before it at which none was lost. */
static const double *cloth_at(const struct incident *incident, const struct placement *place,
                              uint32_t step) {
    assert(place->lost_from_step != 0);
    if (place->lost_from_step > 0 && step >= place->lost_from_step) {
        step = (uint32_t)place->lost_from_step - 1;
    }
    return incident->clip->steps[step].vertices_m + 3 * incident->at.vertices;
}

static struct geometry cloth_geometry(struct incident *incident, const struct clip_mesh *mesh,
                                      struct placement *place) {
    uint32_t steps = incident->clip->step_count;
    for (uint32_t step = 0; step < steps && place->lost_from_step < 0; step++) {
        if (!is_whole_at(incident, mesh, step)) {
            place->lost_from_step = step;
        }
    }
    struct surface surface = {0};
    put_floats(&surface.positions, cloth_at(incident, place, steps - 1), 3 * (size_t)mesh->rows);
    copy_corners(&surface, mesh);
    return add_surface(incident, &surface);
}

static void put_targets(struct incident *incident, const struct clip_mesh *mesh,
                        const struct placement *place, struct buf *out) {
    uint32_t steps = incident->clip->step_count;
    const double *last_m = cloth_at(incident, place, steps - 1);
    json_begin_array(out, "targets");
    for (uint32_t step = 0; step < steps; step++) {
        const double *vertices_m = cloth_at(incident, place, step);
        struct buf shifts = {0};
        for (size_t i = 0; i < 3 * (size_t)mesh->rows; i++) {
            put_floats(&shifts, &(double){vertices_m[i] - last_m[i]}, 1);
        }
        json_begin_object(out, NULL);
        json_put_integer(out, "POSITION", add_and_free(incident, GLTF_POSITIONS, &shifts));
        json_end_object(out);
    }
    json_end_array(out);
}

static void add_mesh(struct incident *incident, const struct clip_part *part,
                     struct placement *place) {
    const struct clip_mesh *cloth = NULL;
    struct geometry geometry;
    if (part->shape == CLIP_CLOTH) {
        cloth = &incident->clip->meshes[part->mesh];
        geometry = cloth_geometry(incident, cloth, place);
    } else {
        geometry = rigid_geometry(incident, part, place);
    }
    uint32_t material = 1 + part->side;
    if (part->side == CLIP_BYSTANDER && (part->moves || cloth)) {
        material = 0;
    }
    struct buf *out = gltf_begin_item(&incident->gltf.meshes);
    json_begin_array(out, "primitives");
    json_begin_object(out, NULL);
    json_begin_object(out, "attributes");
    json_put_integer(out, "POSITION", geometry.positions);
    if (geometry.normals != NO_ACCESSOR) {
        json_put_integer(out, "NORMAL", geometry.normals);
    }
    json_end_object(out);
    json_put_integer(out, "indices", geometry.corners);
    json_put_integer(out, "material", material);
    if (cloth) {
        put_targets(incident, cloth, place, out);
    }
    if (cloth && cloth->kind == CLIP_ROPE) {
        json_put_integer(out, "mode", MODE_LINES);
    }
    json_end_object(out);
    json_end_array(out);
    json_end_object(out);
}

/* ---- Nodes ---- */

static void put_part_extras(struct buf *out, const struct clip_part *part,
                            const struct placement *place) {
    json_begin_object(out, "extras");
    json_put_string(out, "part", part->name);
    json_put_string(out, "body", part->body);
    json_put_string(out, "shape", shape_names[part->shape]);
    json_put_vector(out, "size_m", part->size_m);
    json_put_bool(out, "moves", part->moves || part->shape == CLIP_CLOTH);
    json_put_bool(out, "collides", part->collides);
    json_put_bool(out, "at_fault", part->side != CLIP_BYSTANDER);
    if (part->side != CLIP_BYSTANDER) {
        json_put_string(out, "side", part->side == CLIP_SIDE_A ? "a" : "b");
    }
    if (place->lost_from_step >= 0) {
        json_put_integer(out, "lost_from_step", place->lost_from_step);
    }
    json_end_object(out);
}

/* One that was lost all along could only be drawn in a wrong place. */
static bool is_ever_placed(const struct incident *incident, const struct clip_part *part) {
    if (part->shape == CLIP_CLOTH) {
        return is_whole_at(incident, &incident->clip->meshes[part->mesh], 0);
    }
    return part->moves ? first_placed_pose(incident) != NULL : is_usable(&part->pose);
}

static void add_node(struct incident *incident, const struct clip_part *part) {
    uint32_t node = incident->gltf.nodes.count;
    struct placement place = {.rotation = {0, 0, 0, 1}, .lost_from_step = -1};
    if (part->moves) {
        animate_pose(incident, node, &place);
    } else if (part->shape == CLIP_CLOTH) {
        animate_weights(incident, node);
    } else {
        follow(&place, &part->pose, 0);
    }
    add_mesh(incident, part, &place);
    struct buf *out = gltf_begin_item(&incident->gltf.nodes);
    json_put_string(out, "name", part->name);
    json_put_integer(out, "mesh", incident->gltf.meshes.count - 1);
    json_put_vector(out, "translation", place.translation);
    json_begin_array(out, "rotation");
    for (size_t i = 0; i < 4; i++) {
        json_put_number(out, NULL, place.rotation[i]);
    }
    json_end_array(out);
    double scale[3];
    if (find_scale(part, scale)) {
        json_put_vector(out, "scale", scale);
    }
    put_part_extras(out, part, &place);
    json_end_object(out);
}

static void add_part(struct incident *incident, const struct clip_part *part) {
    if (is_ever_placed(incident, part)) {
        add_node(incident, part);
    }
    incident->at.poses += part->moves;
    if (part->shape == CLIP_CLOTH) {
        incident->at.vertices += incident->clip->meshes[part->mesh].rows;
    }
}

/* It comes last, and turns the engine's z, which is up, into glTF's y. */
static void add_root(struct incident *incident) {
    uint32_t children = incident->gltf.nodes.count;
    struct buf *out = gltf_begin_item(&incident->gltf.nodes);
    json_put_string(out, "name", "simhealth");
    json_put_raw(out, "rotation", "[-0.7071067811865476,0,0,0.7071067811865476]");
    if (children > 0) {
        json_begin_array(out, "children");
        for (uint32_t i = 0; i < children; i++) {
            json_put_integer(out, NULL, i);
        }
        json_end_array(out);
    }
    json_end_object(out);
}

static double distance_m(const double pos_m[3]) {
    return is_near(pos_m) ? hypot(hypot(pos_m[0], pos_m[1]), pos_m[2]) : 0;
}

static double find_reach_m(const struct clip *clip) {
    const struct clip_step *last = &clip->steps[clip->step_count - 1];
    double reach_m = 0.01;
    size_t pose = 0;
    for (uint32_t i = 0; i < clip->part_count; i++) {
        const struct clip_part *part = &clip->parts[i];
        if (part->moves) {
            double size_m = size_of(part, 0) + size_of(part, 1) + size_of(part, 2);
            reach_m = larger(reach_m, distance_m(last->poses[pose].pos_m) + size_m);
            pose++;
        }
    }
    for (size_t i = 0, count = clip_count(clip).vertices; i < count; i++) {
        reach_m = larger(reach_m, distance_m(&last->vertices_m[3 * i]));
    }
    return reach_m;
}

static uint32_t count_capsules_at_fault(const struct clip *clip) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < clip->part_count; i++) {
        count += clip->parts[i].shape == CLIP_CAPSULE && clip->parts[i].side != CLIP_BYSTANDER;
    }
    return count;
}

/* ---- The scene ---- */

static void put_contacts(struct incident *incident, const struct clip_step *step, struct buf *out) {
    if (!step->has_contacts) {
        json_put_null(out, "contacts");
        return;
    }
    json_begin_array(out, "contacts");
    for (uint32_t i = 0; i < step->contact_count && gltf_has_room(&incident->gltf, out->size);
         i++) {
        const struct clip_contact *contact = &step->contacts[i];
        if (!is_near(contact->pos_m) || !is_near(contact->normal) || !isfinite(contact->depth_m)) {
            continue;
        }
        json_begin_object(out, NULL);
        json_put_string(out, "a", incident->clip->parts[contact->a].name);
        json_put_string(out, "b", incident->clip->parts[contact->b].name);
        json_put_vector(out, "pos_m", contact->pos_m);
        json_put_vector(out, "normal", contact->normal);
        json_put_number(out, "depth_m", contact->depth_m);
        json_put_number(out, "force_n", contact->force_n);
        json_end_object(out);
    }
    json_end_array(out);
}

static void put_scene_extras(struct incident *incident, const double origin_m[3],
                             const float *times, struct buf *out) {
    const struct clip *clip = incident->clip;
    json_begin_object(out, "extras");
    json_put_integer(out, "simhealth", CLIP_VERSION);
    json_put_string(out, "flag", clip->flag);
    json_put_number(out, "t_s", clip->steps[clip->step_count - 1].t_s);
    json_put_number(out, "slowed_by", slowed_by(clip));
    json_put_vector(out, "origin_m", origin_m);
    json_begin_array(out, "at_fault");
    for (uint32_t i = 0; i < clip->part_count; i++) {
        if (clip->parts[i].side != CLIP_BYSTANDER) {
            json_put_string(out, NULL, clip->parts[i].name);
        }
    }
    json_end_array(out);
    json_begin_array(out, "steps");
    for (uint32_t i = 0; i < clip->step_count; i++) {
        json_begin_object(out, NULL);
        json_put_number(out, "t_s", clip->steps[i].t_s);
        json_put_number(out, "time", times[i]);
        json_put_number(out, "depth_m", clip->steps[i].depth_m);
        put_contacts(incident, &clip->steps[i], out);
        json_end_object(out);
    }
    json_end_array(out);
    json_end_object(out);
}

static bool convert(const struct read_clip *read, struct buf *out, struct error *error) {
    const struct clip *clip = &read->clip;
    struct incident incident = {
        .clip = clip,
        .gltf.max_bytes = CLIP_MAX_BYTES,
        .reach_m = find_reach_m(clip),
        .has_coarse_capsules = count_capsules_at_fault(clip) > MOST_FINE_CAPSULES,
    };
    float times[CLIP_MAX_STEPS];
    find_times(clip, times);
    struct buf borrowed = {.data = (uint8_t *)times, .size = clip->step_count * sizeof *times};
    incident.times = gltf_add_accessor(&incident.gltf, GLTF_TIMES, &borrowed);
    for (uint32_t i = 0; i < clip->part_count && gltf_has_room(&incident.gltf, 0); i++) {
        add_part(&incident, &clip->parts[i]);
    }
    add_root(&incident);
    buf_free(&incident.geometries);
    table_free(&incident.geometry_at);

    struct buf document = {0};
    json_begin_object(&document, NULL);
    json_put_raw(&document, "asset",
                 "{\"version\":\"2.0\",\"generator\":\"simhealth " SIMHEALTH_VERSION "\"}");
    json_put_raw(&document, "materials", materials);
    json_put_integer(&document, "scene", 0);
    json_begin_array(&document, "scenes");
    json_begin_object(&document, NULL);
    json_begin_array(&document, "nodes");
    json_put_integer(&document, NULL, incident.gltf.nodes.count - 1);
    json_end_array(&document);
    put_scene_extras(&incident, read->origin_m, times, &document);
    json_end_object(&document);
    json_end_array(&document);
    bool ok = gltf_finish(&incident.gltf, &document, "incident", out, error);
    buf_free(&document);
    return ok;
}

bool clip_to_glb(const struct clip_files *files, struct buf *out, struct error *error) {
    struct read_clip read = {0};
    bool ok = clip_read(files, &read, error);
    if (ok) {
        ok = convert(&read, out, error);
    }
    read_clip_free(&read);
    return ok;
}
