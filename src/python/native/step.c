/* Binding, stepping and observing worlds that are MuJoCo instances. */
#include "python/native/engine.h"

#define CAPSULE_NAME "simhealth.instance"
/* How many steps are taken at a time without the GIL. Ctrl-C is noticed between bursts. */
#define BURST_STEPS 16

static void instance_free(PyObject *capsule) {
    struct instance *instance = PyCapsule_GetPointer(capsule, CAPSULE_NAME);
    Py_DECREF(instance->description);
    free(instance);
}

static bool can_judge(struct run_object *self, Py_ssize_t world) {
    if (!run_has_world(self, world)) {
        return false;
    }
    return run_can_collect(self);
}

/* Ends a call into the collector that may have called the engine. */
static bool finish(struct run_object *self, bool ok, const struct error *error) {
    assert(self->judging);
    self->judging = false;
    if (engine_raise_again()) {
        return false;
    }
    if (!ok) {
        raise_error(error);
    }
    return ok;
}

PyObject *run_bind(PyObject *object, PyObject *arguments) {
    struct run_object *self = (struct run_object *)object;
    Py_ssize_t world;
    PyObject *description;
    if (!PyArg_ParseTuple(arguments, "nO", &world, &description) || !can_judge(self, world)) {
        return NULL;
    }
    struct instance *instance = calloc(1, sizeof *instance);
    if (!instance) {
        return PyErr_NoMemory();
    }
    PyObject *capsule = NULL;
    if (instance_init(instance, description)) {
        capsule = PyCapsule_New(instance, CAPSULE_NAME, instance_free);
    }
    if (!capsule) {
        free(instance);
        return NULL;
    }
    Py_INCREF(description);
    struct error error;
    self->judging = true;
    bool bound = collect_bind(self->collector, (uint32_t)world, &instance->bound, &error);
    if (bound) {
        /* It takes over the reference, and cannot fail: the list has a place for each world. */
        PyList_SetItem(self->instances, world, capsule);
    } else {
        Py_DECREF(capsule);
    }
    if (!finish(self, bound, &error)) {
        return NULL;
    }
    return Py_NewRef(Py_None);
}

PyObject *run_step(PyObject *object, PyObject *const *arguments, Py_ssize_t count) {
    struct run_object *self = (struct run_object *)object;
    if (count != 2) {
        PyErr_SetString(PyExc_TypeError, "step takes a world and a number of steps");
        return NULL;
    }
    Py_ssize_t steps = PyNumber_AsSsize_t(arguments[1], PyExc_OverflowError);
    if (steps < 0) {
        if (!PyErr_Occurred()) {
            PyErr_Format(PyExc_ValueError, "cannot take %zd steps", steps);
        }
        return NULL;
    }
    Py_ssize_t world = PyNumber_AsSsize_t(arguments[0], PyExc_IndexError);
    simhealth_verdict verdict;
    struct error error;
    do {
        /* A signal's handler may raise, or close the run. */
        if (PyErr_Occurred() || PyErr_CheckSignals() < 0 || !can_judge(self, world)) {
            return NULL;
        }
        Py_ssize_t burst = smaller(steps, BURST_STEPS);
        self->judging = true;
        PyThreadState *thread = PyEval_SaveThread();
        bool ok = collect_step(self->collector, (uint32_t)world, (uint64_t)burst, &verdict, &error);
        PyEval_RestoreThread(thread);
        if (!finish(self, ok, &error)) {
            return NULL;
        }
        steps -= burst;
    } while (steps > 0 && !collect_is_stopped(self->collector, (uint32_t)world));
    return PyLong_FromLong(run_outcome(self, &verdict));
}

PyObject *run_observe(PyObject *object, PyObject *index) {
    struct run_object *self = (struct run_object *)object;
    Py_ssize_t world = PyNumber_AsSsize_t(index, PyExc_IndexError);
    if (!can_judge(self, world)) {
        return NULL;
    }
    simhealth_verdict verdict;
    struct error error;
    self->judging = true;
    bool ok = collect_observe(self->collector, (uint32_t)world, &verdict, &error);
    if (!finish(self, ok, &error)) {
        return NULL;
    }
    return PyLong_FromLong(run_outcome(self, &verdict));
}
