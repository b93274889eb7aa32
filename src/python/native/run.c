/* The Run type: opening, reading verdicts, and closing. */
#include "python/native/engine.h"

#include "client/private_api.h"

PyObject *raise_error(const struct error *error) {
    if (!PyErr_Occurred()) {
        PyObject *type = PyExc_ValueError;
        if (error->code == ERROR_NO_MEMORY) {
            type = PyExc_MemoryError;
        } else if (error->code == ERROR_ENGINE_ERROR) {
            type = PyExc_RuntimeError;
        }
        PyErr_SetString(type, error->message);
    }
    return NULL;
}

PyObject *raise_public_error(const simhealth_error *error) {
    struct error imported;
    client_import_error(error, &imported);
    return raise_error(&imported);
}

bool run_is_open(const struct run_object *self) {
    if (!self->run) {
        PyErr_SetString(PyExc_ValueError, "the run is closed");
    }
    return self->run != NULL;
}

static bool refuse_in_use(void) {
    PyErr_SetString(PyExc_RuntimeError, "the run is in use by another thread, or by the step that "
                                        "this callback was called from");
    return false;
}

bool run_is_free(const struct run_object *self) {
    if (self->run && self->judging) {
        return refuse_in_use();
    }
    return run_is_open(self);
}

bool run_can_collect(const struct run_object *self) {
    if (self->run && !self->collector) {
        PyErr_SetString(PyExc_TypeError, "the run has no model");
        return false;
    }
    return run_is_free(self);
}

bool run_has_world(const struct run_object *self, Py_ssize_t world) {
    if (world >= 0 && world < (Py_ssize_t)self->worlds) {
        return true;
    }
    if (!PyErr_Occurred()) {
        PyErr_Format(PyExc_IndexError, "world %zd is not one of the run's %u", world, self->worlds);
    }
    return false;
}

long run_outcome(struct run_object *self, const simhealth_verdict *verdict) {
    long outcome = 0;
    if (verdict->status == SIMHEALTH_INVALID) {
        outcome |= RUN_INVALID;
    }
    if (verdict->action == SIMHEALTH_RAISE) {
        outcome |= RUN_RAISE;
    }
    if (atomic_load(&self->messages)) {
        outcome |= RUN_MESSAGES;
    }
    return outcome;
}

/* It takes no lock, because a fork could leave one held for ever. */
static void keep_message(void *context, const char *text) {
    struct run_object *self = context;
    size_t size = strlen(text) + 1;
    struct message *message = malloc(sizeof *message + size);
    if (message) {
        memcpy(message->text, text, size);
        message->older = atomic_load(&self->messages);
        while (!atomic_compare_exchange_weak(&self->messages, &message->older, message)) {
        }
    }
}

/* Empties the list of messages, into `texts` unless that is NULL. */
static bool take_messages(struct run_object *self, PyObject *texts) {
    bool ok = texts != NULL;
    struct message *message = atomic_exchange(&self->messages, NULL);
    while (message) {
        if (ok) {
            Py_ssize_t size = (Py_ssize_t)strlen(message->text);
            PyObject *text = PyUnicode_DecodeUTF8(message->text, size, "replace");
            ok = text && PyList_Insert(texts, 0, text) == 0;
            Py_XDECREF(text);
        }
        struct message *older = message->older;
        free(message);
        message = older;
    }
    return ok;
}

static PyObject *run_messages(PyObject *object, PyObject *Py_UNUSED(unused)) {
    PyObject *texts = PyList_New(0);
    if (!take_messages((struct run_object *)object, texts)) {
        Py_CLEAR(texts);
    }
    return texts;
}

static bool read_tag(PyObject *item, struct buf *out) {
    simhealth_tag tag;
    if (!PyArg_ParseTuple(item, "ss", &tag.key, &tag.value)) {
        return false;
    }
    buf_put(out, &tag, sizeof tag);
    return true;
}

static bool read_part(PyObject *item, struct buf *out) {
    simhealth_part part;
    int kind;
    if (!PyArg_ParseTuple(item, "szidddd", &part.name, &part.body, &kind, &part.thickness_m,
                          &part.size_m, &part.soft_m, &part.mass_kg)) {
        return false;
    }
    part.kind = (simhealth_kind)kind;
    buf_put(out, &part, sizeof part);
    return true;
}

static bool open_plain(struct run_object *self, const simhealth_options *options) {
    simhealth_error error;
    self->run = simhealth_open(options, &error);
    if (!self->run) {
        return raise_public_error(&error);
    }
    return true;
}

static bool open_collector(struct run_object *self, const simhealth_options *options,
                           PyObject *description) {
    struct collect_setup setup = {0};
    PyObject *engine;
    PyObject *model;
    PyObject *owner;
    int replay;
    if (!PyArg_ParseTuple(description, "O!OpO", &PyDict_Type, &engine, &model, &replay, &owner) ||
        !engine_from_dict(engine, &setup.engine) ||
        !view_fields(model, model_array_fields, &setup.model)) {
        return false;
    }
    self->instances = PyList_New(self->worlds);
    if (!self->instances) {
        return false;
    }
    setup.no_replay = !replay;
    self->setup = Py_NewRef(description);
    struct error error;
    self->collector = collect_open(&setup, options, &error);
    if (!self->collector) {
        return raise_error(&error);
    }
    self->run = collect_run(self->collector);
    return true;
}

static bool open_run(struct run_object *self, PyObject *arguments) {
    simhealth_options options = simhealth_default_options();
    const char *token;
    Py_ssize_t buffer_bytes;
    PyObject *tag_list;
    PyObject *part_list;
    PyObject *setup;
    if (!PyArg_ParseTuple(arguments, "zzzzzzzzzIdnO!O!O", &options.server, &token, &options.launch,
                          &options.record_path, &options.name, &options.run, &options.engine,
                          &options.policy, &options.profile, &options.worlds, &options.dt_s,
                          &buffer_bytes, &PyList_Type, &tag_list, &PyList_Type, &part_list,
                          &setup)) {
        return false;
    }
    if (token) {
        options.token = token;
    }
    if (buffer_bytes > 0) {
        options.buffer_bytes = (size_t)buffer_bytes;
    }
    options.log = keep_message;
    options.log_context = self;
    self->worlds = options.worlds;

    struct buf tags = {0};
    struct buf parts = {0};
    bool ok = false;
    if (read_list(tag_list, read_tag, &tags) && read_list(part_list, read_part, &parts)) {
        options.tags = (const simhealth_tag *)tags.data;
        options.tag_count = tags.size / sizeof *options.tags;
        options.parts = (const simhealth_part *)parts.data;
        options.part_count = parts.size / sizeof *options.parts;
        if (setup == Py_None) {
            ok = open_plain(self, &options);
        } else {
            ok = open_collector(self, &options, setup);
        }
    }
    buf_free(&tags);
    buf_free(&parts);
    return ok;
}

static PyObject *run_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    PyObject *object = PyType_GenericAlloc(type, 0);
    if (object && !open_run((struct run_object *)object, arguments)) {
        Py_CLEAR(object);
    }
    return object;
}

static bool close_run(struct run_object *self, double timeout_s, simhealth_delivery *delivery) {
    assert(self->run);
    simhealth_run *run = self->run;
    struct collector *collector = self->collector;
    self->run = NULL;
    self->collector = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    bool delivered;
    if (collector) {
        delivered = collect_close(collector, timeout_s, delivery);
    } else {
        delivered = simhealth_close(run, timeout_s, delivery);
    }
    PyEval_RestoreThread(thread);
    return delivered;
}

static void run_dealloc(PyObject *object) {
    struct run_object *self = (struct run_object *)object;
    if (self->run) {
        close_run(self, 0, NULL);
    }
    take_messages(self, NULL);
    Py_XDECREF(self->setup);
    Py_XDECREF(self->instances);
    Py_XDECREF(self->fetch_history);
    Py_XDECREF(self->history);
    Py_XDECREF(self->stand_in);
    PyTypeObject *type = Py_TYPE(object);
    PyObject_Free(object);
    Py_DECREF(type);
}

/* Returns whether all was delivered, and whether the cause of a failure has been logged. */
static PyObject *run_close(PyObject *object, PyObject *arguments) {
    struct run_object *self = (struct run_object *)object;
    double timeout_s;
    if (!PyArg_ParseTuple(arguments, "d", &timeout_s) || !run_is_free(self)) {
        return NULL;
    }
    if (self->syncing) {
        refuse_in_use();
        return NULL;
    }
    simhealth_delivery delivery;
    bool delivered = close_run(self, timeout_s, &delivery);
    Py_CLEAR(self->setup);
    Py_CLEAR(self->instances);
    Py_CLEAR(self->fetch_history);
    Py_CLEAR(self->history);
    Py_CLEAR(self->stand_in);
    bool logged = delivery.link != SIMHEALTH_CONNECTING && delivery.link != SIMHEALTH_CONNECTED;
    return Py_BuildValue("NN", PyBool_FromLong(delivered), PyBool_FromLong(logged));
}

static PyObject *run_sync(PyObject *object, PyObject *arguments) {
    struct run_object *self = (struct run_object *)object;
    double timeout_s;
    if (!PyArg_ParseTuple(arguments, "d", &timeout_s) || !run_is_open(self)) {
        return NULL;
    }
    self->syncing++;
    PyThreadState *thread = PyEval_SaveThread();
    bool delivered = simhealth_sync(self->run, timeout_s, NULL);
    PyEval_RestoreThread(thread);
    self->syncing--;
    return PyBool_FromLong(delivered);
}

static PyObject *run_has_delivered(PyObject *object, PyObject *Py_UNUSED(unused)) {
    struct run_object *self = (struct run_object *)object;
    if (!run_is_open(self)) {
        return NULL;
    }
    simhealth_delivery delivery;
    simhealth_get_delivery(self->run, &delivery);
    return PyBool_FromLong(delivery.durable_seq > 0);
}

static PyObject *run_id(PyObject *object, PyObject *Py_UNUSED(unused)) {
    struct run_object *self = (struct run_object *)object;
    if (!run_is_open(self)) {
        return NULL;
    }
    return PyUnicode_FromString(simhealth_run_id(self->run));
}

static PyObject *run_findings(PyObject *object, PyObject *Py_UNUSED(unused)) {
    struct run_object *self = (struct run_object *)object;
    if (!run_is_open(self)) {
        return NULL;
    }
    simhealth_error error;
    char *json = simhealth_findings_json(self->run, &error);
    if (!json) {
        return raise_public_error(&error);
    }
    PyObject *text = PyUnicode_FromString(json);
    free(json);
    return text;
}

static PyObject *run_add_finding(PyObject *object, PyObject *arguments) {
    struct run_object *self = (struct run_object *)object;
    simhealth_finding finding = {0};
    if (!PyArg_ParseTuple(arguments, "sszz", &finding.code, &finding.message, &finding.a,
                          &finding.b) ||
        !run_is_open(self)) {
        return NULL;
    }
    simhealth_error error;
    if (!simhealth_add_finding(self->run, &finding, &error)) {
        return raise_public_error(&error);
    }
    return Py_NewRef(Py_None);
}

static bool read_value(PyObject *item, struct buf *out) {
    simhealth_value value;
    if (!PyArg_ParseTuple(item, "sd", &value.name, &value.value)) {
        return false;
    }
    buf_put(out, &value, sizeof value);
    return true;
}

bool run_note_values(PyObject *object, Py_ssize_t world, const simhealth_value *values,
                     size_t count) {
    struct run_object *self = (struct run_object *)object;
    if (!run_has_world(self, world) || !run_is_open(self)) {
        return false;
    }
    simhealth_error error;
    if (!simhealth_note(self->run, (uint32_t)world, values, count, &error)) {
        return raise_public_error(&error);
    }
    return true;
}

static PyObject *run_note(PyObject *object, PyObject *arguments) {
    Py_ssize_t world;
    PyObject *list;
    if (!PyArg_ParseTuple(arguments, "nO!", &world, &PyList_Type, &list)) {
        return NULL;
    }
    struct buf values = {0};
    bool noted = read_list(list, read_value, &values) &&
                 run_note_values(object, world, (const simhealth_value *)values.data,
                                 values.size / sizeof(simhealth_value));
    buf_free(&values);
    return noted ? Py_NewRef(Py_None) : NULL;
}

static bool reset_world(struct run_object *self, uint32_t world, struct error *error) {
    if (self->collector) {
        return collect_reset(self->collector, world, error);
    }
    simhealth_error cause;
    if (!simhealth_reset(self->run, world, &cause)) {
        return client_import_error(&cause, error);
    }
    return true;
}

static bool refresh_world(struct run_object *self, uint32_t world, struct error *error) {
    if (!self->collector) {
        return true;
    }
    return collect_refresh(self->collector, world, error);
}

static PyObject *for_masked(PyObject *object, PyObject *mask_object,
                            bool (*apply)(struct run_object *, uint32_t world, struct error *)) {
    struct run_object *self = (struct run_object *)object;
    Py_buffer mask;
    if (!run_is_free(self) || !view_mask(mask_object, self->worlds, PyBUF_SIMPLE, &mask)) {
        return NULL;
    }
    struct error error;
    bool ok = true;
    for (uint32_t world = 0; ok && world < self->worlds; world++) {
        if (((const uint8_t *)mask.buf)[world]) {
            ok = apply(self, world, &error);
        }
    }
    PyBuffer_Release(&mask);
    if (!ok) {
        return raise_error(&error);
    }
    return Py_NewRef(Py_None);
}

static PyObject *run_reset(PyObject *object, PyObject *mask) {
    return for_masked(object, mask, reset_world);
}

bool run_reset_world(PyObject *object, Py_ssize_t world) {
    struct run_object *self = (struct run_object *)object;
    if (!run_has_world(self, world) || !run_is_free(self)) {
        return false;
    }
    struct error error;
    if (!reset_world(self, (uint32_t)world, &error)) {
        return raise_error(&error);
    }
    return true;
}

static PyObject *run_reset_one(PyObject *object, PyObject *index) {
    if (!run_reset_world(object, PyNumber_AsSsize_t(index, PyExc_IndexError))) {
        return NULL;
    }
    return Py_NewRef(Py_None);
}

static PyObject *run_refresh(PyObject *object, PyObject *mask) {
    return for_masked(object, mask, refresh_world);
}

static PyMethodDef methods[] = {
    {"id", run_id, METH_NOARGS, NULL},
    {"health", run_health, METH_O, NULL},
    {"findings", run_findings, METH_NOARGS, NULL},
    {"add_finding", run_add_finding, METH_VARARGS, NULL},
    {"note", run_note, METH_VARARGS, NULL},
    {"reset", run_reset, METH_O, NULL},
    {"reset_one", run_reset_one, METH_O, NULL},
    {"refresh", run_refresh, METH_O, NULL},
    {"messages", run_messages, METH_NOARGS, NULL},
    {"has_delivered", run_has_delivered, METH_NOARGS, NULL},
    {"sync", run_sync, METH_VARARGS, NULL},
    {"close", run_close, METH_VARARGS, NULL},
    {"bind", run_bind, METH_VARARGS, NULL},
    {"step", (PyCFunction)(void (*)(void))run_step, METH_FASTCALL, NULL},
    {"follow", (PyCFunction)(void (*)(void))run_follow, METH_FASTCALL, NULL},
    {"keep_tally", run_keep_tally, METH_O, NULL},
    {"observe", run_observe, METH_O, NULL},
    {"set_history", run_set_history, METH_O, NULL},
    {"set_stand_in", run_set_stand_in, METH_VARARGS, NULL},
    {"take_ended", run_take_ended, METH_NOARGS, NULL},
    {"pool", run_pool, METH_VARARGS, NULL},
    {"gauge_plan", run_gauge_plan, METH_NOARGS, NULL},
    {"take_findings", run_take_findings, METH_O, NULL},
    {"screen_plan", run_screen_plan, METH_NOARGS, NULL},
    {"screen_fingerprint", run_screen_fingerprint, METH_NOARGS, NULL},
    {"screened", run_screened, METH_VARARGS, NULL},
    {"saved_states", run_saved_states, METH_VARARGS, NULL},
    {"frames", run_frames, METH_VARARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, run_new},
    {Py_tp_dealloc, run_dealloc},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec run_spec = {
    .name = "simhealth._native.Run",
    .basicsize = sizeof(struct run_object),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = slots,
};
