/* simhealth.fix. All of it runs with the GIL held. */
#include "python/native/loader.h"

#include "remedy/remedy.h"

/* Each is None if there is none. */
struct callbacks {
    PyObject *controller;
    PyObject *progress;
};

/* The exception stays set, and is the one that the caller gets. */
static bool end_call(PyObject *result, struct error *error) {
    if (!result) {
        return error_set(error, ERROR_INTERRUPTED, "a callback raised");
    }
    Py_DECREF(result);
    return true;
}

static bool control(void *context, const struct collect_instance *bound, struct error *error) {
    const struct callbacks *callbacks = context;
    const struct instance *instance = bound->data;
    return end_call(PyObject_CallObject(callbacks->controller, instance->model_and_data), error);
}

static bool show_progress(void *context, const char *text, struct error *error) {
    const struct callbacks *callbacks = context;
    return end_call(PyObject_CallFunction(callbacks->progress, "s", text), error);
}

static PyObject *raise_fix_error(const struct error *error) {
    if (!PyErr_Occurred() && error->code == ERROR_TIMED_OUT) {
        PyErr_SetString(PyExc_TimeoutError, error->message);
    }
    return raise_error(error);
}

/* `given` is None if the model is to be read from the request's source. */
static PyObject *fix_on(const struct python_loader *loader, PyObject *given,
                        struct remedy_request request) {
    struct loaded_model model;
    struct error error = {0};
    if (given != Py_None) {
        if (!python_loader_copy(loader, given, &model)) {
            return NULL;
        }
    } else if (!loader_read_file(&loader->base, request.source_path, &model, &error)) {
        return raise_error(&error);
    }
    request.model = &model;
    struct remedy remedy = {0};
    bool ok = remedy_find(&request, &remedy, &error);
    bool is_settled = python_loader_settle(loader);
    /* A file that could not be written must not lose the remedy. */
    if (is_settled && !ok && remedy.report.size > 0) {
        ok = PyErr_WarnFormat(PyExc_RuntimeWarning, 2, "simhealth: %s", error.message) == 0;
    }
    PyObject *result;
    if (is_settled && ok) {
        PyObject *healthy = remedy.succeeded ? PyTuple_GetItem(remedy.model.handle, 0) : Py_None;
        result = Py_BuildValue("NO", take_text(&remedy.report), healthy);
    } else {
        result = raise_fix_error(&error);
    }
    remedy_free(&remedy);
    loaded_model_free(&model);
    return result;
}

/* A converter for PyArg_ParseTuple, from bytes or None. */
static int to_path(PyObject *object, void *out) {
    char **path = out;
    return object == Py_None || PyBytes_AsStringAndSize(object, path, NULL) == 0;
}

PyObject *module_fix(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *model;
    struct callbacks callbacks;
    struct remedy_request request = {.context = &callbacks};
    int faster;
    if (!PyArg_ParseTuple(arguments, "OO&O&dzzzpdOO", &model, to_path, &request.source_path,
                          to_path, &request.out_path, &request.seconds, &request.keyframe,
                          &request.profile, &request.policy, &faster, &request.budget_s,
                          &callbacks.controller, &callbacks.progress)) {
        return NULL;
    }
    request.faster = faster;
    if (callbacks.controller != Py_None) {
        request.control = control;
    }
    if (callbacks.progress != Py_None) {
        request.show_progress = show_progress;
    }
    struct python_loader loader;
    PyObject *result = NULL;
    if (python_loader_init(&loader)) {
        result = fix_on(&loader, model, request);
    }
    python_loader_free(&loader);
    return result;
}
