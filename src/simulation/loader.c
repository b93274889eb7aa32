#include "simulation/loader.h"

#include "base/file.h"
#include "engines/described/names.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

/* An MJB file starts with five ints: this, two sizes, mj_version() and a count of pointers. */
#define MJB_ID 54321
#define MJB_VERSION_AT 12
#define MJB_POINTERS_AT 16
#define MJB_HEADER_BYTES 20
/* The first release that wrote its version. Older ones have a small count in that place. */
#define MJB_FIRST_VERSION 3005000
/* The most keyframes that an error names. */
#define LISTED_KEYFRAMES 12

/* Values of mj_version(), from the first to the last. {0} is older than any that is listed. */
struct versions {
    uint32_t first;
    uint32_t last;
};

/* The releases that wrote no version can be told apart by their count of pointers. */
static const struct {
    uint32_t pointers;
    struct versions versions;
} unversioned[] = {
    {398, {330, 330}}, {402, {331, 332}}, {408, {333, 333}}, {413, {334, 334}},
    {415, {335, 335}}, {429, {336, 337}}, {437, {340, 340}},
};

/* MuJoCo's messages run over several lines. */
static bool refuse_model(struct error *error) {
    static const char prefix[] = "Error: ";
    const char *message = error->message;
    if (strncmp(message, prefix, strlen(prefix)) == 0) {
        message += strlen(prefix);
    }
    struct buf line = {0};
    while (*message) {
        size_t size = strcspn(message, "\n");
        if (size > 0 && line.size > 0) {
            buf_puts(&line, strchr(":.", line.data[line.size - 1]) ? " " : "; ");
        }
        buf_put(&line, message, size);
        message += size + (message[size] == '\n');
    }
    error_set(error, ERROR_BAD_MODEL, "%s", line.size ? buf_text(&line) : "not a MuJoCo model");
    buf_free(&line);
    return false;
}

static bool is_mjb(const void *bytes, size_t size) {
    return size >= sizeof(uint32_t) && load_u32(bytes) == MJB_ID;
}

static struct versions saved_by(const uint8_t *header) {
    uint32_t version = load_u32(header + MJB_VERSION_AT);
    if (version >= MJB_FIRST_VERSION) {
        return (struct versions){version, version};
    }
    for (size_t i = 0; i < COUNT_OF(unversioned); i++) {
        if (unversioned[i].pointers == load_u32(header + MJB_POINTERS_AT)) {
            return unversioned[i].versions;
        }
    }
    return (struct versions){0};
}

static void put_version(struct buf *out, uint32_t version) {
    uint32_t base = version < MJB_FIRST_VERSION ? 10 : 1000; /* 3.4.0 is 340 */
    buf_printf(out, "%u.%u.%u", version / base / base, version / base % base, version % base);
}

/* MuJoCo itself says only which of the header's counts differs. */
static bool refuse_release(const struct loader *loader, struct versions saved,
                           struct error *error) {
    struct buf release = {0};
    if (saved.first == 0) {
        buf_puts(&release, "3.2 or older");
    } else {
        put_version(&release, saved.first);
    }
    if (saved.last != saved.first) {
        buf_puts(&release, " or ");
        put_version(&release, saved.last);
    }
    error_set(error, ERROR_BAD_MODEL,
              "this MJB was saved by mujoco %s, and this is %s; an MJB loads only in the release "
              "that saved it, so give the model's XML or use that release",
              buf_text(&release), loader->engine->name);
    buf_free(&release);
    return false;
}

bool loader_read_mjb(const struct loader *loader, const void *bytes, size_t size,
                     struct loaded_model *out, struct error *error) {
    *out = (struct loaded_model){.loader = loader};
    if (size > INT_MAX || !is_mjb(bytes, size)) {
        return error_set(error, ERROR_BAD_MODEL, "not an MJB file");
    }
    if (loader->load_mjb(bytes, size, out, error)) {
        return true;
    }
    if (size < MJB_HEADER_BYTES) {
        return refuse_model(error);
    }
    struct versions saved = saved_by(bytes);
    if ((uint32_t)loader->version < saved.first || (uint32_t)loader->version > saved.last) {
        return refuse_release(loader, saved, error);
    }
    return refuse_model(error);
}

bool loader_read_file(const struct loader *loader, const char *path, struct loaded_model *out,
                      struct error *error) {
    *out = (struct loaded_model){.loader = loader};
    struct buf bytes = {0};
    if (!file_read(path, INT_MAX, &bytes, error)) {
        buf_free(&bytes);
        error->code = ERROR_BAD_MODEL;
        return false;
    }
    bool loaded = true;
    if (is_mjb(bytes.data, bytes.size)) {
        loaded = loader_read_mjb(loader, bytes.data, bytes.size, out, error);
    } else if (!loader->load_xml(path, out, error)) {
        loaded = refuse_model(error);
    }
    buf_free(&bytes);
    if (!loaded) {
        return error_context(error, "%s", path);
    }
    return true;
}

void loaded_model_free(struct loaded_model *model) {
    if (model->handle) {
        model->loader->free_model(model->handle);
    }
    *model = (struct loaded_model){0};
}

double loaded_model_dt_s(const struct loaded_model *model) {
    return array_real(&model->arrays.timestep, 0, 0, 0);
}

bool loaded_model_check_dt(const struct loaded_model *model, struct error *error) {
    double dt_s = loaded_model_dt_s(model);
    if (!(dt_s > 0 && isfinite(dt_s))) {
        return error_set(error, ERROR_BAD_MODEL, "the timestep must be above 0, not %g", dt_s);
    }
    return true;
}

const char *loaded_model_keyframe_name(const struct loaded_model *model, int keyframe) {
    return model_given_name(&model->arrays, &model->name_keyadr, (uint32_t)keyframe);
}

static bool no_such_keyframe(const struct loaded_model *model, const char *name,
                             struct error *error) {
    int count = (int)model->name_keyadr.rows;
    struct buf list = {0};
    for (int key = 0; key < count && key < LISTED_KEYFRAMES; key++) {
        const char *known = loaded_model_keyframe_name(model, key);
        if (known) {
            buf_printf(&list, "%s, ", known);
        } else {
            buf_printf(&list, "%d, ", key);
        }
    }
    error_set(error, ERROR_BAD_KEYFRAME,
              "the model has no keyframe \"%.100s\"; choose from %s%snone", name, buf_text(&list),
              count > LISTED_KEYFRAMES ? "..., " : "");
    buf_free(&list);
    return false;
}

bool loaded_model_find_keyframe(const struct loaded_model *model, const char *name, int *keyframe,
                                struct error *error) {
    int count = (int)model->name_keyadr.rows;
    if (!name && count > 0) {
        *keyframe = 0;
        return true;
    }
    if (!name || strcmp(name, "none") == 0) {
        *keyframe = NO_KEYFRAME;
        return true;
    }
    for (*keyframe = 0; *keyframe < count; ++*keyframe) {
        const char *known = loaded_model_keyframe_name(model, *keyframe);
        if (known && strcmp(known, name) == 0) {
            return true;
        }
    }
    char *end;
    long number = strtol(name, &end, 10);
    if (end == name || *end || number < 0 || number >= count) {
        return no_such_keyframe(model, name, error);
    }
    *keyframe = (int)number;
    return true;
}
