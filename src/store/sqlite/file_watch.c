#include "store/sqlite/file_watch.h"

#include "store/sqlite/file.h"

#include <arpa/inet.h>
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

/* Or 0, if the file can no longer say. */
static int64_t ask(struct db *db, const char *pragma) {
    struct error ignored;
    int64_t value = db_integer(db, pragma);
    db_end(db, &ignored);
    return value;
}

bool file_watch_begin(struct file_watch *watch, struct db *db, int file_fd, struct error *error) {
    /* SQLite holds no lock on the log, so closing this descriptor drops none. */
    *watch =
        (struct file_watch){.file_fd = file_fd, .log_fd = open(log_path(db), O_RDWR | O_CLOEXEC)};
    if (watch->log_fd < 0) {
        return error_set(error, ERROR_BAD_FILE, "cannot open its log: %s", strerror(errno));
    }
    file_watch_accept(watch, db);
    return true;
}

struct look {
    int64_t size_bytes;
    uint32_t schema_cookie;
    bool keeps_log;
};

static bool look_at(int fd, struct look *out) {
    struct stat status;
    uint8_t header[SCHEMA_COOKIE_AT + 4] = {0};
    if (fstat(fd, &status) != 0 || pread(fd, header, sizeof header, 0) < 0) {
        return false;
    }
    *out = (struct look){.size_bytes = status.st_size,
                         .schema_cookie = ntohl(load_u32(header + SCHEMA_COOKIE_AT)),
                         .keeps_log = header[STORE_JOURNAL_KIND_AT] == 2};
    return true;
}

void file_watch_accept(struct file_watch *watch, struct db *db) {
    struct look file;
    if (look_at(watch->file_fd, &file)) {
        watch->size_bytes = file.size_bytes;
        watch->schema_cookie = file.schema_cookie;
    }
    watch->data_version = ask(db, "PRAGMA data_version");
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

static bool was_overwritten(const struct file_watch *watch, struct db *db) {
    struct look file;
    if (!look_at(watch->file_fd, &file)) {
        return false;
    }
    if (!file.keeps_log) {
        return true;
    }
    if (file.size_bytes >= watch->size_bytes && file.schema_cookie == watch->schema_cookie) {
        return false;
    }
    /* Another program may have changed the schema through SQLite, and made a checkpoint. */
    int64_t data_version = ask(db, "PRAGMA data_version");
    if (!data_version || data_version == watch->data_version) {
        return true;
    }
    return file.schema_cookie <= watch->schema_cookie ||
           file.schema_cookie > ask(db, "PRAGMA schema_version");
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
    if (was_overwritten(watch, db)) {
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
