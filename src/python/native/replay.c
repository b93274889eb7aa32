/* Stepping a recorded failure again. */
#include "python/native/loader.h"

#include "simulation/playback.h"

static PyObject *replay_to_json(const struct replay *replay) {
    struct buf json = {0};
    json_begin_object(&json, NULL);
    replay_put_json(&json, replay);
    json_put_raw(&json, "world", replay->world_json);
    json_end_object(&json);
    return take_text(&json);
}

static PyObject *play(const struct python_loader *loader, struct playback_files *files,
                      const struct buf *bulk) {
    struct error error;
    if (!replay_make_whole(&files->model, &files->states, bulk, &error)) {
        return raise_error(&error);
    }
    struct replay *replay = playback_run(&loader->base, files, &error);
    PyObject *result = NULL;
    if (python_loader_settle(loader)) {
        result = replay ? replay_to_json(replay) : raise_error(&error);
    }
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
    struct playback_files files = {0};
    struct buf bulk = {0};
    struct python_loader loader = {0};
    PyObject *result = NULL;
    if (PyArg_ParseTuple(arguments, "O&O&O&", to_buf, &files.states, to_buf, &files.model, to_buf,
                         &bulk) &&
        python_loader_init(&loader)) {
        result = play(&loader, &files, &bulk);
    }
    python_loader_free(&loader);
    buf_free(&files.states);
    buf_free(&files.model);
    buf_free(&bulk);
    return result;
}
