/* A pool's past: its latest steps, fetched from Python when wanted, and its ended episodes. */
#include "python/native/engine.h"

/* It is called without the GIL. An exception must not stop the judging, so it is only shown. */
static bool fetch_history(void *context, uint32_t world, struct collect_history *out) {
    struct run_object *self = context;
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_CLEAR(self->history);
    self->history = PyObject_CallFunction(self->fetch_history, "I", world);
    bool found = self->history && self->history != Py_None &&
                 view_fields(self->history, history_array_fields, out);
    if (PyErr_Occurred()) {
        PyErr_WriteUnraisable(self->fetch_history);
    }
    PyGILState_Release(gil);
    return found;
}

PyObject *run_set_history(PyObject *object, PyObject *fetch) {
    struct run_object *self = (struct run_object *)object;
    if (!run_can_collect(self)) {
        return NULL;
    }
    Py_XDECREF(self->fetch_history);
    self->fetch_history = Py_NewRef(fetch);
    collect_set_history(self->collector, fetch_history, self);
    return Py_NewRef(Py_None);
}

PyObject *run_set_stand_in(PyObject *object, PyObject *arguments) {
    struct run_object *self = (struct run_object *)object;
    PyObject *description;
    const char *engine_name;
    if (!PyArg_ParseTuple(arguments, "Os", &description, &engine_name) || !run_can_collect(self)) {
        return NULL;
    }
    if (self->stand_in || !self->fetch_history) {
        return PyErr_Format(PyExc_ValueError, "a run takes one stand-in, after set_history");
    }
    PyObject *capsule = instance_new_capsule(description);
    if (!capsule) {
        return NULL;
    }
    const struct instance *instance = PyCapsule_GetPointer(capsule, INSTANCE_CAPSULE);
    self->stand_in = Py_BuildValue("NO", capsule, arguments);
    if (!self->stand_in) {
        return NULL;
    }
    collect_set_stand_in(self->collector, &instance->bound, engine_name);
    return Py_NewRef(Py_None);
}

PyObject *run_take_ended(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    struct run_object *self = (struct run_object *)object;
    if (!run_can_collect(self)) {
        return NULL;
    }
    struct collect_ended ended = collect_take_ended(self->collector);
    return PyBytes_FromStringAndSize((const char *)&ended, sizeof ended);
}
