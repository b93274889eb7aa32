/*
 * A clip: the shapes of a world, and their poses and contacts in the steps up to a flag. It needs
 * no engine to be drawn. proto/clip.md describes its three attachments, and the glTF made from
 * them.
 *
 * Units are SI, and positions are in the world. The functions keep no state, so any thread may call
 * them. Lack of memory while writing shows in `out->failed`.
 */
#pragma once

#include "base/buf.h"

/* The attachments' names. The steps are a failure's, or with a flag's name after the prefix those
 * of a DEGRADED flag. */
#define CLIP_STEPS_NAME "clip"
#define CLIP_FLAG_PREFIX "clip."
#define CLIP_SHAPES_NAME "clip-shapes"
#define CLIP_MESHES_NAME "clip-meshes"
/* After either of those and a dot, a flag's name or this marks what only that one clip uses. */
#define CLIP_OF_FAILURE_NAME "failure"

/* Limits that a reader holds a clip to. The last is for each attachment, and for the glTF. */
#define CLIP_MAX_PARTS (1U << 16)
#define CLIP_MAX_STEPS 1024U
#define CLIP_MAX_NAME_BYTES 1024
#define CLIP_MAX_BYTES ((size_t)128 << 20)

/* The numbers of all three enums are stored. */
enum clip_shape {
    CLIP_PLANE,
    CLIP_HEIGHTFIELD,
    CLIP_SPHERE,
    CLIP_CAPSULE,
    CLIP_ELLIPSOID,
    CLIP_CYLINDER,
    CLIP_BOX,
    CLIP_MESH,
    CLIP_CLOTH,
    CLIP_SHAPE_COUNT,
};

enum clip_mesh_kind {
    CLIP_HEIGHTS, /* for CLIP_HEIGHTFIELD */
    CLIP_SOLID,   /* for CLIP_MESH */
    CLIP_SHEET,   /* this and the next are for CLIP_CLOTH, whose vertices are in the steps */
    CLIP_ROPE,
    CLIP_MESH_KIND_COUNT,
};

/* Which of a flag's two subjects a part belongs to. */
enum clip_side {
    CLIP_BYSTANDER,
    CLIP_SIDE_A,
    CLIP_SIDE_B,
};

/* Numbers that are not finite say that the engine had lost the part. */
struct clip_pose {
    double pos_m[3];
    double quat[4]; /* w, x, y, z */
};

struct clip_mesh {
    enum clip_mesh_kind kind;
    uint32_t rows;           /* of `numbers`: vertices, or a grid's lines along y */
    uint32_t columns;        /* 3 for a solid, 0 for cloth, or a grid's lines along x */
    uint32_t element_count;  /* triangles, or a rope's segments; 0 for heights */
    const float *numbers;    /* vertices in the part's frame, or heights from 0 to 1 */
    const uint32_t *corners; /* 3 vertices for each element, anticlockwise from outside; or 2 */
};

struct clip_part {
    const char *name;
    const char *body; /* or NULL */
    enum clip_shape shape;
    enum clip_side side;
    bool moves;            /* it has a pose in each step; false for cloth */
    bool collides;         /* false for what only shows where a body is */
    uint32_t mesh;         /* an index, for the shapes that have one */
    double size_m[4];      /* as in MuJoCo; a cloth's is its radius */
    struct clip_pose pose; /* unless it moves */
};

struct clip_contact {
    uint32_t a; /* indices of parts */
    uint32_t b;
    double pos_m[3];
    double normal[3]; /* from a to b */
    double depth_m;   /* positive when they overlap */
    double force_n;   /* or NaN */
};

struct clip_step {
    double t_s;
    double depth_m;                /* of the deepest contact, or NaN */
    const struct clip_pose *poses; /* one for each part that moves, in order */
    const double *vertices_m;      /* 3 for each vertex of each cloth, in order */
    const struct clip_contact *contacts;
    uint32_t contact_count;
    bool has_contacts; /* false if they were not recorded */
};

/* It borrows all that it points to. */
struct clip {
    const char *flag;
    const struct clip_mesh *meshes;
    const struct clip_part *parts;
    const struct clip_step *steps; /* oldest first; the last raised the flag */
    uint32_t mesh_count;
    uint32_t part_count;
    uint32_t step_count;
};

static inline bool clip_shape_has_mesh(enum clip_shape shape) {
    return shape == CLIP_HEIGHTFIELD || shape == CLIP_MESH || shape == CLIP_CLOTH;
}

static inline uint32_t clip_corners_each(const struct clip_mesh *mesh) {
    return mesh->kind == CLIP_ROPE ? 2 : 3;
}

/* ---- write.c: each appends one attachment ---- */

/* It is needed only if there are meshes. They are put one at a time, since they may be large. */
void clip_begin_meshes(struct buf *out, uint32_t count);
void clip_put_mesh(struct buf *out, const struct clip_mesh *mesh);
/* The parts without their sides, so that it is the same for every clip of a model. */
void clip_put_shapes(struct buf *out, const struct clip *clip);
/* Of the meshes, this reads only how many vertices each cloth has. */
void clip_put_steps(struct buf *out, const struct clip *clip);

/* ---- incident.c ---- */

/* `meshes` is empty if there is no such attachment. */
struct clip_files {
    struct buf meshes;
    struct buf shapes;
    struct buf steps;
};

/*
 * Appends an animated glTF 2.0 file, in its binary form, to an empty buffer. Safe on any bytes
 * (ERROR_BAD_CLIP).
 */
bool clip_to_glb(const struct clip_files *files, struct buf *out, struct error *error);
