#include "store/disk.h"

#include "base/buf.h"
#include "support/random.h"

#include <criterion/criterion.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

struct disk disk;

struct unsynced {
    int64_t offset;
    int64_t size; /* the bytes follow; -1 truncates to `offset` */
};

static struct image {
    char name[64];
    bool exists;
    struct buf synced;
    struct buf unsynced;
} images[8];

/* SQLite's own file comes first, and this after it. */
struct tail {
    const sqlite3_io_methods *real;
    sqlite3_io_methods methods;
    struct image *image;
};

static sqlite3_vfs *real_vfs;

static struct tail *tail_of(sqlite3_file *file) {
    return (struct tail *)((char *)file + real_vfs->szOsFile);
}

static struct image *image_of(const char *path) {
    const char *name = strrchr(path, '/') + 1;
    struct image *image = images;
    while (image->name[0] && strcmp(image->name, name) != 0) {
        image++;
    }
    snprintf(image->name, sizeof image->name, "%s", name);
    return image;
}

static void play(const struct buf *unsynced, struct buf *onto, uint64_t *random) {
    for (struct cursor in = {.at = unsynced->data, .left = unsynced->size}; in.left;) {
        struct unsynced change;
        memcpy(&change, cursor_bytes(&in, sizeof change), sizeof change);
        size_t size = change.size < 0 ? 0 : (size_t)change.size;
        const uint8_t *bytes = cursor_bytes(&in, size);
        if (random && random_below(random, 4) == 0) {
            continue;
        }
        size_t end = (size_t)change.offset + size;
        if (end > onto->size) {
            size_t added = end - onto->size;
            memset(buf_extend(onto, added), 0, added);
        }
        if (change.size < 0) {
            onto->size = end;
        } else {
            memcpy(onto->data + change.offset, bytes, size);
        }
    }
}

static bool fails(void) {
    if (disk.before_operation) {
        disk.before_operation();
    }
    int number = ++disk.operations;
    return disk.fail_from && number >= disk.fail_from && number - disk.fail_from < disk.fail_count;
}

static void note(sqlite3_file *file, int64_t offset, const void *bytes, int size) {
    struct image *image = tail_of(file)->image;
    if (image) {
        buf_put(&image->unsynced, &(struct unsynced){offset, size}, sizeof(struct unsynced));
        buf_put(&image->unsynced, bytes, size < 0 ? 0 : (size_t)size);
    }
}

/* A write that fails is torn. */
static int on_write(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset) {
    bool failing = fails();
    size = failing ? size / 2 : size;
    note(file, offset, bytes, size);
    int code = tail_of(file)->real->xWrite(file, bytes, size, offset);
    return !failing ? code : disk.operations % 2 ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

static int on_truncate(sqlite3_file *file, sqlite3_int64 size) {
    if (fails()) {
        return SQLITE_IOERR_TRUNCATE;
    }
    note(file, size, NULL, -1);
    return tail_of(file)->real->xTruncate(file, size);
}

static int on_sync(sqlite3_file *file, int flags) {
    (void)flags;
    if (fails()) {
        return SQLITE_IOERR_FSYNC;
    }
    struct image *image = tail_of(file)->image;
    if (image) {
        play(&image->unsynced, &image->synced, NULL);
        buf_clear(&image->unsynced);
    }
    return SQLITE_OK;
}

static int on_open(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags, int *out) {
    (void)vfs;
    int code = real_vfs->xOpen(real_vfs, path, file, flags, out);
    if (code == SQLITE_OK) {
        struct tail *tail = tail_of(file);
        *tail = (struct tail){file->pMethods, *file->pMethods, NULL};
        if (disk.tracks_syncs) {
            tail->image = image_of(path);
            tail->image->exists = true;
        }
        tail->methods.xWrite = on_write;
        tail->methods.xTruncate = on_truncate;
        tail->methods.xSync = on_sync;
        file->pMethods = &tail->methods;
    }
    return code;
}

static int on_delete(sqlite3_vfs *vfs, const char *path, int sync_folder) {
    (void)vfs;
    (void)sync_folder;
    if (disk.tracks_syncs) {
        struct image *image = image_of(path);
        image->exists = false;
        buf_clear(&image->synced);
        buf_clear(&image->unsynced);
    }
    return real_vfs->xDelete(real_vfs, path, 0);
}

void disk_register(void) {
    static sqlite3_vfs vfs;
    if (!real_vfs) {
        real_vfs = sqlite3_vfs_find(NULL);
        vfs = *real_vfs;
        vfs.zName = DISK_VFS;
        vfs.szOsFile += (int)sizeof(struct tail);
        vfs.xOpen = on_open;
        vfs.xDelete = on_delete;
        cr_assert_eq(sqlite3_vfs_register(&vfs, 0), SQLITE_OK);
    }
}

void disk_cut_power(const char *folder, uint64_t *random) {
    for (const struct image *image = images; image->name[0]; image++) {
        if (!image->exists) {
            continue;
        }
        struct buf bytes = {0};
        buf_put(&bytes, image->synced.data, image->synced.size);
        if (random) {
            play(&image->unsynced, &bytes, random);
        }
        char path[512];
        snprintf(path, sizeof path, "%s/%.63s", folder, image->name);
        FILE *file = fopen(path, "wb");
        if (!file || fwrite(buf_text(&bytes), 1, bytes.size, file) != bytes.size || fclose(file)) {
            abort();
        }
        buf_free(&bytes);
    }
}
