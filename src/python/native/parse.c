/*
 * Reads our own JSON into Python's objects. An amount is always a float, even where it is written
 * as `0`: an array that took its type from its first value would cut off the rest. The json module
 * can do that only through a hook in Python, which costs as much as several of a small model's
 * steps.
 */
#include "python/native/binding.h"

/* More may not fit an int64_t. */
#define MAX_SHORT_DIGITS 18

/* It moves through `text`, which ends with a NUL. */
struct reader {
    PyObject *text;
    const char *start;
    const char *at;
};

/* A key as it is written, without its quotes. */
struct key {
    const char *text;
    size_t size;
};

static PyObject *read_value(struct reader *reader);

RARELY_CALLED static PyObject *refuse(const struct reader *reader) {
    PyObject *json = PyImport_ImportModule("json");
    PyObject *error = NULL;
    if (json) {
        error = PyObject_CallMethod(json, "JSONDecodeError", "sOn", "this is not JSON",
                                    reader->text, (Py_ssize_t)(reader->at - reader->start));
    }
    if (error) {
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    }
    Py_XDECREF(error);
    Py_XDECREF(json);
    return NULL;
}

/* For a rare kind of value, which lies between `first` and the reader. */
RARELY_CALLED static PyObject *leave_to_python(const struct reader *reader, const char *first) {
    PyObject *json = PyImport_ImportModule("json");
    if (!json) {
        return NULL;
    }
    PyObject *value =
        PyObject_CallMethod(json, "loads", "s#", first, (Py_ssize_t)(reader->at - first));
    Py_DECREF(json);
    return value;
}

static char peek(struct reader *reader) {
    while (*reader->at == ' ' || *reader->at == '\n' || *reader->at == '\t' ||
           *reader->at == '\r') {
        reader->at++;
    }
    return *reader->at;
}

static bool take(struct reader *reader, char wanted) {
    bool is_next = peek(reader) == wanted;
    reader->at += is_next;
    return is_next;
}

static PyObject *read_string(struct reader *reader) {
    const char *quote = reader->at++;
    bool has_escapes = false;
    for (; *reader->at != '"'; reader->at++) {
        if (*reader->at == '\\') {
            has_escapes = true;
            reader->at++;
        }
        if (*reader->at == '\0') {
            return refuse(reader);
        }
    }
    reader->at++;
    if (has_escapes) {
        return leave_to_python(reader, quote);
    }
    return PyUnicode_FromStringAndSize(quote + 1, reader->at - quote - 2);
}

static PyObject *read_number(struct reader *reader) {
    const char *first = reader->at;
    const char *digits = first + (*first == '-');
    uint64_t whole = 0;
    for (reader->at = digits; *reader->at >= '0' && *reader->at <= '9'; reader->at++) {
        whole = 10 * whole + (uint64_t)(*reader->at - '0');
    }
    if (reader->at == digits) {
        return refuse(reader);
    }
    if (*reader->at == '.' || *reader->at == 'e' || *reader->at == 'E') {
        char *end;
        double real = PyOS_string_to_double(first, &end, NULL);
        reader->at = end;
        return PyErr_Occurred() ? NULL : PyFloat_FromDouble(real);
    }
    if (reader->at - digits > MAX_SHORT_DIGITS) {
        return leave_to_python(reader, first);
    }
    return PyLong_FromLongLong(*first == '-' ? -(int64_t)whole : (int64_t)whole);
}

static PyObject *read_word(struct reader *reader, const char *word, PyObject *meaning) {
    for (; *word; word++, reader->at++) {
        if (*reader->at != *word) {
            return refuse(reader);
        }
    }
    return Py_NewRef(meaning);
}

/* Takes over `container`, and returns it if all went well and the `closing` bracket is next. */
static PyObject *end_container(struct reader *reader, PyObject *container, bool ok, char closing) {
    if (ok && take(reader, closing)) {
        return container;
    }
    Py_XDECREF(container);
    return ok ? refuse(reader) : NULL;
}

static PyObject *read_array(struct reader *reader) {
    PyObject *list = PyList_New(0);
    bool ok = list != NULL;
    for (bool more = peek(reader) != ']'; ok && more; more = take(reader, ',')) {
        PyObject *item = read_value(reader);
        ok = item && PyList_Append(list, item) == 0;
        Py_XDECREF(item);
    }
    return end_container(reader, list, ok, ']');
}

static inline bool ends_with(struct key key, const char *end) {
    size_t size = strlen(end);
    return key.size >= size && memcmp(key.text + key.size - size, end, size) == 0;
}

static inline bool is_named(struct key key, const char *name) {
    return key.size == strlen(name) && ends_with(key, name);
}

static bool is_amount(struct key key) {
    return ends_with(key, "_m") || ends_with(key, "_s") || ends_with(key, "_rad") ||
           ends_with(key, "_n") || ends_with(key, "_kg") || ends_with(key, "_ratio") ||
           ends_with(key, "amount") || ends_with(key, "threshold");
}

/* All but the length and the seed. Giving a key a new value leaves PyDict_Next's order alone. */
static bool make_outcome_real(PyObject *outcome) {
    PyObject *name;
    PyObject *value;
    for (Py_ssize_t place = 0; PyDict_Next(outcome, &place, &name, &value);) {
        if (!PyLong_CheckExact(value) || PyUnicode_CompareWithASCIIString(name, "length") == 0 ||
            PyUnicode_CompareWithASCIIString(name, "seed") == 0) {
            continue;
        }
        PyObject *real = PyNumber_Float(value);
        bool ok = real && PyDict_SetItem(outcome, name, real) == 0;
        Py_XDECREF(real);
        if (!ok) {
            return false;
        }
    }
    return true;
}

/* Adds the next member to `dict`, and says what its key was. */
static bool read_member(struct reader *reader, PyObject *dict, struct key *key) {
    if (peek(reader) != '"') {
        return refuse(reader);
    }
    const char *quote = reader->at;
    PyObject *name = read_string(reader);
    if (!name) {
        return false;
    }
    *key = (struct key){quote + 1, (size_t)(reader->at - quote - 2)};
    PyObject *value = take(reader, ':') ? read_value(reader) : refuse(reader);
    if (value && PyLong_CheckExact(value) && is_amount(*key)) {
        PyObject *whole = value;
        value = PyNumber_Float(whole);
        Py_DECREF(whole);
    }
    bool ok = value && PyDict_SetItem(dict, name, value) == 0;
    Py_XDECREF(value);
    Py_DECREF(name);
    return ok;
}

static PyObject *read_object(struct reader *reader) {
    PyObject *dict = PyDict_New();
    bool ok = dict != NULL;
    bool is_world = false;
    for (bool more = peek(reader) != '}'; ok && more; more = take(reader, ',')) {
        struct key key = {0};
        ok = read_member(reader, dict, &key);
        is_world |= is_named(key, "frames");
    }
    PyObject *outcome = ok && is_world ? PyDict_GetItemString(dict, "outcome") : NULL;
    if (outcome && PyDict_CheckExact(outcome)) {
        ok = make_outcome_real(outcome);
    }
    return end_container(reader, dict, ok, '}');
}

static PyObject *read_container(struct reader *reader) {
    if (Py_EnterRecursiveCall(" while reading JSON")) {
        return NULL;
    }
    PyObject *container = *reader->at++ == '{' ? read_object(reader) : read_array(reader);
    Py_LeaveRecursiveCall();
    return container;
}

static PyObject *read_value(struct reader *reader) {
    switch (peek(reader)) {
    case '{':
    case '[':
        return read_container(reader);
    case '"':
        return read_string(reader);
    case 't':
        return read_word(reader, "true", Py_True);
    case 'f':
        return read_word(reader, "false", Py_False);
    case 'n':
        return read_word(reader, "null", Py_None);
    default:
        return read_number(reader);
    }
}

PyObject *module_parse(PyObject *Py_UNUSED(module), PyObject *text) {
    const char *start = PyUnicode_AsUTF8AndSize(text, NULL);
    if (!start) {
        return NULL;
    }
    return read_value(&(struct reader){text, start, start});
}
