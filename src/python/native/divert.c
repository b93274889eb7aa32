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
    PyObject *calls;   /* an enum collect_calls, which is 0 for a function that takes no step */
} diversions[MAX_DIVERSIONS];

static size_t diversion_count;
static long listener_count;

/*
 * The steps that this thread expects next, which skip the handler: a tuple of the members below, or
 * NULL. Any other call goes to the handler and drops the aim, since it may change what is expected.
 */
static _Thread_local PyObject *aim;

enum {
    AIM_RUN, /* of one world */
    AIM_MODEL,
    AIM_WEAK_DATA,
    AIM_LISTENER, /* its `stepped` is set, and its `attend` is given an outcome that is not 0 */
    AIM_SIZE,
};

static struct {
    PyObject *zero;
    PyObject *one;
    PyObject *nstep;
    PyObject *stepped;
} constants;

/* pybind11 gives each function a `self` of its own. */
static struct diversion *find(const PyObject *self) {
    for (size_t i = 0; i < diversion_count; i++) {
        if (diversions[i].function->self == self) {
            return &diversions[i];
        }
    }
    return NULL;
}

/* The number of steps, borrowed, if this is plainly a call that was aimed at. */
static PyObject *aimed_steps(const struct diversion *diversion, PyObject *arguments,
                             PyObject *keywords) {
    Py_ssize_t count = PyTuple_Size(arguments);
    long calls = PyLong_AsLong(diversion->calls);
    if (!aim || !calls || count < 2 ||
        PyTuple_GetItem(arguments, 0) != PyTuple_GetItem(aim, AIM_MODEL)) {
        return NULL;
    }
    PyObject *data = PyObject_CallNoArgs(PyTuple_GetItem(aim, AIM_WEAK_DATA));
    bool is_its_data = data != Py_None && data == PyTuple_GetItem(arguments, 1);
    Py_XDECREF(data);
    Py_ssize_t extra = count - 2 + (keywords ? PyDict_Size(keywords) : 0);
    if (!is_its_data || extra > (calls == COLLECT_STEP)) {
        return NULL;
    }
    if (extra == 0) {
        return constants.one;
    }
    PyObject *steps =
        count == 3 ? PyTuple_GetItem(arguments, 2) : PyDict_GetItem(keywords, constants.nstep);
    if (!steps || !PyLong_CheckExact(steps)) {
        return NULL;
    }
    int overflow;
    long number = PyLong_AsLongAndOverflow(steps, &overflow);
    return number > 0 && number <= INT_MAX ? steps : NULL;
}

/* Returns False if the run could not take the steps, and NULL with an exception. */
static PyObject *follow_aim(PyObject *target, PyObject *calls, PyObject *steps) {
    PyObject *listener = PyTuple_GetItem(target, AIM_LISTENER);
    if (PyObject_SetAttr(listener, constants.stepped, Py_True) < 0) {
        return NULL;
    }
    PyObject *outcome = run_follow(PyTuple_GetItem(target, AIM_RUN),
                                   (PyObject *[]){constants.zero, calls, steps}, 3);
    if (!outcome) {
        return NULL;
    }
    PyObject *result;
    if (outcome == Py_None) {
        result = Py_NewRef(Py_False);
    } else if (PyLong_AsLong(outcome) == 0) {
        result = Py_NewRef(Py_None);
    } else {
        result = PyObject_CallMethod(listener, "attend", "O", outcome);
    }
    Py_DECREF(outcome);
    return result;
}

/* Tells the listener to `enter`, since its thread's calls will now go to the handlers. */
static bool drop_aim(void) {
    if (!aim) {
        return true;
    }
    PyObject *target = aim;
    aim = NULL;
    PyObject *result = PyObject_CallMethod(PyTuple_GetItem(target, AIM_LISTENER), "enter", NULL);
    Py_DECREF(target);
    Py_XDECREF(result);
    return result != NULL;
}

static PyObject *on_call(PyObject *self, PyObject *arguments, PyObject *keywords) {
    const struct diversion *diversion = find(self);
    assert(diversion && diversion->handler);
    PyObject *steps = aimed_steps(diversion, arguments, keywords);
    if (steps) {
        PyObject *target = Py_NewRef(aim); /* a callback may drop it */
        PyObject *result = follow_aim(target, diversion->calls, steps);
        Py_DECREF(target);
        if (result != Py_False) {
            return result;
        }
        Py_DECREF(result);
    }
    if (!drop_aim()) {
        return NULL;
    }
    return PyObject_Call(diversion->handler, arguments, keywords);
}

static PyObject *on_fast_call(PyObject *self, PyObject *const *values, Py_ssize_t count,
                              PyObject *names) {
    PyObject *arguments = PyTuple_New(count);
    PyObject *keywords = names ? PyDict_New() : NULL;
    bool ok = !PyErr_Occurred();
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
    PyObject *calls;
    if (!PyArg_ParseTuple(arguments, "OOO!", &function, &handler, &PyLong_Type, &calls)) {
        return NULL;
    }
    if (!constants.stepped) {
        constants.zero = PyLong_FromLong(0);
        constants.one = PyLong_FromLong(1);
        constants.nstep = PyUnicode_InternFromString("nstep");
        constants.stepped = constants.nstep ? PyUnicode_InternFromString("stepped") : NULL;
    }
    if (PyErr_Occurred()) {
        return NULL;
    }
    struct diversion *diversion = diversion_of(function);
    if (!diversion) {
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_False);
    }
    if (!diversion->handler) {
        diversion->handler = Py_NewRef(handler);
        diversion->calls = Py_NewRef(calls);
    }
    apply();
    return Py_NewRef(Py_True);
}

PyObject *module_aim(PyObject *Py_UNUSED(module), PyObject *target) {
    if (!drop_aim()) {
        return NULL;
    }
    if (PyTuple_Check(target) && PyTuple_Size(target) == AIM_SIZE) {
        aim = Py_NewRef(target);
    }
    return Py_NewRef(Py_None);
}

PyObject *module_listen(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    if (count != 2) {
        PyErr_SetString(PyExc_TypeError, "listen takes whether it starts, and an aim");
        return NULL;
    }
    listener_count += arguments[0] == Py_True ? 1 : -1;
    apply();
    if (arguments[0] != Py_True) {
        Py_CLEAR(aim);
    }
    return module_aim(module, arguments[1]);
}
