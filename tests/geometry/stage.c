#include "stage.h"

#include "geometry/convex/convex.h"
#include "support/random.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#define MAX_ACTORS 4096
/* Contacts come from trying every pair, so larger stages go without. */
#define MAX_ACTORS_IN_CONTACT 64

struct shape primitive(enum shape_kind kind, double a_m, double b_m, double c_m) {
    return shape_primitive(kind, (double[]){a_m, b_m, c_m});
}

struct shape sphere(double radius_m) {
    return primitive(SHAPE_SPHERE, radius_m, 0, 0);
}

struct shape box(double x_m, double y_m, double z_m) {
    return primitive(SHAPE_BOX, x_m, y_m, z_m);
}

static struct vec turn_vec(struct vec v, struct vec turn_rad) {
    double angle = vec_length(turn_rad);
    struct vec axis = vec_unit(turn_rad);
    struct vec across = vec_cross(axis, v);
    return vec_add_scaled(vec_add_scaled(v, across, sin(angle)), vec_cross(axis, across),
                          1 - cos(angle));
}

struct pose turned(struct pose pose, struct vec turn_rad) {
    return pose_of(vec_of(pose.pos), turn_vec(mat_column(pose.mat, 0), turn_rad),
                   turn_vec(mat_column(pose.mat, 1), turn_rad),
                   turn_vec(mat_column(pose.mat, 2), turn_rad));
}

static struct pose moved_to(struct pose pose, struct vec pos) {
    return pose_of(pos, mat_column(pose.mat, 0), mat_column(pose.mat, 1), mat_column(pose.mat, 2));
}

struct vec random_direction(uint64_t *seed) {
    double z = random_between(seed, -1, 1);
    double angle = random_between(seed, 0, 2 * M_PI);
    return VEC(sqrt(1 - z * z) * cos(angle), sqrt(1 - z * z) * sin(angle), z);
}

struct pose random_pose(uint64_t *seed, struct vec pos) {
    struct vec axis = random_direction(seed);
    return turned(moved_to(POSE_IDENTITY, pos), vec_scale(axis, random_between(seed, 0, M_PI)));
}

struct actor *stage_add_fixed(struct stage *stage, struct shape shape, struct vec pos) {
    if (stage->actors == NULL) {
        stage->actors = calloc(MAX_ACTORS, sizeof *stage->actors);
    }
    cr_assert(stage->count < MAX_ACTORS);
    struct actor *actor = &stage->actors[stage->count++];
    *actor = (struct actor){
        .shape = shape, .geom = {.collides = true}, .pose = moved_to(POSE_IDENTITY, pos)};
    return actor;
}

struct actor *stage_add_free(struct stage *stage, struct shape shape, struct vec pos,
                             struct vec travel_m) {
    struct actor *actor = stage_add_fixed(stage, shape, pos);
    actor->geom = (struct sweep_geom){.body = stage->count, .collides = true, .moves = true};
    actor->has_velocity = true;
    actor->travel_m = travel_m;
    return actor;
}

static bool give_velocity(void *context, uint32_t geom, double linear[3], double angular[3]) {
    const struct stage *stage = context;
    const struct actor *actor = &stage->actors[geom];
    struct vec travel = actor->travel_m;
    if (actor->pivot != NULL) {
        travel = vec_cross(actor->turn_rad, vec_sub(vec_of(actor->pose.pos), *actor->pivot));
    }
    for (int i = 0; i < 3; i++) {
        linear[i] = vec_at(travel, i) / STAGE_DT_S;
        angular[i] = vec_at(actor->turn_rad, i) / STAGE_DT_S;
    }
    return actor->has_velocity;
}

static bool may_collide(void *context, uint32_t a, uint32_t b) {
    struct stage *stage = context;
    const struct actor *first = &stage->actors[a];
    const struct actor *second = &stage->actors[b];
    if (first->geom.body == second->geom.body || !(first->has_velocity || second->has_velocity)) {
        return false;
    }
    stage->pairs_considered++;
    return !stage->refuses_all;
}

/* Like an engine, but taking every shape for its hull or its box. */
static void find_deep_pairs(const struct stage *stage, struct buf *deep) {
    for (uint32_t a = 0; a < stage->count && stage->count <= MAX_ACTORS_IN_CONTACT; a++) {
        for (uint32_t b = 0; b < a; b++) {
            const struct actor *first = &stage->actors[a];
            const struct actor *second = &stage->actors[b];
            struct convex one = convex_of_shape(&first->shape, &first->pose, 0);
            struct convex other = convex_of_shape(&second->shape, &second->pose, 0);
            double depth_m = -convex_signed_distance(&one, &other, 1e-5).distance_m;
            if (sweep_is_deep(&first->shape, &second->shape, depth_m)) {
                buf_put(deep, &(struct geom_pair){a, b}, sizeof(struct geom_pair));
            }
        }
    }
}

static void put_numbers(struct buf *out, const double *numbers, size_t count, bool as_floats) {
    for (size_t i = 0; i < count; i++) {
        if (as_floats) {
            buf_put(out, &(float){(float)numbers[i]}, sizeof(float));
        } else {
            buf_put_f64(out, numbers[i]);
        }
    }
}

int stage_check(struct stage *stage) {
    enum {
        SHAPES,
        GEOMS,
        POS,
        MAT,
        DEEP,
        ARRAYS
    };
    struct buf arrays[ARRAYS] = {0};
    for (const struct actor *actor = stage->actors; actor < stage->actors + stage->count; actor++) {
        buf_put(&arrays[SHAPES], &actor->shape, sizeof actor->shape);
        buf_put(&arrays[GEOMS], &actor->geom, sizeof actor->geom);
        put_numbers(&arrays[POS], actor->pose.pos, 3, stage->use_floats);
        put_numbers(&arrays[MAT], actor->pose.mat, 9, stage->use_floats);
    }
    find_deep_pairs(stage, &arrays[DEEP]);
    struct sweep_step step = {
        .shapes = (const struct shape *)arrays[SHAPES].data,
        .poses = {arrays[POS].data, arrays[MAT].data, stage->use_floats},
        .may_collide = may_collide,
        .dt_s = STAGE_DT_S,
        .deep = (const struct geom_pair *)arrays[DEEP].data,
        .deep_count = (uint32_t)(arrays[DEEP].size / sizeof(struct geom_pair)),
        .velocity = give_velocity,
        .context = stage,
    };
    if (stage->sweep == NULL) {
        stage->sweep = sweep_new((const struct sweep_geom *)arrays[GEOMS].data, stage->count);
        stage->world = sweep_world_new(stage->sweep);
    }
    const struct sweep_crossing *crossings = NULL;
    int count = sweep_step(stage->sweep, stage->world, &step, &crossings);
    cr_assert(count >= 0);
    if (count > 0) {
        stage->latest = crossings[count - 1];
    }
    for (int i = 0; i < ARRAYS; i++) {
        buf_free(&arrays[i]);
    }
    return count;
}

static void move_on(struct actor *actor) {
    struct vec pos = vec_add(vec_of(actor->pose.pos), actor->travel_m);
    if (actor->pivot != NULL) {
        pos = vec_add(*actor->pivot, turn_vec(vec_sub(pos, *actor->pivot), actor->turn_rad));
    }
    actor->pose = turned(moved_to(actor->pose, pos), actor->turn_rad);
}

int stage_run(struct stage *stage, int steps) {
    int crossings = stage->sweep == NULL ? stage_check(stage) : 0;
    for (int step = 0; step < steps; step++) {
        for (uint32_t i = 0; i < stage->count; i++) {
            move_on(&stage->actors[i]);
        }
        crossings += stage_check(stage);
    }
    return crossings;
}

int stage_finish(struct stage *stage, int steps) {
    int crossings = stage_run(stage, steps);
    sweep_world_free(stage->world);
    sweep_free(stage->sweep);
    free(stage->actors);
    return crossings;
}
