/*
 * The user's own MuJoCo behind the collector's table of functions. Whatever can fail or run a
 * callback goes through its Python bindings, which turn a fatal error into an exception and let
 * other threads run. The rest is called by address, which is several times cheaper.
 */
#pragma once

#include "python/native/binding.h"

/* The collector passes this as both model and data. `description` owns the other objects. */
struct instance {
    PyObject *description;
    PyObject *model_and_data;
    PyObject *step;
    PyObject *forward;
    PyObject *reset_data;
    PyObject *geom_distance;
    PyObject *refuses;
    PyObject *fatal_error;
    void *model;
    void *data;
    struct engine library;
    struct collect_instance bound;
};

/* `description` is a _mujoco.Instance, which is borrowed. */
bool instance_init(struct instance *instance, PyObject *description);
/* `description` has "name", and the numbers under MuJoCo's names for them; 0 if left out. */
bool engine_from_dict(PyObject *description, struct engine *out);
/* Call when the collector returns. True if a call to the engine raised, which is raised again. */
bool engine_raise_again(void);
