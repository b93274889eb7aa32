/* A pool that is screened on its device: the plan for it, and its batches. */
#include "python/native/binding.h"

#include "collect/screen/screen.h"
#include "geometry/sweep/pair_sweep.h"

PyObject *screen_constants(void) {
#define AS_FORMAT(...) "si"
#define AS_ARGUMENTS(name, ...) , #name, SCREEN_##name
    return Py_BuildValue(
        "{" SCREEN_CONSTANTS(AS_FORMAT) "sisisisisisisisisi}" SCREEN_CONSTANTS(AS_ARGUMENTS),
        "PLANE", SHAPE_PLANE, "HEIGHTFIELD", SHAPE_HEIGHTFIELD, "SPHERE", SHAPE_SPHERE, "CAPSULE",
        SHAPE_CAPSULE, "ELLIPSOID", SHAPE_ELLIPSOID, "CYLINDER", SHAPE_CYLINDER, "BOX", SHAPE_BOX,
        "MESH", SHAPE_MESH, "SDF", SHAPE_SDF);
}

static PyObject *take_bytes(struct buf *buf) {
    PyObject *bytes = PyBytes_FromStringAndSize((const char *)buf->data, (Py_ssize_t)buf->size);
    buf_free(buf);
    return bytes;
}

PyObject *run_screen_plan(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    struct run_object *self = (struct run_object *)object;
    if (!run_can_collect(self)) {
        return NULL;
    }
    struct screen_plan plan = {0};
    struct error error;
    bool ok = screen_plan(self->collector, &plan, &error);
    PyObject *tables =
        Py_BuildValue("NNNN(idddd)", take_bytes(&plan.geoms), take_bytes(&plan.pairs),
                      take_bytes(&plan.numbers), take_bytes(&plan.unscreened), plan.raises_fast,
                      SWEEP_DEEP_SHARE, SWEEP_CLEAR_SHARE, PAIR_PIERCED_SHARE, PAIR_TOUCH_SHARE);
    if (!ok) {
        Py_XDECREF(tables);
        return raise_error(&error);
    }
    return tables;
}

PyObject *run_screen_fingerprint(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    struct run_object *self = (struct run_object *)object;
    if (!run_can_collect(self)) {
        return NULL;
    }
    return PyLong_FromUnsignedLongLong(screen_plan_fingerprint(self->collector));
}

static bool view_poses(PyObject *arrays, struct screen_mirror *mirror) {
    if (!view_data(arrays, &mirror->data)) {
        return false;
    }
    const struct data_arrays *data = &mirror->data;
    if ((mirror->pose_words != 7 && mirror->pose_words != 12) ||
        !array_is_packed(&data->geom_xpos, ARRAY_F64, 3) ||
        !array_is_packed(&data->geom_xmat, ARRAY_F64, 9) ||
        data->geom_xpos.rows != data->geom_xmat.rows) {
        PyErr_SetString(PyExc_ValueError, "a mirror needs packed float64 poses");
        return false;
    }
    return true;
}

PyObject *module_put_poses(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *arrays;
    PyObject *given;
    struct array poses;
    if (!PyArg_ParseTuple(arguments, "OO", &arrays, &given) ||
        !view_array(given, "poses", &poses)) {
        return NULL;
    }
    struct screen_mirror mirror = {.pose_words = poses.type == ARRAY_F32 ? poses.columns : 0};
    if (!view_poses(arrays, &mirror)) {
        return NULL;
    }
    for (uint32_t geom = 0; geom < smaller(poses.rows, mirror.data.geom_xpos.rows); geom++) {
        screen_put_pose(&mirror, geom, array_row(&poses, 0, geom));
    }
    return Py_NewRef(Py_None);
}

static bool read_field(PyObject *item, struct buf *out) {
    struct screen_field field;
    PyObject *array;
    int lasts;
    if (!PyArg_ParseTuple(item, "OIIpI", &array, &field.scope, &field.when, &lasts, &field.blank) ||
        !view_array(array, "a field", &field.array)) {
        return false;
    }
    field.lasts = lasts;
    buf_put(out, &field, sizeof field);
    return true;
}

static bool read_name(PyObject *item, struct buf *out) {
    const char *name = PyUnicode_AsUTF8AndSize(item, NULL);
    buf_put(out, &name, sizeof name);
    return name != NULL;
}

/* The batch borrows from `given`. */
static bool view_batch(PyObject *given, uint32_t worlds, struct screen_batch *batch) {
    PyObject *objects[3];
    struct array log;
    struct array ring;
    struct array scan;
    int any_thinner;
    long long first_scan;
    unsigned long long lost_steps;
    if (!PyArg_ParseTuple(given, "OOOLKp", &objects[0], &objects[1], &objects[2], &first_scan,
                          &lost_steps, &any_thinner) ||
        !view_array(objects[0], "log", &log) || !view_array(objects[1], "ring", &ring) ||
        !view_array(objects[2], "scan", &scan)) {
        return false;
    }
    if (!array_is_packed(&log, ARRAY_I32, worlds * SCREEN_ENTRY_WORDS) || log.rows == 0 ||
        ring.type != ARRAY_I32 || ring.rows != 1 || scan.type != ARRAY_I64 ||
        scan.rows * scan.columns != 1) {
        PyErr_SetString(PyExc_ValueError, "a batch's arrays have the wrong shapes");
        return false;
    }
    *batch = (struct screen_batch){
        .log = log.data,
        .steps = (uint32_t)(log.rows - 1),
        .lost_steps = lost_steps,
        .any_thinner = any_thinner,
        .ring = ring.data,
        .ring_words = ring.columns,
        .scan = (int64_t *)scan.data,
        .first_scan = first_scan,
    };
    return true;
}

static PyObject *judge_batch(struct run_object *self, const struct screen_mirror *mirror,
                             const struct screen_batch *batch, PyObject *mask) {
    Py_buffer invalid;
    if (!view_mask(mask, self->worlds, PyBUF_WRITABLE, &invalid)) {
        return NULL;
    }
    struct screen_result result = {.invalid = invalid.buf};
    struct error error;
    self->judging = true;
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = screen_judge(self->collector, mirror, batch, &result, &error);
    PyEval_RestoreThread(thread);
    self->judging = false;
    PyObject *answer = NULL;
    if (ok) {
        answer = Py_BuildValue("NKz", run_first_outcome(self, invalid.buf),
                               (unsigned long long)result.judged_steps, result.raised);
    } else {
        raise_error(&error);
    }
    free(result.raised);
    PyBuffer_Release(&invalid);
    return answer;
}

PyObject *run_screened(PyObject *object, PyObject *arguments) {
    struct run_object *self = (struct run_object *)object;
    PyObject *arrays;
    PyObject *field_list;
    PyObject *given;
    PyObject *name_list;
    PyObject *mask;
    struct screen_mirror mirror;
    struct screen_batch batch;
    if (!PyArg_ParseTuple(arguments, "(OO!I)O!O!O", &arrays, &PyList_Type, &field_list,
                          &mirror.pose_words, &PyTuple_Type, &given, &PyList_Type, &name_list,
                          &mask) ||
        !run_can_collect(self) || !view_poses(arrays, &mirror) ||
        !view_batch(given, self->worlds, &batch)) {
        return NULL;
    }
    struct buf fields = {0};
    struct buf names = {0};
    PyObject *answer = NULL;
    if (read_list(field_list, read_field, &fields) && read_list(name_list, read_name, &names)) {
        mirror.fields = (const struct screen_field *)fields.data;
        mirror.field_count = fields.size / sizeof *mirror.fields;
        batch.outcome_names = (const char *const *)names.data;
        batch.outcome_count = names.size / sizeof *batch.outcome_names;
        answer = judge_batch(self, &mirror, &batch, mask);
    }
    buf_free(&fields);
    buf_free(&names);
    return answer;
}
