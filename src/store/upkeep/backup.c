#include "store/upkeep/backup.h"

#include "store/recovery/offline.h"
#include "store/sqlite/damage.h"
#include "store/sqlite/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define FOLDER_SUFFIX "-unfinished-backup"
#define PAGES_FILE "pages"
#define RESULT_FILE "result"

struct path {
    char text[PATH_MAX + 16];
};

static struct path path_of(const struct backup *backup, const char *name) {
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s", backup->folder, name);
    return path;
}

static bool fail_with_errno(struct error *error) {
    return error_set(error, ERROR_STORE_FAILING, "%s", strerror(errno));
}

void backup_free(struct backup *backup) {
    assert(!backup->progress);
    db_close(&backup->copy);
    if (*backup->folder) {
        unlink(path_of(backup, PAGES_FILE).text);
        partial_remove(path_of(backup, RESULT_FILE).text);
        rmdir(backup->folder);
    }
}

void backup_remove_leftovers(const char *store_path) {
    struct backup backup = {0};
    snprintf(backup.folder, sizeof backup.folder, "%s" FOLDER_SUFFIX, store_path);
    backup_free(&backup);
}

/* Beside the store; or among the temporary files, if the store's own folder has been removed. */
static bool make_folder(struct backup *backup, const char *store_path, struct error *error) {
    snprintf(backup->folder, sizeof backup->folder, "%s" FOLDER_SUFFIX, store_path);
    if (mkdir(backup->folder, 0700) == 0) {
        return true;
    }
    if (errno == ENOENT) {
        const char *temporary = getenv("TMPDIR");
        snprintf(backup->folder, sizeof backup->folder, "%s/simhealth" FOLDER_SUFFIX "-XXXXXX",
                 temporary && *temporary == '/' ? temporary : "/tmp");
        if (mkdtemp(backup->folder)) {
            return true;
        }
    }
    *backup->folder = '\0';
    return fail_with_errno(error);
}

/* The copies must not take the space that commits need. */
static bool check_room(const struct backup *backup, struct db *source, struct error *error) {
    uint64_t needed = store_file_bytes(source) + store_file_used_bytes(source);
    struct statvfs disk;
    if (!db_end(source, error)) {
        return false;
    }
    if (statvfs(backup->folder, &disk) != 0) {
        return fail_with_errno(error);
    }
    needed += smaller(needed, (uint64_t)4 * STORE_WAL_BYTES);
    uint64_t available = (uint64_t)disk.f_bavail * disk.f_frsize;
    if (available < needed) {
        return error_set(error, ERROR_NO_SPACE,
                         "it needs %" PRIu64 " MiB beside the database, and %" PRIu64
                         " MiB are free",
                         (needed >> 20) + 1, available >> 20);
    }
    return true;
}

bool backup_begin(struct backup *backup, struct db *source, struct error *error) {
    if (!make_folder(backup, sqlite3_db_filename(source->handle, "main"), error) ||
        !check_room(backup, source, error) ||
        !partial_open(&backup->copy, path_of(backup, PAGES_FILE).text, error)) {
        return false;
    }
    sqlite3 *copy = backup->copy.handle;
    backup->progress = sqlite3_backup_init(copy, "main", source->handle, "main");
    if (!backup->progress) {
        return db_explain(copy, sqlite3_errcode(copy), error);
    }
    return true;
}

bool backup_step(struct backup *backup, int pages, bool *done, struct error *error) {
    assert(backup->progress);
    int code = sqlite3_backup_step(backup->progress, pages);
    *done = code == SQLITE_DONE;
    if (code != SQLITE_DONE && code != SQLITE_OK) {
        return db_explain(NULL, code, error);
    }
    return true;
}

void backup_end(struct backup *backup) {
    sqlite3_backup_finish(backup->progress);
    backup->progress = NULL;
    db_close(&backup->copy);
}

/* The copy came with the store's header, which would have SQLite start a log for it. */
static bool reopen_copy(struct backup *backup, struct error *error) {
    struct path path = path_of(backup, PAGES_FILE);
    int fd = open(path.text, O_WRONLY | O_CLOEXEC);
    if (fd < 0) {
        return fail_with_errno(error);
    }
    bool ok = pwrite(fd, "\1\1", 2, STORE_JOURNAL_KIND_AT) == 2 || fail_with_errno(error);
    close(fd);
    return ok && partial_open(&backup->copy, path.text, error);
}

static int is_shutting_down(void *store) {
    return ((struct sqlite_store *)store)->refusing_requests;
}

static void note_damage(struct backup *backup, struct sqlite_store *store,
                        const struct store_report *report, const struct error *error) {
    const struct store_problem *problems = (const struct store_problem *)report->problems.data;
    if (!problems) {
        damage_note(store, 0, NULL, error);
        return;
    }
    for (size_t i = 0; i < report->problems.size / sizeof *problems; i++) {
        struct error cause;
        error_set(&cause, ERROR_CORRUPT, "%s", problems[i].what);
        int64_t key = db_integer(&backup->copy, "SELECT key FROM runs WHERE id = ?",
                                 DB_TEXT(problems[i].run));
        damage_note(store, key, problems[i].run, &cause);
    }
}

int backup_finish(struct backup *backup, struct sqlite_store *store, uint64_t *size,
                  struct error *error) {
    struct store_report report = {.should_stop = is_shutting_down, .context = store};
    struct path result = path_of(backup, RESULT_FILE);
    bool dropped;
    int fd = -1;
    if (reopen_copy(backup, error) && partial_drop_deleted(&backup->copy, &dropped, error) &&
        partial_fill_compactly(result.text, &backup->copy, &report, error)) {
        *size = report.size_bytes;
        fd = open(result.text, O_RDONLY | O_CLOEXEC);
        if (fd < 0) {
            fail_with_errno(error);
        }
    } else if (error_is_damage(error)) {
        note_damage(backup, store, &report, error);
        error_set(error, ERROR_CORRUPT,
                  "the store is damaged: %s; stop the daemon and run `simhealth repair`",
                  error->message);
    } else if (store->refusing_requests) {
        error_set(error, ERROR_SHUTTING_DOWN, "the daemon is shutting down");
    }
    buf_free(&report.problems);
    return fd;
}
