#include "simulation/playback.h"

#include "base/file.h"

#include <assert.h>

/* A .npy file's header is padded to a multiple of this. */
#define NPY_ALIGNMENT 64

static const char view_script[] =
    "\"\"\"Plays the steps before the failure in MuJoCo's viewer, slowly and over and over.\"\"\"\n"
    "\n"
    "import time\n"
    "from pathlib import Path\n"
    "\n"
    "import mujoco\n"
    "import mujoco.viewer\n"
    "import numpy as np\n"
    "\n"
    "folder = Path(__file__).parent\n"
    "model = mujoco.MjModel.from_binary_path(str(folder / \"model.mjb\"))\n"
    "data = mujoco.MjData(model)\n"
    "states = np.load(folder / \"states.npy\")\n"
    "\n"
    "\n"
    "def go_to(step):\n"
    "    mujoco.mj_setState(model, data, states[step], mujoco.mjtState.mjSTATE_INTEGRATION)\n"
    "    mujoco.mj_forward(model, data)\n"
    "\n"
    "\n"
    "go_to(-1)\n"
    "focus = model.stat.center\n"
    "if data.ncon:\n"
    "    deepest = data.contact[data.contact.dist.argmin()]\n"
    "    focus = deepest.pos.copy()\n"
    "    for geom, colour in zip(deepest.geom, ([0, 0.4, 1, 1], [1, 0.4, 0, 1])):\n"
    "        if geom >= 0:\n"
    "            model.geom_rgba[geom] = colour\n"
    "\n"
    "# Tab and Shift+Tab bring the panels back.\n"
    "panels = {\"show_left_ui\": False, \"show_right_ui\": False}\n"
    "with mujoco.viewer.launch_passive(model, data, **panels) as viewer:\n"
    "    viewer.opt.flags[mujoco.mjtVisFlag.mjVIS_CONTACTPOINT] = True\n"
    "    viewer.opt.flags[mujoco.mjtVisFlag.mjVIS_TRANSPARENT] = True\n"
    "    viewer.cam.lookat[:], viewer.cam.azimuth, viewer.cam.elevation = focus, 120, -20\n"
    "    step = 0\n"
    "    while viewer.is_running():\n"
    "        go_to(step)\n"
    "        viewer.sync()\n"
    "        step = (step + 1) % len(states)\n"
    "        time.sleep(0.04 if step else 1.5)\n";

static bool unpack_model(const struct playback_files *files, struct buf *mjb, struct error *error) {
    if (!replay_unpack(files->model.data, files->model.size, mjb, error)) {
        return error_context(error, "%s", REPLAY_MODEL_NAME);
    }
    return true;
}

struct replay *playback_load(const struct loader *loader, const struct playback_files *files,
                             struct loaded_model *model, struct error *error) {
    *model = (struct loaded_model){0};
    struct replay *replay = replay_read(files->states.data, files->states.size, error);
    if (!replay) {
        return NULL;
    }
    struct buf mjb = {0};
    if (!replay_check_engine(replay, loader->engine->name, error) ||
        !unpack_model(files, &mjb, error) ||
        !loader_read_mjb(loader, mjb.data, mjb.size, model, error)) {
        replay_free(replay);
        replay = NULL;
    }
    buf_free(&mjb);
    return replay;
}

static bool run_on_model(struct replay *replay, const struct loaded_model *model,
                         struct error *error) {
    const struct loader *loader = model->loader;
    struct collect_instance instance;
    if (!loader->make_data(model, &instance, error)) {
        return false;
    }
    bool ok = replay_run(replay, loader->engine, &instance, error);
    loader->free_data(instance.data);
    return ok;
}

struct replay *playback_run(const struct loader *loader, const struct playback_files *files,
                            struct error *error) {
    struct loaded_model model;
    struct replay *replay = playback_load(loader, files, &model, error);
    if (replay && !run_on_model(replay, &model, error)) {
        replay_free(replay);
        replay = NULL;
    }
    loaded_model_free(&model);
    return replay;
}

/* The states in NumPy's file format, a row for each step. */
static void put_npy(struct buf *out, const struct replay *replay) {
    static const char magic[] = "\x93NUMPY\x01\x00";
    struct buf header = {0};
    buf_printf(&header, "{'descr': '<f8', 'fortran_order': False, 'shape': (%zu, %zu), }",
               replay->step_count, replay->state_size);
    size_t used = sizeof magic - 1 + sizeof(uint16_t) + header.size + 1;
    buf_printf(&header, "%*s\n", (int)((NPY_ALIGNMENT - used % NPY_ALIGNMENT) % NPY_ALIGNMENT), "");
    assert(header.size <= UINT16_MAX);
    uint16_t header_size = (uint16_t)header.size;
    buf_put(out, magic, sizeof magic - 1);
    buf_put(out, &header_size, sizeof header_size);
    buf_put(out, header.data, header.size);
    buf_put(out, replay->states, replay->step_count * replay->state_size * sizeof(double));
    out->failed |= header.failed;
    buf_free(&header);
}

static bool write_files(const char *folder, const struct playback_files *files,
                        const struct buf *mjb, const struct buf *npy, struct error *error) {
    const struct {
        const char *name;
        const void *bytes;
        size_t size;
    } contents[] = {
        {REPLAY_MODEL_NAME, files->model.data, files->model.size},
        {REPLAY_STATES_NAME, files->states.data, files->states.size},
        {"model.mjb", mjb->data, mjb->size},
        {"states.npy", npy->data, npy->size},
        {"view.py", view_script, sizeof view_script - 1},
    };
    for (size_t i = 0; i < COUNT_OF(contents); i++) {
        if (!file_write_in(folder, contents[i].name, contents[i].bytes, contents[i].size, error)) {
            return false;
        }
    }
    return true;
}

bool playback_write_folder(const struct playback_files *files, const char *folder,
                           struct error *error) {
    struct replay *replay = replay_read(files->states.data, files->states.size, error);
    if (!replay) {
        return false;
    }
    struct buf mjb = {0};
    struct buf npy = {0};
    put_npy(&npy, replay);
    bool ok = false;
    if (npy.failed) {
        error_no_memory(error);
    } else if (unpack_model(files, &mjb, error)) {
        ok = write_files(folder, files, &mjb, &npy, error);
    }
    buf_free(&mjb);
    buf_free(&npy);
    replay_free(replay);
    return ok;
}
