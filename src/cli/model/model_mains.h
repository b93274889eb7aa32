/*
 * The code of the commands that need MuJoCo, on whichever one the loader has. simhealth itself
 * links none of it. Call these from the main thread; each returns the exit status.
 */
#pragma once

#include "cli/args/args.h"
#include "simulation/loader.h"

/* Whichever of those below the arguments are for. */
int model_main(const struct args *args, const struct loader *loader);

int check_main(const struct args *args, const struct loader *loader);
int explain_main(const struct args *args, const struct loader *loader);
int fix_main(const struct args *args, const struct loader *loader);
int replay_main(const struct args *args, const struct loader *loader);
int run_main(const struct args *args, const struct loader *loader);
