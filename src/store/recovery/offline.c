#include "store/recovery/offline.h"

#include "store/sqlite/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define STEPS_BETWEEN_ASKS 1000

/* The size of the file that SQLite keeps beside the store under that suffix, or 0. */
static uint64_t size_beside(const struct old_file *source, const char *suffix) {
    char path[PATH_MAX + 16];
    struct stat status;
    snprintf(path, sizeof path, "%s%s", source->path, suffix);
    return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

bool old_file_open(struct old_file *source, const char *path, enum old_file_use use,
                   struct error *error) {
    *source = (struct old_file){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat status;
    if (source->fd < 0 || fstat(source->fd, &status) != 0 || !realpath(path, source->path)) {
        return error_set(error, ERROR_BAD_FILE, "%s", strerror(errno));
    }
    if (!S_ISREG(status.st_mode)) {
        return error_set(error, ERROR_FOREIGN_FILE, "it is not a regular file");
    }
    source->is_live =
        flock(source->fd, (use == OLD_FILE_ALONE ? LOCK_EX : LOCK_SH) | LOCK_NB) != 0 &&
        errno == EWOULDBLOCK;
    if (source->is_live && use != OLD_FILE_ANY) {
        return error_set(error, ERROR_IN_USE, "it is in use; stop simhealthd first");
    }
    if (!source->is_live && size_beside(source, "-journal") > 0) {
        return error_set(error, ERROR_BAD_FILE,
                         "its setup or upgrade was cut short; start simhealthd on it once");
    }
    source->size_bytes = (uint64_t)status.st_size + size_beside(source, "-wal");
    return store_file_check_log(source->fd, source->path, error) &&
           raw_open(&source->raw, source->fd, source->path, error);
}

bool old_file_connect(struct old_file *source, struct error *error) {
    struct db *db = &source->db;
    if (source->is_live) {
        return store_file_open_reader(db, source->path, NULL, error);
    }
    struct buf uri = {0};
    buf_puts(&uri, "file:");
    for (const char *at = source->path; *at; at++) {
        buf_printf(&uri, strchr("%?#", *at) ? "%%%02x" : "%c", *at);
    }
    /* Either way SQLite takes no lock, and so has no use for a -shm file. */
    bool has_log = size_beside(source, "-wal") > 0;
    buf_puts(&uri, has_log ? "?vfs=unix-none" : "?immutable=1");
    const char *text = buf_text(&uri);
    bool ok = buf_check(&uri, error) &&
              db_open(db, text, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL, error);
    buf_free(&uri);
    if (!ok) {
        return false;
    }
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    db_exec(db, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY");
    return db_end(db, error);
}

void old_file_close(struct old_file *source) {
    db_close(&source->db);
    raw_close(&source->raw);
    if (source->fd >= 0) {
        close(source->fd);
    }
}

static bool fail_to_write(const char *path, struct error *error) {
    return error_set(error, ERROR_BAD_FILE, "cannot write %s: %s", path, strerror(errno));
}

bool partial_create(char partial[PATH_MAX], const char *out, const struct old_file *source,
                    struct error *error) {
    /* SQLite gives its own meaning to a name that starts with "file:". */
    snprintf(partial, PATH_MAX, "%s%s.partial-XXXXXX", *out == '/' ? "" : "./", out);
    int fd = mkostemp(partial, O_CLOEXEC);
    if (fd < 0) {
        return fail_to_write(out, error);
    }
    /* When root does the work, the daemon's own user must still be able to open the result. */
    struct stat like;
    bool ok = fstat(source->fd, &like) == 0;
    if (ok && geteuid() == 0 && fchown(fd, like.st_uid, like.st_gid) != 0) {
        like.st_mode &= S_IRWXU;
    }
    if (ok) {
        fchmod(fd, (like.st_mode & 0666) | S_IRUSR | S_IWUSR);
    }
    close(fd);
    return true;
}

void partial_remove(const char *partial) {
    char journal[PATH_MAX + 16];
    snprintf(journal, sizeof journal, "%s-journal", partial);
    unlink(journal);
    unlink(partial);
}

bool partial_open(struct db *db, const char *partial, struct error *error) {
    if (!db_open(db, partial, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, NULL, error)) {
        return false;
    }
    char settings[192];
    snprintf(settings, sizeof settings,
             "PRAGMA page_size = %d; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
             "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -16384; PRAGMA secure_delete = ON",
             STORE_PAGE_BYTES);
    db_exec(db, settings);
    return db_end(db, error);
}

bool partial_verify(const char *partial, struct store_report *report, struct error *error) {
    struct store_report found = {.should_stop = report->should_stop, .context = report->context};
    bool ok = store_verify(partial, &found, error);
    const struct store_problem *first = (const struct store_problem *)found.problems.data;
    if (ok && first && *first->run) {
        ok = error_set(error, ERROR_CORRUPT, "run \"%s\": %s", first->run, first->what);
    } else if (ok && first) {
        ok = error_set(error, ERROR_CORRUPT, "%s", first->what);
    }
    report->runs = found.runs;
    report->episodes = found.episodes;
    report->size_bytes = found.size_bytes;
    if (first) {
        buf_free(&report->problems);
        report->problems = found.problems;
    }
    return ok;
}

static bool sync_path(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    bool ok = fsync(fd) == 0;
    close(fd);
    return ok;
}

bool partial_publish(const char *partial, const char *out, struct error *error) {
    if (!sync_path(partial) || rename(partial, out) != 0) {
        return fail_to_write(out, error);
    }
    /* Not every file system can sync a folder, and the file is whole either way. */
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", out);
    sync_path(dirname(folder));
    return true;
}

void report_watch(const struct store_report *report, struct db *db) {
    sqlite3_progress_handler(db->handle, STEPS_BETWEEN_ASKS, report->should_stop, report->context);
}

void report_problem(struct store_report *report, const char *run, const char *format, ...) {
    struct store_problem problem = {0};
    snprintf(problem.run, sizeof problem.run, "%s", run ? run : "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem.what, sizeof problem.what, format, arguments);
    va_end(arguments);
    buf_put(&report->problems, &problem, sizeof problem);
}
