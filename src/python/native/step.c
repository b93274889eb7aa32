/* Binding, stepping and observing worlds that are MuJoCo instances. */
#include "python/native/engine.h"

/* How many steps are taken at a time without the GIL. Ctrl-C is noticed between bursts. */
#define BURST_STEPS 16

static void instance_free(PyObject *capsule) {
    struct instance *instance = PyCapsule_GetPointer(capsule, INSTANCE_CAPSULE);
    Py_DECREF(instance->description);
    free(instance);
}

PyObject *instance_new_capsule(PyObject *description) {
    struct instance *instance = calloc(1, sizeof *instance);
    if (!instance) {
        return PyErr_NoMemory();
    }
    PyObject *capsule = NULL;
    if (instance_init(instance, description)) {
        capsule = PyCapsule_New(instance, INSTANCE_CAPSULE, instance_free);
    }
    if (!capsule) {
        free(instance);
        return NULL;
    }
    Py_INCREF(description);
    return capsule;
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

/* Where a world stood before a call. */
struct progress {
    bool stopped;
    uint64_t episode;
};

static struct progress progress_of(const struct run_object *self, Py_ssize_t world) {
    struct progress progress = {.stopped = collect_is_stopped(self->collector, (uint32_t)world)};
    simhealth_verdict verdict;
    if (progress.stopped && simhealth_get_verdict(self->run, (uint32_t)world, &verdict, NULL)) {
        progress.episode = verdict.episode;
    }
    return progress;
}

/* Whether the call found the world frozen, and no reset had set it free. */
static bool was_held(const struct progress *before, const simhealth_verdict *verdict) {
    return before->stopped && before->episode == verdict->episode;
}

PyObject *run_bind(PyObject *object, PyObject *arguments) {
    struct run_object *self = (struct run_object *)object;
    Py_ssize_t world;
    PyObject *description;
    if (!PyArg_ParseTuple(arguments, "nO", &world, &description) || !can_judge(self, world)) {
        return NULL;
    }
    PyObject *capsule = instance_new_capsule(description);
    if (!capsule) {
        return NULL;
    }
    const struct instance *instance = PyCapsule_GetPointer(capsule, INSTANCE_CAPSULE);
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
    bool stood_still;
    do {
        /* A signal's handler may raise, or close the run. */
        if (PyErr_Occurred() || PyErr_CheckSignals() < 0 || !can_judge(self, world)) {
            return NULL;
        }
        Py_ssize_t burst = smaller(steps, BURST_STEPS);
        self->judging = true;
        struct progress before = progress_of(self, world);
        PyThreadState *thread = PyEval_SaveThread();
        bool ok = collect_step(self->collector, (uint32_t)world, (uint64_t)burst, &verdict, &error);
        PyEval_RestoreThread(thread);
        if (!finish(self, ok, &error)) {
            return NULL;
        }
        stood_still = burst > 0 && was_held(&before, &verdict);
        steps -= burst;
    } while (steps > 0 && !collect_is_stopped(self->collector, (uint32_t)world));
    return PyLong_FromLong(run_outcome(self, &verdict) | (stood_still ? RUN_HELD : 0));
}

bool run_can_follow(PyObject *object) {
    const struct run_object *self = (const struct run_object *)object;
    return self->run && !self->judging;
}

bool run_keeps_its_step(PyObject *object) {
    const struct run_object *self = (const struct run_object *)object;
    assert(self->collector && self->worlds == 1);
    return collect_keeps_its_step(self->collector, 0);
}

long run_follow_steps(PyObject *object, Py_ssize_t world, enum collect_calls calls, size_t steps) {
    struct run_object *self = (struct run_object *)object;
    if (!can_judge(self, world)) {
        return -1;
    }
    simhealth_verdict verdict;
    struct error error;
    self->judging = true;
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = collect_follow(self->collector, (uint32_t)world, calls, steps, &verdict, &error);
    PyEval_RestoreThread(thread);
    if (!finish(self, ok, &error)) {
        return -1;
    }
    bool held = verdict.action != SIMHEALTH_GO_ON;
    return run_outcome(self, &verdict) | (held ? RUN_HELD : 0);
}

PyObject *run_follow(PyObject *object, PyObject *const *arguments, Py_ssize_t count) {
    if (count != 3) {
        PyErr_SetString(PyExc_TypeError, "follow takes a world, its calls and a number of steps");
        return NULL;
    }
    if (!run_can_follow(object)) {
        return Py_NewRef(Py_None);
    }
    Py_ssize_t world = PyLong_AsSsize_t(arguments[0]);
    enum collect_calls calls = (enum collect_calls)PyLong_AsLong(arguments[1]);
    size_t steps = PyLong_AsSize_t(arguments[2]);
    long outcome = PyErr_Occurred() ? -1 : run_follow_steps(object, world, calls, steps);
    return outcome < 0 ? NULL : PyLong_FromLong(outcome);
}

PyObject *run_keep_tally(PyObject *object, PyObject *address) {
    struct run_object *self = (struct run_object *)object;
    struct collect_tally *tally;
    if (!run_can_collect(self) || !to_address(address, (void *)&tally)) {
        return NULL;
    }
    collect_keep_tally(self->collector, tally);
    return Py_NewRef(Py_None);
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
    struct progress before = progress_of(self, world);
    uint64_t idle = collect_idle_observations(self->collector, (uint32_t)world);
    bool ok = collect_observe(self->collector, (uint32_t)world, &verdict, &error);
    if (!finish(self, ok, &error)) {
        return NULL;
    }
    long outcome = run_outcome(self, &verdict);
    if (was_held(&before, &verdict)) {
        outcome |= RUN_HELD;
    } else if (collect_idle_observations(self->collector, (uint32_t)world) > idle) {
        outcome |= RUN_IDLE;
    }
    return PyLong_FromLong(outcome);
}
