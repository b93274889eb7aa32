/* An episode's clips: their list, with links, and one of them as glTF. */
#include "api/views/views.h"
#include "clip/clip.h"

#include <inttypes.h>

/* The failure's is first, and then each flag's. */
#define CLIP_SLOTS (1 + FLAG_COUNT)

/* The slot of the meshes and shapes that clips use unless they have their own. */
#define SHARED CLIP_SLOTS

/* A row's name is NULL if there is no such attachment. */
struct clip_rows {
    struct attachment_row meshes[CLIP_SLOTS + 1];
    struct attachment_row shapes[CLIP_SLOTS + 1];
    struct attachment_row steps[CLIP_SLOTS];
};

/* Of those in `rows`, the one for a name that is `stem`, alone or with an ending; or NULL. */
static struct attachment_row *row_named(struct attachment_row *rows, const char *name,
                                        const char *stem, size_t slot_of_stem) {
    if (strncmp(name, stem, strlen(stem)) != 0) {
        return NULL;
    }
    const char *ending = name + strlen(stem);
    enum flag flag;
    if (!*ending) {
        return &rows[slot_of_stem];
    }
    if (slot_of_stem == SHARED && strcmp(ending, "." CLIP_OF_FAILURE_NAME) == 0) {
        return &rows[0];
    }
    return *ending == '.' && flag_parse(ending + 1, &flag) ? &rows[1 + flag] : NULL;
}

static void sort_row(void *context, const struct attachment_row *attachment) {
    struct clip_rows *rows = context;
    struct attachment_row *found[] = {
        row_named(rows->meshes, attachment->name, CLIP_MESHES_NAME, SHARED),
        row_named(rows->shapes, attachment->name, CLIP_SHAPES_NAME, SHARED),
        row_named(rows->steps, attachment->name, CLIP_STEPS_NAME, 0),
    };
    for (size_t i = 0; i < COUNT_OF(found); i++) {
        if (found[i]) {
            *found[i] = *attachment;
            found[i]->name = ""; /* the store's own goes stale */
        }
    }
}

static const struct attachment_row *own_or_shared(const struct attachment_row *rows, size_t slot) {
    return rows[slot].name ? &rows[slot] : &rows[SHARED];
}

static void find_rows(struct view *view, int64_t episode, struct clip_rows *rows) {
    *rows = (struct clip_rows){0};
    view->ops->attachments(view->snapshot, &view->run, view->query->world, episode, rows, sort_row);
}

/* CLIP_SLOTS if the episode has no clip. */
static size_t first_slot(const struct clip_rows *rows) {
    size_t slot = 0;
    while (slot < CLIP_SLOTS && !rows->steps[slot].name) {
        slot++;
    }
    return slot;
}

/* A clip is stored only if all that it needs is. */
static enum attachment_state state_of(const struct clip_rows *rows, size_t slot) {
    const struct attachment_row *shapes = own_or_shared(rows->shapes, slot);
    const struct attachment_row *needed[] = {&rows->steps[slot], own_or_shared(rows->meshes, slot),
                                             shapes};
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        if (needed[i]->name && needed[i]->state != ATTACHMENT_STORED) {
            return needed[i]->state;
        }
    }
    return shapes->name ? ATTACHMENT_STORED : ATTACHMENT_INCOMPLETE;
}

void put_clips(struct view *view, uint64_t episode) {
    struct buf *out = view->out;
    struct clip_rows rows;
    find_rows(view, (int64_t)episode, &rows);
    if (first_slot(&rows) == CLIP_SLOTS) {
        return;
    }
    json_begin_array(out, "clips");
    for (size_t slot = 0; slot < CLIP_SLOTS; slot++) {
        if (!rows.steps[slot].name) {
            continue;
        }
        const char *flag = slot > 0 ? flag_names[slot - 1] : NULL;
        enum attachment_state state = state_of(&rows, slot);
        struct buf url = {0};
        buf_printf(&url, "/v1/runs/%s/worlds/%" PRId64 "/incident.glb?episode=%" PRIu64,
                   view->run.id, view->query->world, episode);
        if (flag) {
            buf_printf(&url, "&flag=%s", flag);
        }
        json_begin_object(out, NULL);
        json_put_string(out, "flag", flag);
        json_put_string(out, "state", attachment_state_names[state]);
        json_put_string(out, "url", state == ATTACHMENT_STORED ? buf_text(&url) : NULL);
        json_end_object(out);
        out->failed |= url.failed;
        buf_free(&url);
    }
    json_end_array(out);
}

static void load(struct view *view, const struct attachment_row *row, struct buf *out) {
    if (row->size > CLIP_MAX_BYTES) {
        view_fail(view, ERROR_BAD_CLIP, "the clip takes more than %zu MiB", CLIP_MAX_BYTES >> 20);
        return;
    }
    while (out->size < row->size) {
        struct cursor piece = view->ops->content(view->snapshot, row->content, out->size);
        buf_put(out, piece.at, piece.left);
        if (out->failed) {
            view_fail(view, ERROR_NO_MEMORY, "there is no memory for the clip");
        }
        if (piece.left == 0 || out->failed) {
            return;
        }
    }
}

static void load_files(struct view *view, struct clip_files *files) {
    const struct query *query = view->query;
    struct clip_rows rows;
    find_rows(view, query->episode, &rows);
    bool is_any = query->flag == STORE_ANY;
    size_t slot = is_any ? first_slot(&rows) : 1 + (size_t)query->flag;
    if (slot == CLIP_SLOTS || !rows.steps[slot].name) {
        view_fail(view, ERROR_NOT_FOUND,
                  "episode %" PRId64 " of world %" PRId64 " of run \"%s\" has no clip%s%s",
                  query->episode, query->world, view->run.id, is_any ? "" : " of ",
                  is_any ? "" : flag_names[query->flag]);
    } else if (state_of(&rows, slot) != ATTACHMENT_STORED) {
        view_fail(view, ERROR_NOT_FOUND, "the clip is not stored: %s",
                  attachment_state_names[state_of(&rows, slot)]);
    } else {
        load(view, own_or_shared(rows.meshes, slot), &files->meshes);
        load(view, own_or_shared(rows.shapes, slot), &files->shapes);
        load(view, &rows.steps[slot], &files->steps);
    }
}

bool clip_find_glb(struct store *store, const struct query *query, struct buf *out,
                   struct error *error) {
    struct view view;
    struct clip_files files = {0};
    view_begin(&view, store, READER_FOR_HTTP, query, NULL);
    if (view_find_run(&view)) {
        load_files(&view, &files);
    }
    bool ok = view_end(&view, error);
    if (ok) {
        ok = clip_to_glb(&files, out, error);
    }
    buf_free(&files.meshes);
    buf_free(&files.shapes);
    buf_free(&files.steps);
    return ok;
}
