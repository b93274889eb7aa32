#include "store/backup.h"

#include "store/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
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
    return available >= needed ||
           error_set(error, ERROR_NO_SPACE,
                     "it needs %" PRIu64 " MiB beside the database, and %" PRIu64 " MiB are free",
                     needed >> 20, available >> 20);
}

/* The file loses its name at once, so that a crash leaves nothing behind. */
static bool open_copy(struct backup *backup, const char *source_path, struct error *error) {
    struct buf template = {0};
    buf_printf(&template, "%s-copy-XXXXXX", source_path);
    char *path = buf_take_text(&template);
    if (!path) {
        return error_no_memory(error);
    }
    backup->fd = mkostemp(path, O_CLOEXEC);
    bool ok = backup->fd >= 0 ? db_open(&backup->copy, path, SQLITE_OPEN_READWRITE, NULL, error)
                              : error_set(error, ERROR_STORE_FAILING, "%s", strerror(errno));
    if (ok) {
        db_exec(&backup->copy, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
        ok = db_end(&backup->copy, error);
    }
    if (backup->fd >= 0) {
        unlink(path);
    }
    free(path);
    return ok;
}

bool backup_begin(struct backup *backup, struct db *source, struct error *error) {
    *backup = (struct backup){.fd = -1};
    const char *path = sqlite3_db_filename(source->handle, "main");
    if (check_room(path, error) && open_copy(backup, path, error)) {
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
    int code = sqlite3_backup_step(backup->progress, pages);
    *done = code == SQLITE_DONE;
    return *done || code == SQLITE_OK || db_explain(NULL, code, error);
}

int backup_end(struct backup *backup, uint64_t *size) {
    sqlite3_backup_finish(backup->progress);
    backup->progress = NULL;
    db_close(&backup->copy);
    *size = (uint64_t)lseek(backup->fd, 0, SEEK_END);
    return backup->fd;
}
