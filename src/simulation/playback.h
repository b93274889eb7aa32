/*
 * Replaying a failure on a loader's engine, from its episode's two attachments. The caller owns
 * the files, which are only read during a call. Any thread that may use the loader may call these.
 */
#pragma once

#include "collect/replay/replay.h"
#include "simulation/loader.h"

/* As they are stored: REPLAY_MODEL_NAME and REPLAY_STATES_NAME. */
struct playback_files {
    struct buf model;
    struct buf states;
};

/*
 * Steps the failure again. Free the result with replay_free. Errors: ERROR_BAD_REPLAY,
 * ERROR_BAD_MODEL and ERROR_WRONG_ENGINE.
 */
struct replay *playback_run(const struct loader *loader, const struct playback_files *files,
                            struct error *error);

/* The same without the stepping. The caller frees `model` too, which is {0} after an error. */
struct replay *playback_load(const struct loader *loader, const struct playback_files *files,
                             struct loaded_model *model, struct error *error);

/*
 * Makes the folder and writes the two attachments, which is all that simhealth.replay needs, and
 * for MuJoCo's viewer `model.mjb`, `states.npy` and `view.py`, which plays them. It loads no model,
 * so it works whichever release recorded them. Errors: ERROR_BAD_REPLAY and ERROR_BAD_FILE.
 */
bool playback_write_folder(const struct playback_files *files, const char *folder,
                           struct error *error);
