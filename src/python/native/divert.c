/*
 * Diverts calls of an extension's function to a Python handler. The function object itself is
 * changed, and not a name for it, so this also reaches references that were taken earlier. Under
 * the GIL, a call is either wholly diverted or not at all.
 */
#include "python/native/episodes.h"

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
    PyObject *handler;        /* NULL if there is none yet */
    enum collect_calls calls; /* 0 for a function that takes no step */
} diversions[MAX_DIVERSIONS];

static size_t diversion_count;
static long listener_count;
/* It stays true between an environment's steps, until some call comes while nobody listens. */
static bool is_diverted;

/* Diverts the functions if anyone listens, and otherwise puts them back. */
static void install(void);

/* A dict, by id, of the data that a Watch steps by itself. It is kept for good. */
static PyObject *claimed;
/* "nstep", which a call nearly always names by this very object. */
static PyObject *steps_keyword;

/* pybind11 gives each function a `self` of its own. */
static struct diversion *find(const PyObject *self) {
    for (size_t i = 0; i < diversion_count; i++) {
        if (diversions[i].function->self == self) {
            return &diversions[i];
        }
    }
    return NULL;
}

/* A call's first two arguments, and the only other one if it has that. All are borrowed. */
struct step_call {
    PyObject *model;
    PyObject *data;
    PyObject *steps;
    PyObject *steps_keyword; /* NULL unless `steps` was given by name */
};

/* 0 unless the call plainly asks for a number of steps. */
static size_t count_steps(const struct diversion *diversion, const struct step_call *call) {
    if (!call->steps) {
        return diversion->calls ? 1 : 0;
    }
    if (diversion->calls != COLLECT_STEP || !PyLong_CheckExact(call->steps)) {
        return 0;
    }
    if (call->steps_keyword && call->steps_keyword != steps_keyword &&
        PyUnicode_Compare(call->steps_keyword, steps_keyword) != 0) {
        return 0;
    }
    int overflow;
    long number = PyLong_AsLongAndOverflow(call->steps, &overflow);
    return number > 0 && number <= INT_MAX ? (size_t)number : 0;
}

/* The run, borrowed, if this is a step of the model and data that the episodes last had. */
static PyObject *run_for(const struct episodes_object *episodes, const struct step_call *call) {
    if (!episodes || episodes->over || episodes->settling) {
        return NULL;
    }
    if (episodes->target_model != call->model || episodes->target_data != call->data ||
        PyDict_Size(claimed) > 0) {
        return NULL;
    }
    return episodes->target_run;
}

/* Returns None, or NULL for an error. */
static PyObject *take_steps(struct episodes_object *episodes, PyObject *run,
                            enum collect_calls calls, size_t steps) {
    episodes->stepped = true;
    long outcome = run_follow_steps(run, 0, calls, steps);
    if (outcome < 0) {
        return NULL;
    }
    if (outcome & RUN_MESSAGES) {
        return PyObject_CallMethod((PyObject *)episodes, "attend", "l", outcome);
    }
    episodes->outcome = outcome;
    return Py_NewRef(Py_None);
}

/* Takes the steps past the handler. If it does, `result` is None, or NULL for an error. */
static bool step_directly(const struct diversion *diversion, const struct step_call *call,
                          PyObject **result) {
    struct episodes_object *episodes = episodes_here();
    PyObject *run = run_for(episodes, call);
    size_t steps = run ? count_steps(diversion, call) : 0;
    if (steps == 0) {
        return false;
    }
    /* A callback or another thread may drop them meanwhile. */
    Py_INCREF(run);
    Py_INCREF((PyObject *)episodes);
    bool has_raised = !episodes->begun && !episodes_begin_again(episodes);
    bool is_taken = has_raised || (episodes->begun && run_can_follow(run));
    *result = NULL;
    if (is_taken && !has_raised) {
        *result = take_steps(episodes, run, diversion->calls, steps);
    }
    Py_DECREF((PyObject *)episodes);
    Py_DECREF(run);
    return is_taken;
}

static PyObject *callee(const struct diversion *diversion) {
    episodes_forget_env();
    if (listener_count > 0) {
        return diversion->handler;
    }
    install();
    return diversion->bare;
}

static PyObject *on_call(PyObject *self, PyObject *arguments, PyObject *keywords) {
    const struct diversion *diversion = find(self);
    assert(diversion && diversion->handler);
    Py_ssize_t count = PyTuple_Size(arguments);
    if (count >= 2 && count + (keywords ? PyDict_Size(keywords) : 0) <= 3) {
        struct step_call call = {.model = PyTuple_GetItem(arguments, 0),
                                 .data = PyTuple_GetItem(arguments, 1)};
        if (count == 3) {
            call.steps = PyTuple_GetItem(arguments, 2);
        } else if (keywords) {
            PyDict_Next(keywords, &(Py_ssize_t){0}, &call.steps_keyword, &call.steps);
        }
        PyObject *result;
        if (step_directly(diversion, &call, &result)) {
            return result;
        }
    }
    return PyObject_Call(callee(diversion), arguments, keywords);
}

static PyObject *on_fast_call(PyObject *self, PyObject *const *values, Py_ssize_t count,
                              PyObject *names) {
    const struct diversion *diversion = find(self);
    assert(diversion && diversion->handler);
    Py_ssize_t named = names ? Py_SIZE(names) : 0;
    PyObject *result = NULL;
    if (count >= 2 && count + named <= 3) {
        struct step_call call = {
            .model = values[0],
            .data = values[1],
            .steps = count + named == 3 ? values[2] : NULL,
            .steps_keyword = named ? PyTuple_GetItem(names, 0) : NULL,
        };
        if (step_directly(diversion, &call, &result)) {
            return result;
        }
    }
    PyObject *arguments = PyTuple_New(count);
    PyObject *keywords = names ? PyDict_New() : NULL;
    bool ok = !PyErr_Occurred();
    for (Py_ssize_t i = 0; ok && i < count; i++) {
        PyTuple_SetItem(arguments, i, Py_NewRef(values[i]));
    }
    for (Py_ssize_t i = 0; ok && i < named; i++) {
        ok = PyDict_SetItem(keywords, PyTuple_GetItem(names, i), values[count + i]) == 0;
    }
    if (ok) {
        result = PyObject_Call(callee(diversion), arguments, keywords);
    }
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

static void install(void) {
    is_diverted = listener_count > 0;
    for (size_t i = 0; i < diversion_count; i++) {
        const struct diversion *diversion = &diversions[i];
        PyCFunction target = diversion->original.ml_meth;
        if (diversion->handler && is_diverted) {
            target = stand_in(diversion->original.ml_flags);
        }
        diversion->function->definition->ml_meth = target;
    }
}

PyObject *module_divert(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *function;
    PyObject *handler;
    int calls;
    PyObject *claims;
    if (!PyArg_ParseTuple(arguments, "OOiO!", &function, &handler, &calls, &PyDict_Type, &claims)) {
        return NULL;
    }
    if (!claimed) {
        steps_keyword = PyUnicode_InternFromString("nstep");
        if (!steps_keyword) {
            return NULL;
        }
        claimed = Py_NewRef(claims);
    }
    struct diversion *diversion = diversion_of(function);
    if (!diversion) {
        return PyErr_Occurred() ? NULL : Py_NewRef(Py_False);
    }
    if (!diversion->handler) {
        diversion->handler = Py_NewRef(handler);
        diversion->calls = (enum collect_calls)calls;
    }
    install();
    return Py_NewRef(Py_True);
}

void divert_add_listeners(long count) {
    listener_count += count;
    if (listener_count > 0 && !is_diverted) {
        install();
    }
}

PyObject *module_listen(PyObject *Py_UNUSED(module), PyObject *starts) {
    listener_count += starts == Py_True ? 1 : -1;
    install();
    return Py_NewRef(Py_None);
}
