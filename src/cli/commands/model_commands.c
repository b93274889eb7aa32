/* The model commands' tables, apart from their code so that help works without MuJoCo. */
#include "cli/commands/clip_file.h"
#include "cli/commands/commands.h"
#include "cli/net/endpoint.h"
#include "health/judge.h"

static const struct option judging_options[] = {
    {"keyframe", OPTION_TEXT, "NAME",
     .help = "the keyframe to start from, or none for qpos0 (default: the first)"},
    {"profile", OPTION_CHOICE, "standard|precision|training",
     .help = "the policy's profile (default: the one in --policy, or standard)"},
    {"policy", OPTION_PATH, "FILE", .help = "a policy in JSON: limits, overrides and fits"},
    {0},
};

static const struct option stepping_options[] = {
    {"seconds", OPTION_NUMBER, "SECONDS", .help = "simulated time to step each world for",
     .fallback = "2"},
    {"worlds", OPTION_INTEGER, "N", .help = "copies of the model; they differ only with --noise",
     .fallback = "1", .min = 1, .max = JUDGE_MAX_WORLDS},
    {"noise", OPTION_NUMBER, "SIGMA", .help = "normal noise on start velocities and controls",
     .fallback = "0"},
    {"seed", OPTION_INTEGER, "N", .help = "the seed of that noise", .fallback = "0",
     .max = INT64_MAX},
    {"fail-on", OPTION_CHOICE, "degraded|findings",
     .help = "exit 1 also if a world was DEGRADED at any step, or if there is a finding",
     .repeats = true},
    {"all", OPTION_FLAG, .help = "list every world, not only the worst"},
    {0},
};

const struct command check_command = {
    .name = "check",
    .operands = {"MODEL"},
    .summary = "step a MuJoCo model and judge it here",
    .description = "Steps a MuJoCo model and judges every step, with no daemon. It prints each "
                   "world's health, what to try if one failed, and findings: mistakes in the model "
                   "that raise no flag. It exits 1 if a world was INVALID.",
    .example = "simhealth check robot.xml\n"
               "simhealth check robot.xml --worlds 16 --noise 0.1 --fail-on findings",
    .options = {judging_options, stepping_options},
};

static const struct option run_options[] = {
    {"name", OPTION_TEXT, "NAME",
     .help = "a label that many runs may share (default: from the model's file name)"},
    {"run", OPTION_TEXT, "ID", .help = "the run's unique id (default: made up)"},
    {"tag", OPTION_PAIR, "KEY=VALUE", .help = "a tag to filter and compare runs by",
     .repeats = true},
    {"record", OPTION_PATH, "FILE", .help = "write the stream to FILE instead of to the daemon"},
    {0},
};

const struct command run_command = {
    .name = "run",
    .operands = {"MODEL"},
    .summary = "step a MuJoCo model and stream it to the daemon",
    .description = "Steps and judges a MuJoCo model as check does, and streams every frame to the "
                   "daemon. It ends once the whole run is stored.",
    .example = "simhealth run robot.xml --name grasp --tag gripper=soft\n"
               "simhealth run robot.xml --record grasp.stream",
    .options = {judging_options, stepping_options, run_options, endpoint_options},
};

static const struct option failure_options[] = {
    {"world", OPTION_INTEGER, "W",
     .help = "the world that failed (default: the run's first to fail)",
     .max = JUDGE_MAX_WORLDS - 1},
    {"episode", OPTION_INTEGER, "E", .help = "its episode (default: its latest that failed)",
     .max = INT64_MAX},
    {0},
};

static const struct option replay_options[] = {
    {"out", OPTION_PATH, "DIR",
     .help = "also write incident.glb there, and the model and states for MuJoCo's viewer"},
    {0},
};

const struct command replay_command = {
    .name = "replay",
    .operands = {"RUN"},
    .summary = "step a stored failure again",
    .description = "Fetches the model and the last states that were stored with a failure, steps "
                   "them again and prints the depth at each step. The model's own files are not "
                   "needed. It exits 1 if the failure does not recur. --out writes the failure in "
                   "3D, as incident.glb, even if it cannot be stepped here.",
    .example = "simhealth replay grasp --world 3 --out failure",
    .options = {failure_options, replay_options, endpoint_options},
    .without_engine = replay_without_engine,
};

static const struct option fix_options[] = {
    {"seconds", OPTION_NUMBER, "SECONDS",
     .help = "simulated time of each attempt (default: 2, or for a run a little past its failure)"},
    {"out", OPTION_PATH, "FILE",
     .help = "write the healthy model, with its assets, to a FILE that ends in .xml or .mjb"},
    {"faster", OPTION_FLAG, .help = "find the cheapest settings that keep a healthy model so"},
    {"budget", OPTION_NUMBER, "SECONDS", .help = "the wall time to keep to", .fallback = "60"},
    {0},
};

const struct command fix_command = {
    .name = "fix",
    .operands = {"MODEL|RUN"},
    .summary = "find settings that are shown to cure a model",
    .description = "Reproduces the flags of a MuJoCo model, or of a run's stored failure, and "
                   "searches the numerical settings for the smallest change that cures them. The "
                   "change must also hold from perturbed starts, and move as a much finer run "
                   "does. What the robot is, such as its masses, shapes and gains, is never "
                   "changed. It exits 1 if nothing was proved, and prints the best attempt.",
    .example = "simhealth fix robot.xml --out fixed/robot.xml\n"
               "simhealth fix grasp --world 3\n"
               "simhealth fix robot.xml --faster",
    .options = {fix_options, judging_options, failure_options, endpoint_options},
};
