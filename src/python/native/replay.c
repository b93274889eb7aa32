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

static PyObject *replay_whole(const struct buf *states, const struct buf *packed_model,
                              const struct engine *engine, PyObject *load) {
    struct error error;
    struct buf model = {0};
    struct replay *replay = replay_read(states->data, states->size, &error);
    if (!replay) {
        return raise_error(&error);
    }
    PyObject *result = NULL;
    if (!replay_check_engine(replay, engine->name, &error)) {
        raise_error(&error);
    } else if (!replay_unpack(packed_model->data, packed_model->size, &model, &error)) {
        error_context(&error, REPLAY_MODEL_NAME);
        raise_error(&error);
    } else {
        result = replay_on(replay, engine, &model, load);
    }
    buf_free(&model);
    replay_free(replay);
    return result;
}

/* A converter for PyArg_ParseTuple, which copies bytes into a struct buf. */
static int to_buf(PyObject *object, void *out) {
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(object, &bytes, &size) < 0) {
        return false;
    }
    struct buf *buf = out;
    buf_put(buf, bytes, (size_t)size);
    if (buf->failed) {
        PyErr_NoMemory();
    }
    return !buf->failed;
}

PyObject *module_replay(PyObject *Py_UNUSED(module), PyObject *arguments) {
    struct buf states = {0};
    struct buf model = {0};
    struct buf bulk = {0};
    PyObject *description;
    PyObject *load;
    struct engine engine;
    PyObject *result = NULL;
    if (PyArg_ParseTuple(arguments, "O&O&O&O!O", to_buf, &states, to_buf, &model, to_buf, &bulk,
                         &PyDict_Type, &description, &load) &&
        engine_from_dict(description, &engine)) {
        struct error error;
        if (replay_make_whole(&model, &states, &bulk, &error)) {
            result = replay_whole(&states, &model, &engine, load);
        } else {
            raise_error(&error);
        }
    }
    buf_free(&states);
    buf_free(&model);
    buf_free(&bulk);
    return result;
}
