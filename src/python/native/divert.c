/*
 * Diverts calls of an extension's function to a Python handler. The function object itself is
 * changed, and not a name for it, so this also reaches references that were taken earlier. Under
 * the GIL, a call is either wholly diverted or not at all.
 */
#include "python/native/binding.h"

/* More than the functions of MuJoCo's that step and reset. */
#define MAX_DIVERSIONS 8

/* How CPython's function objects begin. That is not in the stable ABI, so it is checked. */
struct function_object {
    PyObject base;
    PyMethodDef *definition;
    PyObject *self;
};

/* Its references are kept for the life of the process. */
static struct diversion {
    struct function_object *function;
    PyMethodDef original;
    PyObject *bare;
    PyObject *handler; /* NULL if there is none yet */
} diversions[MAX_DIVERSIONS];

static size_t diversion_count;
static long listener_count;

/* pybind11 gives each function a `self` of its own. */
static struct diversion *find(const PyObject *self) {
    for (size_t i = 0; i < diversion_count; i++) {
        if (diversions[i].function->self == self) {
            return &diversions[i];
        }
    }
    return NULL;
}

static PyObject *on_call(PyObject *self, PyObject *arguments, PyObject *keywords) {
    const struct diversion *diversion = find(self);
    assert(diversion && diversion->handler);
    return PyObject_Call(diversion->handler, arguments, keywords);
}

static PyObject *on_fast_call(PyObject *self, PyObject *const *values, Py_ssize_t count,
                              PyObject *names) {
    PyObject *arguments = PyTuple_New(count);
    PyObject *keywords = PyDict_New();
    bool ok = arguments && keywords;
    for (Py_ssize_t i = 0; ok && i < count; i++) {
        PyTuple_SetItem(arguments, i, Py_NewRef(values[i]));
    }
    for (Py_ssize_t i = 0; ok && names && i < PyTuple_Size(names); i++) {
        ok = PyDict_SetItem(keywords, PyTuple_GetItem(names, i), values[count + i]) == 0;
    }
    PyObject *result = ok ? on_call(self, arguments, keywords) : NULL;
    Py_XDECREF(arguments);
    Py_XDECREF(keywords);
    return result;
}

/* NULL for a calling convention that is not known here. */
static PyCFunction stand_in(int flags) {
    if (flags == (METH_VARARGS | METH_KEYWORDS)) {
        return (PyCFunction)(void (*)(void))on_call;
    }
    if (flags == (METH_FASTCALL | METH_KEYWORDS)) {
        return (PyCFunction)(void (*)(void))on_fast_call;
    }
    return NULL;
}

static bool can_divert(PyObject *object) {
    if (!PyCFunction_Check(object) || !stand_in(PyCFunction_GetFlags(object))) {
        return false;
    }
    const struct function_object *function = (const struct function_object *)object;
    PyObject *self = PyCFunction_GetSelf(object);
    if (!self || PyModule_Check(self) || function->self != self) {
        return false;
    }
    return function->definition->ml_meth == PyCFunction_GetFunction(object);
}

/* NULL if it cannot be diverted, with an exception only when out of memory. */
static struct diversion *diversion_of(PyObject *object) {
    if (!can_divert(object)) {
        return NULL;
    }
    struct function_object *function = (struct function_object *)object;
    struct diversion *diversion = find(function->self);
    if (diversion || diversion_count == MAX_DIVERSIONS) {
        return diversion;
    }
    diversion = &diversions[diversion_count++];
    *diversion = (struct diversion){.function = function, .original = *function->definition};
    Py_INCREF(object);
    diversion->bare = PyCFunction_NewEx(&diversion->original, function->self, NULL);
    return diversion->bare ? diversion : NULL;
}

PyObject *module_undiverted(PyObject *Py_UNUSED(module), PyObject *function) {
    const struct diversion *diversion = diversion_of(function);
    if (PyErr_Occurred()) {
        return NULL;
    }
    return Py_NewRef(diversion && diversion->bare ? diversion->bare : function);
}

static void apply(void) {
    for (size_t i = 0; i < diversion_count; i++) {
        const struct diversion *diversion = &diversions[i];
        PyCFunction target = diversion->original.ml_meth;
        if (diversion->handler && listener_count > 0) {
            target = stand_in(diversion->original.ml_flags);
        }
        diversion->function->definition->ml_meth = target;
    }
}

PyObject *module_divert(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *function;
    PyObject *handler;
    if (!PyArg_ParseTuple(arguments, "OO", &function, &handler)) {
        return NULL;
    }
    struct diversion *diversion = diversion_of(function);
    if (!diversion) {
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_False);
    }
    if (!diversion->handler) {
        diversion->handler = Py_NewRef(handler);
    }
    apply();
    return Py_NewRef(Py_True);
}

PyObject *module_listen(PyObject *Py_UNUSED(module), PyObject *starts) {
    listener_count += starts == Py_True ? 1 : -1;
    apply();
    return Py_NewRef(Py_None);
}
