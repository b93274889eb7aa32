#include "cli/commands/commands.h"

static const struct option options[] = {
    {.name = "keyframe",
     .kind = OPTION_TEXT,
     .value = "NAME",
     .help = "the keyframe to start from, or none for qpos0 (default: the first)"},
    {.name = "at",
     .kind = OPTION_NUMBER,
     .value = "SECONDS",
     .help = "step the model for this long first",
     .fallback = "0"},
    {.name = "as-version",
     .kind = OPTION_TEXT,
     .value = "X.Y",
     .help = "also work out the bands by the rules of another MuJoCo release"},
    {0},
};

const struct command explain_command = {
    .name = "explain",
    .operands = {"MODEL", "A", "B"},
    .summary = "say why two geoms do or do not make contact",
    .description =
        "Shows where the pair's margin and gap come from, their distance against the bands that "
        "these set, each check that MuJoCo makes, what the engine really did, and what would "
        "change that. A and B are geoms or bodies; for bodies, each pair of their geoms is listed, "
        "nearest first. Where a geom and a body share a name, it means the geom: write body:NAME "
        "for the body. No daemon is needed.",
    .example = "simhealth explain scene.xml ball floor\n"
               "simhealth explain arm.xml body:gripper cube --at 0.5\n"
               "simhealth explain scene.xml ball floor --as-version 3.6",
    .options = {options},
};
