/*
 * A tuning is one choice of a model's numerical settings. Nothing in it says what the robot is. It
 * is a plain value, and means something only beside the model that it was made from.
 */
#pragma once

#include "base/buf.h"
#include "simulation/loader.h"

/* More than this are seldom at fault, and would make no small diff. */
#define TUNING_MAX_ELEMENTS 128

/* The settings of which a model has one. */
enum setting {
    SETTING_TIMESTEP,
    SETTING_INTEGRATOR,
    SETTING_SOLVER,
    SETTING_ITERATIONS,
    SETTING_LS_ITERATIONS,
    SETTING_TOLERANCE,
    SETTING_CONE,
    SETTING_IMPRATIO,
    SETTING_NOSLIP,
    SETTING_MULTICCD, /* 0 or 1 */
    SETTING_CCD_ITERATIONS,
    SETTING_CCD_TOLERANCE,
    SETTING_MEMORY, /* in bytes */
    SETTING_COUNT,
};

/* What has a solref and a solimp of its own. */
enum element_kind {
    ELEMENT_GEOM,
    ELEMENT_FLEX,
    ELEMENT_PAIR,
    ELEMENT_OVERRIDE, /* o_solref and o_solimp */
    ELEMENT_JOINT,    /* its limit */
    ELEMENT_EQUALITY,
    ELEMENT_KIND_COUNT,
};

struct element {
    enum element_kind kind;
    uint32_t id;
};

/* The elements of a group are made stiffer together. */
enum group {
    GROUP_CONTACTS,
    GROUP_LIMITS,
    GROUP_EQUALITIES,
    GROUP_COUNT,
};

/* An element that is already as stiff is left alone, and so is any for a value of 0. */
struct stiffness {
    double time_steps; /* solref's time, in steps */
    double impedance;  /* solimp's first number */
};

struct tuning {
    double settings[SETTING_COUNT];
    struct stiffness groups[GROUP_COUNT];
    uint32_t element_count;
    struct element elements[TUNING_MAX_ELEMENTS]; /* those at fault */
};

enum change_kind {
    CHANGE_SETTING,
    CHANGE_SOLREF,
    CHANGE_SOLIMP,
};

/* One attribute in which a tuning differs from its model. It has no padding, as it is hashed. */
struct change {
    enum change_kind kind;
    enum setting setting;   /* for CHANGE_SETTING */
    struct element element; /* for the others */
    double before[5];
    double after[5];
};

/* The model's own settings. */
struct tuning tuning_of(const struct loaded_model *model);
/* False if the tuning has it already, or is full. */
bool tuning_add_element(struct tuning *tuning, struct element element);
enum group element_group(enum element_kind kind);
/* The model's array with a row for each element of the kind. `which` is not CHANGE_SETTING. */
const struct array *element_array(const struct loaded_model *model, enum element_kind kind,
                                  enum change_kind which);

/* Gives each change in turn, and then false. `cursor` starts at 0. */
bool tuning_next_change(const struct tuning *tuning, const struct loaded_model *model,
                        size_t *cursor, struct change *out);
/* The same for tunings that make the same changes, and 0 for one that makes none. */
uint64_t tuning_hash(const struct tuning *tuning, const struct loaded_model *model);
/* A copy of the model with the changes made. Free it with loaded_model_free. */
bool tuning_apply(const struct tuning *tuning, const struct loaded_model *model,
                  struct loaded_model *out, struct error *error);
/* Whether two models have all the same numerical settings. */
bool tuning_models_agree(const struct loaded_model *a, const struct loaded_model *b);

/* Lower is preferred: few changes, local ones, and then a cheap step. See docs/fix.md. */
double tuning_rank(const struct tuning *tuning, const struct loaded_model *model);
/* A guess at the CPU time of a simulated second, in no unit. It is the same on every machine. */
double tuning_effort(const struct tuning *tuning);

/* The double that is nearest to a decimal of so many digits, and so prints as that. */
double round_to_digits(double value, int digits);
