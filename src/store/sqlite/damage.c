#include "store/sqlite/damage.h"

#include "base/clock.h"
#include "store/tables/run_table.h"

#include <stdio.h>

#define ADVICE "see `simhealth verify` and `simhealth repair`"

bool error_is_damage(const struct error *error) {
    return error->code == ERROR_CORRUPT || error->code == ERROR_BAD_STATE ||
           error->code == ERROR_BAD_POLICY;
}

/* Hold the mutex. */
static struct damage_row *find(const struct sqlite_store *store, int64_t key) {
    struct damage_row *notes = (struct damage_row *)store->damage.data;
    for (size_t i = 0; i < store->damage.size / sizeof *notes; i++) {
        if (notes[i].run_key == key) {
            return &notes[i];
        }
    }
    return NULL;
}

/* False if it is known already. Without memory it is not kept, and so is met again. */
static bool add(struct sqlite_store *store, const struct damage_row *note) {
    pthread_mutex_lock(&store->mutex);
    struct damage_row *known = find(store, note->run_key);
    bool is_new = !known || (note->is_set_aside && !known->is_set_aside);
    if (known && is_new) {
        *known = *note;
    } else if (is_new && buf_try_reserve(&store->damage, sizeof *note)) {
        buf_put(&store->damage, note, sizeof *note);
    }
    store->has_unsaved_damage |= is_new;
    pthread_mutex_unlock(&store->mutex);
    return is_new;
}

static struct damage_row make_note(int64_t key, const char *id, const char *cause) {
    struct damage_row note = {.run_key = key, .found_us = clock_wall_us()};
    snprintf(note.run, sizeof note.run, "%s", id && key ? id : "");
    snprintf(note.cause, sizeof note.cause, "%.*s", (int)sizeof note.cause - 1, cause);
    return note;
}

static void add_and_log(struct sqlite_store *store, const struct damage_row *note) {
    if (!add(store, note)) {
        return;
    }
    if (*note->run) {
        store_warn(&store->options, "%s run=%s: %s; delete it, or " ADVICE,
                   note->is_set_aside ? "set aside the damaged" : "found damage in", note->run,
                   note->cause);
    } else {
        store_warn(&store->options, "the store is damaged: %s; " ADVICE, note->cause);
    }
}

void damage_note(struct sqlite_store *store, int64_t key, const char *id,
                 const struct error *cause) {
    struct damage_row note = make_note(key, id, cause->message);
    add_and_log(store, &note);
}

void damage_set_aside(struct sqlite_store *store, int64_t key, const char *id,
                      struct error *cause) {
    struct damage_row note = make_note(key, id, cause->message);
    note.is_set_aside = key != 0;
    add_and_log(store, &note);
    if (!id) {
        return;
    }
    error_set(cause, ERROR_RUN_DAMAGED,
              "run %s is set aside, because the daemon's store is damaged (%s); %s", id, note.cause,
              key ? "open a new run, or have the store repaired" : "have the store repaired");
    store_refuse_journals(store, id, cause);
}

bool damage_find(struct sqlite_store *store, int64_t key, struct damage_row *out) {
    pthread_mutex_lock(&store->mutex);
    const struct damage_row *note = find(store, key);
    if (note) {
        *out = *note;
    }
    pthread_mutex_unlock(&store->mutex);
    return note != NULL;
}

bool damage_is_set_aside(struct sqlite_store *store, int64_t key) {
    struct damage_row note;
    return damage_find(store, key, &note) && note.is_set_aside;
}

static bool drop(struct sqlite_store *store, int64_t key) {
    struct damage_row *note = find(store, key);
    if (note) {
        store->damage.size -= sizeof *note;
        memmove(note, store->damage.data + store->damage.size, sizeof *note);
        store->has_unsaved_damage = true;
    }
    return note != NULL;
}

void damage_forget(struct sqlite_store *store, int64_t key) {
    pthread_mutex_lock(&store->mutex);
    /* What was no known run's may have been this one's. If not, it will be met again. */
    if (drop(store, key)) {
        drop(store, 0);
    }
    pthread_mutex_unlock(&store->mutex);
}

void damage_load(struct sqlite_store *store) {
    struct rows rows = db_query(&store->writer, "SELECT run, id, cause, found_us"
                                                " FROM damage JOIN runs ON key = run"
                                                " WHERE cause NOT NULL");
    while (rows_next(rows)) {
        struct damage_row note =
            make_note(rows_integer(rows, 0), rows_text(rows, 1), rows_text(rows, 2));
        note.found_us = rows_integer(rows, 3);
        add_and_log(store, &note);
    }
    struct error error;
    if (!db_end(&store->writer, &error) && error_is_damage(&error)) {
        damage_note(store, 0, NULL, &error);
    }
    store->has_unsaved_damage = false;
}

struct buf damage_list(struct store *interface) {
    struct sqlite_store *store = sqlite_store_of(interface);
    struct buf notes = {0};
    pthread_mutex_lock(&store->mutex);
    buf_put(&notes, store->damage.data, store->damage.size);
    pthread_mutex_unlock(&store->mutex);
    return notes;
}

void damage_save(struct sqlite_store *store) {
    pthread_mutex_lock(&store->mutex);
    bool is_due = store->has_unsaved_damage;
    store->has_unsaved_damage = false;
    pthread_mutex_unlock(&store->mutex);
    if (!is_due || store->watch.loss.code) {
        return;
    }
    struct db *db = &store->writer;
    struct buf list = damage_list(&store->interface);
    const struct damage_row *notes = (const struct damage_row *)list.data;
    db_run(db, "BEGIN IMMEDIATE");
    db_run(db, "DELETE FROM damage");
    for (size_t i = 0; i < list.size / sizeof *notes; i++) {
        if (notes[i].run_key) {
            db_run(db, "INSERT INTO damage VALUES (?, ?, ?)", DB_INT(notes[i].run_key),
                   DB_INT(notes[i].found_us), DB_TEXT(notes[i].cause));
        }
        if (notes[i].is_set_aside) {
            db_run(db, "UPDATE progress SET state = ? WHERE run = ? AND state = ?",
                   DB_INT(RUN_DISCONNECTED), DB_INT(notes[i].run_key), DB_INT(RUN_LIVE));
        }
    }
    /* The notes in memory are what counts, so a failure here is not worth a second report. */
    struct error ignored;
    db_end(db, &ignored);
    buf_free(&list);
}

bool damage_excuse(struct snapshot *snapshot, const struct run_row *run, struct damage_row *out) {
    struct sqlite_store *store = ((struct reader *)snapshot)->store;
    if (error_is_damage(snapshot->error)) {
        damage_note(store, run->key, run->id, snapshot->error);
        snapshot->error->code = ERROR_NONE;
    } else if (run->is_unreadable) {
        damage_note(store, run->key, run->id, &(struct error){.message = RUN_UNREADABLE});
    }
    return damage_find(store, run->key, out);
}
