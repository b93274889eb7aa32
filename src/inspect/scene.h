/*
 * A described model and one state of it, as explain and findings read them: with names, the
 * collision filter, and short ways to ask about a geom.
 *
 * A scene borrows the engine's model and data, and works in them. It changes the data freely, and
 * switches flags in the model's options for the length of a call; a fatal engine error may leave
 * them switched. So give it copies of whatever is still to be simulated. It trusts the indices in
 * the model as MuJoCo does. Use it from one thread at a time.
 */
#pragma once

#include "engines/described/filter.h"
#include "engines/described/geom_type.h"
#include "engines/described/names.h"
#include "geometry/shape.h"
#include "geometry/vec.h"

struct scene {
    const struct engine *engine;
    void *engine_model; /* for the engine's functions */
    void *engine_data;
    struct model_arrays model;
    struct detail_arrays details;
    struct data_arrays data;
    int geom_count;
    int body_count;
    struct part_names names;
    struct collision_filter filter;
    struct collision_switches switches;

    /* Set by scene_evaluate. */
    struct error fatal; /* its code is ERROR_NONE unless the engine stopped with an error */
    bool contacts_full;
    bool constraints_full;
    struct table candidates; /* the geom pairs that the broad and mid phases let through */
    void *collider_points;   /* room for what one collider finds */
};

/* Errors: ERROR_BAD_ARRAY and ERROR_NO_MEMORY. Free the scene either way. */
bool scene_init(struct scene *scene, const struct engine_instance *instance, struct error *error);
/* Frees what the scene made, and not the engine's model or data. {0} may be freed too. */
void scene_free(struct scene *scene);
/* Runs mj_forward at the data's state. A fatal error in that goes to `fatal`, and is no failure. */
bool scene_evaluate(struct scene *scene, struct error *error);

/* ---- Reading and writing arrays ---- */

/* The first number of a row of INTEGERS. */
static inline int int_at(const struct array *array, int row) {
    return (int)array_integer(array, 0, (size_t)row, 0);
}

/* The first number of a row of REALS. */
static inline double real_at(const struct array *array, int row) {
    return array_real(array, 0, (size_t)row, 0);
}

/* The first three. */
static inline struct vec vector_at(const struct array *array, int row) {
    double numbers[3];
    array_reals(array, 0, (size_t)row, 3, numbers);
    return vec_of(numbers);
}

/* Where the geom is, in this scene's data or in another world's. */
struct pose geom_pose(const struct data_arrays *data, int geom);
/* A row of the scene's own qpos, geom_xpos or geom_xmat, to write to. */
double *writable_row(const struct array *array, int row);
/* Clears `bits` in the model's disableflags or enableflags. Returns those of them that were set. */
int flags_clear(const struct array *flags, int bits);
/* Undoes flags_clear, given what it returned. */
void flags_restore(const struct array *flags, int bits);

/* ---- The model ---- */

/* Whether one of the engine's `disable_` bits is set. */
static inline bool scene_disables(const struct scene *scene, int bit) {
    return int_at(&scene->model.disableflags, 0) & bit;
}

/* Whether one of the engine's `enable_` bits is set. */
static inline bool scene_enables(const struct scene *scene, int bit) {
    return int_at(&scene->model.enableflags, 0) & bit;
}

/* How many times the engine has given one of its `warn_` kinds since the data was reset. */
int scene_warnings(const struct scene *scene, int kind);
/* The first explicit pair of the two geoms at index `from` or later, or -1. */
int scene_find_pair(const struct scene *scene, int a, int b, int from);

/* ---- One geom ---- */

/* Its part name, which the scene owns. */
static inline const char *geom_name(const struct scene *scene, int geom) {
    return scene->names.parts[geom];
}

/* The body that it belongs to. */
static inline int geom_body(const struct scene *scene, int geom) {
    return (int)scene->filter.geoms[geom].body;
}

/* That body's name, which the scene owns. */
static inline const char *geom_body_name(const struct scene *scene, int geom) {
    return scene->names.bodies[geom_body(scene, geom)];
}

static inline enum shape_kind geom_kind(const struct scene *scene, int geom) {
    return shape_kind_of_geom_type(int_at(&scene->model.geom_type, geom));
}

/* False for what is welded to the world or to a mocap body. */
static inline bool geom_has_dofs(const struct scene *scene, int geom) {
    return scene->filter.geoms[geom].has_dofs;
}

/* Of its bounding sphere; 0 for a plane. */
static inline double geom_radius_m(const struct scene *scene, int geom) {
    return real_at(&scene->model.geom_rbound, geom);
}

/* Half the shortest side of its bounding box. */
double geom_inner_m(const struct scene *scene, int geom);
/* Whether sleep is enabled, and the geom's body sleeps in `data`. */
bool geom_is_asleep(const struct scene *scene, const struct data_arrays *data, int geom);
/* Swaps the two if only the second has dofs. Every report names a static geom second. */
void geoms_static_last(const struct scene *scene, int *a, int *b);
