/* Follows an environment's `step`: which one a thread is in, and what it adds to the outcome. */
#include "python/native/episodes.h"

#include <math.h>
#include <structmember.h>

/* dm_env.StepType */
enum {
    STEP_TYPE_FIRST = 0,
    STEP_TYPE_LAST = 2,
};

/* A reference that is held only while the thread is inside a call, so none outlives its thread. */
static _Thread_local PyObject *here;

static struct {
    PyObject *step_type;
    PyObject *reward;
    PyObject *is_success;
    PyObject *success;
    PyObject *begin_again;
} names;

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

/* Takes over the reference to `value`. */
static void replace(PyObject **member, PyObject *value) {
    PyObject *old = *member;
    *member = value;
    Py_XDECREF(old);
}

PyObject *module_here(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return Py_NewRef(here ? here : Py_None);
}

PyObject *module_set_here(PyObject *Py_UNUSED(module), PyObject *episodes) {
    replace(&here, episodes == Py_None ? NULL : Py_NewRef(episodes));
    return Py_NewRef(Py_None);
}

bool episodes_begin_again(struct episodes_object *episodes) {
    PyObject *result = PyObject_CallMethodObjArgs((PyObject *)episodes, names.begin_again, NULL);
    Py_XDECREF(result);
    return result != NULL;
}

/* An environment may return anything, and that is no error of the program's. Ctrl-C is kept. */
static void forget_error(void) {
    if (PyErr_ExceptionMatches(PyExc_Exception)) {
        PyErr_Clear();
    }
}

/* A reward that is not one number leaves the episode without a return. */
static void add_reward(struct episodes_object *self, PyObject *reward) {
    if (isnan(self->reward)) {
        return;
    }
    double added = PyFloat_AsDouble(reward);
    if (added == -1 && PyErr_Occurred()) {
        forget_error();
        added = NAN;
    }
    self->reward += added;
}

/* A new reference, or NULL if `info` is no mapping or lacks the key. */
static PyObject *look_up(PyObject *info, PyObject *key) {
    if (PyDict_Check(info)) {
        return Py_XNewRef(PyDict_GetItem(info, key));
    }
    PyObject *value = PyErr_Occurred() ? NULL : PyObject_GetItem(info, key);
    if (!value) {
        forget_error();
    }
    return value;
}

/* By custom, `is_success` is read at the end, and `success` at any step. */
static void read_success(struct episodes_object *self, PyObject *info) {
    PyObject *value = look_up(info, names.is_success);
    if (!value && self->success != Py_True) {
        value = look_up(info, names.success);
    }
    if (!value) {
        return;
    }
    int truth = PyObject_IsTrue(value);
    Py_DECREF(value);
    if (truth < 0) {
        forget_error();
        Py_CLEAR(self->success);
    } else {
        replace(&self->success, PyBool_FromLong(truth));
    }
}

static void count(struct episodes_object *self, PyObject *reward, PyObject *info) {
    if (self->over && !self->stepped) {
        return; /* the step was only a reset */
    }
    self->length++;
    add_reward(self, reward);
    if (info && !PyErr_Occurred()) {
        read_success(self, info);
    }
}

/* These return 1 if the episode ends at this step, 0 if it goes on, and -1 with an exception. */

static int count_time_step(struct episodes_object *self, PyObject *result, PyObject *step_type) {
    long type = PyLong_AsLong(step_type);
    PyObject *reward = type < 0 ? NULL : PyObject_GetAttr(result, names.reward);
    if (!reward) {
        return -1;
    }
    if (type != STEP_TYPE_FIRST) {
        count(self, reward, NULL);
    }
    Py_DECREF(reward);
    return type == STEP_TYPE_LAST;
}

/* Gymnasium's five values, or the four of Gym and robosuite. */
static int count_values(struct episodes_object *self, PyObject *values) {
    Py_ssize_t size = PyTuple_Size(values);
    PyObject *reward = PyTuple_GetItem(values, 1);
    if (!reward) {
        return -1;
    }
    count(self, reward, PyTuple_GetItem(values, size - 1));
    int ends = self->length == self->limit;
    for (Py_ssize_t i = 2; ends == 0 && i < size - 1 && !PyErr_Occurred(); i++) {
        ends = PyObject_IsTrue(PyTuple_GetItem(values, i));
    }
    return ends;
}

static int count_result(struct episodes_object *self, PyObject *result) {
    if (PyTuple_CheckExact(result)) {
        return count_values(self, result);
    }
    int ends = -1;
    PyObject *step_type = PyObject_GetAttr(result, names.step_type);
    if (step_type) {
        ends = count_time_step(self, result, step_type);
        Py_DECREF(step_type);
    } else if (PyErr_ExceptionMatches(PyExc_AttributeError)) {
        PyErr_Clear();
        PyObject *values = PySequence_Check(result) ? PySequence_Tuple(result) : NULL;
        ends = values ? count_values(self, values) : -1;
        Py_XDECREF(values);
    }
    return ends;
}

/* Returns whether the episode ends at this step, or -1 with an exception. */
static int count_step(struct episodes_object *self, PyObject *result) {
    int ends = count_result(self, result);
    if (ends < 0) {
        self->reward = NAN; /* it returns something else, so there is no return */
        forget_error();
    }
    return PyErr_Occurred() ? -1 : ends != 0;
}

static void set_bool(PyObject **member, bool value) {
    PyObject *wanted = value ? Py_True : Py_False;
    if (*member != wanted) {
        replace(member, Py_NewRef(wanted));
    }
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
    replace(&here, outer);
    int ends = result ? count_step(self, result) : -1;
    if (ends < 0) {
        Py_XDECREF(result);
        return NULL;
    }
    self->is_last = ends;
    set_bool(&self->is_eventful,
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
    replace(&here, outer);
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
    set_bool(&self->is_eventful, true);
    Py_XDECREF(old[0]);
    Py_XDECREF(old[1]);
    return Py_NewRef(Py_None);
}

static PyObject *episodes_forget_noted(PyObject *object, PyObject *Py_UNUSED(unused)) {
    for (size_t i = 0; i < TOTAL_COUNT; i++) {
        ((struct episodes_object *)object)->noted[i] = NAN;
    }
    return Py_NewRef(Py_None);
}

static PyObject *episodes_start_totals(PyObject *object, PyObject *Py_UNUSED(unused)) {
    struct episodes_object *self = (struct episodes_object *)object;
    self->begun = false;
    self->outcome = self->length = 0;
    self->reward = 0;
    set_bool(&self->is_eventful, true);
    Py_CLEAR(self->success);
    return episodes_forget_noted(object, NULL);
}

static PyObject *episodes_note_totals(PyObject *object, PyObject *const *arguments,
                                      Py_ssize_t count) {
    static const char *const total_names[TOTAL_COUNT] = {"success", "return", "length"};
    struct episodes_object *self = (struct episodes_object *)object;
    if (count != 3 || !PyDict_CheckExact(arguments[2])) {
        PyErr_SetString(PyExc_TypeError, "note_totals takes a run, a world and a dict of notes");
        return NULL;
    }
    double totals[TOTAL_COUNT] = {NAN, NAN, NAN};
    if (self->success && self->success != Py_None) {
        totals[TOTAL_SUCCESS] = self->success == Py_True;
    }
    if (self->length > 0) {
        totals[TOTAL_RETURN] = self->reward;
        totals[TOTAL_LENGTH] = (double)self->length;
    }
    PyObject *notes = PyDict_Size(arguments[2]) > 0 ? arguments[2] : NULL;
    simhealth_value changes[TOTAL_COUNT];
    size_t change_count = 0;
    for (size_t i = 0; i < TOTAL_COUNT; i++) {
        bool is_same = totals[i] == self->noted[i] || (isnan(totals[i]) && isnan(self->noted[i]));
        /* What the program has noted by the same name stands. */
        if (!is_same && !(notes && PyDict_GetItemString(notes, total_names[i]))) {
            changes[change_count++] = (simhealth_value){total_names[i], totals[i]};
        }
        self->noted[i] = totals[i];
    }
    Py_ssize_t world = PyLong_AsSsize_t(arguments[1]);
    if (PyErr_Occurred() ||
        (change_count > 0 && !run_note_values(arguments[0], world, changes, change_count))) {
        return NULL;
    }
    return Py_NewRef(Py_None);
}

static PyObject *episodes_new(PyTypeObject *type, PyObject *Py_UNUSED(arguments),
                              PyObject *Py_UNUSED(keywords)) {
    const char *texts[] = {"step_type", "reward", "is_success", "success", "begin_again"};
    PyObject **members[] = {&names.step_type, &names.reward, &names.is_success, &names.success,
                            &names.begin_again};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (!*members[i]) {
            *members[i] = PyUnicode_InternFromString(texts[i]);
        }
        if (!*members[i]) {
            return NULL;
        }
    }
    return PyType_GenericAlloc(type, 0);
}

static void episodes_dealloc(PyObject *object) {
    struct episodes_object *self = (struct episodes_object *)object;
    if (self == remembered) {
        remembered = NULL;
    }
    Py_XDECREF(self->target_run);
    Py_XDECREF(self->target_model);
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
    {"note_totals", (PyCFunction)(void (*)(void))episodes_note_totals, METH_FASTCALL, NULL},
    {"settle", (PyCFunction)(void (*)(void))episodes_settle, METH_VARARGS | METH_KEYWORDS, NULL},
    {"remember", episodes_remember, METH_O, NULL},
    {"set_target", episodes_set_target, METH_VARARGS, NULL},
    {"start_totals", episodes_start_totals, METH_NOARGS, NULL},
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
