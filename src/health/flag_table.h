/*
 * The table of flags. health/flag.h makes the enum, the names and the masks from it, and the
 * dashboard's build reads it too.
 *
 * To add a flag, add a row with the next number, and the same bit to client/simhealth.h. That is
 * all the code that a reported flag needs; one that the judge raises also needs a row in
 * measure_table.h or a rule in health/rules. Then tests/proto/test_flags.py says what to add to the
 * schemas and the docs.
 */
#pragma once

/*
 * X(name, number, status, lasts, reportable, members of struct flag_info)
 *
 *   number      Stored and sent, so it never changes. From 0 to 31, with none left out.
 *   status      DEGRADED, or INVALID if it fails the episode.
 *   lasts       ONE_CHECK or UNTIL_RESET. An INVALID flag lasts until the reset.
 *   reportable  Whether a sender may report it, as one of a frame's faults.
 */
/* clang-format off */
#define FLAG_TABLE(X)                                                                              \
    X(PEN_WARN, 0, DEGRADED, ONE_CHECK, false,                                                     \
      .meaning = "a contact was past its warning depth or its limit")                              \
    X(PEN_FAIL, 1, INVALID, UNTIL_RESET, false,                                                    \
      .meaning = "a pair overlapped too deeply or for too long", .precedence = 2)                  \
    X(START_PEN, 2, DEGRADED, UNTIL_RESET, false,                                                  \
      .meaning = "the episode began with parts overlapping")                                       \
    X(FAST_CONTACT, 3, DEGRADED, ONE_CHECK, false,                                                 \
      .meaning = "parts closed too fast for the time step")                                        \
    X(TUNNEL, 4, INVALID, UNTIL_RESET, true,                                                       \
      .meaning = "one part passed through another", .precedence = 3,                               \
      .advice_code = "smaller_step",                                                               \
      .advice = "use a smaller step and a stiffer contact, or a thicker wall, so that the "        \
                "parts stop before either reaches the other's middle")                             \
    X(DIVERGED, 5, INVALID, UNTIL_RESET, true,                                                     \
      .meaning = "the simulation blew up", .precedence = 4,                                        \
      .advice_code = "smaller_step",                                                               \
      .advice = "use a smaller step or an implicit integrator, and look for gains, "               \
                "stiffnesses or forces that are too large for the masses they move")               \
    X(OVERFLOW, 6, DEGRADED, UNTIL_RESET, true,                                                    \
      .meaning = "the engine dropped contacts or constraints",                                     \
      .advice_code = "more_memory",                                                                \
      .advice = "give the engine more room for contacts and constraints (in MuJoCo, "              \
                "<size memory=\"...\"/>)")                                                         \
    X(DATA_GAP, 7, DEGRADED, UNTIL_RESET, true,                                                    \
      .meaning = "some frames never arrived")                                                      \
    X(FIT_WARN, 8, DEGRADED, ONE_CHECK, false,                                                     \
      .meaning = "a peg leaned too far or pressed into its wall")                                  \
    X(FIT_FAIL, 9, INVALID, UNTIL_RESET, false,                                                    \
      .meaning = "a peg kept leaning further than its bore allows", .precedence = 1,               \
      .advice_code = "stiffer_contact",                                                            \
      .advice = "make the contact between peg and bore stiffer, with a smaller step to keep "      \
                "it stable, and check the declared diameters against the model")                   \
    X(JOINT_GAP, 10, DEGRADED, UNTIL_RESET, false,                                                 \
      .meaning = "an equality constraint stayed apart")                                            \
    X(LIMIT_OVERRUN, 11, DEGRADED, UNTIL_RESET, false,                                             \
      .meaning = "a joint stayed well past its range")                                             \
    X(CREEP, 12, DEGRADED, UNTIL_RESET, false,                                                     \
      .meaning = "an object that friction should hold kept sliding")                               \
    X(CHATTER, 13, DEGRADED, UNTIL_RESET, false,                                                   \
      .meaning = "a joint reversed, or a resting contact hopped, step after step")                 \
    X(ENERGY_GAIN, 14, DEGRADED, UNTIL_RESET, false,                                               \
      .meaning = "a mechanism gained energy that nothing gave it")                                 \
    X(SOLVER_CUTOFF, 15, DEGRADED, UNTIL_RESET, false,                                             \
      .meaning = "the solver stopped at its cap with forces that were clearly wrong")              \
    X(BAD_CONTROL, 16, DEGRADED, UNTIL_RESET, true,                                                \
      .meaning = "a control was not finite",                                                       \
      .advice_code = "finite_controls",                                                            \
      .advice = "find where the NaN or infinity enters the policy or controller (often an "        \
                "observation, or a division by zero): MuJoCo zeroes every control of that step")
/* clang-format on */
