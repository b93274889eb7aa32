/* A few geoms that tests move by hand, and the sweep that watches them. */
#pragma once

#include "base/buf.h"
#include "geometry/sweep/sweep.h"
#include "geometry/vec.h"

#define STAGE_DT_S 0.002
#define VEC(...) ((struct vec){__VA_ARGS__})

struct actor {
    struct shape shape;
    struct sweep_geom geom;
    bool has_velocity; /* false for what is placed and not simulated */
    struct pose pose;
    struct vec travel_m; /* in each step */
    struct vec turn_rad; /* likewise, about `pivot` if it has one */
    const struct vec *pivot;
};

/* Starts as {0}. Everything may be set directly until the first step. */
struct stage {
    struct actor *actors;
    uint32_t count;
    bool refuses_all; /* no pair may collide */
    bool use_floats;
    struct sweep *sweep;
    struct sweep_world *world;
    struct sweep_crossing latest;
    size_t pairs_considered;
};

struct shape sphere(double radius_m);
struct shape box(double x_m, double y_m, double z_m);
struct shape primitive(enum shape_kind kind, double a_m, double b_m, double c_m);
struct pose turned(struct pose pose, struct vec turn_rad);
struct vec random_direction(uint64_t *seed);
struct pose random_pose(uint64_t *seed, struct vec pos);

/* The pointer lasts until the stage is freed. Each free geom is a body of its own. */
struct actor *stage_add_fixed(struct stage *stage, struct shape shape, struct vec pos);
struct actor *stage_add_free(struct stage *stage, struct shape shape, struct vec pos,
                             struct vec travel_m);
/* Checks the poses as they are, and returns the number of crossings. */
int stage_check(struct stage *stage);
/* Moves everything on and checks it, `steps` times; the first call checks the start as well. */
int stage_run(struct stage *stage, int steps);
/* The same, and frees the stage. */
int stage_finish(struct stage *stage, int steps);
