/*
 * simhealth_programs._cli: the whole of `simhealth`, with the environment's MuJoCo as its loader.
 * It is apart from simhealth._native, so that a simulator's process never loads libcurl.
 */
#include "python/native/loader.h"

#include "cli/args/dispatch.h"
#include "cli/model/model_mains.h"
#include "cli/output/print.h"

/* Borrowed while main runs. dispatch gives its callback no context. */
static PyObject *start_mujoco;

static int run_model(const struct args *args, char **argv) {
    (void)argv;
    struct python_loader loader = {0};
    int status = EXIT_BAD_INPUT;
    PyObject *started = PyObject_CallNoArgs(start_mujoco);
    if (started && python_loader_init(&loader)) {
        status = model_main(args, &loader.base);
        /* The command has already said whatever the engine raised. */
        python_loader_settle(&loader);
    } else {
        struct error error;
        python_take_error(&error);
        print_note("%s needs MuJoCo: %s", args->command->name, error.message);
        if (args->command->without_engine) {
            status = args->command->without_engine(args);
        }
    }
    PyErr_Clear();
    Py_XDECREF(started);
    python_loader_free(&loader);
    return status;
}

static bool read_word(PyObject *item, struct buf *out) {
    char *word = PyBytes_AsString(item);
    buf_put(out, &word, sizeof word);
    return word != NULL;
}

static PyObject *module_main(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *words;
    if (!PyArg_ParseTuple(arguments, "O!O", &PyList_Type, &words, &start_mujoco)) {
        return NULL;
    }
    struct buf argv = {0};
    PyObject *status = NULL;
    if (read_list(words, read_word, &argv)) {
        buf_put(&argv, &(char *){NULL}, sizeof(char *));
        if (argv.failed) {
            PyErr_NoMemory();
        } else {
            status = PyLong_FromLong(dispatch((char **)argv.data, run_model));
        }
    }
    buf_free(&argv);
    return status;
}

static PyMethodDef functions[] = {{"main", module_main, METH_VARARGS, NULL}, {0}};

static PyModuleDef definition = {
    .m_base = PyModuleDef_HEAD_INIT,
    .m_name = "simhealth_programs._cli",
    .m_size = -1,
    .m_methods = functions,
};

PyMODINIT_FUNC PyInit__cli(void);

PyMODINIT_FUNC PyInit__cli(void) {
    return PyModule_Create(&definition);
}
