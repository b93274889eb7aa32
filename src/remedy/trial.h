/* One run of a tuning, on a copy of the model that is made for it. */
#pragma once

#include "remedy/bench.h"
#include "remedy/motion.h"

enum trial_mode {
    TRIAL_JUDGED,
    TRIAL_INSPECTED, /* with all the findings that `check` gives */
    TRIAL_PLAIN,     /* only stepped; its one possible symptom is DIVERGED */
    TRIAL_TIMED,     /* the same, and its motion is not taken either */
};

struct trial {
    const struct loaded_model *model; /* with the bodies of the bench's; NULL for that itself */
    const struct tuning *tuning;
    enum trial_mode mode;
    uint64_t start;   /* 0, or the number of a perturbed start */
    uint32_t stop_at; /* symptoms that end it early, as DIVERGED always does */
};

/* The policy's fits that a part belongs to, a bit for each. */
struct fit_roles {
    uint64_t as_peg;
    uint64_t as_bore;
};

/* Starts as {0}, and owns its members. */
struct trial_result {
    uint32_t symptoms;
    uint32_t seen_flags;
    double done;             /* the share of the run that was taken */
    double cpu_s;            /* for a simulated second */
    cJSON *world;            /* NULL unless it was judged */
    struct fit_roles *roles; /* for each part; likewise */
    struct buf touching;     /* two int64_t for each contact of geoms at the last step */
    struct findings findings;
    struct motion motion;
};

/* Frees what `result` held first. It fails as bench_tick and the request's callbacks do. */
bool trial_run(struct bench *bench, const struct trial *trial, struct trial_result *result,
               struct error *error);
/* Leaves {0}, which may be freed again. */
void trial_result_free(struct trial_result *result);
/* The World's entry for a flag in `seen`, or NULL. */
const cJSON *trial_seen(const struct trial_result *result, enum flag flag);
