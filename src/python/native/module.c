#include "python/native/binding.h"

#include "collect/replay/replay.h"

static PyObject *module_default_server(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return PyUnicode_DecodeFSDefault(simhealth_default_options().server);
}

/* Takes over the reference to `value`, which may be NULL after an error. */
static bool add(PyObject *module, const char *name, PyObject *value) {
    bool ok = PyModule_AddObjectRef(module, name, value) == 0;
    Py_XDECREF(value);
    return ok;
}

static PyMethodDef functions[] = {
    {"default_server", module_default_server, METH_NOARGS, NULL},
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
    bool ok = module && add(module, "Run", PyType_FromSpec(&run_spec)) &&
              add(module, "VERSION", PyUnicode_FromString(simhealth_version())) &&
              PyModule_AddIntMacro(module, RELEASE_OLDEST_SUPPORTED) == 0 &&
              PyModule_AddIntMacro(module, RELEASE_LOG_LAYOUT_UNKNOWN) == 0 &&
              add(module, "MODEL_ARRAYS", view_names(model_array_fields)) &&
              add(module, "DATA_ARRAYS", view_names(data_array_fields)) &&
              add(module, "STATE_ARRAYS", view_names(state_array_fields)) &&
              add(module, "CONTACT_ARRAYS", view_names(contact_array_fields)) &&
              add(module, "MODEL_FILE", PyUnicode_FromString(REPLAY_MODEL_NAME)) &&
              add(module, "STATES_FILE", PyUnicode_FromString(REPLAY_STATES_NAME)) &&
              add(module, "INVALID", PyLong_FromLong(OUTCOME_INVALID)) &&
              add(module, "RAISE", PyLong_FromLong(OUTCOME_RAISE)) &&
              add(module, "MESSAGES", PyLong_FromLong(OUTCOME_MESSAGES));
    if (!ok) {
        Py_CLEAR(module);
    }
    return module;
}
