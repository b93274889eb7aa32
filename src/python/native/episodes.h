/*
 * The part of an environment's episodes that every step touches. The class Episodes in
 * _intercept.py extends it, and says what the members mean. As in binding.h, hold the GIL.
 */
#pragma once

#include "python/native/binding.h"

/* The members of an outcome that the steps add up to. */
enum {
    TOTAL_SUCCESS,
    TOTAL_RETURN,
    TOTAL_LENGTH,
    TOTAL_COUNT,
};

/* It owns its objects, any of which may be NULL or None. */
struct episodes_object {
    PyObject base;
    /* Steps of this model and data go straight to this run, which has one world; or NULL. */
    PyObject *target_run;
    PyObject *target_model;
    const void *target_data; /* not owned, so that the data can die; the target is then cleared */
    PyObject *own_key;
    PyObject *seed;
    PyObject *notes; /* always a dict */
    PyObject *success;
    PyObject *is_eventful; /* a bool */
    double reward;         /* so far; NaN if some step's was not one number */
    long length;
    long limit;
    long outcome;              /* the bits of enum run_outcome, for the latest step */
    double noted[TOTAL_COUNT]; /* as the run was last told them; NaN for one that it lacks */
    bool is_last;
    bool begun;
    bool over;
    bool settling;
    bool stepped;
};

/* Attributes and keys that are looked up often. They are made with the first Episodes. */
extern struct episode_names {
    PyObject *step_type;
    PyObject *reward;
    PyObject *is_success;
    PyObject *success;
    PyObject *write_outcome;
    PyObject *simulation;
    PyObject *under_way;
    PyObject *data;
} episode_names;

/* Takes over the reference to `value`. */
static inline void replace_object(PyObject **member, PyObject *value) {
    PyObject *old = *member;
    *member = value;
    Py_XDECREF(old);
}

static inline void episodes_set_eventful(struct episodes_object *episodes, bool value) {
    PyObject *wanted = value ? Py_True : Py_False;
    if (episodes->is_eventful != wanted) {
        replace_object(&episodes->is_eventful, Py_NewRef(wanted));
    }
}

/* ---- episodes.c ---- */

extern PyType_Spec episodes_spec;

/* Those of the environment that this thread is in, borrowed, or NULL. */
struct episodes_object *episodes_here(void);
/* The same for Python. */
PyObject *module_here(PyObject *module, PyObject *unused);
/* Sets them, or with None clears them. */
PyObject *module_set_here(PyObject *module, PyObject *episodes);
/*
 * The episodes that `remember` was given this environment for, or None. They are recalled only in
 * mid-episode, and while the thread has stepped and reset nothing else.
 */
PyObject *module_recall(PyObject *module, PyObject *env);
/* Call when this thread may step or reset something else. */
void episodes_forget_env(void);

/* ---- step_results.c ---- */

/* Returns 1 if the episode ends at this step, 0 if it goes on, and -1 with an exception. */
int episodes_count_step(struct episodes_object *self, PyObject *result);
/* An environment may hold or return anything, and that is no error. Ctrl-C is kept. */
void forget_env_error(void);

/* ---- episode_ends.c: all but the first are methods ---- */

/* Sets `begun` for the target's next step, if it can. False only with an exception. */
bool episodes_begin_again(struct episodes_object *episodes);
/* Takes it that the run has been told none of the totals. */
PyObject *episodes_forget_noted(PyObject *object, PyObject *unused);
/* Clears `begun`, `outcome`, `seed`, `notes` and the totals. */
PyObject *episodes_start_afresh(PyObject *object, PyObject *unused);
/* Tells a run's world the totals that have changed. */
PyObject *episodes_note_totals(PyObject *object, PyObject *arguments);
/* Notes the totals, and gives the World as a dict of this type. None if it is not plain. */
PyObject *episodes_health_if_plain(PyObject *object, PyObject *type);
/* What `end` does, if the episode is plain. Returns whether it was. */
PyObject *episodes_end_if_plain(PyObject *object, PyObject *unused);
