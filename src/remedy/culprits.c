#include "remedy/culprits.h"

#include "collect/gauges/subjects.h"

static int64_t find_among(char *const *names, uint32_t count, const char *name) {
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(names[i], name) == 0) {
            return i;
        }
    }
    return -1;
}

int64_t culprit_find(const struct bench *bench, enum part_kind kind, const char *name) {
    const struct model_arrays *model = &bench->model->arrays;
    if (!name) {
        return -1;
    }
    if (kind == PART_RIGID) {
        return find_among(bench->names.parts, bench->names.part_count, name);
    }
    if (kind == PART_BODY) {
        return find_among(bench->names.bodies, bench->names.body_count, name);
    }
    size_t count = kind == PART_JOINT ? model->jnt_type.rows : model->eq_type.rows;
    struct buf text = {0};
    int64_t found = -1;
    for (uint32_t id = 0; found < 0 && id < count; id++) {
        buf_clear(&text);
        if (strcmp(gauge_describe_subject(&bench->names, model, kind, id, &text).name, name) == 0) {
            found = id;
        }
    }
    buf_free(&text);
    return found;
}

int64_t culprit_body(const struct bench *bench, const char *name) {
    const struct model_arrays *model = &bench->model->arrays;
    int64_t geom = culprit_find(bench, PART_RIGID, name);
    if (geom >= 0) {
        return array_integer_or(&model->geom_bodyid, 0, geom, -1);
    }
    int64_t body = culprit_find(bench, PART_BODY, name);
    if (body >= 0) {
        return body;
    }
    return array_integer_or(&model->jnt_bodyid, 0, culprit_find(bench, PART_JOINT, name), -1);
}

static void add(struct tuning *tuning, enum element_kind kind, int64_t id) {
    if (id >= 0) {
        tuning_add_element(tuning, (struct element){kind, (uint32_t)id});
    }
}

static int64_t find_explicit_pair(const struct model_arrays *model, int64_t a, int64_t b) {
    for (size_t pair = 0; pair < model->pair_geom1.rows; pair++) {
        int64_t first = array_integer(&model->pair_geom1, 0, pair, 0);
        int64_t second = array_integer(&model->pair_geom2, 0, pair, 0);
        if ((first == a && second == b) || (first == b && second == a)) {
            return (int64_t)pair;
        }
    }
    return -1;
}

static int64_t priority_of(const struct loaded_model *model, int64_t part) {
    int64_t geoms = (int64_t)model->arrays.geom_type.rows;
    if (part < geoms) {
        return array_integer_or(&model->settings.geom_priority, 0, part, INT64_MIN);
    }
    return array_integer_or(&model->settings.flex_priority, 0, part - geoms, INT64_MIN);
}

static void add_part(struct tuning *tuning, const struct loaded_model *model, int64_t part) {
    int64_t geoms = (int64_t)model->arrays.geom_type.rows;
    if (part < geoms) {
        add(tuning, ELEMENT_GEOM, part);
    } else {
        add(tuning, ELEMENT_FLEX, part - geoms);
    }
}

/* A contact takes its softness from the override, an explicit pair, or its parts by priority. */
static void add_contact(struct tuning *tuning, const struct loaded_model *model, int64_t a,
                        int64_t b) {
    int64_t enabled = array_integer(&model->arrays.enableflags, 0, 0, 0);
    int64_t pair = find_explicit_pair(&model->arrays, a, b);
    if (enabled & model->loader->engine->enable_override) {
        add(tuning, ELEMENT_OVERRIDE, 0);
        return;
    }
    if (pair >= 0) {
        add(tuning, ELEMENT_PAIR, pair);
        return;
    }
    if (priority_of(model, a) >= priority_of(model, b)) {
        add_part(tuning, model, a);
    }
    if (priority_of(model, b) >= priority_of(model, a)) {
        add_part(tuning, model, b);
    }
}

static void add_named_contact(struct tuning *tuning, const struct bench *bench,
                              const cJSON *entry) {
    int64_t a = culprit_find(bench, PART_RIGID, json_get_string(entry, "a"));
    int64_t b = culprit_find(bench, PART_RIGID, json_get_string(entry, "b"));
    if (a >= 0 || b >= 0) {
        add_contact(tuning, bench->model, a, b);
    }
}

static void add_fit(struct tuning *tuning, const struct bench *bench, const struct fit_roles *roles,
                    int fit) {
    uint32_t parts = bench->names.part_count;
    for (uint32_t peg = 0; peg < parts; peg++) {
        for (uint32_t bore = 0; roles[peg].as_peg >> fit & 1 && bore < parts; bore++) {
            if (roles[bore].as_bore >> fit & 1) {
                add_contact(tuning, bench->model, peg, bore);
            }
        }
    }
}

static void add_fits(struct tuning *tuning, const struct bench *bench,
                     const struct trial_result *result) {
    const cJSON *state = NULL;
    cJSON_ArrayForEach(state, json_get(result->world, "fits")) {
        int fit = policy_find_fit(bench->policy, json_get_string(state, "name"));
        bool leans =
            json_get_number(state, "peak_lean_ratio") > json_get_number(state, "warn_ratio");
        bool presses =
            json_get_number(state, "peak_wall_penetration_m") > json_get_number(state, "wall_m");
        if (fit >= 0 && (leans || presses)) {
            add_fit(tuning, bench, result->roles, fit);
        }
    }
}

static bool has_flag_among(const cJSON *pair, uint32_t flags) {
    const cJSON *name = NULL;
    cJSON_ArrayForEach(name, json_get(pair, "flags")) {
        enum flag flag;
        if (flag_parse(name->valuestring, &flag) && flags & FLAG_BIT(flag)) {
            return true;
        }
    }
    return false;
}

/* A flag names one finger of a grasp, and the others should grip as it does. */
static void add_holders(struct tuning *tuning, const struct bench *bench,
                        const struct trial_result *result, int64_t body) {
    const struct array *bodies = &bench->model->arrays.geom_bodyid;
    const int64_t *geoms = (const int64_t *)result->touching.data;
    for (size_t i = 0; i < result->touching.size / sizeof *geoms; i += 2) {
        if (array_integer_or(bodies, 0, geoms[i], 0) == body ||
            array_integer_or(bodies, 0, geoms[i + 1], 0) == body) {
            add_contact(tuning, bench->model, geoms[i], geoms[i + 1]);
        }
    }
}

static void add_for_flag(struct tuning *tuning, const struct bench *bench,
                         const struct trial_result *result, enum flag flag) {
    const cJSON *seen = trial_seen(result, flag);
    const char *name = json_get_string(seen, "a");
    if (flag == FLAG_LIMIT_OVERRUN) {
        add(tuning, ELEMENT_JOINT, culprit_find(bench, PART_JOINT, name));
    } else if (flag == FLAG_JOINT_GAP) {
        add(tuning, ELEMENT_EQUALITY, culprit_find(bench, PART_EQUALITY, name));
    } else if (flag == FLAG_FIT_WARN || flag == FLAG_FIT_FAIL) {
        add_fits(tuning, bench, result);
    } else if (flag == FLAG_CREEP) {
        add_named_contact(tuning, bench, seen);
        add_holders(tuning, bench, result, culprit_body(bench, name));
    } else if (FLAG_BIT(flag) & SYMPTOMS_OF_CONTACT) {
        add_named_contact(tuning, bench, seen);
    }
}

bool culprits_add(const struct bench *bench, const struct trial_result *result, uint32_t symptoms,
                  struct tuning *tuning) {
    uint32_t count = tuning->element_count;
    uint32_t flags = result->symptoms & symptoms & FLAGS_ALL;
    for (uint32_t left = flags; left; left &= left - 1) {
        add_for_flag(tuning, bench, result, flags_lowest(left));
    }
    const cJSON *pair = NULL;
    cJSON_ArrayForEach(pair, json_get(result->world, "pairs")) {
        if (has_flag_among(pair, flags & SYMPTOMS_OF_CONTACT)) {
            add_named_contact(tuning, bench, pair);
        }
    }
    return tuning->element_count > count;
}
