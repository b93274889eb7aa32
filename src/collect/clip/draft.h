/* A clip while it is put together, for the files of this folder. */
#pragma once

#include "clip/clip.h"
#include "collect/collector.h"

/* The most that a clip shows of one step's contacts, and of its last step's. */
#define STEP_CONTACTS 16
#define LAST_STEP_CONTACTS 64
#define MOST_STEPS 128

struct logged_contacts {
    uint64_t count;
    struct clip_contact items[STEP_CONTACTS]; /* they name the model's parts */
};

/* The frame that a clip ends with. It borrows from the collector and the engine. */
struct clip_frame {
    struct collector *collector;
    struct collect_world *world;
    uint32_t index; /* of the world */
    const struct data_arrays *data;
    struct snapshot snapshot;
    bool lost; /* there is no snapshot, and `data` shows some other step */
    double t_s;
};

/* Which of the model's meshes, heightfields or flexes a clip's mesh is made from. */
struct mesh_origin {
    enum {
        FROM_HULL,
        FROM_FACES,
        FROM_HEIGHTS,
        FROM_FLEX,
    } kind;
    uint32_t id;
};

/* Its buffers are kept from one clip to the next. */
struct clip_draft {
    struct clip_frame frame;
    struct clip clip;
    struct buf parts;       /* of struct clip_part */
    struct buf model_parts; /* a uint32_t for each of those: its index in the model */
    struct buf clip_parts;  /* the reverse, with PART_NONE for what is not shown */
    struct buf meshes;      /* of struct clip_mesh, with no arrays */
    struct buf origins;     /* a struct mesh_origin for each of those */
    struct table mesh_at;   /* by origin */
    struct buf bodies;      /* scratch */
    struct buf poses;
    struct buf vertices;
    struct buf contacts;
    struct clip_step steps[MOST_STEPS];
};

static inline struct clip_part *draft_parts(const struct clip_draft *draft) {
    return (struct clip_part *)draft->parts.data;
}

static inline uint32_t draft_model_part(const struct clip_draft *draft, uint32_t clip_part) {
    return ((const uint32_t *)draft->model_parts.data)[clip_part];
}

static inline uint32_t draft_clip_part(const struct clip_draft *draft, uint32_t model_part) {
    return ((const uint32_t *)draft->clip_parts.data)[model_part];
}

/* ---- parts.c ---- */

/* Lists what is shown. Its meshes have only the sizes that clip_put_steps reads. */
bool draft_find_parts(struct clip_draft *draft, struct error *error);

/* ---- meshes.c ---- */

/* How a geom of a mesh type is drawn. False if the model has no triangles for it. */
bool mesh_origin_of_solid(const struct model_arrays *model, int64_t mesh, bool is_convex,
                          struct mesh_origin *out);
/* Whether the model describes the flex whole. */
bool mesh_origin_of_flex(const struct model_arrays *model, uint32_t flex, struct mesh_origin *out);
/* Appends the attachment. */
void draft_put_meshes(struct buf *out, const struct clip_draft *draft);

/* ---- blame.c ---- */

/* Names the clip's flag, and gives the parts at fault their sides. `due` is one bit. */
void draft_blame(struct clip_draft *draft, uint32_t due);
/* A blow-up names no part, so once the steps are known, this blames what moved the most. */
void draft_blame_blow_up(struct clip_draft *draft);

/* ---- contact_log.c ---- */

/* Keeps the frame's deepest contacts in its world's memory. */
void contact_log_add(const struct clip_frame *frame);
/* Gives each step its contacts, once it has its time and the parts their sides. */
bool draft_find_contacts(struct clip_draft *draft, struct error *error);

/* ---- steps.c ---- */

/* Chooses the steps, and finds their poses. With `reach_back`, they go as far back as they can. */
bool draft_find_steps(struct clip_draft *draft, bool reach_back, struct error *error);

/* ---- kinematics.c ---- */

/* One step of a history, in a world. What it points to is borrowed. */
struct posed_step {
    const struct model_cache *cache;
    /* Of the bodies and joints. A pool's stand-in has the world's own, and the cache may not. */
    const struct model_arrays *linkage;
    uint32_t world;
    const struct collect_history *history;
    uint32_t step;
    struct clip_pose *bodies; /* room for each body's */
    bool has_bodies;          /* they have been worked out */
};

/* Whether the history is of this model, and says where its geoms were (ERROR_BAD_ARRAY). */
bool history_check(const struct collect_history *history, const struct model_cache *cache,
                   struct error *error);
/* Both give NaN for what the step does not say. `vertex` counts through all the flexes. */
struct clip_pose posed_geom(struct posed_step *step, uint32_t geom);
void posed_vertex(struct posed_step *step, size_t vertex, double out_m[3]);
/* The engine's data as a history, whose step is the world's index. */
struct collect_history history_of_data(const struct data_arrays *data);
