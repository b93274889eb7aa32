#include "fuzz/fuzz.h"

#include "base/json.h"
#include "base/minmax.h"
#include "clip/clip.h"

static void take(struct cursor *cursor, size_t size, struct buf *out) {
    size = smaller(size, cursor->left);
    buf_put(out, cursor_bytes(cursor, size), size);
}

/* The sizes of the meshes and the shapes, and then a clip's three attachments. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct cursor cursor = {.at = data, .left = size};
    uint32_t mesh_bytes = cursor_u32(&cursor);
    uint32_t shape_bytes = cursor_u32(&cursor);
    if (cursor.failed) {
        return 0;
    }
    struct clip_files files = {0};
    take(&cursor, mesh_bytes, &files.meshes);
    take(&cursor, shape_bytes, &files.shapes);
    take(&cursor, cursor.left, &files.steps);
    struct buf glb = {0};
    struct error error;
    if (clip_to_glb(&files, &glb, &error)) {
        require(load_u32(glb.data + 8) == glb.size && glb.size % 4 == 0);
        cJSON *document = json_parse((const char *)glb.data + 20, load_u32(glb.data + 12), &error);
        require(document != NULL);
        cJSON_Delete(document);
    } else {
        require(error.code == ERROR_BAD_CLIP);
    }
    buf_free(&glb);
    buf_free(&files.meshes);
    buf_free(&files.shapes);
    buf_free(&files.steps);
    return 0;
}
