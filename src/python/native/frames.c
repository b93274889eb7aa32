/* Many worlds in one call: from an engine's pool of contacts, or from the caller's own arrays. */
#include "python/native/binding.h"

#include "collect/stepping/own_frames.h"
#include "health/flag.h"

PyObject *run_first_outcome(struct run_object *self, const uint8_t *invalid) {
    simhealth_verdict verdict = {0};
    const uint8_t *first = memchr(invalid, 1, self->worlds);
    if (first) {
        simhealth_get_verdict(self->run, (uint32_t)(first - invalid), &verdict, NULL);
    }
    return PyLong_FromLong(run_outcome(self, &verdict));
}

PyObject *run_pool(PyObject *object, PyObject *arguments) {
    struct run_object *self = (struct run_object *)object;
    PyObject *arrays;
    PyObject *mask;
    struct data_arrays data;
    Py_buffer invalid;
    if (!PyArg_ParseTuple(arguments, "OO", &arrays, &mask) || !view_data(arrays, &data) ||
        !run_can_collect(self) || !view_mask(mask, self->worlds, PyBUF_WRITABLE, &invalid)) {
        return NULL;
    }
    struct error error;
    self->judging = true;
    PyThreadState *thread = PyEval_SaveThread();
    bool ok = collect_pool(self->collector, &data, NULL, invalid.buf, &error);
    PyEval_RestoreThread(thread);
    self->judging = false;
    PyObject *outcome = NULL;
    if (ok) {
        outcome = run_first_outcome(self, invalid.buf);
    } else {
        raise_error(&error);
    }
    PyBuffer_Release(&invalid);
    return outcome;
}

/* The caller's arrays of contacts. The first three are required. */
enum column {
    A,
    B,
    DIST,
    THICKNESS,
    CLOSING,
    NORMAL,
    POS,
    FORCE,
    ACTIVE,
    COLUMN_COUNT
};

static const struct {
    const char *name;
    enum array_type type;
    uint32_t width;
} column_kinds[COLUMN_COUNT] = {
    [A] = {"a", ARRAY_I64, 1},
    [B] = {"b", ARRAY_I64, 1},
    [DIST] = {"dist_m", ARRAY_F64, 1},
    [THICKNESS] = {"thickness_m", ARRAY_F64, 1},
    [CLOSING] = {"closing_m_s", ARRAY_F64, 1},
    [NORMAL] = {"normal", ARRAY_F64, 3},
    [POS] = {"pos_m", ARRAY_F64, 3},
    [FORCE] = {"force_n", ARRAY_F64, 1},
    [ACTIVE] = {"active", ARRAY_U8, 1},
};

/* Frame i is world `first_world + i`, and has the contacts from `ends[i - 1]` up to `ends[i]`. */
struct batch {
    uint32_t first_world;
    struct array t_s;
    struct array ends;
    struct array columns[COLUMN_COUNT];
    PyObject *reports;      /* a dict from a world to its faults, fit readings and readings */
    struct array geom_xpos; /* these two only if the run's parts have shapes */
    struct array geom_xquat;
    struct buf contacts;
    struct buf faults;
    struct buf fits;
    struct buf readings;
};

static bool view_column(PyObject *object, const char *name, enum array_type type, size_t rows,
                        uint32_t width, struct array *out) {
    if (!view_array(object, name, out)) {
        return false;
    }
    if (out->type != type || out->rows < rows || out->columns != width) {
        PyErr_Format(PyExc_ValueError, "%s has the wrong type or shape", name);
        return false;
    }
    return true;
}

static bool view_columns(struct batch *batch, PyObject *arrays) {
    for (int i = 0; i < COLUMN_COUNT; i++) {
        PyObject *array = PyDict_GetItemString(arrays, column_kinds[i].name);
        if ((array || i <= DIST) &&
            !view_column(array, column_kinds[i].name, column_kinds[i].type, batch->columns[A].rows,
                         column_kinds[i].width, &batch->columns[i])) {
            return false;
        }
    }
    return true;
}

/* A field that is NaN is one that the engine did not give for this contact. */
static uint32_t read_field(const struct array *column, size_t row, uint32_t field, double *out) {
    if (!array_has(column)) {
        return 0;
    }
    array_reals(column, 0, row, column->columns, out);
    for (uint32_t i = 0; i < column->columns; i++) {
        if (!isfinite(out[i])) {
            return 0;
        }
    }
    return field;
}

static void read_contact(const struct array *columns, size_t row, simhealth_contact *out) {
    out->a = (uint32_t)array_integer(&columns[A], 0, row, 0);
    out->b = (uint32_t)array_integer(&columns[B], 0, row, 0);
    out->dist_m = array_real(&columns[DIST], 0, row, 0);
    out->fields = read_field(&columns[THICKNESS], row, SIMHEALTH_HAS_THICKNESS, &out->thickness_m) |
                  read_field(&columns[CLOSING], row, SIMHEALTH_HAS_CLOSING, &out->closing_m_s) |
                  read_field(&columns[NORMAL], row, SIMHEALTH_HAS_NORMAL, out->normal) |
                  read_field(&columns[POS], row, SIMHEALTH_HAS_POS, out->pos_m) |
                  read_field(&columns[FORCE], row, SIMHEALTH_HAS_FORCE, &out->force_n);
    if (array_has(&columns[ACTIVE])) {
        bool active = array_integer(&columns[ACTIVE], 0, row, 0);
        out->fields |= active ? SIMHEALTH_ACTIVE : SIMHEALTH_INACTIVE;
    }
}

static bool read_contacts(struct batch *batch, size_t index, simhealth_frame_data *frame) {
    size_t start = index ? (size_t)array_integer(&batch->ends, 0, index - 1, 0) : 0;
    size_t end = (size_t)array_integer(&batch->ends, 0, index, 0);
    if (start > end || end > batch->columns[A].rows) {
        PyErr_SetString(PyExc_ValueError, "the frames' ends are not in order");
        return false;
    }
    buf_clear(&batch->contacts);
    if (!buf_reserve(&batch->contacts, (end - start) * sizeof(simhealth_contact))) {
        return PyErr_NoMemory();
    }
    simhealth_contact *contacts = (simhealth_contact *)batch->contacts.data;
    for (size_t row = start; row < end; row++) {
        read_contact(batch->columns, row, &contacts[row - start]);
    }
    frame->contacts = contacts;
    frame->contact_count = end - start;
    return true;
}

static bool read_fault(PyObject *item, struct buf *out) {
    simhealth_fault fault;
    const char *name;
    enum flag flag;
    if (!PyArg_ParseTuple(item, "sIIz;a fault's flag and detail must be text", &name, &fault.a,
                          &fault.b, &fault.detail)) {
        return false;
    }
    if (!flag_parse(name, &flag)) {
        PyErr_Format(PyExc_ValueError, "a fault has the unknown flag '%s'", name);
        return false;
    }
    fault.flag = FLAG_BIT(flag);
    buf_put(out, &fault, sizeof fault);
    return true;
}

static bool read_fit(PyObject *item, struct buf *out) {
    simhealth_fit_reading fit;
    if (!PyArg_ParseTuple(item, "sdd(ddd)d", &fit.name, &fit.lean_rad, &fit.direction_rad,
                          &fit.axis[0], &fit.axis[1], &fit.axis[2], &fit.engagement_m)) {
        return false;
    }
    buf_put(out, &fit, sizeof fit);
    return true;
}

static bool read_reading(PyObject *item, struct buf *out) {
    simhealth_reading reading;
    if (!PyArg_ParseTuple(item, "sIIdd;a reading's measure must be text", &reading.measure,
                          &reading.a, &reading.b, &reading.amount, &reading.size_m)) {
        return false;
    }
    buf_put(out, &reading, sizeof reading);
    return true;
}

static bool read_reports(struct batch *batch, simhealth_frame_data *frame) {
    buf_clear(&batch->readings);
    PyObject *world = PyLong_FromUnsignedLong(frame->world);
    if (!world) {
        return false;
    }
    PyObject *reports = PyDict_GetItemWithError(batch->reports, world);
    Py_DECREF(world);
    if (!reports) {
        return !PyErr_Occurred();
    }
    PyObject *faults;
    PyObject *fits;
    PyObject *readings;
    if (!PyArg_ParseTuple(reports, "O!O!O!", &PyList_Type, &faults, &PyList_Type, &fits,
                          &PyList_Type, &readings)) {
        return false;
    }
    if (!read_list(faults, read_fault, &batch->faults) ||
        !read_list(fits, read_fit, &batch->fits) ||
        !read_list(readings, read_reading, &batch->readings)) {
        return false;
    }
    frame->faults = (const simhealth_fault *)batch->faults.data;
    frame->fault_count = batch->faults.size / sizeof *frame->faults;
    frame->fits = (const simhealth_fit_reading *)batch->fits.data;
    frame->fit_count = batch->fits.size / sizeof *frame->fits;
    return true;
}

static bool submit(struct run_object *self, const struct own_frame *frame,
                   simhealth_verdict *verdict) {
    if (self->collector) {
        struct error error;
        if (!collect_own_frame(self->collector, frame, verdict, &error)) {
            return raise_error(&error);
        }
        return true;
    }
    simhealth_error error;
    if (!simhealth_frame_with_readings(self->run, &frame->data, frame->readings,
                                       frame->reading_count, verdict, &error)) {
        return raise_public_error(&error);
    }
    return true;
}

static bool judge_frame(struct run_object *self, struct batch *batch, size_t index,
                        uint8_t *invalid) {
    simhealth_frame_data frame = {
        .world = batch->first_world + (uint32_t)index,
        .t_s = array_real(&batch->t_s, 0, index, 0),
    };
    simhealth_verdict verdict;
    if (!run_has_world(self, frame.world) || !read_contacts(batch, index, &frame) ||
        !read_reports(batch, &frame)) {
        return false;
    }
    struct own_frame own = {frame, (const simhealth_reading *)batch->readings.data,
                            batch->readings.size / sizeof *own.readings, batch->geom_xpos,
                            batch->geom_xquat};
    if (!submit(self, &own, &verdict)) {
        return false;
    }
    invalid[frame.world] = verdict.status == SIMHEALTH_INVALID;
    return true;
}

static PyObject *judge_batch(struct run_object *self, struct batch *batch, uint8_t *invalid) {
    for (size_t i = 0; i < batch->t_s.rows; i++) {
        if (!judge_frame(self, batch, i, invalid)) {
            return NULL;
        }
    }
    return run_first_outcome(self, invalid);
}

PyObject *run_frames(PyObject *object, PyObject *arguments) {
    struct run_object *self = (struct run_object *)object;
    struct batch batch = {0};
    PyObject *t_s;
    PyObject *ends;
    PyObject *arrays;
    PyObject *mask;
    PyObject *positions = NULL;
    PyObject *quats = NULL;
    Py_buffer invalid;
    if (!PyArg_ParseTuple(arguments, "IOOO!O!O|OO", &batch.first_world, &t_s, &ends, &PyDict_Type,
                          &arrays, &PyDict_Type, &batch.reports, &mask, &positions, &quats) ||
        !view_array(positions, "positions_m", &batch.geom_xpos) ||
        !view_array(quats, "quats", &batch.geom_xquat) ||
        !view_column(t_s, "t_s", ARRAY_F64, 0, 1, &batch.t_s) ||
        !view_column(ends, "ends", ARRAY_I64, batch.t_s.rows, 1, &batch.ends) ||
        !view_columns(&batch, arrays) || !run_is_free(self) ||
        !view_mask(mask, self->worlds, PyBUF_WRITABLE, &invalid)) {
        return NULL;
    }
    self->judging = true;
    PyObject *outcome = judge_batch(self, &batch, invalid.buf);
    self->judging = false;
    PyBuffer_Release(&invalid);
    buf_free(&batch.contacts);
    buf_free(&batch.faults);
    buf_free(&batch.fits);
    buf_free(&batch.readings);
    return outcome;
}
