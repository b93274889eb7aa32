/* What a pool's gauges need of the run, and findings that another run made for it. */
#include "python/native/binding.h"

#include "client/private_api.h"
#include "collect/gauges/device.h"

PyObject *gauge_codes(void) {
#define AS_FORMAT(...) "s"
#define AS_ARGUMENT(name, ...) , #name
    return Py_BuildValue("ss" MEASURE_TABLE(AS_FORMAT), "NONE",
                         "BAD_CONTROL" MEASURE_TABLE(AS_ARGUMENT));
}

static PyObject *as_bytes(const void *numbers, size_t size) {
    return PyBytes_FromStringAndSize(numbers, (Py_ssize_t)size);
}

PyObject *run_gauge_plan(PyObject *object, PyObject *Py_UNUSED(nothing)) {
    struct run_object *self = (struct run_object *)object;
    if (!run_can_collect(self)) {
        return NULL;
    }
    struct gauge_plan plan = gauge_plan(self->collector);
    struct buf widths_m = {0};
    for (size_t body = 0; body < gauge_body_count(self->collector); body++) {
        buf_put_f64(&widths_m, gauge_body_width_m(self->collector, body));
    }
    if (widths_m.failed) {
        buf_free(&widths_m);
        return PyErr_NoMemory();
    }
    PyObject *tables = Py_BuildValue("NNN", as_bytes(plan.floors, sizeof plan.floors),
                                     as_bytes(plan.holds_s, sizeof plan.holds_s),
                                     as_bytes(widths_m.data, widths_m.size));
    buf_free(&widths_m);
    return tables;
}

PyObject *run_take_findings(PyObject *object, PyObject *other) {
    struct run_object *self = (struct run_object *)object;
    struct run_object *source = (struct run_object *)other;
    if (Py_TYPE(other) != Py_TYPE(object) || other == object) {
        PyErr_SetString(PyExc_TypeError, "expected another run");
        return NULL;
    }
    if (!run_can_collect(self) || !run_can_collect(source)) {
        return NULL;
    }
    collect_add_findings(self->collector, client_findings(source->run));
    return Py_NewRef(Py_None);
}
