/*
 * Where an episode begins and ends. Python code that runs only once in an episode has left the
 * processor's caches each time, so a plain episode is dealt with here without any.
 *
 * An episode is plain if it has begun, its target's run is open and not in use, and it has neither
 * a seed nor notes. Its whole outcome is then its totals, and `_written` in Python is empty.
 */
#include "python/native/episodes.h"

#include <math.h>

PyObject *episodes_forget_noted(PyObject *object, PyObject *Py_UNUSED(unused)) {
    for (size_t i = 0; i < TOTAL_COUNT; i++) {
        ((struct episodes_object *)object)->noted[i] = NAN;
    }
    return Py_NewRef(Py_None);
}

PyObject *episodes_start_afresh(PyObject *object, PyObject *Py_UNUSED(unused)) {
    struct episodes_object *self = (struct episodes_object *)object;
    self->begun = false;
    self->outcome = self->length = 0;
    self->reward = 0;
    episodes_set_eventful(self, true);
    Py_CLEAR(self->success);
    Py_CLEAR(self->seed);
    if (PyDict_Size(self->notes) > 0) {
        PyDict_Clear(self->notes);
    }
    return episodes_forget_noted(object, NULL);
}

static bool note_totals(struct episodes_object *self, PyObject *run, Py_ssize_t world) {
    static const char *const total_names[TOTAL_COUNT] = {"success", "return", "length"};
    double totals[TOTAL_COUNT] = {NAN, NAN, NAN};
    if (self->success && self->success != Py_None) {
        totals[TOTAL_SUCCESS] = self->success == Py_True;
    }
    if (self->length > 0) {
        totals[TOTAL_RETURN] = self->reward;
        totals[TOTAL_LENGTH] = (double)self->length;
    }
    PyObject *notes = PyDict_Size(self->notes) > 0 ? self->notes : NULL;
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
    return change_count == 0 || run_note_values(run, world, changes, change_count);
}

PyObject *episodes_note_totals(PyObject *object, PyObject *arguments) {
    PyObject *run;
    Py_ssize_t world;
    if (!PyArg_ParseTuple(arguments, "On", &run, &world) ||
        !note_totals((struct episodes_object *)object, run, world)) {
        return NULL;
    }
    return Py_NewRef(Py_None);
}

static bool has_seed_or_notes(const struct episodes_object *self) {
    return (self->seed && self->seed != Py_None) || PyDict_Size(self->notes) > 0;
}

static bool set_under_way(struct episodes_object *self, PyObject *value) {
    PyObject *simulation = PyObject_GetAttr((PyObject *)self, episode_names.simulation);
    bool is_set = simulation && PyObject_SetAttr(simulation, episode_names.under_way, value) == 0;
    Py_XDECREF(simulation);
    return is_set;
}

bool episodes_begin_again(struct episodes_object *episodes) {
    if (!run_can_follow(episodes->target_run) || !run_keeps_its_step(episodes->target_run)) {
        return true; /* `begun` stays false, so the step goes through `find` */
    }
    episodes->begun = true;
    if (!set_under_way(episodes, Py_True)) {
        return false;
    }
    if (!has_seed_or_notes(episodes)) {
        return true;
    }
    PyObject *result =
        PyObject_CallMethodObjArgs((PyObject *)episodes, episode_names.write_outcome, NULL);
    Py_XDECREF(result);
    return result != NULL;
}

/* Nothing here lets go of the GIL, so a plain episode needs none of the run's lock in Python. */
static bool is_plain(const struct episodes_object *self) {
    return self->begun && self->target_run && run_can_follow(self->target_run) &&
           !has_seed_or_notes(self);
}

PyObject *episodes_health_if_plain(PyObject *object, PyObject *type) {
    struct episodes_object *self = (struct episodes_object *)object;
    if (!is_plain(self)) {
        return Py_NewRef(Py_None);
    }
    if (!note_totals(self, self->target_run, 0)) {
        return NULL;
    }
    return run_world_dict(self->target_run, 0, type);
}

PyObject *episodes_end_if_plain(PyObject *object, PyObject *Py_UNUSED(unused)) {
    struct episodes_object *self = (struct episodes_object *)object;
    if (!is_plain(self)) {
        return Py_NewRef(Py_False);
    }
    if (!note_totals(self, self->target_run, 0) || !run_reset_world(self->target_run, 0) ||
        !set_under_way(self, Py_False)) {
        return NULL;
    }
    self->over = false;
    Py_DECREF(episodes_start_afresh(object, NULL));
    return Py_NewRef(Py_True);
}
