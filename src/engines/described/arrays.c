#include "engines/described/arrays.h"

#include "base/buf.h"
#include "base/table.h"
#include "health/parts.h"

#define INTEGERS false
#define REALS true
#define FIELD(owner, name, columns, reals, required)                                               \
    {#name, offsetof(struct owner, name), columns, reals, required},
#define MODEL_FIELD(...) FIELD(model_arrays, __VA_ARGS__)
#define DATA_FIELD(...) FIELD(data_arrays, __VA_ARGS__)
#define CONTACT_FIELD(...) FIELD(contact_arrays, __VA_ARGS__)
#define STATE_FIELD(...) FIELD(state_arrays, __VA_ARGS__)

const struct array_field model_array_fields[] = {MODEL_ARRAYS(MODEL_FIELD){0}};
const struct array_field data_array_fields[] = {DATA_ARRAYS(DATA_FIELD){0}};
const struct array_field contact_array_fields[] = {CONTACT_ARRAYS(CONTACT_FIELD){0}};
const struct array_field state_array_fields[] = {STATE_ARRAYS(STATE_FIELD){0}};

static const size_t element_bytes[] = {
    [ARRAY_U8] = 1, [ARRAY_I32] = 4, [ARRAY_I64] = 8, [ARRAY_F32] = 4, [ARRAY_F64] = 8,
};

bool array_is_packed(const struct array *array, enum array_type type, uint32_t columns) {
    return array->type == type &&
           (array->rows <= 1 || array->row_stride == columns * element_bytes[type]);
}

uint64_t array_hash(const struct array *array, uint32_t world, uint64_t hash) {
    if (!array_has(array) || array->rows == 0) {
        return hash;
    }
    size_t row_bytes = array->columns * element_bytes[array->type];
    size_t pieces = array->row_stride == row_bytes ? 1 : array->rows;
    for (size_t i = 0; i < pieces; i++) {
        const void *bytes = array_row(array, world, i);
        hash = hash * 0x9e3779b97f4a7c15U + hash_bytes(bytes, row_bytes * (array->rows / pieces));
    }
    return hash;
}

static bool check_field(const struct array *array, const struct array_field *field,
                        struct error *error) {
    if (!array_has(array)) {
        return !field->required || error_set(error, ERROR_BAD_ARRAY, "%s is missing", field->name);
    }
    if (field->reals != (array->type == ARRAY_F32 || array->type == ARRAY_F64)) {
        return error_set(error, ERROR_BAD_ARRAY, "%s must hold %s", field->name,
                         field->reals ? "floating-point numbers" : "integers");
    }
    if (array->rows > 0 && array->columns < field->columns) {
        return error_set(error, ERROR_BAD_ARRAY, "%s needs %u columns, and has %u", field->name,
                         field->columns, array->columns);
    }
    return true;
}

static bool check_fields(const void *owner, const struct array_field *fields, struct error *error) {
    for (const struct array_field *field = fields; field->name; field++) {
        if (!check_field(array_field_in(owner, field), field, error)) {
            return false;
        }
    }
    return true;
}

static bool check_rows(const struct array *array, const char *name, size_t rows,
                       struct error *error) {
    return !array_has(array) || array->rows >= rows ||
           error_set(error, ERROR_BAD_ARRAY, "%s needs %zu rows, and has %zu", name, rows,
                     array->rows);
}

static bool check_rows_by_prefix(const void *owner, const struct array_field *fields,
                                 const char *prefix, size_t rows, struct error *error) {
    for (const struct array_field *field = fields; field->name; field++) {
        if (strncmp(field->name, prefix, strlen(prefix)) == 0 &&
            !check_rows(array_field_in(owner, field), field->name, rows, error)) {
            return false;
        }
    }
    return true;
}

/* The geometry code reads these in place. */
static bool check_packing(const struct model_arrays *model, struct error *error) {
    const struct {
        const char *name;
        const struct array *array;
        enum array_type type;
        uint32_t columns;
    } packed[] = {
        {"geom_contype", &model->geom_contype, ARRAY_I32, 1},
        {"geom_conaffinity", &model->geom_conaffinity, ARRAY_I32, 1},
        {"mesh_vert", &model->mesh_vert, ARRAY_F32, 3},
        {"mesh_face", &model->mesh_face, ARRAY_I32, 3},
        {"mesh_graph", &model->mesh_graph, ARRAY_I32, 1},
        {"hfield_data", &model->hfield_data, ARRAY_F32, 1},
        {"names", &model->names, ARRAY_U8, 1},
    };
    for (size_t i = 0; i < COUNT_OF(packed); i++) {
        const struct array *array = packed[i].array;
        if (array_has(array) && array->rows > 0 &&
            !array_is_packed(array, packed[i].type, packed[i].columns)) {
            return error_set(error, ERROR_BAD_ARRAY,
                             "%s must be tightly packed, at %zu bytes a number", packed[i].name,
                             element_bytes[packed[i].type]);
        }
    }
    return true;
}

static bool check_bodies(const struct model_arrays *model, struct error *error) {
    for (size_t geom = 0; geom < model->geom_type.rows; geom++) {
        int64_t body = array_integer(&model->geom_bodyid, 0, geom, 0);
        if ((uint64_t)body >= model->body_weldid.rows) {
            return error_set(error, ERROR_BAD_ARRAY,
                             "geom_bodyid[%zu] is %lld, and there are %zu bodies", geom,
                             (long long)body, model->body_weldid.rows);
        }
    }
    return true;
}

bool model_arrays_check(const struct model_arrays *model, struct error *error) {
    const struct array_field *fields = model_array_fields;
    if (!check_fields(model, fields, error)) {
        return false;
    }
    if (model->geom_type.rows + model->flex_dim.rows > PARTS_MAX) {
        return error_set(error, ERROR_BAD_ARRAY, "a run can have at most %u parts", PARTS_MAX);
    }
    return check_rows_by_prefix(model, fields, "geom_", model->geom_type.rows, error) &&
           check_rows_by_prefix(model, fields, "body_", model->body_weldid.rows, error) &&
           check_rows(&model->flex_solimp, "flex_solimp", model->flex_dim.rows, error) &&
           check_rows(&model->timestep, "timestep", 1, error) && check_packing(model, error) &&
           check_bodies(model, error);
}

bool data_arrays_check(const struct data_arrays *data, const struct model_arrays *model,
                       struct error *error) {
    if (!check_fields(data, data_array_fields, error) ||
        !check_fields(&data->contact, contact_array_fields, error)) {
        return false;
    }
    if (!array_has(&data->geom_xmat) && !array_has(&data->geom_xquat)) {
        return error_set(error, ERROR_BAD_ARRAY, "geom_xmat or geom_xquat is needed");
    }
    size_t bodies = model->body_weldid.rows;
    return check_rows_by_prefix(data, data_array_fields, "geom_", model->geom_type.rows, error) &&
           check_rows(&data->cvel, "cvel", bodies, error) &&
           check_rows(&data->subtree_com, "subtree_com", bodies, error) &&
           check_rows(&data->body_awake, "body_awake", bodies, error) &&
           check_rows(&data->time, "time", 1, error) && check_rows(&data->ncon, "ncon", 1, error) &&
           check_rows_by_prefix(&data->contact, contact_array_fields, "", data->contact.dist.rows,
                                error);
}
