/* A pool's latest poses, fetched from Python when a step gets a clip. */
#include "python/native/binding.h"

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
