#include "python/native/scratch.h"

#include "inspect/scene.h"

typedef int (*collider)(const void *model, void *data, void *points, int a, int b, double margin_m);
typedef void (*error_handler)(const char *message);

/* `description` owns the other objects. */
struct scratch {
    struct instance instance; /* first, so that the engine's functions can take it for either */
    PyObject *description;
    struct engine engine;
    struct engine_instance described;
    PyObject *find_candidates;
    int (*is_sparse)(const void *model);
    void (*object_velocity)(const void *model, const void *data, int type, int id, double *velocity,
                            int local);
    const collider *colliders; /* mjCOLLISIONFUNC */
    error_handler *user_error; /* mju_user_error */
    int geom_object;           /* mjOBJ_GEOM */
    int geom_types;            /* mjNGEOMTYPES */
};

static int is_sparse(const void *model) {
    const struct scratch *scratch = model;
    return scratch->is_sparse(scratch->instance.model);
}

static void geom_velocity(const void *model, const void *Py_UNUSED(data), int geom,
                          double velocity[6]) {
    const struct scratch *scratch = model;
    scratch->object_velocity(scratch->instance.model, scratch->instance.data, scratch->geom_object,
                             geom, velocity, 0);
}

static collider collider_of(const struct scratch *scratch, int a, int b) {
    const struct array *types = &scratch->described.model_arrays.geom_type;
    return scratch->colliders[int_at(types, a) * scratch->geom_types + int_at(types, b)];
}

static bool has_collider(const void *model, int a, int b) {
    return collider_of(model, a, b) != NULL;
}

struct collision {
    const struct scratch *scratch;
    void *points;
    int a;
    int b;
    double margin_m;
    int count;
};

static void run_collider(void *context) {
    struct collision *c = context;
    const struct instance *instance = &c->scratch->instance;
    c->count = collider_of(c->scratch, c->a, c->b)(instance->model, instance->data, c->points, c->a,
                                                   c->b, c->margin_m);
}

/*
 * The bindings have no way to call a collider. Called by address, a fatal error in it would end the
 * process, so MuJoCo's handler of last resort is borrowed for the call.
 */
static int collide(const void *model, void *Py_UNUSED(data), void *points, int a, int b,
                   double margin_m) {
    const struct scratch *scratch = model;
    struct collision collision = {scratch, points, a, b, margin_m, 0};
    struct error error;
    error_handler usual = *scratch->user_error;
    *scratch->user_error = engine_fail;
    bool ran = engine_guard(run_collider, &collision, &error);
    *scratch->user_error = usual;
    if (!ran) {
        engine_fail(error.message);
    }
    return collision.count;
}

static bool find_candidates(const void *model, const void *Py_UNUSED(data), struct table *pairs) {
    const struct scratch *scratch = model;
    bool complete = true;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *list = PyObject_CallNoArgs(scratch->find_candidates);
    for (Py_ssize_t i = 0; list && i < PyList_Size(list); i++) {
        uint32_t a;
        uint32_t b;
        if (!PyArg_ParseTuple(PyList_GetItem(list, i), "II", &a, &b)) {
            break;
        }
        complete &= table_put(pairs, unordered_key(a, b), 0);
    }
    engine_end_call(&scratch->instance, gil, list);
    return complete;
}

static bool read_scratch(struct scratch *scratch, PyObject *object) {
    struct engine_instance *described = &scratch->described;
    PyObject *engine;
    PyObject *instance;
    if (!PyArg_ParseTuple(object, "O!OO(O&O&O&O&)ii", &PyDict_Type, &engine, &instance,
                          &scratch->find_candidates, to_address, &scratch->is_sparse, to_address,
                          &scratch->object_velocity, to_address, &scratch->colliders, to_address,
                          &scratch->user_error, &scratch->geom_object, &scratch->geom_types) ||
        !engine_from_dict(engine, &scratch->engine) ||
        !instance_init(&scratch->instance, instance)) {
        return false;
    }
    scratch->engine.is_sparse = is_sparse;
    scratch->engine.geom_velocity = geom_velocity;
    scratch->engine.has_collider = has_collider;
    scratch->engine.collide = collide;
    scratch->engine.find_candidates = find_candidates;
    described->engine = &scratch->engine;
    described->model = described->data = scratch;
    described->model_arrays = scratch->instance.bound.model_arrays;
    described->data_arrays = scratch->instance.bound.data_arrays;
    described->detail_arrays = scratch->instance.bound.detail_arrays;
    return true;
}

bool scratch_new(PyObject *description, struct engine_instance *out) {
    struct scratch *scratch = calloc(1, sizeof *scratch);
    if (!scratch) {
        PyErr_NoMemory();
        return false;
    }
    if (!read_scratch(scratch, description)) {
        free(scratch);
        return false;
    }
    scratch->description = Py_NewRef(description);
    *out = scratch->described;
    return true;
}

void scratch_free(const struct engine_instance *described) {
    struct scratch *scratch = described->data;
    Py_DECREF(scratch->description);
    free(scratch);
}
