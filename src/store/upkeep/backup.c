#include "store/upkeep/backup.h"

#include "store/sqlite/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* A copy must not take the space that commits need. */
static bool check_room(const char *path, struct error *error) {
    struct stat file;
    struct statvfs disk;
    if (stat(path, &file) != 0 || statvfs(path, &disk) != 0) {
        return error_set(error, ERROR_STORE_FAILING, "%s", strerror(errno));
    }
    uint64_t needed = (uint64_t)file.st_size + 4ULL * STORE_WAL_BYTES;
    uint64_t available = (uint64_t)disk.f_bavail * disk.f_frsize;
    if (available < needed) {
        return error_set(error, ERROR_NO_SPACE,
                         "it needs %" PRIu64 " MiB beside the database, and %" PRIu64
                         " MiB are free",
                         needed >> 20, available >> 20);
    }
    return true;
}

/* `path` is a template. The file loses its name at once, so that a crash leaves nothing behind. */
static bool open_copy(struct backup *backup, char *path, struct error *error) {
    backup->fd = mkostemp(path, O_CLOEXEC);
    if (backup->fd < 0) {
        return error_set(error, ERROR_STORE_FAILING, "%s", strerror(errno));
    }
    bool ok = db_open(&backup->copy, path, SQLITE_OPEN_READWRITE, NULL, error);
    if (ok) {
        db_exec(&backup->copy, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
        ok = db_end(&backup->copy, error);
    }
    unlink(path);
    return ok;
}

bool backup_begin(struct backup *backup, struct db *source, struct error *error) {
    *backup = (struct backup){.fd = -1};
    const char *path = sqlite3_db_filename(source->handle, "main");
    if (!check_room(path, error)) {
        return false;
    }
    char template[PATH_MAX];
    snprintf(template, sizeof template, "%s-copy-XXXXXX", path);
    if (open_copy(backup, template, error)) {
        sqlite3 *copy = backup->copy.handle;
        backup->progress = sqlite3_backup_init(copy, "main", source->handle, "main");
        if (backup->progress) {
            return true;
        }
        db_explain(copy, sqlite3_errcode(copy), error);
    }
    db_close(&backup->copy);
    if (backup->fd >= 0) {
        close(backup->fd);
    }
    return false;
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

int backup_end(struct backup *backup, uint64_t *size) {
    sqlite3_backup_finish(backup->progress);
    backup->progress = NULL;
    db_close(&backup->copy);
    *size = (uint64_t)lseek(backup->fd, 0, SEEK_END);
    return backup->fd;
}
