#include "store/sqlite/file.h"

#include "store/upgrade/migrate.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Where in a SQLite file's header its application id is. */
#define APPLICATION_ID_AT 68
/* A larger file would hold up the start for too long, so only its small tables are checked. */
#define WHOLE_CHECK_BYTES (256 << 20)
/* How long a checkpoint waits for readers, and a reader for a lock. */
#define BUSY_TIMEOUT_MS 250
#define READER_BUSY_TIMEOUT_MS 5000

/* A power cut while a file is being created can leave it without a header. SQLite undoes that. */
static bool is_half_created(const char *path, const uint8_t *header) {
    char journal[PATH_MAX];
    snprintf(journal, sizeof journal, "%s-journal", path);
    return load_u64(header) == 0 && access(journal, F_OK) == 0;
}

bool store_file_check_log(int fd, const char *path, struct error *error) {
    uint8_t kind[2] = {0};
    char real[PATH_MAX];
    if (pread(fd, kind, sizeof kind, STORE_JOURNAL_KIND_AT) < 0 || memcmp(kind, "\1\1", 2) != 0 ||
        !realpath(path, real)) {
        return true;
    }
    char log_path[PATH_MAX + 8];
    struct stat status;
    snprintf(log_path, sizeof log_path, "%s-wal", real);
    if (stat(log_path, &status) != 0 || status.st_size == 0) {
        return true;
    }
    return error_set(error, ERROR_BAD_FILE,
                     "%s was left by another file of this name, and would ruin this one; move it "
                     "away",
                     strrchr(log_path, '/') + 1);
}

static bool check_header(int fd, const char *path, struct error *error) {
    static const char magic[] = "SQLite format 3";
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode)) {
        return error_set(error, ERROR_FOREIGN_FILE, "it is not a regular file");
    }
    uint8_t header[100] = {0};
    ssize_t size = pread(fd, header, sizeof header, 0);
    if (size < 0) {
        return error_set(error, ERROR_BAD_FILE, "cannot read it: %s", strerror(errno));
    }
    if (size == 0 || is_half_created(path, header)) {
        return true;
    }
    if (memcmp(header, magic, sizeof magic) != 0) {
        return error_set(error, ERROR_FOREIGN_FILE,
                         "it is not a simhealth database, or is corrupt");
    }
    if (ntohl(load_u32(header + APPLICATION_ID_AT)) != STORE_APPLICATION_ID) {
        return error_set(error, ERROR_FOREIGN_FILE,
                         "it is not a simhealth database, but another program's");
    }
    return store_file_check_log(fd, path, error);
}

int store_file_lock(const char *path, struct error *error) {
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0644);
    if (fd < 0) {
        error_set(error, ERROR_BAD_FILE, "cannot open it for writing: %s", strerror(errno));
        return -1;
    }
    if (flock(fd, LOCK_EX | LOCK_NB) == 0) {
        if (check_header(fd, path, error)) {
            return fd;
        }
    } else if (errno == EWOULDBLOCK) {
        error_set(error, ERROR_IN_USE,
                  "it is in use by another simhealthd, or by simhealth verify, repair or compact");
    } else {
        error_set(error, ERROR_BAD_FILE, "cannot lock it: %s", strerror(errno));
    }
    close(fd);
    return -1;
}

uint64_t store_file_bytes(struct db *db) {
    return (uint64_t)(db_integer(db, "PRAGMA page_count") * db_integer(db, "PRAGMA page_size"));
}

uint64_t store_file_used_bytes(struct db *db) {
    int64_t pages = db_integer(db, "PRAGMA page_count") - db_integer(db, "PRAGMA freelist_count");
    return (uint64_t)(pages * db_integer(db, "PRAGMA page_size"));
}

static void expect_ok(struct db *db, const char *check) {
    const char *verdict = db_text(db, check);
    if (verdict && strcmp(verdict, "ok") != 0) {
        const char *last_line = strrchr(verdict, '\n');
        db_fail(db, ERROR_CORRUPT, "the file is corrupt (%s)", last_line ? last_line + 1 : verdict);
    }
}

static bool check_contents(struct db *db, const struct store_options *options,
                           struct error *error) {
    int64_t version = db_integer(db, "PRAGMA user_version");
    if (version < 1 && db_integer(db, "PRAGMA page_count") > 0) {
        db_fail(db, ERROR_CORRUPT, "the file is corrupt (it has no schema version)");
    } else if (version > migration_count) {
        db_fail(db, ERROR_NEWER_SCHEMA,
                "it has a newer schema (version %lld) than this simhealthd knows (%d); upgrade it",
                (long long)version, migration_count);
    }
    /* Damage must show before an upgrade begins, while the older release can still open the file.
     */
    bool is_old = version >= 1 && version < migration_count;
    if (is_old) {
        store_warn(options, "upgrading the store from version %lld to %d: checking it first",
                   (long long)version, migration_count);
    }
    if (is_old || store_file_used_bytes(db) <= WHOLE_CHECK_BYTES) {
        expect_ok(db, "PRAGMA quick_check(1)");
    } else {
        expect_ok(db, "PRAGMA quick_check(runs)");
        expect_ok(db, "PRAGMA quick_check(progress)");
    }
    return db_end(db, error);
}

static bool has_wal(const struct db *db) {
    return access(sqlite3_filename_wal(sqlite3_db_filename(db->handle, "main")), F_OK) == 0;
}

static bool start_wal(struct db *db, struct error *error) {
    const char *mode = db_text(db, "PRAGMA journal_mode = WAL");
    if (!mode || strcmp(mode, "wal") != 0) {
        db_fail(db, ERROR_BAD_FILE, "its file system does not support a write-ahead log");
    }
    return db_end(db, error);
}

bool store_file_open_writer(struct db *db, const char *path, const struct store_options *options,
                            struct error *error) {
    if (!db_open(db, path, SQLITE_OPEN_READWRITE, options->vfs, error)) {
        return false;
    }
    sqlite3_busy_timeout(db->handle, BUSY_TIMEOUT_MS);
    /* Closing would otherwise move a refused file's write-ahead log into it. */
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_wal(db), NULL);
    if (!check_contents(db, options, error)) {
        return false;
    }
    sqlite3_db_config(db->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    char settings[256];
    snprintf(settings, sizeof settings,
             "PRAGMA page_size = %d; PRAGMA journal_size_limit = %d; PRAGMA synchronous = FULL;"
             "PRAGMA cache_size = -16384; PRAGMA temp_store = MEMORY; PRAGMA secure_delete = OFF",
             STORE_PAGE_BYTES, 2 * STORE_WAL_BYTES);
    db_exec(db, settings);
    /* On a full disk, the room in the log that a crash left is all that there is. */
    sqlite3_wal_checkpoint_v2(db->handle, NULL, SQLITE_CHECKPOINT_RESTART, NULL, NULL);
    /* This comes first, so that a new file's application id is in the file and not in its log. */
    if (!migrate(db, migrations, migration_count, options, error)) {
        return false;
    }
    return start_wal(db, error);
}

bool store_file_open_reader(struct db *db, const char *path, const char *vfs, struct error *error) {
    if (!db_open(db, path, SQLITE_OPEN_READONLY, vfs, error)) {
        return false;
    }
    sqlite3_busy_timeout(db->handle, READER_BUSY_TIMEOUT_MS);
    /* A first read opens its files, so it works on when descriptors or disk space run out. */
    db_exec(db, "PRAGMA temp_store = MEMORY; SELECT * FROM counters");
    return db_end(db, error);
}
