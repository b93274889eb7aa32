/*
 * Adds what an environment's `step` has returned to its episode's totals. A function of Python's
 * that only this would call has left the cache by each step, so the usual result needs few of them.
 */
#include "python/native/episodes.h"

#include <math.h>

/* dm_env.StepType */
enum {
    STEP_TYPE_FIRST = 0,
    STEP_TYPE_LAST = 2,
};

void forget_env_error(void) {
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
        forget_env_error();
        added = NAN;
    }
    self->reward += added;
}

/* A new reference, or NULL if `info` is no mapping or lacks the key. */
static PyObject *look_up(PyObject *info, PyObject *key) {
    if (PyErr_Occurred()) {
        return NULL;
    }
    PyObject *value;
    if (PyDict_CheckExact(info) || PyDict_Check(info)) {
        value = Py_XNewRef(PyDict_GetItemWithError(info, key));
    } else {
        value = PyObject_GetItem(info, key);
    }
    if (!value && PyErr_Occurred()) {
        forget_env_error();
    }
    return value;
}

/* By custom, `is_success` is read at the end, and `success` at any step. */
static void read_success(struct episodes_object *self, PyObject *info) {
    PyObject *value = look_up(info, episode_names.is_success);
    if (!value && self->success != Py_True) {
        value = look_up(info, episode_names.success);
    }
    if (!value) {
        return;
    }
    int truth = PyObject_IsTrue(value);
    Py_DECREF(value);
    if (truth < 0) {
        forget_env_error();
        Py_CLEAR(self->success);
    } else {
        replace_object(&self->success, PyBool_FromLong(truth));
    }
}

static void count(struct episodes_object *self, PyObject *reward, PyObject *info) {
    if (self->over && !self->stepped) {
        return; /* the step was only a reset */
    }
    self->length++;
    add_reward(self, reward);
    if (info) {
        read_success(self, info);
    }
}

/* These return 1 if the episode ends at this step, 0 if it goes on, and -1 with an exception. */

static int count_time_step(struct episodes_object *self, PyObject *result, PyObject *step_type) {
    long type = PyLong_AsLong(step_type);
    PyObject *reward = type < 0 ? NULL : PyObject_GetAttr(result, episode_names.reward);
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
    Py_ssize_t size = Py_SIZE(values);
    PyObject *reward = PyTuple_GetItem(values, 1);
    if (!reward) {
        return -1;
    }
    count(self, reward, PyTuple_GetItem(values, size - 1));
    int ends = self->length == self->limit;
    for (Py_ssize_t i = 2; ends == 0 && i < size - 1 && !PyErr_Occurred(); i++) {
        PyObject *flag = PyTuple_GetItem(values, i);
        ends = flag == Py_False ? 0 : PyObject_IsTrue(flag);
    }
    return ends;
}

static int count_result(struct episodes_object *self, PyObject *result) {
    if (PyTuple_CheckExact(result)) {
        return count_values(self, result);
    }
    int ends = -1;
    PyObject *step_type = PyObject_GetAttr(result, episode_names.step_type);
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
int episodes_count_step(struct episodes_object *self, PyObject *result) {
    int ends = count_result(self, result);
    if (ends < 0) {
        self->reward = NAN; /* it returns something else, so there is no return */
        forget_env_error();
    }
    return PyErr_Occurred() ? -1 : ends != 0;
}
