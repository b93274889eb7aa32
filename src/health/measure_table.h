/*
 * The table of measures: the quantities that a simulator may read and the judge holds to a
 * threshold. A row is all that a measure needs. The policy's keys, both encodings, the rule and the
 * words follow from it. tests/proto/test_flags.py says what the schemas and the docs then lack.
 */
#pragma once

/*
 * X(NAME, members of struct measure_info)
 *
 * A row's place is its number, which is stored and sent. So once released, rows are only appended.
 * `.name` is also the policy's key for the threshold, unless the row has a `.ratio_key`. Rows that
 * share a `.hold_key` share its default too. In `.sentence` and `.advice`, {a}, {b} and {amount}
 * stand for the reading's.
 */
/* clang-format off */
#define JOINT_GAP_ADVICE                                                                           \
    "equalities are soft, so make {a} stiffer (in MuJoCo, solimp=\"0.99 0.999 0.001\" and a "      \
    "solref time as short as twice the step), and give very light links armature; a body that "    \
    "should never move on another is better made its child, with no joint"
#define LIMIT_OVERRUN_ADVICE                                                                       \
    "limits are soft, so push {a} less hard (in MuJoCo, keep a servo's ctrlrange within the "      \
    "joint's range, as inheritrange does, or set a forcerange), or make the limit stiffer "        \
    "(solimplimit nearer 1, and a solreflimit time as short as twice the step), or add armature"

#define MEASURE_TABLE(X)                                                                           \
    X(JOINT_GAP_M, .name = "joint_gap_m", .flag = FLAG_JOINT_GAP, .unit = UNIT_M,                  \
      .subject = PART_EQUALITY, .ratio_key = "joint_gap_ratio", .threshold = 0.02,                 \
      .hold_key = "joint_gap_hold_s", .hold_s = 0.25,                                              \
      .sentence = "equality {a} stayed {amount} apart",                                            \
      .advice_code = "stiffer_equality", .advice = JOINT_GAP_ADVICE)                               \
    X(JOINT_GAP_RAD, .name = "joint_gap_rad", .flag = FLAG_JOINT_GAP, .unit = UNIT_RAD,            \
      .subject = PART_EQUALITY, .threshold = 0.1, .hold_key = "joint_gap_hold_s", .hold_s = 0.25,  \
      .sentence = "equality {a} stayed {amount} out of line",                                      \
      .advice_code = "stiffer_equality", .advice = JOINT_GAP_ADVICE)                               \
    X(LIMIT_OVERRUN_M, .name = "limit_overrun_m", .flag = FLAG_LIMIT_OVERRUN, .unit = UNIT_M,      \
      .subject = PART_JOINT, .ratio_key = "limit_overrun_ratio", .threshold = 0.1,                 \
      .hold_key = "limit_overrun_hold_s", .hold_s = 0.25,                                          \
      .sentence = "joint {a} stayed {amount} past its range",                                      \
      .advice_code = "stiffer_limit", .advice = LIMIT_OVERRUN_ADVICE)                              \
    X(LIMIT_OVERRUN_RAD, .name = "limit_overrun_rad", .flag = FLAG_LIMIT_OVERRUN,                  \
      .unit = UNIT_RAD, .subject = PART_JOINT, .threshold = 0.25,                                  \
      .hold_key = "limit_overrun_hold_s", .hold_s = 0.25,                                          \
      .sentence = "joint {a} stayed {amount} past its range",                                      \
      .advice_code = "stiffer_limit", .advice = LIMIT_OVERRUN_ADVICE)                              \
    X(CREEP_M_S, .name = "creep_m_s", .flag = FLAG_CREEP, .unit = UNIT_M_S,                        \
      .subject = PART_RIGID, .threshold = 0.0003, .hold_key = "creep_hold_s", .hold_s = 0.5,       \
      .sentence = "{a} kept sliding along {b} at {amount}, though friction should hold it",        \
      .advice_code = "no_slip",                                                                    \
      .advice = "soft friction slips under any load, and more friction does not stop it: in "      \
                "MuJoCo, set cone=\"elliptic\" and raise impratio to 10 or more, and if that is "  \
                "not enough, set noslip_iterations to 3")                                          \
    X(CHATTER_STEPS, .name = "chatter_steps", .flag = FLAG_CHATTER, .unit = UNIT_STEPS,            \
      .subject = PART_JOINT, .threshold = 60,                                                      \
      .sentence = "joint {a} reversed at nearly every step for {amount}",                          \
      .advice_code = "implicit_integrator",                                                        \
      .advice = "a gain is too high for the inertia and the step: give {a} armature and use an "   \
                "implicit integrator (in MuJoCo, implicitfast), or lower the gain (kv, or the "    \
                "damping of your own controller), or use a smaller step")                          \
    X(HOP_STEPS, .name = "hop_steps", .flag = FLAG_CHATTER, .unit = UNIT_STEPS,                    \
      .subject = PART_RIGID, .threshold = 8, .explains_depth = true,                               \
      .sentence = "the one contact of {a} with {b} hopped from point to point in {amount}",        \
      .advice_code = "multiccd",                                                                   \
      .advice = "one contact point cannot hold a flat face still: in MuJoCo, enable multiccd "     \
                "(<flag multiccd=\"enable\"/>), or let boxes or capsules collide in place of "     \
                "meshes and cylinders")                                                            \
    X(SHAKE_STEPS, .name = "shake_steps", .flag = FLAG_CHATTER, .unit = UNIT_STEPS,                \
      .subject = PART_BODY, .threshold = 60,                                                       \
      .sentence = "free body {a} reversed at nearly every step for {amount}",                      \
      .advice_code = "resolve_contact",                                                            \
      .advice = "what holds {a} is too stiff for the step, or holds it at one point: use a "       \
                "smaller step or a softer contact (in MuJoCo, a solref time of at least twice "    \
                "the step), and enable multiccd")                                                  \
    X(ENERGY_GAIN_RATIO, .name = "energy_gain_ratio", .flag = FLAG_ENERGY_GAIN, .unit = UNIT_RATIO,\
      .subject = PART_BODY, .threshold = 0.1,                                                      \
      .sentence = "{a} gained {amount} in energy that nothing gave it",                            \
      .advice_code = "better_integrator",                                                          \
      .advice = "the integrator adds energy to what spins or swings: in MuJoCo, set "              \
                "integrator=\"RK4\", which keeps energy, or \"implicit\", which loses some, or "   \
                "use a smaller step")                                                              \
    X(SOLVER_ERROR_RATIO, .name = "solver_error_ratio", .flag = FLAG_SOLVER_CUTOFF,                \
      .unit = UNIT_RATIO, .subject = PART_BODY, .threshold = 0.25, .explains_depth = true,         \
      .sentence = "the solver stopped at its cap with forces that were wrong by {amount}",         \
      .advice_code = "more_iterations",                                                            \
      .advice = "let the solver converge: in MuJoCo, use solver=\"Newton\", and raise iterations " \
                "and ls_iterations (the defaults are 100 and 50)")
/* clang-format on */
