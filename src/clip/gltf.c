#include "clip/gltf.h"

#include "base/minmax.h"

#include <assert.h>
#include <math.h>

/* glTF's own numbers. */
enum {
    COMPONENT_UINT32 = 5125,
    COMPONENT_FLOAT = 5126,
    TARGET_VERTICES = 34962,
    TARGET_INDICES = 34963,
};

static const struct {
    const char *type;
    uint32_t width;
    int target; /* 0 for an animation's */
    bool needs_bounds;
} layouts[] = {
    [GLTF_POSITIONS] = {"VEC3", 3, TARGET_VERTICES, true},
    [GLTF_NORMALS] = {"VEC3", 3, TARGET_VERTICES, false},
    [GLTF_INDICES] = {"SCALAR", 1, TARGET_INDICES, false},
    [GLTF_TIMES] = {"SCALAR", 1, 0, true},
    [GLTF_TRANSLATIONS] = {"VEC3", 3, 0, false},
    [GLTF_ROTATIONS] = {"VEC4", 4, 0, false},
    [GLTF_WEIGHTS] = {"SCALAR", 1, 0, false},
};

struct buf *gltf_begin_item(struct gltf_list *list) {
    if (list->count++ == 0) {
        json_begin_array(&list->json, NULL);
    }
    json_begin_object(&list->json, NULL);
    return &list->json;
}

bool gltf_has_room(struct gltf *gltf, size_t extra) {
    size_t used = gltf->numbers.size + gltf->nodes.json.size + gltf->meshes.json.size +
                  gltf->accessors.json.size + gltf->views.json.size;
    if (used + extra > gltf->max_bytes) {
        gltf->is_too_large = true;
    }
    return !gltf->is_too_large;
}

static void put_bound(struct buf *out, const char *key, float (*choose)(float, float),
                      const float *numbers, size_t count, size_t width) {
    json_begin_array(out, key);
    for (size_t column = 0; column < width; column++) {
        float bound = numbers[column];
        for (size_t i = column; i < count; i += width) {
            bound = choose(bound, numbers[i]);
        }
        json_put_number(out, NULL, bound);
    }
    json_end_array(out);
}

static void add_view(struct gltf *gltf, size_t size, int target) {
    struct buf *view = gltf_begin_item(&gltf->views);
    json_put_integer(view, "buffer", 0);
    json_put_integer(view, "byteOffset", (int64_t)(gltf->numbers.size - size));
    json_put_integer(view, "byteLength", (int64_t)size);
    if (target) {
        json_put_integer(view, "target", target);
    }
    json_end_object(view);
}

uint32_t gltf_add_accessor(struct gltf *gltf, enum gltf_data data, const struct buf *numbers) {
    gltf->numbers.failed |= numbers->failed;
    if (gltf->numbers.failed || !gltf_has_room(gltf, numbers->size)) {
        return 0;
    }
    size_t count = numbers->size / sizeof(float);
    uint32_t width = layouts[data].width;
    assert(count > 0 && count % width == 0);
    float *copy = buf_extend(&gltf->numbers, numbers->size);
    if (!copy) {
        return 0;
    }
    memcpy(copy, numbers->data, numbers->size);
    for (size_t i = 0; data != GLTF_INDICES && i < count; i++) {
        if (!isfinite(copy[i])) {
            copy[i] = 0;
        }
    }
    add_view(gltf, numbers->size, layouts[data].target);
    struct buf *accessor = gltf_begin_item(&gltf->accessors);
    json_put_integer(accessor, "bufferView", gltf->views.count - 1);
    json_put_integer(accessor, "componentType",
                     data == GLTF_INDICES ? COMPONENT_UINT32 : COMPONENT_FLOAT);
    json_put_integer(accessor, "count", (int64_t)(count / width));
    json_put_string(accessor, "type", layouts[data].type);
    if (layouts[data].needs_bounds) {
        put_bound(accessor, "min", fminf, copy, count, width);
        put_bound(accessor, "max", fmaxf, copy, count, width);
    }
    json_end_object(accessor);
    return gltf->accessors.count - 1;
}

void gltf_animate(struct gltf *gltf, uint32_t node, const char *path, uint32_t times,
                  uint32_t values) {
    struct buf *sampler = gltf_begin_item(&gltf->samplers);
    json_put_integer(sampler, "input", times);
    json_put_integer(sampler, "output", values);
    json_end_object(sampler);
    struct buf *channel = gltf_begin_item(&gltf->channels);
    json_put_integer(channel, "sampler", gltf->samplers.count - 1);
    json_begin_object(channel, "target");
    json_put_integer(channel, "node", node);
    json_put_string(channel, "path", path);
    json_end_object(channel);
    json_end_object(channel);
}

/* glTF allows no empty list. */
static void move_list(struct buf *document, const char *key, struct gltf_list *list) {
    if (list->count > 0) {
        json_end_array(&list->json);
        json_put_raw(document, key, buf_text(&list->json));
    }
    document->failed |= list->json.failed;
    buf_free(&list->json);
}

static void end_document(struct gltf *gltf, struct buf *document, const char *animation) {
    move_list(document, "nodes", &gltf->nodes);
    move_list(document, "meshes", &gltf->meshes);
    move_list(document, "accessors", &gltf->accessors);
    move_list(document, "bufferViews", &gltf->views);
    if (gltf->channels.count > 0) {
        json_begin_array(document, "animations");
        json_begin_object(document, NULL);
        json_put_string(document, "name", animation);
        move_list(document, "samplers", &gltf->samplers);
        move_list(document, "channels", &gltf->channels);
        json_end_object(document);
        json_end_array(document);
    }
    if (gltf->numbers.size > 0) {
        json_begin_array(document, "buffers");
        json_begin_object(document, NULL);
        json_put_integer(document, "byteLength", (int64_t)gltf->numbers.size);
        json_end_object(document);
        json_end_array(document);
    }
    json_end_object(document);
    buf_put(document, "   ", -document->size % 4);
}

static void put_chunk(struct buf *out, const char type[4], const struct buf *chunk) {
    if (chunk->size > 0) {
        buf_put_u32(out, (uint32_t)chunk->size);
        buf_put(out, type, 4);
        buf_put(out, chunk->data, chunk->size);
    }
    out->failed |= chunk->failed;
}

bool gltf_finish(struct gltf *gltf, struct buf *document, const char *animation, struct buf *out,
                 struct error *error) {
    assert(out->size == 0);
    end_document(gltf, document, animation);
    if (!gltf_has_room(gltf, document->size)) {
        buf_free(&gltf->numbers);
        return error_set(error, ERROR_BAD_CLIP, "as glTF it would take more than %zu MiB",
                         gltf->max_bytes >> 20);
    }
    buf_put(out, "glTF", 4);
    buf_put_u32(out, 2);
    buf_put_u32(out, 0);
    put_chunk(out, "JSON", document);
    put_chunk(out, "BIN", &gltf->numbers);
    buf_free(&gltf->numbers);
    if (!buf_check(out, error)) {
        return false;
    }
    uint32_t size = (uint32_t)out->size;
    memcpy(out->data + 8, &size, sizeof size);
    return true;
}
