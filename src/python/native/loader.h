/* The user's own MuJoCo as a loader, through the functions of _loader.py. Use it with the GIL. */
#pragma once

#include "python/native/engine.h"
#include "simulation/loader.h"

/* It must not be moved. */
struct python_loader {
    struct loader base; /* first, so that its functions can take it for the whole */
    struct engine engine;
    PyObject *module;
    PyObject *description; /* owns the engine's name */
    PyObject *fatal_error;
};

/* Imports MuJoCo, and sets a Python exception if it fails. Call python_loader_free either way. */
bool python_loader_init(struct python_loader *loader);
void python_loader_free(struct python_loader *loader);

/* A copy of an MjModel. If it fails, it leaves Python's exception set. */
bool python_loader_copy(const struct python_loader *loader, PyObject *model,
                        struct loaded_model *out);
/*
 * Call after work on the engine. False, with the exception set, if a callback or a signal's handler
 * raised. A fatal MuJoCo error that the work got past is part of its result, and is dropped.
 */
bool python_loader_settle(const struct python_loader *loader);
/* Moves the exception that is set into `error`. One such as KeyboardInterrupt also stays set. */
bool python_take_error(struct error *error);
