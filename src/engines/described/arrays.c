#include "engines/described/arrays.h"

#include "base/buf.h"
#include "base/table.h"
#include "engines/described/memory.h"
#include "engines/described/settings.h"
#include "health/parts.h"

#define INTEGERS false
#define REALS true
#define FIELD(owner, name, columns, reals, need)                                                   \
    {#name, offsetof(struct owner, name), columns, reals, need},
#define MODEL_FIELD(...) FIELD(model_arrays, __VA_ARGS__)
#define DETAIL_FIELD(...) FIELD(detail_arrays, __VA_ARGS__)
#define DATA_FIELD(...) FIELD(data_arrays, __VA_ARGS__)
#define CONTACT_FIELD(...) FIELD(contact_arrays, __VA_ARGS__)
#define BULK_FIELD(name, ...) FIELD(bulk_arrays, name, 1, INTEGERS, NEED_NEVER)
#define SETTING_FIELD(...) FIELD(setting_arrays, __VA_ARGS__)
#define STATE_FIELD(...) FIELD(state_arrays, __VA_ARGS__)

const struct array_field model_array_fields[] = {MODEL_ARRAYS(MODEL_FIELD){0}};
const struct array_field detail_array_fields[] = {DETAIL_ARRAYS(DETAIL_FIELD){0}};
const struct array_field data_array_fields[] = {DATA_ARRAYS(DATA_FIELD){0}};
const struct array_field contact_array_fields[] = {CONTACT_ARRAYS(CONTACT_FIELD){0}};
const struct array_field state_array_fields[] = {STATE_ARRAYS(STATE_FIELD){0}};
const struct array_field setting_array_fields[] = {SETTING_ARRAYS(SETTING_FIELD){0}};
const struct array_field bulk_array_fields[] = {BULK_ARRAYS(BULK_FIELD) BULK_FIELD(mesh_bvhadr, )
                                                    BULK_FIELD(mesh_bvhnum, ){0}};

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
    /* Packed rows are hashed in one piece. */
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
        return error_set(error, ERROR_BAD_ARRAY, "%s is missing", field->name);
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

/* Each array that is there, and each that is needed at least as much as `need`. */
static bool check_fields(const void *owner, const struct array_field *fields, enum array_need need,
                         struct error *error) {
    for (const struct array_field *field = fields; field->name; field++) {
        const struct array *array = array_field_in(owner, field);
        if ((array_has(array) || field->need <= need) && !check_field(array, field, error)) {
            return false;
        }
    }
    return true;
}

/* Each array whose name starts with `prefix` must have at least so many rows. */
struct row_rule {
    const char *prefix;
    size_t rows;
};

/* `rules` ends with {0}. */
static bool check_rows(const void *owner, const struct array_field *fields,
                       const struct row_rule *rules, struct error *error) {
    for (const struct row_rule *rule = rules; rule->prefix; rule++) {
        for (const struct array_field *field = fields; field->name; field++) {
            const struct array *array = array_field_in(owner, field);
            if (array_has(array) && array->rows < rule->rows &&
                strncmp(field->name, rule->prefix, strlen(rule->prefix)) == 0) {
                return error_set(error, ERROR_BAD_ARRAY, "%s needs %zu rows, and has %zu",
                                 field->name, rule->rows, array->rows);
            }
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

static bool check_model(const struct model_arrays *model, enum array_need need,
                        struct error *error) {
    if (!check_fields(model, model_array_fields, need, error)) {
        return false;
    }
    if (model->geom_type.rows + model->flex_dim.rows > PARTS_MAX) {
        return error_set(error, ERROR_BAD_ARRAY, "a run can have at most %u parts", PARTS_MAX);
    }
    const struct row_rule rules[] = {
        {"geom_", model->geom_type.rows},
        {"body_", model->body_weldid.rows},
        {"jnt_", model->jnt_type.rows},
        {"eq_", model->eq_type.rows},
        {"site_", model->site_bodyid.rows},
        {"flex_solimp", model->flex_dim.rows},
        {"timestep", 1},
        {0},
    };
    if (!check_rows(model, model_array_fields, rules, error) || !check_packing(model, error)) {
        return false;
    }
    return check_bodies(model, error);
}

static bool check_data(const struct data_arrays *data, const struct model_arrays *model,
                       enum array_need need, struct error *error) {
    if (!check_fields(data, data_array_fields, need, error) ||
        !check_fields(&data->contact, contact_array_fields, need, error)) {
        return false;
    }
    if (!array_has(&data->geom_xmat) && !array_has(&data->geom_xquat)) {
        return error_set(error, ERROR_BAD_ARRAY, "geom_xmat or geom_xquat is needed");
    }
    size_t bodies = model->body_weldid.rows;
    const struct row_rule rules[] = {
        {"geom_", model->geom_type.rows},
        {"cvel", bodies},
        {"subtree_com", bodies},
        {"body_awake", bodies},
        {"time", 1},
        {"ncon", 1},
        {0},
    };
    if (!check_rows(data, data_array_fields, rules, error)) {
        return false;
    }
    const struct row_rule contact_rules[] = {{"", data->contact.dist.rows}, {0}};
    return check_rows(&data->contact, contact_array_fields, contact_rules, error);
}

bool model_arrays_check(const struct model_arrays *model, struct error *error) {
    return check_model(model, NEED_ALWAYS, error);
}

bool data_arrays_check(const struct data_arrays *data, const struct model_arrays *model,
                       struct error *error) {
    return check_data(data, model, NEED_ALWAYS, error);
}

bool arrays_check_to_inspect(const struct model_arrays *model, const struct detail_arrays *details,
                             const struct data_arrays *data, struct error *error) {
    if (!check_model(model, NEED_TO_INSPECT, error) ||
        !check_data(data, model, NEED_TO_INSPECT, error)) {
        return false;
    }
    return check_fields(details, detail_array_fields, NEED_TO_INSPECT, error);
}
