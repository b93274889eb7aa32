#include "remedy/mjcf/files.h"

#include "base/file.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* MuJoCo refuses a file that includes itself. This is for one that was edited since. */
#define MAX_FILES 4096

/* Appends the folder with its slash, or nothing for a bare name. */
static void put_folder(struct buf *out, const char *path) {
    const char *slash = strrchr(path, '/');
    if (slash) {
        buf_put(out, path, (size_t)(slash - path) + 1);
    }
}

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* As xml_get. MuJoCo takes a backslash for a slash on every system. */
static bool get_path(const struct xml *element, const char *name, struct buf *path) {
    if (!xml_get(element, name, path)) {
        return false;
    }
    for (size_t i = 0; i < path->size; i++) {
        if (path->data[i] == '\\') {
            path->data[i] = '/';
        }
    }
    return true;
}

/* Whether there is a file at `name` within `folder` within the folder of `beside`. */
static bool find_beside(struct buf *found, const char *beside, const char *folder,
                        const char *name) {
    buf_clear(found);
    if (name[0] != '/' && folder[0] != '/') {
        put_folder(found, beside);
    }
    if (name[0] != '/' && folder[0]) {
        buf_printf(found, "%s/", folder);
    }
    buf_puts(found, name);
    return access(buf_text(found), F_OK) == 0;
}

/* The XML_FILE of the model that the element belongs to. */
static struct xml *model_of(struct xml *element) {
    while (element->kind != XML_FILE) {
        element = element->parent;
    }
    return element;
}

/* MuJoCo looks from the model's own folder first, and then from that of the included file. */
static bool find_file(struct buf *found, struct xml *element, const char *folder,
                      const char *name) {
    return find_beside(found, buf_text(&model_of(element)->path), folder, name) ||
           find_beside(found, buf_text(&element->path), "", name) ||
           find_beside(found, buf_text(&element->path), folder, name);
}

static bool read_named_file(struct xml *element, struct error *error) {
    struct buf name = {0};
    struct buf path = {0};
    get_path(element, "file", &name);
    find_file(&path, element, "", buf_text(&name));
    struct xml *file = xml_read(buf_text(&path), error);
    buf_free(&name);
    buf_free(&path);
    if (xml_is(element, "include")) {
        if (file) {
            xml_inline(element, file);
        }
        return file != NULL;
    }
    /* An attached model in another format is an asset like any other. */
    if (file && xml_is(file->child, "mujoco") && !element->child) {
        element->child = file;
        file->parent = element;
    } else {
        xml_free(file);
    }
    return true;
}

static bool read_named_files(struct xml *mjcf, struct error *error) {
    int files = 0;
    for (struct xml *xml = mjcf; xml; xml = xml_following(xml)) {
        if (!xml_is(xml, "include") && !(xml_is(xml, "model") && xml_is(xml->parent, "asset"))) {
            continue;
        }
        if (++files > MAX_FILES) {
            return error_set(error, ERROR_BAD_FILE, "the model includes too many files");
        }
        if (!read_named_file(xml, error)) {
            return false;
        }
    }
    return true;
}

struct xml *mjcf_read(const char *path, struct error *error) {
    struct xml *mjcf = xml_read(path, error);
    if (!mjcf) {
        return NULL;
    }
    if (!xml_is(mjcf->child, "mujoco")) {
        error_set(error, ERROR_BAD_FILE, "%s is not MJCF", path);
    } else if (read_named_files(mjcf, error)) {
        return mjcf;
    }
    xml_free(mjcf);
    return NULL;
}

bool mjcf_uses_file(struct xml *mjcf, const char *path) {
    for (struct xml *xml = mjcf; xml; xml = xml_following(xml)) {
        if (file_is_same(buf_text(&xml->path), path)) {
            return true;
        }
    }
    return false;
}

/* What a model's <compiler> says of where its assets are. */
struct asset_folders {
    struct buf meshes;
    struct buf textures;
    bool strips_paths;
};

/* With `remove`, the model's file names are then read just as they stand. */
static void take_asset_folders(struct xml *model, struct asset_folders *folders, bool remove) {
    static const char *const names[] = {"assetdir", "meshdir", "texturedir", "strippath"};
    struct buf strips = {0};
    for (struct xml *xml = model->child->child; xml; xml = xml->next) {
        if (!xml_is(xml, "compiler")) {
            continue;
        }
        get_path(xml, "assetdir", &folders->meshes);
        get_path(xml, "assetdir", &folders->textures);
        get_path(xml, "meshdir", &folders->meshes);
        get_path(xml, "texturedir", &folders->textures);
        xml_get(xml, "strippath", &strips);
        for (size_t i = 0; remove && i < COUNT_OF(names); i++) {
            xml_set(xml, names[i], NULL);
        }
    }
    folders->strips_paths = strcmp(buf_text(&strips), "true") == 0;
    buf_free(&strips);
}

enum placing {
    PLACING_KEEP,  /* the new file is beside the old one */
    PLACING_POINT, /* by absolute paths */
    PLACING_COPY,
};

struct writer {
    const char *path;
    const char *assets_name;
    enum placing placing;
    struct asset_folders folders;
    struct buf copies; /* for each file copied: its path, a NUL, its new name and a NUL */
    int count;         /* of those, and of attached models */
};

static const char *find_copy(const struct writer *writer, int column, const char *text) {
    for (size_t at = 0; at < writer->copies.size;) {
        const char *row[2] = {(const char *)writer->copies.data + at};
        row[1] = row[0] + strlen(row[0]) + 1;
        if (strcmp(row[column], text) == 0) {
            return row[1];
        }
        at += strlen(row[0]) + strlen(row[1]) + 2;
    }
    return NULL;
}

/* An asset without a name takes its file's, so a copy keeps that, in a subfolder if it must. */
static bool name_copy(struct writer *writer, const char *source, struct buf *name,
                      struct buf *target, struct error *error) {
    writer->count++;
    buf_printf(name, "%s/%s", writer->assets_name, base_name(source));
    if (find_copy(writer, 1, buf_text(name))) {
        buf_clear(name);
        buf_printf(name, "%s/%d/%s", writer->assets_name, writer->count, base_name(source));
    }
    buf_put(&writer->copies, source, strlen(source) + 1);
    buf_put(&writer->copies, buf_text(name), name->size + 1);
    put_folder(target, writer->path);
    buf_puts(target, buf_text(name));
    if (!buf_check(&writer->copies, error) || !buf_check(target, error)) {
        return false;
    }
    return file_make_parents(buf_text(target), error);
}

static bool copy_asset(struct writer *writer, const char *source, struct buf *name,
                       struct error *error) {
    const char *earlier = find_copy(writer, 0, source);
    if (earlier) {
        buf_puts(name, earlier);
        return true;
    }
    struct buf target = {0};
    struct buf bytes = {0};
    bool ok = name_copy(writer, source, name, &target, error);
    if (ok && !file_is_same(source, buf_text(&target))) {
        ok = file_read(source, INT_MAX, &bytes, error) &&
             file_write(buf_text(&target), bytes.data, bytes.size, error);
    }
    buf_free(&target);
    buf_free(&bytes);
    return ok;
}

static bool write_attached(struct writer *writer, struct xml *model, struct buf *name,
                           struct error *error);

/* Gives `name` the new value of an attribute that names `given`, or leaves it empty. */
static bool place_asset(struct writer *writer, struct xml *element, const char *given,
                        struct buf *name, struct error *error) {
    if (element->child && element->child->kind == XML_FILE) {
        return write_attached(writer, element->child, name, error);
    }
    const char *folder = "";
    if (!xml_is(element, "model")) {
        struct asset_folders *folders = &writer->folders;
        folder = buf_text(xml_is(element, "texture") ? &folders->textures : &folders->meshes);
        given = folders->strips_paths ? base_name(given) : given;
    }
    struct buf found = {0};
    char source[PATH_MAX];
    bool stays =
        writer->placing == PLACING_KEEP && find_beside(&found, writer->path, folder, given);
    /* What is no file is left for MuJoCo, which may have a provider for it. */
    bool moves = !stays && find_file(&found, element, folder, given);
    /* Only the folder is resolved, since a link's own name is the asset's. */
    size_t folder_size = (size_t)(base_name(buf_text(&found)) - buf_text(&found));
    snprintf(source, sizeof source, "%.*s.", (int)folder_size, buf_text(&found));
    char *whole_folder = moves ? realpath(source, NULL) : NULL;
    bool ok = true;
    if (whole_folder) {
        snprintf(source, sizeof source, "%s/%s", whole_folder, base_name(buf_text(&found)));
        if (writer->placing == PLACING_COPY) {
            ok = copy_asset(writer, source, name, error);
        } else {
            buf_puts(name, source);
        }
    }
    free(whole_folder);
    buf_free(&found);
    return ok;
}

static bool place_assets(struct writer *writer, struct xml *element, struct error *error) {
    static const char *const attributes[] = {"file",     "fileright", "fileleft", "fileup",
                                             "filedown", "filefront", "fileback"};
    struct buf given = {0};
    struct buf name = {0};
    bool ok = true;
    for (size_t i = 0; ok && element->kind == XML_ELEMENT && i < COUNT_OF(attributes); i++) {
        buf_clear(&name);
        if (get_path(element, attributes[i], &given) && given.size > 0) {
            ok = place_asset(writer, element, buf_text(&given), &name, error);
        }
        if (ok && name.size > 0) {
            xml_set(element, attributes[i], buf_text(&name));
        }
    }
    buf_free(&given);
    buf_free(&name);
    for (struct xml *child = element->child; ok && child; child = child->next) {
        if (child->kind != XML_FILE) {
            ok = place_assets(writer, child, error);
        }
    }
    return ok;
}

static bool write_model(struct writer *writer, struct xml *model, struct error *error) {
    struct buf text = {0};
    take_asset_folders(model, &writer->folders, writer->placing != PLACING_KEEP);
    bool ok = place_assets(writer, model, error);
    if (ok) {
        xml_put(&text, model);
        ok = buf_check(&text, error) && file_write(writer->path, text.data, text.size, error);
    }
    buf_free(&text);
    buf_free(&writer->folders.meshes);
    buf_free(&writer->folders.textures);
    buf_free(&writer->copies);
    return ok;
}

/* It may have been edited, so it is written anew, in a folder of its own with its own assets. */
static bool write_attached(struct writer *writer, struct xml *model, struct buf *name,
                           struct error *error) {
    struct buf path = {0};
    buf_printf(name, "%s/%d/%s", writer->assets_name, ++writer->count,
               base_name(buf_text(&model->path)));
    put_folder(&path, writer->path);
    buf_puts(&path, buf_text(name));
    struct writer inner = {.path = buf_text(&path), .assets_name = "assets"};
    inner.placing = writer->placing == PLACING_POINT ? PLACING_POINT : PLACING_COPY;
    bool ok = buf_check(&path, error) && file_make_parents(inner.path, error);
    if (ok && file_is_same(inner.path, buf_text(&model->path))) {
        ok = error_set(error, ERROR_BAD_FILE, "%s is part of the model, and would be replaced",
                       inner.path);
    }
    if (ok) {
        ok = write_model(&inner, model, error);
    }
    buf_free(&path);
    return ok;
}

static bool share_folder(const char *a, const char *b) {
    struct buf folders[2] = {0};
    put_folder(&folders[0], a);
    put_folder(&folders[1], b);
    buf_puts(&folders[0], ".");
    buf_puts(&folders[1], ".");
    bool same = file_is_same(buf_text(&folders[0]), buf_text(&folders[1]));
    buf_free(&folders[0]);
    buf_free(&folders[1]);
    return same;
}

bool mjcf_write(struct xml *mjcf, const char *path, const char *assets_name, struct error *error) {
    struct writer writer = {.path = path, .assets_name = assets_name};
    writer.placing = share_folder(buf_text(&mjcf->path), path) ? PLACING_KEEP : PLACING_COPY;
    return write_model(&writer, mjcf, error);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

bool mjcf_compile(struct xml *mjcf, const struct loader *loader, struct loaded_model *out,
                  struct error *error) {
    *out = (struct loaded_model){0};
    const char *temporary = getenv("TMPDIR");
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/simhealth-XXXXXX",
             temporary && temporary[0] ? temporary : "/tmp");
    if (!mkdtemp(folder)) {
        return error_set(error, ERROR_BAD_FILE, "cannot make %s: %s", folder, strerror(errno));
    }
    struct buf path = {0};
    buf_printf(&path, "%s/model.xml", folder);
    struct writer writer = {buf_text(&path), "assets", .placing = PLACING_POINT};
    bool ok = write_model(&writer, mjcf, error);
    if (ok) {
        ok = loader_read_file(loader, writer.path, out, error);
    }
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    buf_free(&path);
    return ok;
}
