/*
 * The user's own MuJoCo behind the collector's table of functions, which may be called with or
 * without the GIL. Whatever can fail or run a callback goes through its Python bindings, which turn
 * a fatal error into an exception. The rest is called by address.
 */
#pragma once

#include "python/native/binding.h"

/* The start of mjLogMessage. */
struct log_message {
    int level;
    int topic;
    char subject[1024];
    const char *body;
    const char *function; /* or NULL */
};

typedef void (*error_handler)(const char *message);
typedef void (*log_handler)(const struct log_message *message);

/*
 * A call through the bindings costs a tenth of a small model's step, so steps are taken by
 * address where possible. That needs a handler for each thread, to catch fatal errors as the
 * bindings do. In releases without one, these are NULL.
 */
struct direct_calls {
    void (*step)(const void *model, void *data);
    void (*step1)(const void *model, void *data);
    void (*step2)(const void *model, void *data);
    void (*kinematics)(const void *model, void *data);
    log_handler (*set_thread_handler)(log_handler handler);
    log_handler (*get_global_handler)(void);
    int error_level;
    /* Older releases have these two in place of the three above. */
    void (*set_thread_error)(error_handler handler);
    error_handler (*get_thread_error)(void);
};

/* The collector passes this as both model and data. `description` owns the other objects. */
struct instance {
    PyObject *description;
    PyObject *model_and_data; /* or the model alone, where the data may be dropped */
    PyObject *step;
    PyObject *step1;
    PyObject *step2;
    PyObject *forward;
    PyObject *kinematics;
    PyObject *reset_data;
    PyObject *geom_distance;
    PyObject *refuses;
    PyObject *find_start;
    PyObject *fatal_error;
    void *model;
    void *data;
    struct engine library;
    void *const *contact_filter; /* where MuJoCo keeps mjcb_contactfilter */
    struct direct_calls direct;
    struct collect_instance bound;
};

/* The name of the capsules in a run's `instances`. */
#define INSTANCE_CAPSULE "simhealth.instance"

/*
 * Under engine_guard, with or without the GIL: calls one of MuJoCo's functions of a model and its
 * data, by its address if that is known, or else through the bindings.
 */
void engine_call_stage(const struct instance *instance, void (*direct)(const void *, void *),
                       PyObject *function);

/* These need the GIL. Those that fail set a Python exception. */

/* A converter for PyArg_ParseTuple, from an int into an object pointer or a function pointer. */
int to_address(PyObject *object, void *out);
/* `description` is a _mujoco.Instance, which is borrowed. */
bool instance_init(struct instance *instance, PyObject *description);
/* step.c: the same in a new INSTANCE_CAPSULE, which keeps the description alive. */
PyObject *instance_new_capsule(PyObject *description);
/* `description` has "name", which is borrowed, "release" and ENGINE_NUMBERS; 0 if left out. */
bool engine_from_dict(PyObject *description, struct engine *out);
/* Call when the collector returns. True if a call to the engine raised, which is raised again. */
bool engine_raise_again(void);
/*
 * Ends one of the engine's calls into Python: drops its result and gives the GIL back. If the call
 * raised, this does not return, but abandons the innermost engine_guard.
 */
void engine_end_call(const struct instance *instance, PyGILState_STATE gil, PyObject *result);
