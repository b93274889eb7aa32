/* Explain and findings on the user's own MuJoCo. All of it runs with the GIL held. */
#include "python/native/engine.h"

#include "base/json.h"
#include "client/private_api.h"
#include "inspect/explain/explain.h"
#include "inspect/findings/findings.h"

typedef int (*collider)(const void *model, void *data, void *points, int a, int b, double margin_m);
typedef void (*error_handler)(const char *message);

/* An _inspect.Scratch, whose objects it borrows. It must not be moved. */
struct scratch {
    struct instance instance; /* first, so that the engine's functions can take it for either */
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

/* A converter for PyArg_ParseTuple, into a struct scratch that is {0}. */
static int to_scratch(PyObject *object, void *out) {
    struct scratch *scratch = out;
    struct engine_instance *described = &scratch->described;
    PyObject *engine;
    PyObject *instance;
    PyObject *details;
    if (!PyArg_ParseTuple(object, "O!OOO(O&O&O&O&)ii", &PyDict_Type, &engine, &instance, &details,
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
    return view_fields(details, detail_array_fields, &described->detail_arrays);
}

/*
 * False if the call failed, or if anything but MuJoCo's fatal error was raised during it. A fatal
 * error that the call got past is part of its result, as it is for the commands.
 */
static bool settle(const struct scratch *scratch, bool ok, const struct error *error) {
    if (engine_raise_again() && ok && PyErr_ExceptionMatches(scratch->instance.fatal_error)) {
        PyErr_Clear();
    }
    if (!ok) {
        return raise_error(error);
    }
    return !PyErr_Occurred();
}

PyObject *module_explain(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct scratch scratch = {0};
    struct explain_request request = {0};
    const char *version;
    struct error error;
    if (!PyArg_ParseTuple(arguments, "O&ssdz", to_scratch, &scratch, &request.names[0],
                          &request.names[1], &request.after_s, &version)) {
        return NULL;
    }
    if (version && !release_parse(version, scratch.engine.release, &request.as_release, &error)) {
        return raise_error(&error);
    }
    struct explanation explanation;
    PyObject *result = NULL;
    bool ok = explain(&scratch.described, &request, &explanation, &error);
    if (settle(&scratch, ok, &error)) {
        struct buf json = {0};
        explanation_put_json(&json, &explanation);
        result = take_text(&json);
    }
    explanation_free(&explanation);
    return result;
}

/* Steps each world that has not stopped, and shows the inspector those that go on. */
static bool step_and_observe(struct run_object *self, const struct scratch *scratch,
                             struct inspector *inspector, Py_ssize_t steps) {
    bool running = true;
    for (Py_ssize_t step = 0; running && step < steps; step++) {
        running = false;
        for (uint32_t world = 0; world < self->worlds; world++) {
            simhealth_verdict verdict;
            struct error error;
            bool ok = collect_step(self->collector, world, 1, &verdict, &error);
            if (ok && !collect_is_stopped(self->collector, world)) {
                running = true;
                inspector_observe(inspector, world, &run_instance(self, world)->bound.data_arrays);
            }
            if (!settle(scratch, ok, &error) || PyErr_CheckSignals() < 0) {
                return false;
            }
        }
    }
    return true;
}

static PyObject *report(const struct scratch *scratch, struct inspector *inspector) {
    struct findings findings;
    struct error error;
    PyObject *result = NULL;
    bool ok = inspector_report(inspector, &findings, &error);
    if (settle(scratch, ok, &error)) {
        struct buf json = {0};
        json_begin_object(&json, NULL);
        findings_put_json(&json, "findings", &findings);
        json_end_object(&json);
        result = take_text(&json);
    }
    findings_free(&findings);
    return result;
}

PyObject *run_findings(PyObject *object, PyObject *arguments) {
    struct run_object *self = (struct run_object *)object;
    struct scratch scratch = {0};
    Py_ssize_t steps;
    if (!PyArg_ParseTuple(arguments, "O&n", to_scratch, &scratch, &steps) ||
        !run_can_collect(self)) {
        return NULL;
    }
    struct error error;
    const struct parts *parts = judge_parts(client_judge(self->run));
    struct inspector *inspector = inspector_new(&scratch.described, self->worlds, parts, &error);
    if (!inspector) {
        return raise_error(&error);
    }
    PyObject *result = NULL;
    self->judging = true;
    if (step_and_observe(self, &scratch, inspector, steps)) {
        result = report(&scratch, inspector);
    }
    self->judging = false;
    inspector_free(inspector);
    return result;
}
