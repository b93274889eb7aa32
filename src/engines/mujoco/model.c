#include "engines/mujoco/model.h"

#include "base/file.h"

#include <assert.h>
#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>

/* The first int of an MJB file. */
#define MJB_ID 54321
/* Room for a message from MuJoCo. */
#define MESSAGE_BYTES 1024
/* The most keyframes that an error names. */
#define LISTED_KEYFRAMES 12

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

/* MuJoCo's messages run over several lines. */
static void put_on_one_line(struct buf *out, const char *message) {
    static const char prefix[] = "Error: ";
    if (strncmp(message, prefix, strlen(prefix)) == 0) {
        message += strlen(prefix);
    }
    while (*message) {
        size_t size = strcspn(message, "\n");
        if (size > 0 && out->size > 0) {
            buf_puts(out, strchr(":.", out->data[out->size - 1]) ? " " : "; ");
        }
        buf_put(out, message, size);
        message += size + (message[size] == '\n');
    }
}

static mjModel *load(void (*how)(void *), struct loading *loading, struct error *error) {
    mujoco_take_over();
    if (!engine_guard(how, loading, error)) {
        snprintf(loading->message, MESSAGE_BYTES, "%s", error->message);
    }
    if (!loading->model) {
        struct buf message = {0};
        put_on_one_line(&message, loading->message);
        error_set(error, ERROR_BAD_MODEL, "%s",
                  message.size ? buf_text(&message) : "not a MuJoCo model");
        buf_free(&message);
    }
    return loading->model;
}

mjModel *mujoco_load_xml(const char *xml, struct error *error) {
    return load(load_text, &(struct loading){.xml = xml}, error);
}

static bool is_mjb(const void *bytes, size_t size) {
    return size >= sizeof(uint32_t) && load_u32(bytes) == MJB_ID;
}

mjModel *mujoco_load_mjb(const void *bytes, size_t size, struct error *error) {
    if (size > INT_MAX || !is_mjb(bytes, size)) {
        error_set(error, ERROR_BAD_MODEL, "not an MJB file");
        return NULL;
    }
    return load(load_binary, &(struct loading){.mjb = bytes, .mjb_size = size}, error);
}

mjModel *mujoco_load(const char *path, struct error *error) {
    struct buf bytes = {0};
    if (!file_read(path, INT_MAX, &bytes, error)) {
        buf_free(&bytes);
        error->code = ERROR_BAD_MODEL;
        return NULL;
    }
    mjModel *model;
    if (is_mjb(bytes.data, bytes.size)) {
        model = mujoco_load_mjb(bytes.data, bytes.size, error);
    } else {
        model = load(load_file, &(struct loading){.path = path}, error);
    }
    buf_free(&bytes);
    if (!model) {
        error_context(error, "%s", path);
    }
    return model;
}

static bool no_such_keyframe(const mjModel *model, const char *name, struct error *error) {
    struct buf list = {0};
    for (int key = 0; key < model->nkey && key < LISTED_KEYFRAMES; key++) {
        const char *known = mj_id2name(model, mjOBJ_KEY, key);
        if (known) {
            buf_printf(&list, "%s, ", known);
        } else {
            buf_printf(&list, "%d, ", key);
        }
    }
    error_set(error, ERROR_BAD_KEYFRAME,
              "the model has no keyframe \"%.100s\"; choose from %s%snone", name, buf_text(&list),
              model->nkey > LISTED_KEYFRAMES ? "..., " : "");
    buf_free(&list);
    return false;
}

bool mujoco_find_keyframe(const mjModel *model, const char *name, int *keyframe,
                          struct error *error) {
    if (!name && model->nkey > 0) {
        *keyframe = 0;
        return true;
    }
    if (!name || strcmp(name, "none") == 0) {
        *keyframe = MUJOCO_NO_KEYFRAME;
        return true;
    }
    *keyframe = mj_name2id(model, mjOBJ_KEY, name);
    if (*name && *keyframe >= 0) {
        return true;
    }
    char *end;
    long number = strtol(name, &end, 10);
    if (end == name || *end || number < 0 || number >= model->nkey) {
        return no_such_keyframe(model, name, error);
    }
    *keyframe = (int)number;
    return true;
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
