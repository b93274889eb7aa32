#include "python/native/engine.h"

#include <stdio.h>

/* An exception is set aside until the collector returns, as it may have to call Python again. */
static _Thread_local struct {
    PyObject *type;
    PyObject *value;
    PyObject *traceback;
} raised;

bool engine_raise_again(void) {
    if (!raised.type) {
        return false;
    }
    PyErr_Restore(raised.type, raised.value, raised.traceback);
    raised.type = NULL;
    return true;
}

/*
 * Sets Python's exception aside, gives up the GIL and jumps back into the collector. No Python
 * frame lies between: the call that raised has returned.
 */
static void abandon(const struct instance *instance, PyGILState_STATE gil) {
    assert(PyErr_Occurred());
    bool fatal = PyErr_ExceptionMatches(instance->fatal_error);
    if (!raised.type) {
        PyErr_Fetch(&raised.type, &raised.value, &raised.traceback);
        PyErr_NormalizeException(&raised.type, &raised.value, &raised.traceback);
    }
    PyErr_Clear();
    if (!fatal) {
        PyGILState_Release(gil);
        engine_interrupt();
        return;
    }
    char message[512] = "a fatal MuJoCo error";
    PyObject *text = PyObject_Str(raised.value);
    if (text) {
        const char *utf8 = PyUnicode_AsUTF8AndSize(text, NULL);
        if (utf8) {
            snprintf(message, sizeof message, "%s", utf8);
        }
        Py_DECREF(text);
    }
    PyErr_Clear();
    PyGILState_Release(gil);
    engine_fail(message);
}

void engine_end_call(const struct instance *instance, PyGILState_STATE gil, PyObject *result) {
    Py_XDECREF(result);
    if (PyErr_Occurred()) {
        abandon(instance, gil);
    } else {
        PyGILState_Release(gil);
    }
}

static void call(const struct instance *instance, PyObject *function) {
    PyGILState_STATE gil = PyGILState_Ensure();
    engine_end_call(instance, gil, PyObject_CallNoArgs(function));
}

/* The direct step that this thread is in, and what to put back when it ends. */
static _Thread_local struct direct_step {
    const struct instance *instance;
    log_handler earlier_handler;
    error_handler earlier_error;
    struct direct_step *outer;
} * current;

static inline void end_direct_step(const struct direct_step *ended) {
    current = ended->outer;
    const struct direct_calls *direct = &ended->instance->direct;
    if (direct->set_thread_handler) {
        direct->set_thread_handler(ended->earlier_handler);
    } else {
        direct->set_thread_error(ended->earlier_error);
    }
}

static void on_error(const char *message) {
    const struct instance *instance = current->instance;
    end_direct_step(current);
    PyGILState_STATE gil = PyGILState_Ensure();
    /* The bindings report an exception in a callback as an error too. */
    if (!PyErr_Occurred()) {
        PyErr_Format(instance->fatal_error, "%s", message);
    }
    abandon(instance, gil);
}

static void on_log(const struct log_message *message) {
    const struct instance *instance = current->instance;
    if (message->level != instance->direct.error_level) {
        instance->direct.get_global_handler()(message);
    } else if (message->function) {
        char text[sizeof message->subject + 256];
        snprintf(text, sizeof text, "%.200s: %s", message->function, message->subject);
        on_error(text);
    } else {
        on_error(message->subject);
    }
}

void engine_call_stage(const struct instance *instance, void (*direct)(const void *, void *),
                       PyObject *function) {
    if (!direct) {
        call(instance, function);
        return;
    }
    struct direct_step now = {.instance = instance, .outer = current};
    if (instance->direct.set_thread_handler) {
        now.earlier_handler = instance->direct.set_thread_handler(on_log);
    } else {
        now.earlier_error = instance->direct.get_thread_error();
        instance->direct.set_thread_error(on_error);
    }
    current = &now;
    direct(instance->model, instance->data);
    end_direct_step(&now);
}

static void step(const void *model, void *Py_UNUSED(data)) {
    const struct instance *instance = model;
    engine_call_stage(instance, instance->direct.step, instance->step);
}

static void step1(const void *model, void *Py_UNUSED(data)) {
    const struct instance *instance = model;
    engine_call_stage(instance, instance->direct.step1, instance->step1);
}

static void step2(const void *model, void *Py_UNUSED(data)) {
    const struct instance *instance = model;
    engine_call_stage(instance, instance->direct.step2, instance->step2);
}

static void forward(const void *model, void *Py_UNUSED(data)) {
    const struct instance *instance = model;
    call(instance, instance->forward);
}

static void kinematics(const void *model, void *Py_UNUSED(data)) {
    const struct instance *instance = model;
    engine_call_stage(instance, instance->direct.kinematics, instance->kinematics);
}

static void reset_data(const void *model, void *Py_UNUSED(data)) {
    const struct instance *instance = model;
    call(instance, instance->reset_data);
}

static double geom_distance(const void *model, void *Py_UNUSED(data), int a, int b, double reach_m,
                            double *segment) {
    const struct instance *instance = model;
    double dist_m = reach_m;
    double unwanted[6];
    double *ends = segment ? segment : unwanted;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(instance->geom_distance, "iid", a, b, reach_m);
    if (result) {
        PyArg_ParseTuple(result, "ddddddd", &dist_m, &ends[0], &ends[1], &ends[2], &ends[3],
                         &ends[4], &ends[5]);
    }
    engine_end_call(instance, gil, result);
    return dist_m;
}

static bool refuses(const void *model, void *Py_UNUSED(data), int a, int b, bool otherwise) {
    const struct instance *instance = model;
    if (!*instance->contact_filter) {
        return otherwise;
    }
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(instance->refuses, "iii", a, b, otherwise);
    bool refused = result == Py_True;
    engine_end_call(instance, gil, result);
    return refused;
}

static bool find_start(const void *model, const void *Py_UNUSED(data), double *state,
                       bool believed) {
    const struct instance *instance = model;
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result =
        PyObject_CallFunction(instance->find_start, "Ni", PyLong_FromVoidPtr(state), believed);
    bool found_another = result == Py_True;
    engine_end_call(instance, gil, result);
    return found_another;
}

static int state_size(const void *model, int signature) {
    const struct instance *instance = model;
    return instance->library.state_size(instance->model, signature);
}

static void get_state(const void *model, const void *Py_UNUSED(data), double *state,
                      int signature) {
    const struct instance *instance = model;
    instance->library.get_state(instance->model, instance->data, state, signature);
}

static void set_state(const void *model, void *Py_UNUSED(data), const double *state,
                      int signature) {
    const struct instance *instance = model;
    instance->library.set_state(instance->model, instance->data, state, signature);
}

static void contact_force(const void *model, const void *Py_UNUSED(data), int contact,
                          double force[6]) {
    const struct instance *instance = model;
    instance->library.contact_force(instance->model, instance->data, contact, force);
}

static int size_model(const void *model) {
    const struct instance *instance = model;
    return instance->library.size_model(instance->model);
}

static void save_model(const void *model, const char *path, void *buffer, int64_t size) {
    const struct instance *instance = model;
    instance->library.save_model(instance->model, path, buffer, size);
}

static int number(PyObject *description, const char *name) {
    PyObject *value = PyDict_GetItemString(description, name);
    if (!value) {
        return 0;
    }
    return (int)PyLong_AsLong(value);
}

#define NUMBER(member, name) .member = number(description, #name),

bool engine_from_dict(PyObject *description, struct engine *out) {
    *out = (struct engine){.release = number(description, "release"),
                           .names_are_paths = number(description, "names_are_paths"),
                           .step = step,
                           .step1 = step1,
                           .step2 = step2,
                           .forward = forward,
                           .kinematics = kinematics,
                           .reset_data = reset_data,
                           .state_size = state_size,
                           .get_state = get_state,
                           .set_state = set_state,
                           .contact_force = contact_force,
                           .geom_distance = geom_distance,
                           .refuses = refuses,
                           .find_start = find_start,
                           .size_model = size_model,
                           .save_model = save_model,
                           ENGINE_NUMBERS(NUMBER)};
    PyObject *name = PyDict_GetItemString(description, "name");
    if (name) {
        out->name = PyUnicode_AsUTF8AndSize(name, NULL);
    }
    return !PyErr_Occurred();
}

int to_address(PyObject *object, void *out) {
    void *address = PyLong_AsVoidPtr(object);
    memcpy(out, &address, sizeof address);
    return !PyErr_Occurred();
}

bool instance_init(struct instance *instance, PyObject *description) {
    struct engine *library = &instance->library;
    PyObject *model_arrays;
    PyObject *data_arrays;
    PyObject *state_arrays;
    PyObject *bulk_arrays;
    Py_ssize_t buffer_bytes;
    instance->description = description;
    instance->bound.model = instance->bound.data = instance;
    if (!PyArg_ParseTuple(
            description, "OOOOOOOOOOO(O&O&)(O&O&O&O&O&O&O&)(O&O&O&O&O&O&iO&O&)OOOOn",
            &instance->model_and_data, &instance->step, &instance->step1, &instance->step2,
            &instance->forward, &instance->kinematics, &instance->reset_data,
            &instance->geom_distance, &instance->refuses, &instance->find_start,
            &instance->fatal_error, to_address, &instance->model, to_address, &instance->data,
            to_address, &library->state_size, to_address, &library->get_state, to_address,
            &library->set_state, to_address, &library->contact_force, to_address,
            &library->size_model, to_address, &library->save_model, to_address,
            &instance->contact_filter, to_address, &instance->direct.step, to_address,
            &instance->direct.step1, to_address, &instance->direct.step2, to_address,
            &instance->direct.kinematics, to_address, &instance->direct.set_thread_handler,
            to_address, &instance->direct.get_global_handler, &instance->direct.error_level,
            to_address, &instance->direct.set_thread_error, to_address,
            &instance->direct.get_thread_error, &model_arrays, &data_arrays, &state_arrays,
            &bulk_arrays, &buffer_bytes)) {
        return false;
    }
    instance->bound.memory = (struct model_memory){
        .address = instance->model, .buffer_bytes = buffer_bytes, .save = library->save_model};
    if (!view_fields(bulk_arrays, bulk_array_fields, &instance->bound.memory.bulk)) {
        return false;
    }
    if (!view_fields(model_arrays, model_array_fields, &instance->bound.model_arrays) ||
        !view_fields(model_arrays, detail_array_fields, &instance->bound.detail_arrays) ||
        !view_data(data_arrays, &instance->bound.data_arrays)) {
        return false;
    }
    return view_fields(state_arrays, state_array_fields, &instance->bound.state_arrays);
}
