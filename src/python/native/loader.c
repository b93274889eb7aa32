#include "python/native/loader.h"

#include "python/native/scratch.h"

bool python_take_error(struct error *error) {
    assert(PyErr_Occurred());
    if (!PyErr_ExceptionMatches(PyExc_Exception)) {
        return error_set(error, ERROR_INTERRUPTED, "interrupted");
    }
    if (PyErr_ExceptionMatches(PyExc_MemoryError)) {
        PyErr_Clear();
        return error_no_memory(error);
    }
    PyObject *type;
    PyObject *value;
    PyObject *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    PyObject *text = PyObject_Str(value);
    const char *utf8 = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    error_set(error, ERROR_ENGINE_ERROR, "%s", utf8 ? utf8 : "an error in MuJoCo's bindings");
    PyErr_Clear();
    Py_XDECREF(text);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    return false;
}

static PyObject *module_of(const struct loaded_model *model) {
    return ((const struct python_loader *)model->loader)->module;
}

/* Takes over the reference to a _loader.Model, which is NULL if making it raised. */
static bool take_model(PyObject *description, struct loaded_model *out) {
    PyObject *model;
    PyObject *arrays;
    PyObject *name_keyadr;
    if (!description || !PyArg_ParseTuple(description, "OOO", &model, &arrays, &name_keyadr) ||
        !view_fields(arrays, model_array_fields, &out->arrays) ||
        !view_fields(arrays, setting_array_fields, &out->settings) ||
        !view_array(name_keyadr, "name_keyadr", &out->name_keyadr)) {
        Py_XDECREF(description);
        return false;
    }
    out->handle = description;
    return true;
}

static bool load_xml(const char *path, struct loaded_model *out, struct error *error) {
    if (!take_model(PyObject_CallMethod(module_of(out), "load_xml", "y", path), out)) {
        return python_take_error(error);
    }
    return true;
}

static bool load_mjb(const void *bytes, size_t size, struct loaded_model *out,
                     struct error *error) {
    PyObject *model =
        PyObject_CallMethod(module_of(out), "load_mjb", "y#", bytes, (Py_ssize_t)size);
    if (!take_model(model, out)) {
        return python_take_error(error);
    }
    return true;
}

bool python_loader_copy(const struct python_loader *loader, PyObject *model,
                        struct loaded_model *out) {
    *out = (struct loaded_model){.loader = &loader->base};
    return take_model(PyObject_CallMethod(loader->module, "load_copy", "(O)", model), out);
}

static bool copy_model(const struct loaded_model *model, struct loaded_model *out,
                       struct error *error) {
    const struct python_loader *loader = (const struct python_loader *)model->loader;
    if (!python_loader_copy(loader, PyTuple_GetItem(model->handle, 0), out)) {
        return python_take_error(error);
    }
    return true;
}

static void free_model(void *handle) {
    Py_DECREF((PyObject *)handle);
}

static bool make_data(const struct loaded_model *model, struct collect_instance *out,
                      struct error *error) {
    struct instance *instance = calloc(1, sizeof *instance);
    if (!instance) {
        return error_no_memory(error);
    }
    PyObject *description =
        PyObject_CallMethod(module_of(model), "make_data", "(O)", model->handle);
    if (!description || !instance_init(instance, description)) {
        Py_XDECREF(description);
        free(instance);
        return python_take_error(error);
    }
    *out = instance->bound;
    return true;
}

static void free_data(void *data) {
    struct instance *instance = data;
    Py_DECREF(instance->description);
    free(instance);
}

static bool make_scratch(const struct loaded_model *model, struct engine_instance *out,
                         struct error *error) {
    PyObject *scratch = PyObject_CallMethod(module_of(model), "make_scratch", "(O)", model->handle);
    bool made = scratch && scratch_new(scratch, out);
    Py_XDECREF(scratch);
    if (!made) {
        return python_take_error(error);
    }
    return true;
}

static bool restart(const struct loaded_model *model, void *data, int keyframe,
                    struct error *error) {
    const struct instance *instance = data;
    PyObject *result =
        PyObject_CallMethod(module_of(model), "restart", "Oi", instance->model_and_data, keyframe);
    if (!result) {
        return python_take_error(error);
    }
    Py_DECREF(result);
    return true;
}

bool python_loader_settle(const struct python_loader *loader) {
    if (engine_raise_again() && PyErr_ExceptionMatches(loader->fatal_error)) {
        PyErr_Clear();
    }
    if (PyErr_Occurred()) {
        return false;
    }
    return PyErr_CheckSignals() == 0;
}

static bool may_go_on(const struct loader *loader, struct error *error) {
    if (!python_loader_settle((const struct python_loader *)loader)) {
        return error_set(error, ERROR_INTERRUPTED, "the step was interrupted");
    }
    return true;
}

bool python_loader_init(struct python_loader *loader) {
    *loader = (struct python_loader){.base = {.engine = &loader->engine,
                                              .load_xml = load_xml,
                                              .load_mjb = load_mjb,
                                              .copy_model = copy_model,
                                              .free_model = free_model,
                                              .make_data = make_data,
                                              .free_data = free_data,
                                              .make_scratch = make_scratch,
                                              .free_scratch = scratch_free,
                                              .restart = restart,
                                              .may_go_on = may_go_on}};
    loader->module = PyImport_ImportModule("simhealth._loader");
    if (!loader->module) {
        return false;
    }
    PyObject *engine;
    loader->description = PyObject_CallMethod(loader->module, "describe", NULL);
    if (!loader->description ||
        !PyArg_ParseTuple(loader->description, "O!iO", &PyDict_Type, &engine, &loader->base.version,
                          &loader->fatal_error)) {
        return false;
    }
    return engine_from_dict(engine, &loader->engine);
}

void python_loader_free(struct python_loader *loader) {
    Py_CLEAR(loader->description);
    Py_CLEAR(loader->module);
}
