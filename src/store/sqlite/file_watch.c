#include "store/sqlite/file_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCHEMA_COOKIE_AT 40

static const char *file_path(const struct db *db) {
    return sqlite3_db_filename(db->handle, "main");
}

static const char *log_path(const struct db *db) {
    return sqlite3_filename_wal(file_path(db));
}

static uint32_t read_cookie(int fd) {
    uint32_t cookie = 0;
    return pread(fd, &cookie, sizeof cookie, SCHEMA_COOKIE_AT) < 0 ? 0 : cookie;
}

bool file_watch_begin(struct file_watch *watch, struct db *db, int file_fd, struct error *error) {
    /* SQLite holds no lock on the log, so closing this descriptor drops none. */
    *watch =
        (struct file_watch){.file_fd = file_fd, .log_fd = open(log_path(db), O_RDWR | O_CLOEXEC)};
    if (watch->log_fd < 0) {
        return error_set(error, ERROR_BAD_FILE, "cannot open its log: %s", strerror(errno));
    }
    file_watch_accept(watch);
    return true;
}

void file_watch_accept(struct file_watch *watch) {
    struct stat status;
    watch->size_bytes = fstat(watch->file_fd, &status) == 0 ? status.st_size : 0;
    watch->schema_cookie = read_cookie(watch->file_fd);
}

/* What has become of the open file's name, or NULL if it still has it, or that cannot be told. */
static const char *fate_of(int fd, const char *path) {
    struct stat open;
    struct stat named;
    if (stat(path, &named) != 0) {
        return errno == ENOENT || errno == ENOTDIR ? "removed" : NULL;
    }
    if (fstat(fd, &open) == 0 && (open.st_dev != named.st_dev || open.st_ino != named.st_ino)) {
        return "replaced";
    }
    return NULL;
}

static bool was_overwritten(const struct file_watch *watch) {
    struct stat status;
    uint32_t cookie = 0;
    if (fstat(watch->file_fd, &status) != 0 ||
        pread(watch->file_fd, &cookie, sizeof cookie, SCHEMA_COOKIE_AT) < 0) {
        return false;
    }
    return status.st_size < watch->size_bytes || cookie != watch->schema_cookie;
}

static bool empty_log(const struct db *db) {
    return sqlite3_wal_checkpoint_v2(db->handle, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL) ==
           SQLITE_OK;
}

/* SQLite would apply the log to any file that it finds under the store's name, and ruin that. */
static void take_log_away(const struct file_watch *watch, const struct db *db, bool is_empty) {
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    if (fate_of(watch->log_fd, log_path(db))) {
        return;
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s-orphaned", log_path(db));
    if (is_empty) {
        unlink(log_path(db));
    } else {
        rename(log_path(db), path);
    }
    snprintf(path, sizeof path, "%s-shm", file_path(db));
    unlink(path);
}

bool file_watch_check(struct file_watch *watch, struct db *db) {
    if (watch->loss.code) {
        return false;
    }
    const char *fate = fate_of(watch->file_fd, file_path(db));
    if (fate) {
        /* If the file was only moved, this makes it whole where it is now. */
        take_log_away(watch, db, empty_log(db));
        return error_set(&watch->loss, ERROR_STORE_FAILING,
                         "the database file was %s while in use; save what it held with "
                         "`simhealth backup` before you stop the daemon",
                         fate);
    }
    if (was_overwritten(watch)) {
        watch->is_overwritten = true;
        take_log_away(watch, db, false);
        return error_set(&watch->loss, ERROR_STORE_FAILING,
                         "the database file was overwritten or replaced while in use; stop the "
                         "daemon, and check the file with `simhealth verify`");
    }
    fate = fate_of(watch->log_fd, log_path(db));
    if (fate) {
        return error_set(&watch->loss, ERROR_STORE_FAILING,
                         "the database's write-ahead log was %s while in use; %srestart the daemon",
                         fate,
                         empty_log(db) ? "nothing is lost; " : "run `simhealth backup`, then ");
    }
    return true;
}

void file_watch_end(struct file_watch *watch) {
    if (watch->log_fd >= 0) {
        close(watch->log_fd);
    }
}
