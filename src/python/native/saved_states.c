/* Judging saved states on the user's own MuJoCo. */
#include "python/native/engine.h"

#include "collect/stepping/saved_states.h"

/* How many states are judged at a time without the GIL. Ctrl-C is noticed between bursts. */
#define BURST_STATES 256
#define MAX_STAGES 8

/* One of MuJoCo's functions of a model and its data. */
struct stage {
    void (*direct)(const void *model, void *data);
    PyObject *function;
};

struct stages {
    const struct instance *instance;
    struct stage to_contacts[MAX_STAGES];
    size_t count;
    void (*com_vel)(const void *model, void *data);
    void (*differentiate_pos)(const void *model, double *qvel, double dt_s, const double *from,
                              const double *to);
};

static void find_contacts(void *context) {
    const struct stages *stages = context;
    for (size_t i = 0; i < stages->count; i++) {
        engine_call_stage(stages->instance, stages->to_contacts[i].direct,
                          stages->to_contacts[i].function);
    }
}

static void find_velocities(void *context) {
    const struct stages *stages = context;
    stages->com_vel(stages->instance->model, stages->instance->data);
}

static void differentiate(void *context, double *qvel, double dt_s, const double *from,
                          const double *to) {
    const struct stages *stages = context;
    stages->differentiate_pos(stages->instance->model, qvel, dt_s, from, to);
}

static bool read_stages(PyObject *list, struct stages *stages) {
    stages->count = smaller((size_t)PyList_Size(list), MAX_STAGES);
    for (size_t i = 0; i < stages->count; i++) {
        struct stage *stage = &stages->to_contacts[i];
        if (!PyArg_ParseTuple(PyList_GetItem(list, (Py_ssize_t)i), "O&O", to_address,
                              &stage->direct, &stage->function)) {
            return false;
        }
        if (!stages->instance->direct.step) {
            stage->direct = NULL; /* this release cannot catch a fatal error in a direct call */
        }
    }
    return true;
}

/* Leaves `*out` NULL if there is no such array. `*out` lasts for as long as the dict holds it. */
static bool view_rows(PyObject *arrays, const char *name, size_t count, const struct array *like,
                      const double **out) {
    PyObject *object = PyDict_GetItemString(arrays, name);
    Py_buffer buffer;
    if (!object) {
        return true;
    }
    if (PyObject_GetBuffer(object, &buffer, PyBUF_SIMPLE) < 0) {
        return false;
    }
    bool fits = (size_t)buffer.len == count * like->rows * like->columns * sizeof(double) &&
                (uintptr_t)buffer.buf % sizeof(double) == 0;
    *out = buffer.buf;
    PyBuffer_Release(&buffer);
    if (!fits) {
        PyErr_Format(PyExc_ValueError, "%s has the wrong type or shape", name);
    }
    return fits;
}

static bool view_episode(PyObject *arrays, const struct collect_instance *bound,
                         struct saved_episode *out) {
    const struct data_arrays *data = &bound->data_arrays;
    const struct state_arrays *more = &bound->state_arrays;
    return view_rows(arrays, "qpos", out->count, &data->qpos, &out->qpos) &&
           view_rows(arrays, "qvel", out->count, &data->qvel, &out->qvel) &&
           view_rows(arrays, "mocap_pos", out->count, &more->mocap_pos, &out->mocap_pos) &&
           view_rows(arrays, "mocap_quat", out->count, &more->mocap_quat, &out->mocap_quat) &&
           view_rows(arrays, "t_s", out->count, &data->time, &out->t_s) &&
           view_rows(arrays, "reset_qpos", 1, &data->qpos, &out->reset_qpos) &&
           view_rows(arrays, "reset_qvel", 1, &data->qvel, &out->reset_qvel);
}

static PyObject *judge_in_bursts(struct run_object *self, uint32_t world, struct stages *stages,
                                 const struct saved_episode *episode) {
    struct state_poser poser = {find_contacts, find_velocities, differentiate, stages};
    simhealth_verdict verdict;
    struct error error;
    size_t next = 0;
    bool ok;
    self->judging = true;
    do {
        PyThreadState *thread = PyEval_SaveThread();
        ok = collect_saved_states(self->collector, world, &poser, episode, &next, BURST_STATES,
                                  &verdict, &error);
        PyEval_RestoreThread(thread);
    } while (!engine_raise_again() && ok && next < episode->count && PyErr_CheckSignals() == 0);
    self->judging = false;
    if (!ok) {
        return raise_error(&error);
    }
    if (PyErr_Occurred()) {
        return NULL;
    }
    return PyLong_FromLong(run_outcome(self, &verdict));
}

PyObject *run_saved_states(PyObject *object, PyObject *arguments) {
    struct run_object *self = (struct run_object *)object;
    Py_ssize_t world;
    Py_ssize_t count;
    PyObject *arrays;
    int was_float;
    unsigned long long model_number;
    PyObject *stage_list;
    struct stages stages = {0};
    if (!PyArg_ParseTuple(arguments, "nnO!p(O!O&O&K)", &world, &count, &PyDict_Type, &arrays,
                          &was_float, &PyList_Type, &stage_list, to_address, &stages.com_vel,
                          to_address, &stages.differentiate_pos, &model_number) ||
        !run_has_world(self, world) || !run_can_collect(self)) {
        return NULL;
    }
    stages.instance = PyCapsule_GetPointer(PyList_GetItem(self->instances, 0), INSTANCE_CAPSULE);
    struct saved_episode episode = {
        .count = (size_t)count, .model_number = model_number, .was_float = was_float};
    if (!stages.instance || !read_stages(stage_list, &stages) ||
        !view_episode(arrays, &stages.instance->bound, &episode)) {
        return NULL;
    }
    return judge_in_bursts(self, (uint32_t)world, &stages, &episode);
}
