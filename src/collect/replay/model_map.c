/*
 * An mjModel is its sizes, then its options, then pointers to arrays that all lie in one buffer.
 * The file has the same in the same order, but without the padding. To learn where each part goes,
 * a copy of the struct is saved whose options are numbered tags, and whose arrays all start with a
 * 1 and go on with zeros.
 */
#include "collect/replay/model_map.h"

#include "collect/replay/format.h"

#include <stdlib.h>

/* No mjModel is near this large. */
#define STRUCT_MAX_BYTES ((size_t)16384)
#define OPTION_TAG 0xa5c30000U
#define NOT_SAVED UINT32_MAX
/* A smaller array is not worth treating as bulk. */
#define BULK_MIN_BYTES 1024

/* Offsets in an mjModel. */
struct model_struct {
    const uint8_t *start;
    size_t options;
    size_t pointers; /* the first is to the buffer itself */
    size_t end;      /* of the pointers */
};

struct saved_array {
    size_t pointer;   /* its offset in the struct */
    size_t in_buffer; /* the offset of its bytes */
    size_t size;
};

static const uint8_t *pointer_at(const struct model_struct *model, size_t offset) {
    const uint8_t *pointer;
    memcpy((void *)&pointer, model->start + offset, sizeof pointer);
    return pointer;
}

/* Huge for one that lies before the buffer. */
static size_t offset_in_buffer(const struct model_struct *model, size_t offset) {
    return (uintptr_t)pointer_at(model, offset) - (uintptr_t)pointer_at(model, model->pointers);
}

static bool are_near(const void *a, const void *b, size_t bytes) {
    return larger((uintptr_t)a, (uintptr_t)b) - smaller((uintptr_t)a, (uintptr_t)b) <= bytes;
}

/* Finds the pointers as the run of them around one that is known. */
static bool find_struct(const struct collect_instance *instance, struct model_struct *model) {
    const struct array *known = &instance->model_arrays.geom_type;
    size_t buffer_bytes = instance->memory.buffer_bytes;
    model->start = instance->memory.address;
    model->options = (uintptr_t)instance->model_arrays.timestep.data - (uintptr_t)model->start;
    if (!model->start || known->rows == 0 || model->options >= STRUCT_MAX_BYTES) {
        return false;
    }
    size_t at = model->options;
    while (pointer_at(model, at) != known->data) {
        at += sizeof(void *);
        if (at >= STRUCT_MAX_BYTES) {
            return false;
        }
    }
    model->pointers = model->end = at;
    while (
        model->pointers > model->options &&
        are_near(pointer_at(model, model->pointers - sizeof(void *)), known->data, buffer_bytes)) {
        model->pointers -= sizeof(void *);
    }
    while (model->end < STRUCT_MAX_BYTES && offset_in_buffer(model, model->end) <= buffer_bytes) {
        model->end += sizeof(void *);
    }
    /* The buffer's address comes twice, since it is also the first array's. */
    return offset_in_buffer(model, model->pointers + sizeof(void *)) == 0;
}

struct saving {
    void (*save)(const void *model, const char *path, void *buffer, int64_t size);
    const void *model;
    struct buf *out;
};

static void call_save(void *context) {
    const struct saving *saving = context;
    saving->save(saving->model, NULL, saving->out->data, (int64_t)saving->out->size);
}

/* `saving->model` has the sizes of the instance's model. */
static bool save(const struct engine *engine, const struct collect_instance *instance,
                 struct saving *saving, struct error *error) {
    int size = engine->size_model(instance->model);
    if (size <= 0) {
        return error_set(error, ERROR_TOO_LARGE, "the model is too large");
    }
    buf_clear(saving->out);
    void *bytes = buf_extend(saving->out, (size_t)size);
    if (!bytes) {
        return error_no_memory(error);
    }
    memset(bytes, 0, (size_t)size);
    return engine_guard(call_save, saving, error);
}

static bool save_marked(const struct engine *engine, const struct collect_instance *instance,
                        const struct model_struct *model, struct buf *out, struct error *error) {
    uint8_t *marked_array = calloc(instance->memory.buffer_bytes, 1);
    if (!marked_array) {
        return error_no_memory(error);
    }
    marked_array[0] = 1;
    /* All the rest become pointers, so that none is missed even if the struct goes on. */
    const uint8_t *copy[STRUCT_MAX_BYTES / sizeof(void *)];
    for (size_t i = 0; i < COUNT_OF(copy); i++) {
        copy[i] = marked_array;
    }
    memcpy((void *)copy, model->start, model->options);
    for (size_t at = model->options; at < model->pointers; at += sizeof(uint32_t)) {
        uint32_t tag = OPTION_TAG + (uint32_t)at;
        memcpy((uint8_t *)copy + at, &tag, sizeof tag);
    }
    struct saving saving = {instance->memory.save, (const void *)copy, out};
    bool ok = save(engine, instance, &saving, error);
    free(marked_array);
    return ok;
}

static int by_place_in_buffer(const void *left, const void *right) {
    const struct saved_array *a = left;
    const struct saved_array *b = right;
    if (a->in_buffer != b->in_buffer) {
        return a->in_buffer < b->in_buffer ? -1 : 1;
    }
    return a->pointer < b->pointer ? -1 : 1;
}

/* An empty array has the address of the next one, or of the buffer's end. */
static size_t list_arrays(const struct model_struct *model, size_t buffer_bytes, struct buf *out) {
    for (size_t at = model->pointers; at < model->end; at += sizeof(void *)) {
        struct saved_array array = {.pointer = at, .in_buffer = offset_in_buffer(model, at)};
        buf_put(out, &array, sizeof array);
    }
    if (out->failed) {
        return 0;
    }
    struct saved_array *arrays = (struct saved_array *)out->data;
    size_t listed = out->size / sizeof *arrays;
    size_t count = 0;
    qsort(arrays, listed, sizeof *arrays, by_place_in_buffer);
    for (size_t i = 0; i < listed; i++) {
        size_t next = i + 1 < listed ? arrays[i + 1].in_buffer : buffer_bytes;
        if (next > arrays[i].in_buffer) {
            arrays[count] = arrays[i];
            arrays[count].size = next - arrays[i].in_buffer;
            count++;
        }
    }
    out->size = count * sizeof *arrays;
    return count;
}

/* Leaves the head empty if the marks are not as expected. */
static void read_marks(struct model_layout *layout, const struct model_struct *model,
                       size_t buffer_bytes, const struct buf *marked) {
    size_t count = list_arrays(model, buffer_bytes, &layout->arrays);
    struct saved_array *arrays = (struct saved_array *)layout->arrays.data;
    size_t end = marked->size;
    while (count-- > 0) {
        const uint8_t *mark = memrchr(marked->data, 1, end);
        if (!mark || (size_t)(marked->data + end - mark) > arrays[count].size) {
            return;
        }
        arrays[count].size = (size_t)(marked->data + end - mark);
        end -= arrays[count].size;
    }
    if (end > STRUCT_MAX_BYTES) {
        return;
    }
    for (size_t at = model->options; at < model->pointers; at += sizeof(uint32_t)) {
        uint32_t tag = OPTION_TAG + (uint32_t)at;
        const uint8_t *found = memmem(marked->data, end, &tag, sizeof tag);
        buf_put_u32(&layout->options, found ? (uint32_t)(found - marked->data) : NOT_SAVED);
    }
    if (!layout->arrays.failed && !layout->options.failed) {
        buf_put(&layout->head, marked->data, end);
    }
}

static void add_span(struct model_map *map, struct span span) {
    if (span.size > 0) {
        buf_put(&map->spans, &span, sizeof span);
    }
}

/* The first run of BVH rows that belong to meshes. The compiler puts them all together. */
static void find_mesh_rows(const struct bulk_arrays *bulk, size_t *first, size_t *end) {
    *first = *end = 0;
    for (int64_t mesh = 0; (size_t)mesh < bulk->mesh_bvhadr.rows; mesh++) {
        int64_t start = array_integer_or(&bulk->mesh_bvhadr, 0, mesh, -1);
        int64_t count = array_integer_or(&bulk->mesh_bvhnum, 0, mesh, 0);
        if (start < 0 || count <= 0) {
            continue;
        }
        if (*end == 0) {
            *first = *end = (size_t)start;
        }
        if ((size_t)start == *end) {
            *end += (size_t)count;
        }
    }
}

#define BULK_ROW(name, kind, reading) {offsetof(struct bulk_arrays, name), kind, reading},

static const struct bulk_row {
    size_t offset;
    enum bulk_kind kind;
    enum bulk_reading reading;
} bulk_rows[] = {BULK_ARRAYS(BULK_ROW)};

/* Adds an array as three spans: what comes before its bulk, the bulk, and what comes after. */
static void add_array(struct model_map *map, const struct bulk_arrays *bulk, struct span whole) {
    struct span middle = {.key = whole.key + 1, .is_bulk = true};
    size_t before = 0;
    for (size_t i = 0; whole.size >= BULK_MIN_BYTES && i < COUNT_OF(bulk_rows); i++) {
        const struct array *array = (const void *)((const char *)bulk + bulk_rows[i].offset);
        if (array->rows == 0 || array->data != whole.bytes) {
            continue;
        }
        middle.kind = bulk_rows[i].kind;
        middle.reading = bulk_rows[i].reading;
        middle.size = whole.size;
        if (bulk_rows[i].reading == READ_MESH_SAMPLES) {
            size_t first;
            size_t end;
            find_mesh_rows(bulk, &first, &end);
            before = smaller(first * array->row_stride, whole.size);
            middle.size = smaller(end * array->row_stride, whole.size) - before;
        }
    }
    middle.bytes = whole.bytes + before;
    add_span(map, (struct span){.bytes = whole.bytes, .size = before, .key = whole.key});
    add_span(map, middle);
    add_span(map, (struct span){.bytes = middle.bytes + middle.size,
                                .size = whole.size - before - middle.size,
                                .key = whole.key + 2});
}

static bool map_memory(struct model_map *map, const struct model_layout *layout,
                       const struct model_struct *model, const struct bulk_arrays *bulk,
                       struct error *error) {
    struct buf *head = &map->own_bytes;
    buf_clear(head);
    buf_clear(&map->spans);
    buf_put(head, layout->head.data, layout->head.size);
    if (!buf_check(head, error)) {
        return false;
    }
    for (size_t at = 0; at < layout->options.size; at += sizeof(uint32_t)) {
        uint32_t place = load_u32(layout->options.data + at);
        if (place != NOT_SAVED) {
            memcpy(head->data + place, model->start + model->options + at, sizeof(uint32_t));
        }
    }
    add_span(map, (struct span){.bytes = head->data, .size = head->size});
    const struct saved_array *arrays = (const struct saved_array *)layout->arrays.data;
    for (size_t i = 0; i < layout->arrays.size / sizeof *arrays; i++) {
        struct span whole = {.bytes = pointer_at(model, arrays[i].pointer),
                             .size = arrays[i].size,
                             .key = (uint32_t)arrays[i].pointer};
        add_array(map, bulk, whole);
    }
    return buf_check(&map->spans, error);
}

static bool is_same_as_saved(const struct model_map *map, const struct buf *saved) {
    struct cursor file = {.at = saved->data, .left = saved->size};
    for (const struct span *span = model_map_begin(map); span < model_map_end(map); span++) {
        const uint8_t *bytes = cursor_bytes(&file, span->size);
        if (!bytes || memcmp(bytes, span->bytes, span->size) != 0) {
            return false;
        }
    }
    return file.left == 0;
}

static void free_layout(struct model_layout *layout) {
    buf_free(&layout->head);
    buf_free(&layout->options);
    buf_free(&layout->arrays);
    layout->hash = 0;
}

/* `file` is scratch, which the caller frees. */
static bool learn_layout(struct model_map *map, struct model_layout *layout,
                         const struct engine *engine, const struct collect_instance *instance,
                         const struct model_struct *model, struct buf *file, struct error *error) {
    if (!save_marked(engine, instance, model, file, error)) {
        return false;
    }
    read_marks(layout, model, instance->memory.buffer_bytes, file);
    if (layout->head.size == 0) {
        return true;
    }
    struct saving saving = {engine->save_model, instance->model, file};
    if (!save(engine, instance, &saving, error) ||
        !map_memory(map, layout, model, &instance->memory.bulk, error)) {
        return false;
    }
    if (!is_same_as_saved(map, file)) {
        buf_free(&layout->head);
    }
    return true;
}

static const struct model_layout *find_layout(struct model_map *map, const struct engine *engine,
                                              const struct collect_instance *instance,
                                              const struct model_struct *model,
                                              struct error *error) {
    uint64_t hash = replay_hash(model->start, model->options, model->end) | 1;
    for (size_t i = 0; i < MODEL_MAP_LAYOUTS; i++) {
        if (map->layouts[i].hash == hash) {
            return &map->layouts[i];
        }
    }
    struct model_layout *layout = &map->layouts[map->next_layout++ % MODEL_MAP_LAYOUTS];
    free_layout(layout);
    struct buf file = {0};
    bool ok = learn_layout(map, layout, engine, instance, model, &file, error);
    buf_free(&file);
    if (!ok) {
        return NULL;
    }
    layout->hash = hash;
    return layout;
}

bool model_map_update(struct model_map *map, const struct engine *engine,
                      const struct collect_instance *instance, struct error *error) {
    struct model_struct model;
    if (find_struct(instance, &model)) {
        const struct model_layout *layout = find_layout(map, engine, instance, &model, error);
        if (!layout) {
            return false;
        }
        if (layout->head.size > 0) {
            return map_memory(map, layout, &model, &instance->memory.bulk, error);
        }
    }
    struct saving saving = {engine->save_model, instance->model, &map->own_bytes};
    if (!save(engine, instance, &saving, error)) {
        return false;
    }
    buf_clear(&map->spans);
    add_span(map, (struct span){.bytes = map->own_bytes.data, .size = map->own_bytes.size});
    return buf_check(&map->spans, error);
}

void model_map_free(struct model_map *map) {
    for (size_t i = 0; i < MODEL_MAP_LAYOUTS; i++) {
        free_layout(&map->layouts[i]);
    }
    buf_free(&map->own_bytes);
    buf_free(&map->spans);
}
