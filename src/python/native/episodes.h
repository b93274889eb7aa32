/*
 * The part of an environment's episodes that every step touches. The class Episodes in
 * _intercept.py extends it, and says what the members mean. As in binding.h, hold the GIL.
 */
#pragma once

#include "python/native/binding.h"

/* It owns its objects, any of which may be NULL or None. */
struct episodes_object {
    PyObject base;
    PyObject *target; /* a tuple of the members below */
    PyObject *reward;
    PyObject *success;
    long length;
    long limit;
    long outcome;
    bool begun;
    bool over;
    bool settling;
    bool stepped;
};

/* Steps of this model and data go straight to this run, which has one world. */
enum {
    TARGET_RUN,
    TARGET_MODEL,
    TARGET_DATA_ID, /* only its id, so that the data can die; the target is then cleared */
};

extern PyType_Spec episodes_spec;

/* Those of the environment that this thread is in, borrowed, or NULL. */
struct episodes_object *episodes_here(void);
/* The same for Python. */
PyObject *module_here(PyObject *module, PyObject *unused);
/* Sets them, or with None clears them. */
PyObject *module_set_here(PyObject *module, PyObject *episodes);
