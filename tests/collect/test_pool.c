/* Many worlds in one float32 pool: in each, a floor and a ball that has its own radius. */
#include "base/json.h"
#include "collect/collect.h"

#include <criterion/criterion.h>
#include <math.h>

enum {
    WORLDS = 4,
    GEOMS = 3,
    ROOM = 6,
    FLOOR = 0,
    PANE = 1,
    BALL = 2
};

#define STEP_S 0.002

#define ROWS(values, kind, width, count)                                                           \
    {                                                                                              \
        .data = (values), .type = (kind), .columns = (width), .rows = (count),                     \
        .row_stride = (size_t)4 * (width)                                                          \
    }
#define BY_WORLD(values, kind, width, count)                                                       \
    {                                                                                              \
        .data = (values), .type = (kind), .columns = (width), .rows = (count),                     \
        .row_stride = (size_t)4 * (width), .worlds = WORLDS, .world_stride = sizeof(values)[0]     \
    }

struct pool {
    float sizes[WORLDS][GEOMS][3];
    float positions[WORLDS][GEOMS][3];
    float quats[WORLDS][GEOMS][4];
    float qpos[WORLDS][2];
    float time[WORLDS];
    int32_t overflow[WORLDS];
    int32_t diverged[WORLDS];
    int32_t ncon;
    float dist[ROOM];
    int32_t geom[ROOM][2];
    float normal[ROOM][3];
    float pos[ROOM][3];
    int32_t world[ROOM];
    int32_t type[ROOM];

    struct collect_setup setup;
    struct data_arrays data;
    struct collector *collector;
    uint8_t reset[WORLDS];
    uint8_t invalid[WORLDS];
    struct error error;
};

static void describe_pool(struct pool *pool) {
    static const int32_t types[GEOMS] = {0, 6, 2};
    static const int32_t bodies[GEOMS] = {0, 0, 1};
    static const int32_t welds[] = {0, 1};
    static const float step_s = (float)STEP_S;
    pool->setup.model = (struct model_arrays){
        .geom_type = ROWS(types, ARRAY_I32, 1, GEOMS),
        .geom_size = BY_WORLD(pool->sizes, ARRAY_F32, 3, GEOMS),
        .geom_bodyid = ROWS(bodies, ARRAY_I32, 1, GEOMS),
        .body_weldid = ROWS(welds, ARRAY_I32, 1, 2),
        .timestep = ROWS(&step_s, ARRAY_F32, 1, 1),
    };
    pool->data = (struct data_arrays){
        .time = BY_WORLD(pool->time, ARRAY_F32, 1, 1),
        .qpos = BY_WORLD(pool->qpos, ARRAY_F32, 1, 2),
        .geom_xpos = BY_WORLD(pool->positions, ARRAY_F32, 3, GEOMS),
        .geom_xquat = BY_WORLD(pool->quats, ARRAY_F32, 4, GEOMS),
        .overflow = BY_WORLD(pool->overflow, ARRAY_I32, 1, 1),
        .diverged = BY_WORLD(pool->diverged, ARRAY_I32, 1, 1),
        .ncon = ROWS(&pool->ncon, ARRAY_I32, 1, 1),
        .contact.dist = ROWS(pool->dist, ARRAY_F32, 1, ROOM),
        .contact.geom = ROWS(pool->geom, ARRAY_I32, 2, ROOM),
        .contact.frame = ROWS(pool->normal, ARRAY_F32, 3, ROOM),
        .contact.pos = ROWS(pool->pos, ARRAY_F32, 3, ROOM),
        .contact.worldid = ROWS(pool->world, ARRAY_I32, 1, ROOM),
        .contact.type = ROWS(pool->type, ARRAY_I32, 1, ROOM),
    };
    for (size_t world = 0; world < WORLDS; world++) {
        memcpy(pool->sizes[world][PANE], (float[]){0.001F, 1, 1}, sizeof(float[3]));
        pool->sizes[world][BALL][0] = 0.05F;
        pool->positions[world][BALL][0] = -1;
        for (size_t geom = 0; geom < GEOMS; geom++) {
            pool->quats[world][geom][0] = 1;
        }
    }
}

static struct collector *try_open(struct pool *pool, const char *policy) {
    simhealth_options options = simhealth_default_options();
    options.server = NULL;
    options.worlds = WORLDS;
    options.policy = policy;
    return collect_open(&pool->setup, &options, &pool->error);
}

static void open_pool(struct pool *pool, const char *policy) {
    describe_pool(pool);
    pool->collector = try_open(pool, policy);
    cr_assert(pool->collector, "%s", pool->error.message);
}

static void add_contact(struct pool *pool, int32_t world, float depth_m, int32_t type) {
    int32_t row = pool->ncon++;
    pool->dist[row] = -depth_m;
    pool->geom[row][1] = BALL;
    pool->normal[row][2] = 1;
    pool->world[row] = world;
    pool->type[row] = type;
}

static void step(struct pool *pool, int steps) {
    for (int i = 0; i < steps; i++) {
        for (size_t world = 0; world < WORLDS; world++) {
            pool->time[world] += (float)STEP_S;
        }
        cr_assert(
            collect_pool(pool->collector, &pool->data, pool->reset, pool->invalid, &pool->error),
            "%s", pool->error.message);
        memset(pool->reset, 0, sizeof pool->reset);
    }
}

static simhealth_verdict verdict(const struct pool *pool, uint32_t world) {
    simhealth_verdict out;
    cr_assert(simhealth_get_verdict(collect_run(pool->collector), world, &out, NULL));
    return out;
}

static double number(const struct pool *pool, uint32_t world, const char *key) {
    char *text = simhealth_world_json(collect_run(pool->collector), world, NULL);
    struct error error;
    cJSON *tree = json_parse(text, strlen(text), &error);
    double value = json_get_number(tree, key);
    cJSON_Delete(tree);
    free(text);
    return value;
}

Test(pool, each_world_gets_its_own_contacts_and_sizes) {
    struct pool pool = {0};
    open_pool(&pool, NULL);
    pool.sizes[3][BALL][0] = 0.004F;
    add_contact(&pool, 3, 0.005F, 1);
    add_contact(&pool, 1, 0.0005F, 1);
    add_contact(&pool, 2, 0.5F, 2); /* only a sensor's */
    add_contact(&pool, 1, 0.005F, 3);
    step(&pool, 50);
    cr_assert_arr_eq(pool.invalid, ((uint8_t[]){0, 0, 0, 0}), WORLDS);
    step(&pool, 10);
    cr_assert_arr_eq(pool.invalid, ((uint8_t[]){0, 0, 0, 1}), WORLDS);
    cr_assert_eq(verdict(&pool, 0).seen_flags | verdict(&pool, 2).seen_flags, 0);
    cr_assert_eq(number(&pool, 1, "max_penetration_m"), 0.005F);
    cr_assert_eq(verdict(&pool, 3).frames, 51, "a frozen world takes no more frames");
    cr_assert_eq(number(&pool, 3, "t_s"), 0.1);

    pool.sizes[3][BALL][0] = 0.05F;
    pool.sizes[1][BALL][0] = 0.003F;
    pool.reset[1] = pool.reset[3] = 1;
    step(&pool, 60);
    cr_assert_arr_eq(pool.invalid, ((uint8_t[]){0, 1, 0, 0}), WORLDS);
    cr_assert(verdict(&pool, 3).episode == 1 && verdict(&pool, 0).episode == 0);
    collect_close(pool.collector, 0, NULL);
}

Test(pool, coarse_time_makes_no_gap_but_skipped_steps_and_resets_show) {
    struct pool pool = {0};
    open_pool(&pool, NULL);
    pool.time[0] = 30000; /* steps round to 0 or to twice their length */
    pool.time[1] = 1e6F;
    step(&pool, 100);
    pool.time[2] += 3 * (float)STEP_S;
    pool.time[3] = 0;
    step(&pool, 1);
    for (uint32_t world = 0; world < 2; world++) {
        cr_assert_eq(verdict(&pool, world).seen_flags, 0);
        cr_assert_eq(number(&pool, world, "t_s"), 0.2);
    }
    cr_assert_eq(verdict(&pool, 2).seen_flags, SIMHEALTH_DATA_GAP);
    cr_assert(verdict(&pool, 3).episode == 1 && verdict(&pool, 3).frames == 1);
    collect_close(pool.collector, 0, NULL);
}

Test(pool, overflow_and_blow_ups_are_reported) {
    struct pool pool = {0};
    open_pool(&pool, "{\"on_fail\":\"record\"}");
    step(&pool, 5);
    pool.overflow[0] = 1;
    pool.qpos[1][1] = NAN;
    pool.diverged[2] = 1;
    pool.time[2] = 0;
    step(&pool, 1);
    const uint32_t expected[] = {SIMHEALTH_OVERFLOW, SIMHEALTH_DIVERGED, SIMHEALTH_DIVERGED, 0};
    for (uint32_t world = 0; world < WORLDS; world++) {
        cr_assert_eq(verdict(&pool, world).seen_flags, expected[world]);
        cr_assert_eq(verdict(&pool, world).frames, 6);
    }
    pool.ncon = 1000;
    step(&pool, 1);
    cr_assert_eq(verdict(&pool, 3).seen_flags, SIMHEALTH_OVERFLOW);
    collect_close(pool.collector, 0, NULL);
}

Test(pool, a_crossing_is_found_from_the_poses_alone) {
    struct pool pool = {0};
    open_pool(&pool, NULL);
    for (int i = 0; i < 5; i++) {
        pool.positions[1][BALL][0] += 0.3F;
        pool.positions[2][BALL][0] += 0.3F;
        pool.positions[2][BALL][1] = 2; /* it passes beside the pane */
        step(&pool, 1);
    }
    cr_assert_arr_eq(pool.invalid, ((uint8_t[]){0, 1, 0, 0}), WORLDS);
    cr_assert_eq(verdict(&pool, 1).seen_flags, SIMHEALTH_TUNNEL);
    collect_close(pool.collector, 0, NULL);
}

static void assert_refused(struct pool *pool, const char *words) {
    cr_assert_not(collect_pool(pool->collector, &pool->data, NULL, NULL, &pool->error));
    cr_assert_str_eq(error_code_name(pool->error.code), "bad_array");
    cr_assert(strstr(pool->error.message, words), "%s", pool->error.message);
    cr_assert_eq(verdict(pool, 0).frames, 0);
    describe_pool(pool);
    pool->ncon = 0;
}

Test(pool, wrong_data_is_refused_by_name_before_any_world_is_judged) {
    struct pool pool = {0};
    open_pool(&pool, NULL);
    add_contact(&pool, WORLDS, 0, 1);
    assert_refused(&pool, "world 4");
    add_contact(&pool, 3, 0, 1);
    pool.geom[0][0] = -1;
    assert_refused(&pool, "geom -1");
    pool.ncon = -2;
    assert_refused(&pool, "ncon");
    pool.data.geom_xpos.rows = 2;
    assert_refused(&pool, "geom_xpos needs 3 rows");
    pool.data.geom_xpos.worlds = 2;
    assert_refused(&pool, "geom_xpos has 2 worlds");
    pool.data.geom_xquat = (struct array){0};
    assert_refused(&pool, "geom_xmat or geom_xquat");
    pool.data.contact.frame.columns = 2;
    assert_refused(&pool, "frame needs 3 columns");
    pool.data.contact.worldid.rows = 1;
    assert_refused(&pool, "worldid needs 6 rows");
    pool.data.contact.dist.type = ARRAY_I32;
    assert_refused(&pool, "dist must hold floating-point");
    collect_close(pool.collector, 0, NULL);
}

Test(pool, a_wrong_model_is_refused_by_name) {
    struct pool pool = {0};
    describe_pool(&pool);
    pool.setup.model.body_weldid.rows = 1;
    cr_assert_null(try_open(&pool, NULL));
    cr_assert_str_eq(pool.error.message, "geom_bodyid[2] is 1, and there are 1 bodies");
    describe_pool(&pool);
    pool.setup.model.geom_size = (struct array){0};
    cr_assert_null(try_open(&pool, NULL));
    cr_assert_str_eq(pool.error.message, "geom_size is missing");
    describe_pool(&pool);
    cr_assert_null(try_open(&pool, "{\"limit\":1}"));
    cr_assert_str_eq(error_code_name(pool.error.code), "bad_policy");
}

enum {
    SLEEP = 1,
    SPECULATIVE = 2
};

/* The floor is far below, so the ball can touch only the pane. */
static void open_enabled(struct pool *pool, const int32_t *flags) {
    describe_pool(pool);
    for (size_t world = 0; world < WORLDS; world++) {
        pool->positions[world][FLOOR][2] = -5;
    }
    pool->setup.engine = (struct engine){.enable_sleep = SLEEP, .enable_speculative = SPECULATIVE};
    pool->setup.model.enableflags = (struct array)ROWS(flags, ARRAY_I32, 1, 1);
    pool->collector = try_open(pool, NULL);
    cr_assert(pool->collector, "%s", pool->error.message);
}

Test(pool, a_contact_that_is_marked_speculative_has_no_depth) {
    struct pool pool = {0};
    open_enabled(&pool, &(int32_t){SPECULATIVE});
    add_contact(&pool, 1, 0.5F, 5);
    add_contact(&pool, 2, 0.5F, 1);
    step(&pool, 1);
    cr_assert_eq(number(&pool, 1, "max_penetration_m"), 0);
    cr_assert_eq(verdict(&pool, 1).seen_flags, 0);
    cr_assert_eq(number(&pool, 2, "max_penetration_m"), 0.5);
    collect_close(pool.collector, 0, NULL);
}

Test(pool, a_body_that_starts_asleep_is_measured_in_its_own_world_until_it_wakes) {
    struct pool pool = {0};
    int32_t awake[WORLDS][2] = {{-1, 1}, {-1, 0}, {-1, 0}, {-1, 0}};
    open_enabled(&pool, &(int32_t){SLEEP});
    pool.data.body_awake = (struct array)BY_WORLD(awake, ARRAY_I32, 1, 2);
    pool.positions[0][BALL][0] = pool.positions[1][BALL][0] = -0.0505F;
    pool.positions[2][BALL][2] = -4.953F;
    step(&pool, 3);
    const double depths_m[WORLDS] = {0, 0.0005, 0.003, 0};
    for (uint32_t world = 0; world < WORLDS; world++) {
        cr_expect_float_eq(number(&pool, world, "max_penetration_m"), depths_m[world], 1e-6);
    }
    awake[2][1] = 1;
    step(&pool, 1);
    cr_assert_eq(number(&pool, 2, "max_penetration_m"), 0);
    collect_close(pool.collector, 0, NULL);
}
