#include "engines/mujoco/model.h"

#include "base/buf.h"

#include <assert.h>
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* Room for a message from MuJoCo. */
#define MESSAGE_BYTES 1024

/* MuJoCo says why it refuses an MJB only in a warning. */
static _Thread_local char latest_warning[MESSAGE_BYTES];

static void on_warning(const char *message) {
    snprintf(latest_warning, sizeof latest_warning, "%s", message);
}

static void on_error(const char *message) {
    engine_fail(message);
    /* MuJoCo cannot go on from here, and the caller gave no guard to return to. */
    fprintf(stderr, "fatal MuJoCo error: %s\n", message);
    abort();
}

/* A wheel keeps the plugins beside the library, and a release archive beside its programs. */
static void load_plugins(void *context) {
    (void)context;
    static const char *const folders[] = {"plugin", "../bin/mujoco_plugin"};
    /* The version string lies in the library, so its address gives the library's file. */
    Dl_info library;
    if (!dladdr(mj_versionString(), &library)) {
        return;
    }
    const char *slash = strrchr(library.dli_fname, '/');
    for (size_t i = 0; slash && i < COUNT_OF(folders); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s/%s", (int)(slash - library.dli_fname), library.dli_fname,
                 folders[i]);
        mj_loadAllPluginLibraries(path, NULL);
    }
}

static void take_over_once(void) {
    mju_user_error = on_error;
    mju_user_warning = on_warning;
    struct error ignored; /* a model that needs a missing plugin says so when it is loaded */
    engine_guard(load_plugins, NULL, &ignored);
}

void mujoco_take_over(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, take_over_once);
}

struct loading {
    const char *path;
    const char *xml;
    const void *mjb;
    size_t mjb_size;
    mjModel *model;
    char message[MESSAGE_BYTES];
};

static void load_file(void *context) {
    struct loading *loading = context;
    loading->model = mj_loadXML(loading->path, NULL, loading->message, MESSAGE_BYTES);
}

static void load_text(void *context) {
    struct loading *loading = context;
    mjSpec *spec = mj_parseXMLString(loading->xml, NULL, loading->message, MESSAGE_BYTES);
    if (spec) {
        loading->model = mj_compile(spec, NULL);
        snprintf(loading->message, MESSAGE_BYTES, "%s", mjs_getError(spec));
        mj_deleteSpec(spec);
    }
}

static void load_binary(void *context) {
    struct loading *loading = context;
    static const char name[] = "model.mjb";
    mjVFS files;
    latest_warning[0] = '\0';
    mj_defaultVFS(&files);
    mj_addBufferVFS(&files, name, loading->mjb, (int)loading->mjb_size);
    loading->model = mj_loadModel(name, &files);
    mj_deleteVFS(&files);
    snprintf(loading->message, MESSAGE_BYTES, "%s", latest_warning);
}

static mjModel *load(void (*how)(void *), struct loading *loading, struct error *error) {
    mujoco_take_over();
    if (!engine_guard(how, loading, error)) {
        snprintf(loading->message, MESSAGE_BYTES, "%s", error->message);
    }
    if (!loading->model) {
        error_set(error, ERROR_BAD_MODEL, "%s", loading->message);
    }
    return loading->model;
}

mjModel *mujoco_load_xml(const char *xml, struct error *error) {
    return load(load_text, &(struct loading){.xml = xml}, error);
}

mjModel *mujoco_load_xml_file(const char *path, struct error *error) {
    return load(load_file, &(struct loading){.path = path}, error);
}

mjModel *mujoco_load_mjb(const void *bytes, size_t size, struct error *error) {
    assert(size <= INT_MAX);
    return load(load_binary, &(struct loading){.mjb = bytes, .mjb_size = size}, error);
}

struct starting {
    const mjModel *model;
    mjData *data;
    int keyframe;
};

static void restart(void *context) {
    struct starting *starting = context;
    if (starting->keyframe == MUJOCO_NO_KEYFRAME) {
        mj_resetData(starting->model, starting->data);
    } else {
        mj_resetDataKeyframe(starting->model, starting->data, starting->keyframe);
    }
    starting->data->time = 0;
}

static void make_data(void *context) {
    struct starting *starting = context;
    starting->data = mj_makeData(starting->model);
}

bool mujoco_restart(const mjModel *model, mjData *data, int keyframe, struct error *error) {
    assert(keyframe >= MUJOCO_NO_KEYFRAME && keyframe < model->nkey);
    return engine_guard(restart, &(struct starting){model, data, keyframe}, error);
}

mjData *mujoco_make_data(const mjModel *model, int keyframe, struct error *error) {
    mujoco_take_over();
    struct starting starting = {.model = model};
    if (!engine_guard(make_data, &starting, error)) {
        return NULL;
    }
    if (!starting.data) {
        error_no_memory(error);
        return NULL;
    }
    if (keyframe != MUJOCO_NO_KEYFRAME && !mujoco_restart(model, starting.data, keyframe, error)) {
        mj_deleteData(starting.data);
        return NULL;
    }
    return starting.data;
}
