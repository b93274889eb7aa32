/* From Python's buffer protocol to the collector's array views. */
#include "python/native/binding.h"

#include <string.h>

static enum array_type element_type(const Py_buffer *buffer) {
    const char *format = buffer->format + strspn(buffer->format, "@=<");
    if (strlen(format) != 1) {
        return ARRAY_ABSENT;
    }
    if (strchr("ilq", *format)) {
        return buffer->itemsize == 4 ? ARRAY_I32 : ARRAY_I64;
    }
    if (strchr("B?", *format)) {
        return ARRAY_U8;
    }
    if (*format == 'f') {
        return ARRAY_F32;
    }
    return *format == 'd' ? ARRAY_F64 : ARRAY_ABSENT;
}

/* Whether a struct array can describe it: aligned, going forwards, with adjacent columns. */
static bool is_plain(const Py_buffer *buffer) {
    Py_ssize_t size = buffer->itemsize;
    for (int axis = 0; axis < 3; axis++) {
        Py_ssize_t stride = buffer->strides[axis];
        if (buffer->shape[axis] > 1 && (stride < 0 || stride % size != 0)) {
            return false;
        }
    }
    return (uintptr_t)buffer->buf % (uintptr_t)size == 0 && buffer->shape[2] <= UINT32_MAX &&
           (buffer->shape[2] <= 1 || buffer->strides[2] == size);
}

static const char *why_unreadable(const Py_buffer *buffer) {
    if (element_type(buffer) == ARRAY_ABSENT) {
        return "hold bool, uint8, int32, int64, float32 or float64";
    }
    if (buffer->ndim != 3 || buffer->shape[0] == 0) {
        return "have the axes world, row and column";
    }
    return buffer->len == 0 || is_plain(buffer) ? NULL : "have aligned, adjacent columns";
}

bool view_array(PyObject *object, const char *name, struct array *out) {
    *out = (struct array){0};
    if (!object || object == Py_None) {
        return true;
    }
    Py_buffer buffer;
    if (PyObject_GetBuffer(object, &buffer, PyBUF_RECORDS_RO) < 0) {
        return false;
    }
    const char *need = why_unreadable(&buffer);
    if (need) {
        PyErr_Format(PyExc_TypeError, "%s must %s", name, need);
    } else {
        *out = (struct array){
            .data = buffer.buf,
            .type = element_type(&buffer),
            .worlds = buffer.shape[0] > 1 ? (size_t)buffer.shape[0] : 0,
            .world_stride = (size_t)buffer.strides[0],
            .rows = (size_t)buffer.shape[1],
            .row_stride = (size_t)buffer.strides[1],
            .columns = (uint32_t)buffer.shape[2],
        };
    }
    PyBuffer_Release(&buffer);
    return !need;
}

bool view_fields(PyObject *arrays, const struct array_field *fields, void *out) {
    if (!arrays || !PyDict_Check(arrays)) {
        PyErr_SetString(PyExc_TypeError, "expected a dict of arrays");
        return false;
    }
    for (const struct array_field *field = fields; field->name; field++) {
        struct array *array = (struct array *)((char *)out + field->offset);
        if (!view_array(PyDict_GetItemString(arrays, field->name), field->name, array)) {
            return false;
        }
    }
    return true;
}

bool view_data(PyObject *arrays, struct data_arrays *out) {
    if (!view_fields(arrays, data_array_fields, out)) {
        return false;
    }
    return view_fields(PyDict_GetItemString(arrays, "contact"), contact_array_fields,
                       &out->contact);
}

PyObject *view_names(const struct array_field *fields) {
    Py_ssize_t count = 0;
    while (fields[count].name) {
        count++;
    }
    PyObject *names = PyTuple_New(count);
    for (Py_ssize_t i = 0; names && i < count; i++) {
        PyObject *name = PyUnicode_FromString(fields[i].name);
        if (!name || PyTuple_SetItem(names, i, name) < 0) {
            Py_CLEAR(names);
        }
    }
    return names;
}

bool view_mask(PyObject *object, uint32_t worlds, int flags, Py_buffer *out) {
    if (PyObject_GetBuffer(object, out, flags) < 0) {
        return false;
    }
    if (out->len != worlds) {
        PyBuffer_Release(out);
        PyErr_Format(PyExc_ValueError, "a mask must have one byte for each of %u worlds", worlds);
        return false;
    }
    return true;
}

bool read_list(PyObject *list, bool (*read)(PyObject *item, struct buf *out), struct buf *out) {
    buf_clear(out);
    for (Py_ssize_t i = 0; i < PyList_Size(list); i++) {
        if (!read(PyList_GetItem(list, i), out)) {
            return false;
        }
    }
    if (out->failed) {
        PyErr_NoMemory();
    }
    return !out->failed;
}

PyObject *take_text(struct buf *text) {
    char *utf8 = buf_take_text(text);
    if (!utf8) {
        return PyErr_NoMemory();
    }
    PyObject *result = PyUnicode_FromString(utf8);
    free(utf8);
    return result;
}
