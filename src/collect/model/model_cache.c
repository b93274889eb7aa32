#include "collect/model/model_cache.h"

#include "base/buf.h"

/* Follows a column of body indices, staying where it is if the column has no answer. */
static uint32_t related_body(const struct scenery *scenery, const struct array *column,
                             uint32_t body) {
    int64_t related = array_integer_or(column, 0, body, body);
    return (uint64_t)related < scenery->body_count ? (uint32_t)related : body;
}

static void read_bodies(struct scenery *scenery) {
    const struct model_arrays *model = &scenery->model;
    for (uint32_t body = 0; body < scenery->body_count; body++) {
        uint32_t weld = related_body(scenery, &model->body_weldid, body);
        bool mocap = array_integer_or(&model->body_mocapid, 0, weld, -1) >= 0;
        uint32_t root = related_body(scenery, &model->body_rootid, body);
        scenery->bodies[body] = (struct body_facts){
            .root = root,
            .on_mocap = array_integer_or(&model->body_mocapid, 0, root, -1) >= 0,
            .has_dofs =
                weld != 0 && !mocap && array_integer_or(&model->body_dofnum, 0, weld, 1) > 0,
        };
    }
}

static void read_geoms(struct scenery *scenery, struct filter_geom *filter) {
    const struct model_arrays *model = &scenery->model;
    for (uint32_t geom = 0; geom < scenery->geom_count; geom++) {
        uint32_t body = (uint32_t)array_integer(&model->geom_bodyid, 0, geom, 0);
        uint32_t weld = related_body(scenery, &model->body_weldid, body);
        uint32_t parent = array_has(&model->body_parentid)
                              ? related_body(scenery, &model->body_parentid, weld)
                              : 0;
        scenery->geoms[geom].body = body;
        scenery->open_masks[geom] = 1;
        filter[geom] = (struct filter_geom){
            .body = body,
            .weld = weld,
            .parent_weld = related_body(scenery, &model->body_weldid, parent),
            .has_dofs = scenery->bodies[body].has_dofs,
            .moves = scenery->bodies[body].has_dofs || scenery->bodies[body].on_mocap,
        };
    }
}

static uint32_t read_pairs(struct scenery *scenery, uint32_t (*pairs)[2]) {
    const struct model_arrays *model = &scenery->model;
    uint32_t count = 0;
    for (int64_t i = 0; (size_t)i < model->pair_geom1.rows; i++) {
        int64_t a = array_integer_or(&model->pair_geom1, 0, i, -1);
        int64_t b = array_integer_or(&model->pair_geom2, 0, i, -1);
        if ((uint64_t)a < scenery->geom_count && (uint64_t)b < scenery->geom_count) {
            pairs[count][0] = (uint32_t)a;
            pairs[count++][1] = (uint32_t)b;
            scenery->geoms[a].in_pair = scenery->geoms[b].in_pair = true;
            scenery->pairs_have_gaps |= array_real_or(&model->pair_gap, 0, i, 0) > 0;
        }
    }
    return count;
}

static uint32_t read_excludes(const struct scenery *scenery, uint32_t (*excludes)[2]) {
    const struct array *signatures = &scenery->model.exclude_signature;
    uint32_t count = 0;
    for (int64_t i = 0; (size_t)i < signatures->rows; i++) {
        uint32_t signature = (uint32_t)array_integer_or(signatures, 0, i, 0);
        excludes[count][0] = signature >> 16;
        excludes[count][1] = signature & 0xffff;
        count +=
            excludes[count][0] < scenery->body_count && excludes[count][1] < scenery->body_count;
    }
    return count;
}

static bool read_model(struct scenery *scenery, const struct engine *engine) {
    const struct model_arrays *model = &scenery->model;
    struct filter_geom *geoms = calloc(scenery->geom_count + 1, sizeof *geoms);
    uint32_t(*pairs)[2] = calloc(model->pair_geom1.rows + 1, sizeof *pairs);
    uint32_t(*excludes)[2] = calloc(model->exclude_signature.rows + 1, sizeof *excludes);
    if (geoms && pairs && excludes) {
        read_bodies(scenery);
        read_geoms(scenery, geoms);
        struct filter_source source = {
            .geoms = geoms,
            .geom_count = scenery->geom_count,
            .excluded_bodies = excludes,
            .excluded_count = read_excludes(scenery, excludes),
            .explicit_geoms = pairs,
            .explicit_count = read_pairs(scenery, pairs),
        };
        struct filter_switches switches = scenery_switches(scenery, engine, 0);
        if (model->geom_contype.worlds > 1 || model->geom_conaffinity.worlds > 1) {
            switches.contype = scenery->open_masks; /* the first world cannot speak for the rest */
        }
        scenery->sweep = sweep_new(&source, &switches);
    }
    free(geoms);
    free(pairs);
    free(excludes);
    return scenery->sweep != NULL;
}

struct scenery *scenery_new(const struct model_arrays *model, const struct engine *engine) {
    struct scenery *scenery = calloc(1, sizeof *scenery);
    if (!scenery) {
        return NULL;
    }
    scenery->model = *model;
    scenery->geom_count = (uint32_t)model->geom_type.rows;
    scenery->part_count = scenery->geom_count + (uint32_t)model->flex_dim.rows;
    scenery->body_count = (uint32_t)model->body_weldid.rows;
    scenery->geoms = calloc(scenery->geom_count + 1, sizeof *scenery->geoms);
    scenery->bodies = calloc(scenery->body_count + 1, sizeof *scenery->bodies);
    scenery->open_masks = calloc(scenery->geom_count + 1, sizeof *scenery->open_masks);
    scenery->meshes = calloc(2 * model->mesh_vertadr.rows + 1, sizeof(struct mesh *));
    scenery->heightfields = calloc(model->hfield_size.rows + 1, sizeof *scenery->heightfields);
    if (!scenery->geoms || !scenery->bodies || !scenery->open_masks || !scenery->meshes ||
        !scenery->heightfields || !read_model(scenery, engine)) {
        scenery_free(scenery);
        return NULL;
    }
    return scenery;
}

void scenery_free(struct scenery *scenery) {
    if (!scenery) {
        return;
    }
    for (size_t i = 0; scenery->meshes && i < 2 * scenery->model.mesh_vertadr.rows; i++) {
        if (scenery->meshes[i]) {
            mesh_free(scenery->meshes[i]);
        }
    }
    if (scenery->sweep) {
        sweep_free(scenery->sweep);
    }
    free(scenery->geoms);
    free(scenery->bodies);
    free(scenery->open_masks);
    free(scenery->meshes);
    free(scenery->heightfields);
    free(scenery);
}

static const int32_t *masks(const struct scenery *scenery, const struct array *array,
                            uint32_t world) {
    return array_has(array) ? array_row(array, world, 0) : scenery->open_masks;
}

struct filter_switches scenery_switches(const struct scenery *scenery, const struct engine *engine,
                                        uint32_t world) {
    int64_t disabled = array_integer_or(&scenery->model.disableflags, world, 0, 0);
    return (struct filter_switches){
        .contype = masks(scenery, &scenery->model.geom_contype, world),
        .conaffinity = masks(scenery, &scenery->model.geom_conaffinity, world),
        .contacts_off = disabled & (engine->disable_contact | engine->disable_constraint),
        .parent_filter_off = disabled & engine->disable_filterparent,
    };
}

bool scenery_geom_collides(const struct scenery *scenery, uint32_t world, uint32_t geom) {
    return scenery->geoms[geom].in_pair ||
           masks(scenery, &scenery->model.geom_contype, world)[geom] ||
           masks(scenery, &scenery->model.geom_conaffinity, world)[geom];
}

/* `count` rows from `start`, or NULL if they are not all there. */
static const void *slice(const struct array *array, int64_t start, int64_t count) {
    bool inside = array_has(array) && start >= 0 && count > 0 && count <= UINT32_MAX &&
                  (uint64_t)start + (uint64_t)count <= array->rows;
    return inside ? array_row(array, 0, (size_t)start) : NULL;
}

/* A mesh's graph is two counts, an edge address for each hull vertex, then those vertices. */
static void find_hull(const struct model_arrays *model, int64_t mesh, struct mesh_source *source) {
    int64_t graph = array_integer_or(&model->mesh_graphadr, 0, mesh, -1);
    int64_t count = array_integer_or(&model->mesh_graph, 0, graph, 0);
    source->hull_vertices = count > 0 ? slice(&model->mesh_graph, graph + 2 + count, count) : NULL;
    source->hull_vertex_count = source->hull_vertices ? (uint32_t)count : 0;
}

static void find_faces(const struct model_arrays *model, int64_t mesh, struct mesh_source *source) {
    int64_t count = array_integer_or(&model->mesh_facenum, 0, mesh, 0);
    source->faces =
        slice(&model->mesh_face, array_integer_or(&model->mesh_faceadr, 0, mesh, -1), count);
    source->face_count = source->faces ? (uint32_t)count : 0;
}

static bool make_mesh(struct scenery *scenery, enum shape_kind kind, int64_t index,
                      struct shape *out) {
    const struct model_arrays *model = &scenery->model;
    int64_t count = array_integer_or(&model->mesh_vertnum, 0, index, 0);
    struct mesh_source source = {
        .vertices =
            slice(&model->mesh_vert, array_integer_or(&model->mesh_vertadr, 0, index, -1), count),
        .vertex_count = (uint32_t)count,
    };
    if (!source.vertices) {
        return true;
    }
    struct mesh **mesh = &scenery->meshes[2 * index + (kind == SHAPE_SDF)];
    if (!*mesh) {
        find_hull(model, index, &source);
        if (kind == SHAPE_SDF) {
            find_faces(model, index, &source);
        }
        *mesh = mesh_new(&source);
        if (!*mesh) {
            return false;
        }
    }
    *out = shape_mesh(kind, *mesh);
    return true;
}

static void make_heightfield(struct scenery *scenery, int64_t index, struct shape *out) {
    const struct model_arrays *model = &scenery->model;
    int64_t rows = array_integer_or(&model->hfield_nrow, 0, index, 0);
    int64_t columns = array_integer_or(&model->hfield_ncol, 0, index, 0);
    if ((uint64_t)index >= model->hfield_size.rows || rows < 2 || rows > INT32_MAX || columns < 2 ||
        columns > INT32_MAX) {
        return;
    }
    struct heightfield *field = &scenery->heightfields[index];
    field->heights = slice(&model->hfield_data, array_integer_or(&model->hfield_adr, 0, index, -1),
                           rows * columns);
    field->rows = (uint32_t)rows;
    field->columns = (uint32_t)columns;
    array_reals(&model->hfield_size, 0, (size_t)index, COUNT_OF(field->size), field->size);
    if (field->heights) {
        *out = shape_heightfield(field);
    }
}

/* What cannot be measured is left as a plane, which has no width and is never crossed. */
bool scenery_make_shape(struct scenery *scenery, uint32_t world, uint32_t geom, struct shape *out) {
    const struct model_arrays *model = &scenery->model;
    int64_t type = array_integer(&model->geom_type, world, geom, 0);
    int64_t asset = array_integer_or(&model->geom_dataid, world, geom, -1);
    enum shape_kind kind = (uint64_t)type <= SHAPE_SDF ? (enum shape_kind)type : SHAPE_PLANE;
    double size[3];
    array_reals(&model->geom_size, world, geom, 3, size);
    *out = shape_primitive(kind, size);
    if (kind == SHAPE_HEIGHTFIELD) {
        make_heightfield(scenery, asset, out);
    }
    bool meshed = (kind == SHAPE_MESH || kind == SHAPE_SDF);
    return !meshed || !scenery_geom_collides(scenery, world, geom) ||
           make_mesh(scenery, kind, asset, out);
}
