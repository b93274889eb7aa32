#include "cli/net/post_state.h"

#include "base/file.h"
#include "base/json.h"
#include "base/table.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_KINDS 20000
#define MOST_FILE_BYTES (1U << 20)

/* It makes the folders as far as it can; saving reports one that is missing. */
static bool put_usual_path(struct buf *path, const char *purpose, struct error *error) {
    const char *folder = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    if (folder && *folder) {
        buf_puts(path, folder);
    } else if (home && *home) {
        buf_printf(path, "%s/.local/state", home);
    } else {
        return error_set(error, ERROR_BAD_USAGE, "HOME is not set, so --post needs --cursor-file");
    }
    buf_printf(path, "/simhealth/post-%016" PRIx64 ".json", hash_bytes(purpose, strlen(purpose)));
    if (!buf_check(path, error)) {
        return false;
    }
    char *text = (char *)buf_text(path);
    for (char *slash = strchr(text + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(text, 0700);
        *slash = '/';
    }
    return true;
}

static bool parse(struct post_state *state, struct buf *text, struct error *error) {
    cJSON *root = json_parse(buf_text(text), text->size, error);
    const cJSON *posted = json_get(root, "posted");
    state->cursor = json_get_number(root, "cursor");
    bool ok = state->cursor >= 0 && state->cursor < 0x1p53 && cJSON_IsArray(posted);
    const cJSON *kind = NULL;
    cJSON_ArrayForEach(kind, posted) {
        if (cJSON_IsString(kind)) {
            post_state_add(state, strtoull(kind->valuestring, NULL, 16));
        }
    }
    cJSON_Delete(root);
    if (!ok) {
        return error_set(error, ERROR_BAD_FILE,
                         "%s is not a cursor file of simhealth's; remove it, or name another",
                         buf_text(&state->path));
    }
    return true;
}

bool post_state_load(struct post_state *state, const char *path, const char *purpose,
                     struct error *error) {
    state->cursor = NAN;
    if (path) {
        buf_puts(&state->path, path);
    } else if (!put_usual_path(&state->path, purpose, error)) {
        return false;
    }
    path = buf_text(&state->path);
    struct stat file;
    if (stat(path, &file) != 0) {
        return buf_check(&state->path, error);
    }
    /* Saving would put a file in the place of a device, such as /dev/null. */
    if (!S_ISREG(file.st_mode)) {
        return error_set(error, ERROR_BAD_FILE, "%s is not a regular file (see --cursor-file)",
                         path);
    }
    struct buf text = {0};
    bool ok = file_read_text(path, MOST_FILE_BYTES, &text, error);
    if (ok && text.size > 0) {
        ok = parse(state, &text, error);
    }
    buf_free(&text);
    return ok;
}

static void put_json(struct buf *out, const struct post_state *state) {
    json_begin_object(out, NULL);
    json_put_number(out, "cursor", state->cursor);
    json_begin_array(out, "posted");
    for (size_t at = 0; at < state->posted.size; at += sizeof(uint64_t)) {
        char hex[17];
        snprintf(hex, sizeof hex, "%016" PRIx64, load_u64(state->posted.data + at));
        json_put_string(out, NULL, hex);
    }
    buf_puts(out, "]}\n");
}

static bool replace_file(const char *path, const char *partial, const struct buf *text) {
    FILE *file = fopen(partial, "we");
    if (!file) {
        return false;
    }
    bool written = fwrite(text->data, 1, text->size, file) == text->size && fflush(file) == 0 &&
                   fsync(fileno(file)) == 0;
    if (fclose(file) != 0 || !written) {
        return false;
    }
    return rename(partial, path) == 0;
}

bool post_state_save(const struct post_state *state, struct error *error) {
    const char *path = (const char *)state->path.data;
    struct buf text = {0};
    struct buf partial = {0};
    put_json(&text, state);
    buf_printf(&partial, "%s.partial", path);
    bool ok = true;
    if (text.failed || partial.failed || state->posted.failed) {
        ok = error_no_memory(error);
    } else if (!replace_file(path, buf_text(&partial), &text)) {
        ok =
            error_set(error, ERROR_BAD_FILE, "cannot keep the cursor in %s: %s (see --cursor-file)",
                      path, strerror(errno));
    }
    buf_free(&text);
    buf_free(&partial);
    return ok;
}

void post_state_free(struct post_state *state) {
    buf_free(&state->path);
    buf_free(&state->posted);
}

bool post_state_has(const struct post_state *state, uint64_t kind) {
    for (size_t at = state->posted.size; at > 0; at -= sizeof kind) {
        if (load_u64(state->posted.data + at - sizeof kind) == kind) {
            return true;
        }
    }
    return false;
}

void post_state_add(struct post_state *state, uint64_t kind) {
    if (state->posted.size >= MOST_KINDS * sizeof kind) {
        buf_drop_front(&state->posted, sizeof kind);
    }
    buf_put_u64(&state->posted, kind);
}
