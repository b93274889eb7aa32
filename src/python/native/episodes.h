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
/* Calls the method `begin_again`, which sets `begun` if it can. False if that raised. */
bool episodes_begin_again(struct episodes_object *episodes);
