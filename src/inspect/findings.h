/*
 * Model mistakes that raise no flag: some are read from the model, the rest are gathered while it
 * is stepped. A finding never changes a status. See docs/explain.md.
 */
#pragma once

#include "base/buf.h"
#include "client/simhealth.h"

#include <mujoco/mujoco.h>

/* One mistake, with all the pairs that repeat it. Names are the model's own, not yet escaped. */
struct finding {
    const char *code;
    char *a;
    char *b;
    char *message;  /* what is wrong, the other pairs that it stands for, and the fix */
    uint32_t count; /* pairs, this one included */
};

struct findings {
    struct finding *items;
    size_t count;
};

struct inspector;

/*
 * `run` says how deep each pair may go before it warns, and must have the model's parts; NULL means
 * the standard depth. Model and run must outlive the inspector.
 */
struct inspector *inspector_new(const mjModel *model, uint32_t worlds, const simhealth_run *run,
                                struct error *error);
void inspector_free(struct inspector *inspector);
/* Call at each frame that a world is judged on, its first included. */
void inspector_observe(struct inspector *inspector, uint32_t world, const mjData *data);
/* What the model and the frames so far show. Free it with findings_free, after a failure too. */
bool inspector_report(struct inspector *inspector, struct findings *out, struct error *error);

void findings_free(struct findings *findings);
/* An array of {"code", "a", "b", "message", "count"}. */
void findings_put_json(struct buf *out, const char *key, const struct findings *findings);
