/*
 * Model mistakes that raise no flag: some are read from the model, the rest are gathered while it
 * is stepped. A finding never changes a status. docs/explain.md lists them, and detectors.h has
 * the code for each. Use an inspector from one thread at a time.
 */
#pragma once

#include "base/buf.h"
#include "engines/described/engine.h"
#include "health/parts.h"

/* One mistake, with all the pairs that repeat it. Names are the model's own, not yet escaped. */
struct finding {
    const char *code;
    char *a;
    char *b;
    char *message;  /* what is wrong, the other pairs that it stands for, and the fix */
    uint32_t count; /* pairs, this one included */
};

/* Owns its items and their strings, apart from `code`, which is static. */
struct findings {
    struct finding *items;
    size_t count;
};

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

/* Leaves {0}, which may be freed again. */
void findings_free(struct findings *findings);
/* An array of {"code", "a", "b", "message", "count"}. */
void findings_put_json(struct buf *out, const char *key, const struct findings *findings);
