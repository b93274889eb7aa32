/* The part of `simhealth replay --out` that needs no engine. For the main thread. */
#pragma once

#include "base/json.h"
#include "cli/args/args.h"

/*
 * Writes incident.glb into the folder of --out, and says so. It is the incident's clip, or with
 * NULL that of the episode that --episode names, which need not have failed. ERROR_NO_REPLAY if
 * there is none; other errors are those of http.h and file.h.
 */
bool clip_file_save(const struct args *args, const cJSON *incident, struct error *error);
/* Ends a replay that wrote its files, but could not step them for this reason. Gives the status. */
int clip_file_report_only(const struct args *args, const char *reason);
/* All that `replay` can do where there is no MuJoCo. */
int replay_without_engine(const struct args *args);
