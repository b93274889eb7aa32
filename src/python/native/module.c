/* The module itself: its functions, its types, and the constants that Python shares with C. */
#include "python/native/episodes.h"

#include "base/address.h"
#include "collect/replay/replay.h"
#include "engines/described/settings.h"
#include "health/flag.h"
#include "health/outcome.h"

static PyObject *module_default_server(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return PyUnicode_DecodeFSDefault(simhealth_default_options().server);
}

static PyObject *module_check_server(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const char *text;
    if (!PyArg_ParseTuple(arguments, "z", &text)) {
        return NULL;
    }
    struct address address;
    struct error error;
    if (text && !address_parse(text, &address, &error)) {
        raise_error(&error);
        return NULL;
    }
    return Py_NewRef(Py_None);
}

/* Takes over the reference to `value`. After an error, which may be its own, it adds nothing. */
static void add(PyObject *module, const char *name, PyObject *value) {
    if (!PyErr_Occurred()) {
        PyModule_AddObjectRef(module, name, value);
    }
    Py_XDECREF(value);
}

static PyMethodDef functions[] = {
    {"check", module_check, METH_VARARGS, NULL},
    {"check_server", module_check_server, METH_VARARGS, NULL},
    {"default_server", module_default_server, METH_NOARGS, NULL},
    {"undiverted", module_undiverted, METH_O, NULL},
    {"divert", module_divert, METH_VARARGS, NULL},
    {"listen", module_listen, METH_O, NULL},
    {"here", module_here, METH_NOARGS, NULL},
    {"set_here", module_set_here, METH_O, NULL},
    {"explain", module_explain, METH_VARARGS, NULL},
    {"put_poses", module_put_poses, METH_VARARGS, NULL},
    {"fix", module_fix, METH_VARARGS, NULL},
    {"recall", module_recall, METH_O, NULL},
    {"keep_reals", module_keep_reals, METH_O, NULL},
    {"replay", module_replay, METH_VARARGS, NULL},
    {0},
};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "simhealth._native",
    .m_size = -1,
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
    PyObject *module = PyModule_Create(&definition);
    if (!module) {
        return NULL;
    }
    add(module, "Run", PyType_FromSpec(&run_spec));
    add(module, "Episodes", PyType_FromSpec(&episodes_spec));
    add(module, "OUTCOME_MAX_VALUES", PyLong_FromLong(OUTCOME_MAX_VALUES));
    add(module, "VERSION", PyUnicode_FromString(simhealth_version()));
    add(module, "RELEASE_OLDEST_SUPPORTED", PyLong_FromLong(RELEASE_OLDEST_SUPPORTED));
    add(module, "RELEASE_LOG_LAYOUT_UNKNOWN", PyLong_FromLong(RELEASE_LOG_LAYOUT_UNKNOWN));
    add(module, "MODEL_ARRAYS", view_names(model_array_fields));
    add(module, "DETAIL_ARRAYS", view_names(detail_array_fields));
    add(module, "SETTING_ARRAYS", view_names(setting_array_fields));
    add(module, "DATA_ARRAYS", view_names(data_array_fields));
    add(module, "STATE_ARRAYS", view_names(state_array_fields));
    add(module, "BULK_ARRAYS", view_names(bulk_array_fields));
    add(module, "CONTACT_ARRAYS", view_names(contact_array_fields));
    add(module, "MODEL_FILE", PyUnicode_FromString(REPLAY_MODEL_NAME));
    add(module, "STATES_FILE", PyUnicode_FromString(REPLAY_STATES_NAME));
    add(module, "BULK_FILE", PyUnicode_FromString(REPLAY_BULK_NAME));
#define AS_FORMAT(...) "s"
#define AS_ARGUMENT(name, ...) , #name
    add(module, "FLAGS", Py_BuildValue(FLAG_TABLE(AS_FORMAT) FLAG_TABLE(AS_ARGUMENT)));
    add(module, "GAUGE_CODES", gauge_codes());
    add(module, "SCREEN", screen_constants());
    add(module, "INVALID", PyLong_FromLong(RUN_INVALID));
    add(module, "RAISE", PyLong_FromLong(RUN_RAISE));
    add(module, "MESSAGES", PyLong_FromLong(RUN_MESSAGES));
    add(module, "HELD", PyLong_FromLong(RUN_HELD));
    add(module, "IDLE", PyLong_FromLong(RUN_IDLE));
    add(module, "STEP", PyLong_FromLong(COLLECT_STEP));
    add(module, "STEP1", PyLong_FromLong(COLLECT_STEP1));
    add(module, "STEP2", PyLong_FromLong(COLLECT_STEP2));
    add(module, "TALLY_BYTES", PyLong_FromLong(sizeof(struct collect_tally)));
    if (PyErr_Occurred()) {
        Py_CLEAR(module);
    }
    return module;
}
