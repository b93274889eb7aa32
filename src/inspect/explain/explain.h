/*
 * Why two geoms, or the geoms of two bodies, do or do not make contact. This is all of `simhealth
 * explain` but its printing for a terminal, and the Python package calls it too. docs/explain.md
 * describes the result. Use an explanation from one thread at a time.
 */
#pragma once

#include "base/buf.h"
#include "inspect/explain/predict.h"

struct explain_request {
    const char *names[2]; /* each a geom or a body, as geom_lookup.h reads them */
    double after_s;       /* how long to step first */
    int as_release;       /* whose rules to work the bands out by as well, or RELEASE_NONE */
};

struct explanation {
    struct scene scene;
    double t_s; /* the data's time, and the steps that were taken from it */
    int as_release;
    struct prediction *pairs; /* nearest first; at least one */
    size_t count;
};

/*
 * It works in the instance as scene.h says, so that must outlive the explanation. Free `out` either
 * way. Errors: ERROR_BAD_NAME; ERROR_BAD_USAGE and ERROR_DIVERGED, where `after_s` cannot be
 * reached; ERROR_ENGINE_ERROR, ERROR_INTERRUPTED and those of scene_init.
 */
bool explain(const struct engine_instance *instance, const struct explain_request *request,
             struct explanation *out, struct error *error);
/* {0} may be freed too. */
void explanation_free(struct explanation *explanation);

/* One of its pairs' bands, by the rules of `as_release`. */
struct bands explanation_bands_as(const struct explanation *explanation,
                                  const struct prediction *pair);
/* Appends it as a JSON document. */
void explanation_put_json(struct buf *out, const struct explanation *explanation);
