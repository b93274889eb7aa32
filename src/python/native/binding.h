/*
 * simhealth._native: the client and the collector as one Python type, on the stable ABI. It only
 * converts and checks arguments; _native.pyi lists what it offers and each method's arguments.
 *
 * Call everything here with the GIL. A function that returns bool or a pointer sets a Python
 * exception when it fails. Arguments are borrowed, and a returned object is a new reference.
 */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "base/buf.h"
#include "collect/collect.h"

#include <stdatomic.h>

/* Bits of what a judging call returns. 0, the usual answer, needs no more work in Python. */
enum run_outcome {
    RUN_INVALID = 1 << 0,
    RUN_RAISE = 1 << 1,
    RUN_MESSAGES = 1 << 2,
    RUN_HELD = 1 << 3, /* the world was frozen already; from run_follow, also if it is now */
    RUN_IDLE = 1 << 4, /* run_observe found no step */
};

/* The library logs from threads that may not touch Python, so its messages wait in a list. */
struct message {
    struct message *older;
    char text[];
};

struct run_object {
    PyObject base;
    simhealth_run *run;          /* NULL once closed */
    struct collector *collector; /* NULL if the caller brings its own contacts */
    uint32_t worlds;
    PyObject *setup;         /* owns the arrays of the collector's model */
    PyObject *instances;     /* a list that owns each bound world's struct instance */
    PyObject *fetch_history; /* or NULL */
    PyObject *history;       /* what that last gave, which owns its arrays */
    PyObject *stand_in;      /* owns the collector's, and its name; or NULL */
    bool judging;            /* in a call during which other threads and callbacks may run */
    unsigned syncing;        /* threads that wait for the daemon */
    _Atomic(struct message *) messages;
};

/* ---- run.c ---- */

extern PyType_Spec run_spec;
/* Raises the exception that suits an error, unless Python has one already. Returns NULL. */
PyObject *raise_error(const struct error *error);
/* The same for an error of simhealth.h. */
PyObject *raise_public_error(const simhealth_error *error);
/* Not yet closed. */
bool run_is_open(const struct run_object *self);
/* Open, and not in the middle of judging. */
bool run_is_free(const struct run_object *self);
/* Also that it has a collector. */
bool run_can_collect(const struct run_object *self);
/* Keeps an exception that is already set, so an index needs no check of its own for one. */
bool run_has_world(const struct run_object *self, Py_ssize_t world);
/* simhealth_note, for a Run. */
bool run_note_values(PyObject *object, Py_ssize_t world, const simhealth_value *values,
                     size_t count);
/* Ends a world's episode. */
bool run_reset_world(PyObject *object, Py_ssize_t world);
/* The bits of enum run_outcome. */
long run_outcome(struct run_object *self, const simhealth_verdict *verdict);

/* ---- views.c: views stay valid for as long as the caller keeps the arrays alive ---- */

/* `object` has the axes world, row and column. None gives an absent array. */
bool view_array(PyObject *object, const char *name, struct array *out);
/* From a dict by name, into the struct that the table describes. */
bool view_fields(PyObject *arrays, const struct array_field *fields, void *out);
/* The same, with the contacts' dict under "contact". */
bool view_data(PyObject *arrays, struct data_arrays *out);
/* A tuple of the table's names. */
PyObject *view_names(const struct array_field *fields);
/* One byte for each world. Release it with PyBuffer_Release. */
bool view_mask(PyObject *object, uint32_t worlds, int flags, Py_buffer *out);
/* Empties `out`, and has `read` append each item of a list to it. */
bool read_list(PyObject *list, bool (*read)(PyObject *item, struct buf *out), struct buf *out);
/* The buffer as a str. It frees the buffer, also on failure. */
PyObject *take_text(struct buf *text);

/* ---- Methods of Run, and functions of the module ---- */

/* step.c: makes a MuJoCo instance one of the run's worlds. */
PyObject *run_bind(PyObject *object, PyObject *arguments);
/* step.c: steps one world, without the GIL, and returns its outcome. */
PyObject *run_step(PyObject *object, PyObject *const *arguments, Py_ssize_t count);
/* step.c: whether the run is open and not in use. It sets no exception. */
bool run_can_follow(PyObject *object);
/* step.c: collect_keeps_its_step, for the only world of a run that can follow. */
bool run_keeps_its_step(PyObject *object);
/* step.c: collect_follow, without the GIL. Returns the outcome, or -1 with an exception. */
long run_follow_steps(PyObject *object, Py_ssize_t world, enum collect_calls calls, size_t steps);
/* step.c: the two together. It takes no step and returns None if the run cannot follow. */
PyObject *run_follow(PyObject *object, PyObject *const *arguments, Py_ssize_t count);
/* step.c: collect_keep_tally, for the address of a tally that outlasts the run. */
PyObject *run_keep_tally(PyObject *object, PyObject *address);
/* divert.c: the function as it is without any diversion. */
PyObject *module_undiverted(PyObject *module, PyObject *function);
/* divert.c: gives a function its handler for good. Returns False if it cannot be diverted. */
PyObject *module_divert(PyObject *module, PyObject *arguments);
/* divert.c: counts listeners in, or out. Calls are diverted while any is in. */
void divert_add_listeners(long count);
/* divert.c: counts one in with True, or out. */
PyObject *module_listen(PyObject *module, PyObject *starts);
/* step.c: judges the step that the caller has taken, and returns its outcome. */
PyObject *run_observe(PyObject *object, PyObject *index);
/* frames.c: judges the caller's own contacts. Returns the outcome of the first INVALID world. */
PyObject *run_frames(PyObject *object, PyObject *arguments);
/* frames.c: the same for an engine's pool of contacts, without the GIL. */
PyObject *run_pool(PyObject *object, PyObject *arguments);
/* saved_states.c: judges one saved episode as a world, and returns its outcome. */
PyObject *run_saved_states(PyObject *object, PyObject *arguments);
/* frames.c: the outcome of the first world in the mask, or of none. */
PyObject *run_first_outcome(struct run_object *self, const uint8_t *invalid);
/* gauges.c: the names of the codes in a pool's readings, in order. */
PyObject *gauge_codes(void);
/* gauges.c: the two arrays of struct gauge_plan, and each body's width, as the bytes of doubles. */
PyObject *run_gauge_plan(PyObject *object, PyObject *nothing);
/* gauges.c: gives a run the findings of another. */
PyObject *run_take_findings(PyObject *object, PyObject *other);
/* screen.c: the numbers that the kernels share with the host, by name. */
PyObject *screen_constants(void);
/* screen.c: the tables of struct screen_plan as bytes, and its settings. */
PyObject *run_screen_plan(PyObject *object, PyObject *nothing);
/* screen.c: screen_plan_fingerprint. */
PyObject *run_screen_fingerprint(PyObject *object, PyObject *nothing);
/* screen.c: judges a batch, without the GIL. */
PyObject *run_screened(PyObject *object, PyObject *arguments);
/* screen.c: fills a mirror's poses from the engine's own floats. */
PyObject *module_put_poses(PyObject *module, PyObject *arguments);
/* history.c: collect_set_history, for a function of a world that gives a dict of arrays or None. */
PyObject *run_set_history(PyObject *object, PyObject *fetch);
/* history.c: collect_set_stand_in. */
PyObject *run_set_stand_in(PyObject *object, PyObject *arguments);
/* history.c: the bytes of collect_take_ended. */
PyObject *run_take_ended(PyObject *object, PyObject *nothing);
/* inspect.c: steps a copy of a model, and returns the outcome as JSON. */
PyObject *module_check(PyObject *module, PyObject *arguments);
/* inspect.c: returns an explanation as JSON. */
PyObject *module_explain(PyObject *module, PyObject *arguments);
/* fix.c: returns the report as JSON, and the healthy model or None. */
PyObject *module_fix(PyObject *module, PyObject *arguments);
/* replay.c: steps a recorded failure again, and returns the result as JSON. */
PyObject *module_replay(PyObject *module, PyObject *arguments);
/* reals.c: an `object_hook` for the json module, which makes a dict's amounts floats. */
PyObject *module_keep_reals(PyObject *module, PyObject *members);
/* Whether the number under this key is a float even if it is whole. */
typedef bool real_rule(const char *key, size_t size);
/* reals.c: the usual rule. */
real_rule is_amount;
/* reals.c: the rule for the object that a World has under this key. */
real_rule *real_rule_within(const char *key, size_t size);
/* world.c: a world's World, as a new dict of this type. */
PyObject *run_world_dict(PyObject *object, Py_ssize_t world, PyObject *type);
/* world.c: the same, as a `dict`. */
PyObject *run_health(PyObject *object, PyObject *index);
