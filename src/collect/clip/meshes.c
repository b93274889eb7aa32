/* A clip's triangles and heights, from the model's. It is slow, so it is done only when they are
 * new.
 */
#include "collect/clip/draft.h"

#include <stdlib.h>

/* Rows of one of the model's arrays. */
struct rows_of {
    const struct array *array;
    int64_t first;
    int64_t count;
};

static bool is_whole(struct rows_of rows) {
    return array_has(rows.array) && rows.first >= 0 && rows.count > 0 && rows.count <= INT32_MAX &&
           (uint64_t)rows.first + (uint64_t)rows.count <= rows.array->rows;
}

static struct rows_of rows_at(const struct array *array, const struct array *addresses,
                              const struct array *counts, int64_t id) {
    return (struct rows_of){array, array_integer_or(addresses, 0, id, -1),
                            array_integer_or(counts, 0, id, 0)};
}

/* A surface with no thickness to measure counts no vertices, but its faces may still name some. */
static struct rows_of vertices_of(const struct model_arrays *model, int64_t mesh) {
    struct rows_of rows =
        rows_at(&model->mesh_vert, &model->mesh_vertadr, &model->mesh_vertnum, mesh);
    if (rows.count == 0 && rows.first >= 0) {
        rows.count = (int64_t)model->mesh_vert.rows - rows.first;
    }
    return rows;
}

static struct rows_of faces_of(const struct model_arrays *model, int64_t mesh) {
    return rows_at(&model->mesh_face, &model->mesh_faceadr, &model->mesh_facenum, mesh);
}

/* A graph has its two counts, three numbers for each vertex and face, and then the faces' corners.
 */
static struct rows_of hull_corners_of(const struct model_arrays *model, int64_t mesh) {
    int64_t graph = (int32_t)array_integer_or(&model->mesh_graphadr, 0, mesh, -1);
    if (graph < 0) {
        return (struct rows_of){&model->mesh_graph, -1, 0};
    }
    int64_t vertices = (int32_t)array_integer_or(&model->mesh_graph, 0, graph, 0);
    int64_t faces = (int32_t)array_integer_or(&model->mesh_graph, 0, graph + 1, 0);
    return (struct rows_of){&model->mesh_graph, graph + 2 + 3 * vertices + 3 * faces, 3 * faces};
}

static struct rows_of flex_corners_of(const struct model_arrays *model, uint32_t flex) {
    struct rows_of corners =
        rows_at(&model->flex_elem, &model->flex_elemdataadr, &model->flex_elemnum, flex);
    corners.count =
        (int32_t)corners.count * (1 + (array_integer(&model->flex_dim, 0, flex, 0) & 3));
    return corners;
}

bool mesh_origin_of_solid(const struct model_arrays *model, int64_t mesh, bool is_convex,
                          struct mesh_origin *out) {
    *out = (struct mesh_origin){FROM_FACES, (uint32_t)mesh};
    if (is_convex && is_whole(hull_corners_of(model, mesh))) {
        out->kind = FROM_HULL;
    }
    return is_whole(vertices_of(model, mesh)) &&
           (out->kind == FROM_HULL || is_whole(faces_of(model, mesh)));
}

bool mesh_origin_of_flex(const struct model_arrays *model, uint32_t flex, struct mesh_origin *out) {
    *out = (struct mesh_origin){FROM_FLEX, flex};
    int64_t dimensions = array_integer(&model->flex_dim, 0, flex, 0);
    return dimensions >= 1 && dimensions <= 3 && is_whole(flex_corners_of(model, flex)) &&
           is_whole(
               rows_at(&model->flex_vertbodyid, &model->flex_vertadr, &model->flex_vertnum, flex));
}

/* A mesh, and the arrays that it will point to. */
struct made_mesh {
    struct clip_mesh mesh;
    struct buf numbers;
    struct buf corners;
};

/* One that is out of range becomes the first. */
static uint32_t corner_at(struct rows_of corners, int64_t row, size_t column, int64_t vertices) {
    int64_t vertex = array_integer(corners.array, 0, (size_t)(corners.first + row), column);
    return vertex >= 0 && vertex < vertices ? (uint32_t)vertex : 0;
}

/* It keeps only the vertices that the faces use, which for a hull may be few. */
static void make_solid(const struct model_arrays *model, struct mesh_origin origin,
                       struct made_mesh *made) {
    struct rows_of vertices = vertices_of(model, origin.id);
    bool is_hull = origin.kind == FROM_HULL;
    struct rows_of corners =
        is_hull ? hull_corners_of(model, origin.id) : faces_of(model, origin.id);
    size_t columns = is_hull ? 1 : 3;
    uint32_t *places = calloc((size_t)vertices.count + 1, sizeof *places); /* from 1 */
    made->mesh = (struct clip_mesh){.kind = CLIP_SOLID, .columns = 3};
    made->corners.failed = !places;
    for (size_t i = 0; places && i < (size_t)corners.count * columns; i++) {
        uint32_t vertex = corner_at(corners, (int64_t)(i / columns), i % columns, vertices.count);
        if (!places[vertex]) {
            places[vertex] = ++made->mesh.rows;
            double at[3];
            array_reals(vertices.array, 0, (size_t)vertices.first + vertex, 3, at);
            float stored[] = {(float)at[0], (float)at[1], (float)at[2]};
            buf_put(&made->numbers, stored, sizeof stored);
        }
        buf_put_u32(&made->corners, places[vertex] - 1);
    }
    free(places);
}

static uint64_t face_key(const uint32_t face[3]) {
    uint32_t sorted[] = {smaller(face[0], smaller(face[1], face[2])), face[0] + face[1] + face[2],
                         larger(face[0], larger(face[1], face[2]))};
    return hash_bytes(sorted, sizeof sorted);
}

/* Replaces tetrahedra with their surface, which is the faces that only one of them has. */
static void keep_surface(struct buf *corners) {
    static const size_t sides[4][3] = {{0, 2, 1}, {0, 1, 3}, {1, 2, 3}, {0, 3, 2}};
    struct table uses = {0};
    struct buf surface = {.failed = corners->failed};
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < corners->size / sizeof(uint32_t) / 4 * 4; i++) {
            const uint32_t *solid = (const uint32_t *)corners->data + i / 4 * 4;
            const size_t *side = sides[i % 4];
            uint32_t face[] = {solid[side[0]], solid[side[1]], solid[side[2]]};
            uint32_t is_shared = table_get(&uses, face_key(face));
            if (pass == 0) {
                surface.failed |= !table_put(&uses, face_key(face), is_shared != TABLE_NONE);
            } else if (!is_shared || i == 0) {
                buf_put(&surface, face, sizeof face);
            }
        }
    }
    table_free(&uses);
    buf_free(corners);
    *corners = surface;
}

static void make_flex(const struct model_arrays *model, uint32_t flex, struct made_mesh *made) {
    struct rows_of corners = flex_corners_of(model, flex);
    int64_t dimensions = array_integer(&model->flex_dim, 0, flex, 0);
    int64_t vertices = array_integer(&model->flex_vertnum, 0, flex, 0);
    made->mesh.kind = dimensions == 1 ? CLIP_ROPE : CLIP_SHEET;
    made->mesh.rows = (uint32_t)vertices;
    for (int64_t i = 0; i < corners.count; i++) {
        buf_put_u32(&made->corners, corner_at(corners, i, 0, vertices));
    }
    if (dimensions == 3) {
        keep_surface(&made->corners);
    }
}

static void make_mesh(const struct model_cache *cache, struct mesh_origin origin,
                      struct made_mesh *made) {
    if (origin.kind == FROM_HEIGHTS) {
        const struct heightfield *field = &cache->heightfields[origin.id];
        made->mesh =
            (struct clip_mesh){CLIP_HEIGHTS, field->rows, field->columns, 0, field->heights, NULL};
        return;
    }
    if (origin.kind == FROM_FLEX) {
        make_flex(&cache->model, origin.id, made);
    } else {
        make_solid(&cache->model, origin, made);
    }
    size_t corner_count = made->corners.size / sizeof(uint32_t);
    made->mesh.element_count = (uint32_t)(corner_count / clip_corners_each(&made->mesh));
    made->mesh.numbers = (const float *)made->numbers.data;
    made->mesh.corners = (const uint32_t *)made->corners.data;
}

void draft_put_meshes(struct buf *out, const struct clip_draft *draft) {
    const struct mesh_origin *origins = (const struct mesh_origin *)draft->origins.data;
    clip_begin_meshes(out, draft->clip.mesh_count);
    for (uint32_t i = 0; i < draft->clip.mesh_count; i++) {
        struct made_mesh made = {0};
        make_mesh(draft->frame.world->cache, origins[i], &made);
        out->failed |= made.numbers.failed || made.corners.failed;
        clip_put_mesh(out, &made.mesh);
        buf_free(&made.numbers);
        buf_free(&made.corners);
    }
}
