/*
 * A World as a dict. One is made at the end of each episode, where the json module would cost as
 * much as several of a small model's steps. So this reads the text itself. It trusts that text to
 * be what base/json_write.c writes, and must not be given any other.
 */
#include "python/native/binding.h"

#include "base/json.h"

/* A quoted text, without its quotes. */
struct quoted {
    const char *start;
    size_t size;
    bool has_escapes;
};

static struct quoted read_quoted(const char **at) {
    assert(**at == '"');
    struct quoted quoted = {.start = *at + 1};
    const char *end = quoted.start;
    for (; *end != '"'; end++) {
        if (*end == '\\') {
            quoted.has_escapes = true;
            end++;
        }
    }
    quoted.size = (size_t)(end - quoted.start);
    *at = end + 1;
    return quoted;
}

static PyObject *unescape(struct quoted quoted) {
    struct error error;
    cJSON *node = json_parse(quoted.start - 1, quoted.size + 2, &error);
    if (!node) {
        return raise_error(&error);
    }
    PyObject *text = PyUnicode_FromString(node->valuestring);
    cJSON_Delete(node);
    return text;
}

static PyObject *make_text(struct quoted quoted) {
    if (quoted.has_escapes) {
        return unescape(quoted);
    }
    return PyUnicode_FromStringAndSize(quoted.start, (Py_ssize_t)quoted.size);
}

static PyObject *read_number(const char **at, bool is_real) {
    const char *start = *at;
    const char *digits = start + (*start == '-');
    uint64_t magnitude = 0;
    for (*at = digits; **at >= '0' && **at <= '9'; ++*at) {
        magnitude = magnitude * 10 + (uint64_t)(**at - '0');
    }
    if (**at == '.' || **at == 'e') {
        double real = PyOS_string_to_double(start, (char **)at, NULL);
        return real == -1 && PyErr_Occurred() ? NULL : PyFloat_FromDouble(real);
    }
    int64_t whole = (int64_t)(digits == start ? magnitude : -magnitude);
    return is_real ? PyFloat_FromDouble((double)whole) : PyLong_FromLongLong(whole);
}

static PyObject *read_word(const char **at, size_t size, PyObject *meaning) {
    *at += size;
    return Py_NewRef(meaning);
}

static PyObject *read_value(const char **at, struct quoted key, real_rule *is_real);

static PyObject *read_array(const char **at) {
    PyObject *list = PyList_New(0);
    for (++*at; list && **at != ']'; *at += **at == ',') {
        PyObject *item = read_value(at, (struct quoted){.start = ""}, is_amount);
        if (!item || PyList_Append(list, item) < 0) {
            Py_CLEAR(list);
        }
        Py_XDECREF(item);
    }
    ++*at;
    return list;
}

/* Takes over the reference to `members`, which may be NULL. */
static PyObject *read_object(const char **at, PyObject *members, real_rule *is_real) {
    for (++*at; members && **at != '}'; *at += **at == ',') {
        struct quoted key = read_quoted(at);
        ++*at;
        PyObject *name = make_text(key);
        PyObject *value = name ? read_value(at, key, is_real) : NULL;
        if (!value || PyDict_SetItem(members, name, value) < 0) {
            Py_CLEAR(members);
        }
        Py_XDECREF(name);
        Py_XDECREF(value);
    }
    ++*at;
    return members;
}

static PyObject *read_value(const char **at, struct quoted key, real_rule *is_real) {
    switch (**at) {
    case '{':
        return read_object(at, PyDict_New(), real_rule_within(key.start, key.size));
    case '[':
        return read_array(at);
    case '"':
        return make_text(read_quoted(at));
    case 'n':
        return read_word(at, strlen("null"), Py_None);
    case 't':
        return read_word(at, strlen("true"), Py_True);
    case 'f':
        return read_word(at, strlen("false"), Py_False);
    default:
        return read_number(at, is_real(key.start, key.size));
    }
}

PyObject *run_world_dict(PyObject *object, Py_ssize_t world, PyObject *type) {
    struct run_object *self = (struct run_object *)object;
    if (!run_has_world(self, world) || !run_is_open(self)) {
        return NULL;
    }
    simhealth_error error;
    char *json = simhealth_world_json(self->run, (uint32_t)world, &error);
    if (!json) {
        return raise_public_error(&error);
    }
    const char *at = json;
    PyObject *dict = read_object(&at, PyObject_CallNoArgs(type), is_amount);
    free(json);
    return dict;
}

PyObject *run_health(PyObject *object, PyObject *index) {
    Py_ssize_t world = PyNumber_AsSsize_t(index, PyExc_IndexError);
    return run_world_dict(object, world, (PyObject *)&PyDict_Type);
}
