/* simhealth.explain and simhealth.check. All of it runs with the GIL held. */
#include "python/native/loader.h"
#include "python/native/scratch.h"

#include "inspect/explain/explain.h"
#include "simulation/model_run.h"

/* The JSON of work that ended with `ok`, or else its exception. It frees the buffer. */
static PyObject *conclude(const struct python_loader *loader, bool ok, const struct error *error,
                          struct buf *json) {
    if (python_loader_settle(loader) && ok) {
        return take_text(json);
    }
    buf_free(json);
    return raise_error(error);
}

static PyObject *explain_on(const struct python_loader *loader, PyObject *description,
                            struct explain_request *request, const char *version) {
    struct error error = {0};
    if (version && !release_parse(version, loader->engine.release, &request->as_release, &error)) {
        return raise_error(&error);
    }
    struct engine_instance scratch;
    if (!scratch_new(description, &scratch)) {
        return NULL;
    }
    struct explanation explanation;
    struct buf json = {0};
    bool ok = explain(&scratch, request, &explanation, &error);
    if (ok) {
        explanation_put_json(&json, &explanation);
    }
    explanation_free(&explanation);
    scratch_free(&scratch);
    return conclude(loader, ok, &error, &json);
}

PyObject *module_explain(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *scratch;
    struct explain_request request = {0};
    const char *version;
    if (!PyArg_ParseTuple(arguments, "Ossdz", &scratch, &request.names[0], &request.names[1],
                          &request.after_s, &version)) {
        return NULL;
    }
    struct python_loader loader;
    PyObject *result = NULL;
    if (python_loader_init(&loader)) {
        result = explain_on(&loader, scratch, &request, version);
    }
    python_loader_free(&loader);
    return result;
}

/* A run with no server has no thread of its own, so this is called with the GIL. */
static void keep_warning(void *list, const char *message) {
    if (PyErr_Occurred()) {
        return;
    }
    PyObject *text = PyUnicode_FromString(message);
    if (text) {
        PyList_Append(list, text);
        Py_DECREF(text);
    }
}

static bool step_to_the_end(struct model_run *run, struct buf *json, struct error *error) {
    while (model_run_goes_on(run)) {
        if (!model_run_step(run, error)) {
            return false;
        }
    }
    if (!model_run_conclude(run, error)) {
        return false;
    }
    model_run_put_json(json, run, NULL);
    return true;
}

static PyObject *check_on(const struct python_loader *loader, PyObject *given,
                          const struct model_run_request *request,
                          const simhealth_options *options) {
    struct loaded_model model;
    if (!python_loader_copy(loader, given, &model)) {
        return NULL;
    }
    struct model_run run = {0};
    struct error error = {0};
    struct buf json = {0};
    bool ok = model_run_open(&run, &model, request, options, &error);
    if (ok) {
        ok = step_to_the_end(&run, &json, &error);
    }
    model_run_free(&run);
    loaded_model_free(&model);
    return conclude(loader, ok, &error, &json);
}

PyObject *module_check(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *model;
    struct model_run_request request = {0};
    unsigned long long seed;
    simhealth_options options = simhealth_default_options();
    options.server = options.token = NULL;
    options.log = keep_warning;
    PyObject *warnings;
    if (!PyArg_ParseTuple(arguments, "OdIzzzdKO!", &model, &request.seconds, &options.worlds,
                          &request.keyframe, &options.profile, &options.policy, &request.noise,
                          &seed, &PyList_Type, &warnings)) {
        return NULL;
    }
    request.seed = seed;
    options.log_context = warnings;
    struct python_loader loader;
    PyObject *result = NULL;
    if (python_loader_init(&loader)) {
        result = check_on(&loader, model, &request, &options);
    }
    python_loader_free(&loader);
    return result;
}
