/* The Episodes type, and which environment's `step` or `reset` a thread is in. */
#include "python/native/episodes.h"

#include <structmember.h>

/* A reference that is held only while the thread is inside a call, so none outlives its thread. */
static _Thread_local PyObject *here;

struct episode_names episode_names;

/*
 * Those that were last remembered, and their environment. Neither is owned. They count only in a
 * thread whose `remembered_here` is the same, since another may have freed what that points to.
 */
static struct episodes_object *remembered;
static const void *remembered_env;
static _Thread_local const void *remembered_here;

void episodes_forget_env(void) {
    remembered_here = NULL;
}

static PyObject *episodes_remember(PyObject *object, PyObject *env) {
    remembered_here = remembered = (struct episodes_object *)object;
    remembered_env = env;
    return Py_NewRef(Py_None);
}

PyObject *module_recall(PyObject *Py_UNUSED(module), PyObject *env) {
    if (here || env != remembered_env || !remembered || remembered != remembered_here ||
        remembered->is_eventful != Py_False) {
        return Py_NewRef(Py_None);
    }
    return Py_NewRef((PyObject *)remembered);
}

struct episodes_object *episodes_here(void) {
    return (struct episodes_object *)here;
}

PyObject *module_here(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return Py_NewRef(here ? here : Py_None);
}

PyObject *module_set_here(PyObject *Py_UNUSED(module), PyObject *episodes) {
    replace_object(&here, episodes == Py_None ? NULL : Py_NewRef(episodes));
    return Py_NewRef(Py_None);
}

static PyObject *episodes_follow(PyObject *object, PyObject *const *arguments, Py_ssize_t count) {
    struct episodes_object *self = (struct episodes_object *)object;
    if (count < 2 || count > 3 || !PyTuple_CheckExact(arguments[1]) ||
        (count == 3 && !PyDict_CheckExact(arguments[2]))) {
        PyErr_SetString(PyExc_TypeError, "follow takes a function, a tuple, and perhaps a dict");
        return NULL;
    }
    if (self != remembered_here) {
        episodes_forget_env();
    }
    self->stepped = false;
    PyObject *outer = here;
    here = Py_NewRef(object);
    divert_add_listeners(1);
    PyObject *result = PyObject_Call(arguments[0], arguments[1], count == 3 ? arguments[2] : NULL);
    divert_add_listeners(-1);
    replace_object(&here, outer);
    int ends = result ? episodes_count_step(self, result) : -1;
    if (ends < 0) {
        Py_XDECREF(result);
        return NULL;
    }
    self->is_last = ends;
    episodes_set_eventful(self,
                          ends || self->outcome || self->over || !self->begun || !self->target_run);
    return result;
}

static PyObject *episodes_settle(PyObject *object, PyObject *arguments, PyObject *keywords) {
    struct episodes_object *self = (struct episodes_object *)object;
    PyObject *function = PyTuple_GetItem(arguments, 0);
    PyObject *rest = function ? PyTuple_GetSlice(arguments, 1, PY_SSIZE_T_MAX) : NULL;
    if (!rest) {
        return NULL;
    }
    episodes_forget_env();
    bool was_settling = self->settling;
    self->settling = true;
    PyObject *outer = here;
    here = Py_NewRef(object);
    PyObject *result = PyObject_Call(function, rest, keywords);
    self->settling = was_settling;
    replace_object(&here, outer);
    Py_DECREF(rest);
    return result;
}

static PyObject *episodes_set_target(PyObject *object, PyObject *arguments) {
    struct episodes_object *self = (struct episodes_object *)object;
    PyObject *run = NULL;
    PyObject *model = NULL;
    PyObject *data = NULL;
    if (!PyArg_ParseTuple(arguments, "|OOO", &run, &model, &data)) {
        return NULL;
    }
    /* Dropping the old ones may run any code, so that comes last. */
    PyObject *old[] = {self->target_run, self->target_model};
    self->target_run = Py_XNewRef(run);
    self->target_model = Py_XNewRef(model);
    self->target_data = data;
    episodes_set_eventful(self, true);
    Py_XDECREF(old[0]);
    Py_XDECREF(old[1]);
    return Py_NewRef(Py_None);
}

/* Whether the environment's `data` is still both the target's and what `own_key` says. */
static PyObject *episodes_has_target_in(PyObject *object, PyObject *env) {
    struct episodes_object *self = (struct episodes_object *)object;
    if (!self->target_run || !self->own_key || self->own_key == Py_None) {
        return Py_NewRef(Py_False);
    }
    PyObject *data = PyObject_GetAttr(env, episode_names.data);
    bool is_target = data == self->target_data && data == PyLong_AsVoidPtr(self->own_key);
    Py_XDECREF(data);
    if (!data) {
        forget_env_error();
    }
    return PyErr_Occurred() ? NULL : PyBool_FromLong(is_target);
}

#define MAKE_NAME(name) make_name(&episode_names.name, #name)

static bool make_name(PyObject **name, const char *text) {
    if (!*name) {
        *name = PyUnicode_InternFromString(text);
    }
    return *name != NULL;
}

static bool make_names(void) {
    return MAKE_NAME(step_type) && MAKE_NAME(reward) && MAKE_NAME(is_success) &&
           MAKE_NAME(success) && MAKE_NAME(write_outcome) && MAKE_NAME(simulation) &&
           MAKE_NAME(under_way) && MAKE_NAME(data);
}

static PyObject *episodes_new(PyTypeObject *type, PyObject *Py_UNUSED(arguments),
                              PyObject *Py_UNUSED(keywords)) {
    if (!make_names()) {
        return NULL;
    }
    PyObject *notes = PyDict_New();
    PyObject *object = notes ? PyType_GenericAlloc(type, 0) : NULL;
    if (object) {
        ((struct episodes_object *)object)->notes = Py_NewRef(notes);
    }
    Py_XDECREF(notes);
    return object;
}

static void episodes_dealloc(PyObject *object) {
    struct episodes_object *self = (struct episodes_object *)object;
    if (self == remembered) {
        remembered = NULL;
    }
    Py_XDECREF(self->target_run);
    Py_XDECREF(self->target_model);
    Py_XDECREF(self->own_key);
    Py_XDECREF(self->seed);
    Py_XDECREF(self->notes);
    Py_XDECREF(self->success);
    Py_XDECREF(self->is_eventful);
    PyTypeObject *type = Py_TYPE(object);
    freefunc free_object = (freefunc)PyType_GetSlot(type, Py_tp_free);
    free_object(object);
    Py_DECREF(type);
}

#define MEMBER(name, type)                                                                         \
    { #name, type, offsetof(struct episodes_object, name), 0, NULL }

static PyMemberDef members[] = {
    MEMBER(is_eventful, T_OBJECT_EX), /* Python reads this kind far faster than any other */
    MEMBER(own_key, T_OBJECT),
    MEMBER(seed, T_OBJECT),
    {"notes", T_OBJECT, offsetof(struct episodes_object, notes), READONLY, NULL},
    MEMBER(success, T_OBJECT),
    MEMBER(length, T_LONG),
    MEMBER(limit, T_LONG),
    MEMBER(outcome, T_LONG),
    MEMBER(is_last, T_BOOL),
    MEMBER(begun, T_BOOL),
    MEMBER(over, T_BOOL),
    MEMBER(settling, T_BOOL),
    MEMBER(stepped, T_BOOL),
    {0},
};

static PyMethodDef methods[] = {
    {"note_totals", episodes_note_totals, METH_VARARGS, NULL},
    {"health_if_plain", episodes_health_if_plain, METH_O, NULL},
    {"end_if_plain", episodes_end_if_plain, METH_NOARGS, NULL},
    {"has_target_in", episodes_has_target_in, METH_O, NULL},
    {"settle", (PyCFunction)(void (*)(void))episodes_settle, METH_VARARGS | METH_KEYWORDS, NULL},
    {"remember", episodes_remember, METH_O, NULL},
    {"set_target", episodes_set_target, METH_VARARGS, NULL},
    {"start_afresh", episodes_start_afresh, METH_NOARGS, NULL},
    {"forget_noted", episodes_forget_noted, METH_NOARGS, NULL},
    {"follow", (PyCFunction)(void (*)(void))episodes_follow, METH_FASTCALL, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, episodes_new},
    {Py_tp_dealloc, episodes_dealloc},
    {Py_tp_members, members},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec episodes_spec = {
    .name = "simhealth._native.Episodes",
    .basicsize = sizeof(struct episodes_object),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .slots = slots,
};
