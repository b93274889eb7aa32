#include "remedy/output.h"

#include "base/file.h"
#include "base/text.h"
#include "remedy/mjcf/edit.h"
#include "remedy/proof.h"
#include "remedy/spelling.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

/* From its last dot on, or the empty end. */
static const char *extension_of(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : path + strlen(path);
}

static bool is_binary(const char *path) {
    return strcasecmp(extension_of(path), ".mjb") == 0;
}

static bool refuse_own_file(const char *path, struct error *error) {
    return error_set(error, ERROR_BAD_FILE, "%s is part of the model; write the result elsewhere",
                     path);
}

static bool check_against_source(const struct remedy_request *request, struct error *error) {
    const char *path = request->out_path;
    if (request->source_path && file_is_same(request->source_path, path)) {
        return refuse_own_file(path, error);
    }
    if (is_binary(path)) {
        return true;
    }
    struct xml *mjcf = request->source_path ? mjcf_read(request->source_path, error) : NULL;
    if (!mjcf) {
        return error_set(error, ERROR_BAD_FILE,
                         "cannot write %s: this model was not read from MJCF, so the result can "
                         "only be written to a file whose name ends in .mjb",
                         path);
    }
    bool is_own = mjcf_uses_file(mjcf, path);
    xml_free(mjcf);
    return is_own ? refuse_own_file(path, error) : true;
}

bool output_check(const struct remedy_request *request, struct error *error) {
    const char *path = request->out_path;
    if (!path) {
        return true;
    }
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        return error_set(error, ERROR_BAD_FILE, "cannot write %s: it is not a plain file", path);
    }
    if (!is_binary(path) && strcasecmp(extension_of(path), ".xml") != 0) {
        return error_set(
            error, ERROR_BAD_FILE,
            "cannot write %s: MuJoCo tells a format by a name that ends in .xml or .mjb", path);
    }
    if (!check_against_source(request, error)) {
        return false;
    }
    return file_make_parents(path, error);
}

static void put_bare_line(struct buf *out, const struct bench *bench, const struct change *change,
                          bool is_after) {
    struct buf name = {0};
    change_put_name(&name, change, bench->model, &bench->names);
    buf_printf(out, "%c <%s ", is_after ? '+' : '-', change_tag(change));
    if (name.size > 0) {
        buf_puts(out, "name=\"");
        text_put_printable(out, buf_text(&name));
        buf_puts(out, "\" ");
    }
    buf_printf(out, "%s=\"", change_attribute(change));
    change_put_value(out, change, is_after ? change->after : change->before);
    buf_puts(out, "\"/>\n");
    buf_free(&name);
}

static struct xml *read_and_apply(const struct bench *bench, const struct tuning *tuning,
                                  struct error *error) {
    struct xml *mjcf = mjcf_read(bench->request->source_path, error);
    if (mjcf && !mjcf_apply(mjcf, bench->model, tuning, error)) {
        xml_free(mjcf);
        return NULL;
    }
    return mjcf;
}

bool output_put_diff(struct buf *out, const struct bench *bench, const struct tuning *tuning,
                     struct error *error) {
    if (bench->request->source_path) {
        struct xml *mjcf = read_and_apply(bench, tuning, error);
        if (mjcf) {
            mjcf_put_diff(out, mjcf);
            xml_free(mjcf);
            return true;
        }
        if (error->code == ERROR_INTERRUPTED) {
            return false;
        }
    }
    struct change change;
    for (size_t cursor = 0; tuning_next_change(tuning, bench->model, &cursor, &change);) {
        put_bare_line(out, bench, &change, false);
        put_bare_line(out, bench, &change, true);
    }
    return true;
}

static bool write_binary(const struct loaded_model *tuned, const char *path, struct error *error) {
    const struct engine *engine = tuned->loader->engine;
    struct collect_instance instance;
    if (!tuned->loader->make_data(tuned, &instance, error)) {
        return false;
    }
    struct buf bytes = {0};
    int size = engine->size_model(instance.model);
    bool ok;
    if (size <= 0) {
        ok = error_set(error, ERROR_BAD_FILE, "the model is too large for an MJB file");
    } else if (!buf_extend(&bytes, (size_t)size)) {
        ok = error_no_memory(error);
    } else {
        engine->save_model(instance.model, NULL, bytes.data, size);
        ok = file_write(path, bytes.data, bytes.size, error);
    }
    buf_free(&bytes);
    tuned->loader->free_data(instance.data);
    return ok;
}

static bool write_text(const struct bench *bench, const struct tuning *tuning, const char *path,
                       struct error *error) {
    struct xml *mjcf = read_and_apply(bench, tuning, error);
    if (!mjcf) {
        return false;
    }
    const char *final_path = bench->request->out_path;
    const char *slash = strrchr(final_path, '/');
    const char *stem = slash ? slash + 1 : final_path;
    struct buf assets = {0};
    buf_printf(&assets, "%.*s_assets", (int)(extension_of(stem) - stem), stem);
    bool ok = buf_check(&assets, error);
    if (ok) {
        ok = mjcf_write(mjcf, path, buf_text(&assets), error);
    }
    buf_free(&assets);
    xml_free(mjcf);
    return ok;
}

/* One element of the text may be many of the model's, and then more has changed than was proved. */
static bool prove_again(struct bench *bench, const struct loaded_model *written,
                        struct error *error) {
    if (written->arrays.body_weldid.rows != bench->model->arrays.body_weldid.rows ||
        written->arrays.qpos0.rows != bench->model->arrays.qpos0.rows) {
        return error_set(error, ERROR_BAD_FILE, "the model's files have changed meanwhile");
    }
    struct tuning own = tuning_of(written);
    struct trial trial = {.model = written, .tuning = &own, .stop_at = SYMPTOMS_ALL};
    struct proof proof = {0};
    bool ok = proof_run(bench, &trial, NULL, &proof, error);
    if (ok && proof.last.symptoms) {
        ok = error_set(error, ERROR_BAD_FILE,
                       "in MJCF the change reaches more elements, and then does not hold");
    }
    proof_free(&proof);
    return ok;
}

static bool check_written(struct bench *bench, const struct loaded_model *tuned, const char *path,
                          struct error *error) {
    struct loaded_model written;
    bool ok = loader_read_file(tuned->loader, path, &written, error);
    if (ok && !tuning_models_agree(&written, tuned)) {
        ok = prove_again(bench, &written, error);
    }
    loaded_model_free(&written);
    return ok;
}

bool output_write(struct bench *bench, const struct tuning *tuning,
                  const struct loaded_model *tuned, struct error *error) {
    const char *path = bench->request->out_path;
    struct buf draft = {0};
    buf_printf(&draft, "%s.%d%s", path, (int)getpid(), extension_of(path));
    bool ok = buf_check(&draft, error);
    if (ok && is_binary(path)) {
        ok = write_binary(tuned, buf_text(&draft), error);
    } else if (ok) {
        ok = write_text(bench, tuning, buf_text(&draft), error) &&
             check_written(bench, tuned, buf_text(&draft), error);
    }
    if (ok && rename(buf_text(&draft), path) != 0) {
        ok = error_set(error, ERROR_BAD_FILE, "%s", strerror(errno));
    }
    if (!ok) {
        remove(buf_text(&draft));
        error_context(error, "%s was not written", path);
    }
    buf_free(&draft);
    return ok;
}
