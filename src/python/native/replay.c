/* Stepping a recorded failure again. */
#include "python/native/engine.h"

#include "collect/replay/replay.h"

static PyObject *replay_to_json(const struct replay *replay) {
    struct buf json = {0};
    json_begin_object(&json, NULL);
    replay_put_json(&json, replay);
    json_put_raw(&json, "world", replay->world_json);
    json_end_object(&json);
    return take_text(&json);
}

/* `load` turns the bytes of an MJB file into a _mujoco.Instance. */
static PyObject *replay_on(struct replay *replay, const struct engine *engine,
                           const struct buf *model, PyObject *load) {
    PyObject *description =
        PyObject_CallFunction(load, "y#", (const char *)model->data, (Py_ssize_t)model->size);
    struct instance instance = {0};
    PyObject *result = NULL;
    if (description && instance_init(&instance, description)) {
        struct error error;
        bool ok = replay_run(replay, engine, &instance.bound, &error);
        /* A fatal engine error may be the very failure that is replayed. */
        if (engine_raise_again() && ok) {
            PyErr_Clear();
        }
        if (ok) {
            result = replay_to_json(replay);
        } else {
            raise_error(&error);
        }
    }
    Py_XDECREF(description);
    return result;
}

PyObject *module_replay(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *states;
    const char *packed_model;
    Py_ssize_t states_size;
    Py_ssize_t model_size;
    PyObject *description;
    PyObject *load;
    struct engine engine;
    if (!PyArg_ParseTuple(arguments, "y#y#O!O", &states, &states_size, &packed_model, &model_size,
                          &PyDict_Type, &description, &load) ||
        !engine_from_dict(description, &engine)) {
        return NULL;
    }
    struct error error;
    struct buf model = {0};
    struct replay *replay = replay_read(states, (size_t)states_size, &error);
    if (!replay) {
        error_context(&error, REPLAY_STATES_NAME);
        return raise_error(&error);
    }
    PyObject *result = NULL;
    if (!replay_check_engine(replay, engine.name, &error)) {
        raise_error(&error);
    } else if (!replay_unpack(packed_model, (size_t)model_size, &model, &error)) {
        error_context(&error, REPLAY_MODEL_NAME);
        raise_error(&error);
    } else {
        result = replay_on(replay, &engine, &model, load);
    }
    buf_free(&model);
    replay_free(replay);
    return result;
}
