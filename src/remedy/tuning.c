#include "remedy/tuning.h"

#include <assert.h>
#include <math.h>

/* MuJoCo clamps an impedance to this. */
#define MAX_IMPEDANCE 0.9999
/* In the rank, beside 1 for each doubling of the effort. */
#define LOCAL_CHANGE_WEIGHT 1.0
#define GLOBAL_CHANGE_WEIGHT 2.0

#define IN_MODEL(member) offsetof(struct loaded_model, member)

/* multiccd is a bit of the flags, and has no array. */
static const size_t setting_offsets[SETTING_COUNT] = {
    [SETTING_TIMESTEP] = IN_MODEL(arrays.timestep),
    [SETTING_INTEGRATOR] = IN_MODEL(settings.integrator),
    [SETTING_SOLVER] = IN_MODEL(arrays.solver),
    [SETTING_ITERATIONS] = IN_MODEL(arrays.iterations),
    [SETTING_LS_ITERATIONS] = IN_MODEL(settings.ls_iterations),
    [SETTING_TOLERANCE] = IN_MODEL(settings.tolerance),
    [SETTING_CONE] = IN_MODEL(arrays.cone),
    [SETTING_IMPRATIO] = IN_MODEL(settings.impratio),
    [SETTING_NOSLIP] = IN_MODEL(arrays.noslip_iterations),
    [SETTING_CCD_ITERATIONS] = IN_MODEL(settings.ccd_iterations),
    [SETTING_CCD_TOLERANCE] = IN_MODEL(settings.ccd_tolerance),
    [SETTING_MEMORY] = IN_MODEL(settings.narena),
};

static const struct {
    enum group group;
    size_t solref;
    size_t solimp;
} element_kinds[ELEMENT_KIND_COUNT] = {
    [ELEMENT_GEOM] = {GROUP_CONTACTS, IN_MODEL(settings.geom_solref), IN_MODEL(arrays.geom_solimp)},
    [ELEMENT_FLEX] = {GROUP_CONTACTS, IN_MODEL(settings.flex_solref), IN_MODEL(arrays.flex_solimp)},
    [ELEMENT_PAIR] = {GROUP_CONTACTS, IN_MODEL(settings.pair_solref),
                      IN_MODEL(settings.pair_solimp)},
    [ELEMENT_OVERRIDE] = {GROUP_CONTACTS, IN_MODEL(settings.o_solref), IN_MODEL(settings.o_solimp)},
    [ELEMENT_JOINT] = {GROUP_LIMITS, IN_MODEL(settings.jnt_solref), IN_MODEL(settings.jnt_solimp)},
    [ELEMENT_EQUALITY] = {GROUP_EQUALITIES, IN_MODEL(settings.eq_solref),
                          IN_MODEL(settings.eq_solimp)},
};

static const struct array *array_at(const struct loaded_model *model, size_t offset) {
    return (const struct array *)((const char *)model + offset);
}

static double read_scalar(const struct array *array) {
    if (array->type == ARRAY_F64) {
        return array_real(array, 0, 0, 0);
    }
    return (double)array_integer(array, 0, 0, 0);
}

/* Arrays are views for reading, but only a copy that was made here is written. */
static void write_scalar(const struct array *array, double value) {
    void *at = (void *)array_row(array, 0, 0);
    if (array->type == ARRAY_F64) {
        *(double *)at = value;
    } else if (array->type == ARRAY_I64) {
        *(int64_t *)at = (int64_t)value;
    } else {
        assert(array->type == ARRAY_I32);
        *(int32_t *)at = (int32_t)value;
    }
}

static double read_setting(const struct loaded_model *model, enum setting setting) {
    const struct engine *engine = model->loader->engine;
    if (setting != SETTING_MULTICCD) {
        return read_scalar(array_at(model, setting_offsets[setting]));
    }
    if (engine->enable_multiccd) {
        return (array_integer(&model->arrays.enableflags, 0, 0, 0) & engine->enable_multiccd) != 0;
    }
    return (array_integer(&model->arrays.disableflags, 0, 0, 0) & engine->disable_multiccd) == 0;
}

static void toggle_bit(const struct array *flags, int bit) {
    write_scalar(flags, (double)(array_integer(flags, 0, 0, 0) ^ bit));
}

static void write_change(const struct loaded_model *copy, const struct change *change) {
    if (change->kind != CHANGE_SETTING) {
        const struct array *array = element_array(copy, change->element.kind, change->kind);
        assert(array->type == ARRAY_F64 && array->columns <= COUNT_OF(change->after));
        memcpy((void *)array_row(array, 0, change->element.id), change->after,
               array->columns * sizeof(double));
    } else if (change->setting == SETTING_MULTICCD) {
        /* A release has one of the two bits, and the other is 0. */
        toggle_bit(&copy->arrays.enableflags, copy->loader->engine->enable_multiccd);
        toggle_bit(&copy->arrays.disableflags, copy->loader->engine->disable_multiccd);
    } else {
        write_scalar(array_at(copy, setting_offsets[change->setting]), change->after[0]);
    }
}

struct tuning tuning_of(const struct loaded_model *model) {
    struct tuning tuning = {0};
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
        tuning.settings[setting] = read_setting(model, setting);
    }
    return tuning;
}

bool tuning_add_element(struct tuning *tuning, struct element element) {
    for (uint32_t i = 0; i < tuning->element_count; i++) {
        if (tuning->elements[i].kind == element.kind && tuning->elements[i].id == element.id) {
            return false;
        }
    }
    if (tuning->element_count == TUNING_MAX_ELEMENTS) {
        return false;
    }
    tuning->elements[tuning->element_count++] = element;
    return true;
}

enum group element_group(enum element_kind kind) {
    return element_kinds[kind].group;
}

const struct array *element_array(const struct loaded_model *model, enum element_kind kind,
                                  enum change_kind which) {
    assert(which != CHANGE_SETTING);
    if (which == CHANGE_SOLREF) {
        return array_at(model, element_kinds[kind].solref);
    }
    return array_at(model, element_kinds[kind].solimp);
}

double round_to_digits(double value, int digits) {
    if (value == 0 || !isfinite(value)) {
        return value;
    }
    int decimals = digits - 1 - (int)floor(log10(fabs(value)));
    if (decimals < 0) {
        return round(value / pow(10, -decimals)) * pow(10, -decimals);
    }
    return round(value * pow(10, decimals)) / pow(10, decimals);
}

/* The damping ratio is kept in both of solref's forms, so what bounced still bounces. */
static void shorten_solref(double solref[2], double time_s) {
    if (solref[0] > 0) {
        solref[0] = smaller(solref[0], time_s);
        return;
    }
    double quicker = 1 / (time_s * sqrt(-solref[0]));
    if (quicker > 1 && isfinite(quicker)) {
        solref[0] = round_to_digits(solref[0] * quicker * quicker, 3);
        solref[1] = round_to_digits(solref[1] * quicker, 3);
    }
}

static void raise_solimp(double solimp[2], double impedance) {
    double highest = smaller(round_to_digits(1 - (1 - impedance) / 10, 6), MAX_IMPEDANCE);
    solimp[0] = larger(solimp[0], impedance);
    solimp[1] = larger(solimp[1], highest);
}

static struct change softness_change(const struct tuning *tuning, const struct loaded_model *model,
                                     struct element element, enum change_kind kind) {
    struct change change = {.kind = kind, .element = element};
    const struct array *array = element_array(model, element.kind, kind);
    const struct stiffness *wanted = &tuning->groups[element_group(element.kind)];
    array_reals(array, 0, element.id, array->columns, change.before);
    memcpy(change.after, change.before, sizeof change.after);
    if (kind == CHANGE_SOLREF && wanted->time_steps > 0) {
        double time_s = wanted->time_steps * tuning->settings[SETTING_TIMESTEP];
        shorten_solref(change.after, round_to_digits(time_s, 4));
    } else if (kind == CHANGE_SOLIMP && wanted->impedance > 0) {
        raise_solimp(change.after, wanted->impedance);
    }
    return change;
}

bool tuning_next_change(const struct tuning *tuning, const struct loaded_model *model,
                        size_t *cursor, struct change *out) {
    while (*cursor < SETTING_COUNT + 2 * (size_t)tuning->element_count) {
        size_t at = (*cursor)++;
        if (at < SETTING_COUNT) {
            *out = (struct change){.setting = at,
                                   .before = {read_setting(model, at)},
                                   .after = {tuning->settings[at]}};
        } else {
            at -= SETTING_COUNT;
            enum change_kind kind = at % 2 ? CHANGE_SOLIMP : CHANGE_SOLREF;
            *out = softness_change(tuning, model, tuning->elements[at / 2], kind);
        }
        if (hash_bytes(out->before, sizeof out->before) !=
            hash_bytes(out->after, sizeof out->after)) {
            return true;
        }
    }
    return false;
}

uint64_t tuning_hash(const struct tuning *tuning, const struct loaded_model *model) {
    uint64_t hash = 0;
    struct change change;
    for (size_t cursor = 0; tuning_next_change(tuning, model, &cursor, &change);) {
        hash += hash_bytes(&change, sizeof change);
    }
    return hash;
}

bool tuning_apply(const struct tuning *tuning, const struct loaded_model *model,
                  struct loaded_model *out, struct error *error) {
    *out = (struct loaded_model){0};
    if (!model->loader->copy_model(model, out, error)) {
        return false;
    }
    struct change change;
    for (size_t cursor = 0; tuning_next_change(tuning, model, &cursor, &change);) {
        write_change(out, &change);
    }
    return true;
}

static uint64_t hash_model_settings(const struct loaded_model *model) {
    struct tuning own = tuning_of(model);
    uint64_t hash = hash_bytes(own.settings, sizeof own.settings);
    for (enum element_kind kind = 0; kind < ELEMENT_KIND_COUNT; kind++) {
        hash = array_hash(element_array(model, kind, CHANGE_SOLREF), 0, hash);
        hash = array_hash(element_array(model, kind, CHANGE_SOLIMP), 0, hash);
    }
    return hash;
}

bool tuning_models_agree(const struct loaded_model *a, const struct loaded_model *b) {
    return hash_model_settings(a) == hash_model_settings(b);
}

double tuning_effort(const struct tuning *tuning) {
    const double *settings = tuning->settings;
    double effort = 1 / settings[SETTING_TIMESTEP];
    if (settings[SETTING_INTEGRATOR] == ENGINE_INTEGRATOR_RK4) {
        effort *= 3.5;
    } else if (settings[SETTING_INTEGRATOR] == ENGINE_INTEGRATOR_IMPLICIT) {
        effort *= 1.3;
    }
    if (settings[SETTING_NOSLIP] > 0) {
        effort *= 1.5;
    }
    return effort;
}

double tuning_rank(const struct tuning *tuning, const struct loaded_model *model) {
    struct tuning own = tuning_of(model);
    double rank = log2(tuning_effort(tuning) / tuning_effort(&own));
    bool counted[GROUP_COUNT][2] = {0};
    struct change change;
    for (size_t cursor = 0; tuning_next_change(tuning, model, &cursor, &change);) {
        if (change.kind == CHANGE_SETTING) {
            rank += GLOBAL_CHANGE_WEIGHT;
            continue;
        }
        bool *is_counted =
            &counted[element_group(change.element.kind)][change.kind == CHANGE_SOLIMP];
        if (!*is_counted) {
            rank += LOCAL_CHANGE_WEIGHT;
        }
        *is_counted = true;
    }
    return rank;
}
