/*
 * Makes each amount in our JSON a float, even where it is written as `0`: an array that took its
 * type from its first value would cut off the rest.
 */
#include "python/native/binding.h"

bool is_amount(const char *key, size_t size) {
    static const char ends[][10] = {"_m",  "_s",     "_rad",   "_n",
                                    "_kg", "_ratio", "amount", "threshold"};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        size_t end_size = strlen(ends[i]);
        if (size >= end_size && memcmp(key + size - end_size, ends[i], end_size) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_named(const char *key, size_t size, const char *name) {
    return size == strlen(name) && memcmp(key, name, size) == 0;
}

static bool is_real_outcome(const char *key, size_t size) {
    return !is_named(key, size, "length") && !is_named(key, size, "seed");
}

real_rule *real_rule_within(const char *key, size_t size) {
    return is_named(key, size, "outcome") ? is_real_outcome : is_amount;
}

/* Giving a key a new value leaves PyDict_Next's order alone. */
static bool make_real(PyObject *members, real_rule *is_real) {
    PyObject *key;
    PyObject *value;
    for (Py_ssize_t place = 0; PyDict_Next(members, &place, &key, &value);) {
        if (!PyLong_CheckExact(value)) {
            continue;
        }
        Py_ssize_t size;
        const char *text = PyUnicode_AsUTF8AndSize(key, &size);
        if (!text) {
            return false;
        }
        if (!is_real(text, (size_t)size)) {
            continue;
        }
        PyObject *real = PyNumber_Float(value);
        bool is_set = real && PyDict_SetItem(members, key, real) == 0;
        Py_XDECREF(real);
        if (!is_set) {
            return false;
        }
    }
    return true;
}

PyObject *module_keep_reals(PyObject *Py_UNUSED(module), PyObject *members) {
    if (!make_real(members, is_amount)) {
        return NULL;
    }
    PyObject *outcome = PyDict_GetItemString(members, "outcome");
    bool is_world = outcome && PyDict_GetItemString(members, "frames");
    if (is_world && !make_real(outcome, is_real_outcome)) {
        return NULL;
    }
    return Py_NewRef(members);
}
