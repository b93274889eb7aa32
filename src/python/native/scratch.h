/* The user's own MuJoCo with all that explain and findings need. Call these with the GIL. */
#pragma once

#include "python/native/engine.h"

/*
 * `description` is a _loader.Scratch, which is kept until scratch_free. The instance's model and
 * data may each be taken for a struct instance. Sets a Python exception if it fails.
 */
bool scratch_new(PyObject *description, struct engine_instance *out);
void scratch_free(const struct engine_instance *described);
