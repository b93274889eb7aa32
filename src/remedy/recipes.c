#include "remedy/recipes.h"

#include <math.h>

/* No remedy divides the step by more than two to this power at once. */
#define MAX_HALVINGS 8
#define MAX_MEMORY_BYTES 4294967296.0

/* Beyond the settings, a move may be about the stiffness of its family's group. */
enum {
    MOVE_TIME_STEPS = SETTING_COUNT,
    MOVE_IMPEDANCE,
};

/* 0 is SETTING_TIMESTEP, which only `finer` changes. So {0} is no move. */
struct move {
    int what;
    double value;
};

struct recipe {
    struct move moves[5];
    bool finer; /* it is tried with each smaller step too */
};

#define TIME(steps)                                                                                \
    { MOVE_TIME_STEPS, steps }
#define IMPEDANCE(value)                                                                           \
    { MOVE_IMPEDANCE, value }
#define INTEGRATOR(name)                                                                           \
    { SETTING_INTEGRATOR, ENGINE_INTEGRATOR_##name }
#define NEWTON                                                                                     \
    { SETTING_SOLVER, ENGINE_SOLVER_NEWTON }
#define ITERATIONS                                                                                 \
    { SETTING_ITERATIONS, 100 }
#define LINE_SEARCH                                                                                \
    { SETTING_LS_ITERATIONS, 50 }
#define ELLIPTIC                                                                                   \
    { SETTING_CONE, ENGINE_CONE_ELLIPTIC }
#define MULTICCD                                                                                   \
    { SETTING_MULTICCD, 1 }
#define MEMORY(times)                                                                              \
    { SETTING_MEMORY, times }
#define ONCE(...)                                                                                  \
    { {__VA_ARGS__}, false }
#define FINER(...)                                                                                 \
    { {__VA_ARGS__}, true }
#define ONLY_FINER                                                                                 \
    { {{0}}, true }

/* Of two candidates that rank the same, the earlier is tried first. So the gentle ones lead. */

static const struct recipe for_overflow[] = {
    ONCE(MEMORY(4)),
    ONCE(MEMORY(16)),
    ONCE(MEMORY(64)),
    ONCE(MEMORY(1024)),
};

static const struct recipe for_blow_up[] = {
    FINER(INTEGRATOR(IMPLICITFAST)),
    ONCE(INTEGRATOR(IMPLICIT)),
    ONCE(INTEGRATOR(RK4)),
    ONCE(NEWTON, ITERATIONS, LINE_SEARCH),
    ONLY_FINER,
};

static const struct recipe for_solver[] = {
    ONCE(ITERATIONS),
    ONCE(NEWTON),
    ONCE(ITERATIONS, LINE_SEARCH),
    ONCE(NEWTON, ITERATIONS),
    ONCE(NEWTON, ITERATIONS, LINE_SEARCH),
    ONCE(NEWTON, {SETTING_ITERATIONS, 1000}, {SETTING_LS_ITERATIONS, 200},
         {SETTING_TOLERANCE, 1e-8}),
};

static const struct recipe for_understated[] = {
    ONCE({SETTING_CCD_ITERATIONS, 50}),
    ONCE({SETTING_CCD_TOLERANCE, 1e-6}),
    ONCE({SETTING_CCD_ITERATIONS, 200}, {SETTING_CCD_TOLERANCE, 1e-6}),
};

static const struct recipe for_chatter[] = {
    FINER(INTEGRATOR(IMPLICITFAST)),
    FINER(MULTICCD),
    ONCE(INTEGRATOR(IMPLICIT)),
    ONLY_FINER,
};

static const struct recipe for_energy[] = {
    FINER(INTEGRATOR(RK4)),
    ONCE(INTEGRATOR(IMPLICITFAST)),
    ONCE(INTEGRATOR(IMPLICIT)),
    ONLY_FINER,
};

/* A blow needs a short time, and so a small step. A steady load needs a high impedance. */
static const struct recipe for_softness[] = {
    ONCE(TIME(4)),
    ONCE(IMPEDANCE(0.99)),
    FINER(TIME(2)),
    ONCE(IMPEDANCE(0.999)),
    ONCE(TIME(4), IMPEDANCE(0.99)),
    FINER(TIME(2), IMPEDANCE(0.99)),
    ONCE(TIME(2), IMPEDANCE(0.999)),
    FINER(TIME(2), IMPEDANCE(0.9999)),
};

static const struct recipe for_creep[] = {
    ONCE(IMPEDANCE(0.99)),
    ONCE(IMPEDANCE(0.999)),
    ONCE({SETTING_IMPRATIO, 10}),
    ONCE({SETTING_IMPRATIO, 100}),
    ONCE({SETTING_NOSLIP, 3}),
    ONCE(ELLIPTIC, {SETTING_IMPRATIO, 10}),
    ONCE(ELLIPTIC, {SETTING_IMPRATIO, 100}),
    FINER({SETTING_NOSLIP, 10}),
    FINER(ELLIPTIC, {SETTING_IMPRATIO, 10}, {SETTING_NOSLIP, 10}),
    FINER(ELLIPTIC, {SETTING_IMPRATIO, 100}, IMPEDANCE(0.99)),
};

/* Each is a step towards the reference. */
static const struct recipe for_straying[] = {
    ONCE(MULTICCD),
    ONCE(ITERATIONS, LINE_SEARCH),
    ONCE(INTEGRATOR(RK4)),
    ONLY_FINER,
    FINER(NEWTON, ITERATIONS, LINE_SEARCH, MULTICCD),
};

#define RECIPES(list) list, COUNT_OF(list)

const struct family families[] = {
    {SIMHEALTH_OVERFLOW, GROUP_CONTACTS, RECIPES(for_overflow)},
    {SIMHEALTH_SOLVER_CUTOFF, GROUP_CONTACTS, RECIPES(for_solver)},
    {SYMPTOM_UNDERSTATED, GROUP_CONTACTS, RECIPES(for_understated)},
    {SIMHEALTH_DIVERGED, GROUP_CONTACTS, RECIPES(for_blow_up)},
    {SIMHEALTH_CHATTER, GROUP_CONTACTS, RECIPES(for_chatter)},
    {SIMHEALTH_ENERGY_GAIN, GROUP_CONTACTS, RECIPES(for_energy)},
    {SIMHEALTH_JOINT_GAP, GROUP_EQUALITIES, RECIPES(for_softness)},
    {SIMHEALTH_LIMIT_OVERRUN, GROUP_LIMITS, RECIPES(for_softness)},
    {SYMPTOMS_OF_CONTACT, GROUP_CONTACTS, RECIPES(for_softness)},
    {SIMHEALTH_CREEP, GROUP_CONTACTS, RECIPES(for_creep)},
    {SYMPTOM_STRAYS, GROUP_CONTACTS, RECIPES(for_straying)},
};

const size_t family_count = COUNT_OF(families);

int families_count(uint32_t symptoms) {
    int count = 0;
    for (size_t i = 0; i < family_count; i++) {
        count += (families[i].symptoms & symptoms) != 0;
    }
    return count;
}

size_t family_candidate_count(const struct family *family) {
    return family->recipe_count * (MAX_HALVINGS + 1);
}

/* An amount only ever moves towards accuracy, so no recipe undoes another. */
static void make_move(struct move move, struct tuning *tuning, struct stiffness *stiffness) {
    double *settings = tuning->settings;
    switch (move.what) {
    case MOVE_TIME_STEPS:
        if (stiffness->time_steps == 0 || move.value < stiffness->time_steps) {
            stiffness->time_steps = move.value;
        }
        break;
    case MOVE_IMPEDANCE:
        stiffness->impedance = larger(stiffness->impedance, move.value);
        break;
    case SETTING_INTEGRATOR:
    case SETTING_SOLVER:
    case SETTING_CONE:
        settings[move.what] = move.value;
        break;
    case SETTING_TOLERANCE:
    case SETTING_CCD_TOLERANCE:
        settings[move.what] = smaller(settings[move.what], move.value);
        break;
    case SETTING_MEMORY: {
        double bytes =
            smaller(ceil(settings[move.what] * move.value / 1024) * 1024, MAX_MEMORY_BYTES);
        settings[move.what] = larger(settings[move.what], bytes);
        break;
    }
    default:
        settings[move.what] = larger(settings[move.what], move.value);
    }
}

bool family_make_candidate(const struct family *family, size_t number, struct tuning *tuning) {
    const struct recipe *recipe = &family->recipes[number / (MAX_HALVINGS + 1)];
    int halvings = (int)(number % (MAX_HALVINGS + 1));
    if (halvings > 0 && !recipe->finer) {
        return false;
    }
    tuning->settings[SETTING_TIMESTEP] = ldexp(tuning->settings[SETTING_TIMESTEP], -halvings);
    for (size_t i = 0; i < COUNT_OF(recipe->moves) && recipe->moves[i].what != 0; i++) {
        make_move(recipe->moves[i], tuning, &tuning->groups[family->group]);
    }
    return true;
}
