/*
 * The findings that take a copy of the model to try things in, or a look at every step. lookout.h
 * has the cheap ones. docs/findings/ lists them all, and detectors.h has the code for each of
 * these. Use an inspector from one thread at a time.
 */
#pragma once

#include "engines/described/engine.h"
#include "health/findings.h"
#include "health/parts.h"

struct inspector;

/*
 * `scratch` is the model with a data of its own, to try poses in, as scene.h describes. `parts` are
 * a run's, which say how deep each pair may go before it warns; NULL means the standard depth. Both
 * must outlive the inspector. Errors: ERROR_BAD_ARRAY and ERROR_NO_MEMORY.
 */
struct inspector *inspector_new(const struct engine_instance *scratch, uint32_t worlds,
                                const struct parts *parts, struct error *error);
/* NULL is ignored. */
void inspector_free(struct inspector *inspector);
/*
 * Call at each frame that a world is judged on, its first included. `data` is read only during the
 * call, and has the same arrays as the scratch data.
 */
void inspector_observe(struct inspector *inspector, uint32_t world, const struct data_arrays *data);
/* What the model and the frames so far show. Free `out` either way. Fails with ERROR_NO_MEMORY. */
bool inspector_report(struct inspector *inspector, struct findings *out, struct error *error);
