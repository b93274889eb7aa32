#include "client/spool.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* A little under a size to which a buffer grows. */
#define BLOCK_BYTES ((size_t)56 << 10)
/* A few seconds of a trainer's episodes, so that a daemon that keeps up needs no file. */
#define MOVE_PAST_BYTES ((size_t)4 << 20)
/* Memory fills only while the file cannot be written, or not fast enough. */
#define MEMORY_BYTES ((size_t)48 << 20)
#define MEMORY_FOR_FAILURES_BYTES ((size_t)64 << 20)
/* About an hour of a trainer's episodes. A program that never finds a daemon stops here. */
#define FILE_BYTES ((uint64_t)4 << 30)

bool spool_seal(struct spool *spool) {
    if (spool->filling.size == 0) {
        return true;
    }
    struct spool_block *block = malloc(sizeof *block);
    if (!block) {
        return false;
    }
    *block = (struct spool_block){
        .last_seq = spool->filling_seq, .size = spool->filling.size, .bytes = spool->filling.data};
    spool->filling = (struct buf){0};
    spool->memory_bytes += block->size;
    if (spool->last) {
        spool->last->next = block;
    } else {
        spool->first = block;
    }
    spool->last = block;
    if (!spool->first_in_memory) {
        spool->first_in_memory = block;
    }
    return true;
}

bool spool_add(struct spool *spool, const struct buf *message, uint64_t seq, bool is_failure) {
    size_t room = is_failure ? MEMORY_FOR_FAILURES_BYTES : MEMORY_BYTES;
    if (message->failed || spool->memory_bytes + spool->filling.size >= room) {
        return false;
    }
    if (spool->filling.size >= BLOCK_BYTES && !spool_seal(spool)) {
        return false;
    }
    if (!buf_try_reserve(&spool->filling, message->size)) {
        return false;
    }
    buf_put(&spool->filling, message->data, message->size);
    spool->filling_seq = seq;
    return true;
}

bool spool_file_is_spent(const struct spool *spool) {
    return spool->has_file && spool->first == spool->first_in_memory;
}

void spool_close_file(struct spool *spool) {
    /* A forked child may still hold it open. If this fails, the space is only freed later. */
    (void)!ftruncate(spool->fd, 0);
    close(spool->fd);
    spool->has_file = false;
    spool->file_size = 0;
}

void spool_free_oldest_bytes(struct spool *spool) {
    struct spool_block *block = spool->first_in_memory;
    spool->first_in_memory = block->next;
    spool->memory_bytes -= block->size;
    free(block->bytes);
    block->bytes = NULL;
}

void spool_release(struct spool *spool, uint64_t durable_seq) {
    while (spool->first && spool->first->last_seq <= durable_seq) {
        struct spool_block *block = spool->first;
        if (block == spool->first_in_memory) {
            spool_free_oldest_bytes(spool);
        }
        spool->first = block->next;
        free(block);
    }
    if (!spool->first) {
        assert(spool->memory_bytes == 0);
        spool->last = NULL;
    }
    if (spool->filling_seq <= durable_seq) {
        spool->filling.size = 0;
    }
}

void spool_free(struct spool *spool) {
    spool_release(spool, UINT64_MAX);
    if (spool->has_file) {
        spool_close_file(spool);
    }
    buf_free(&spool->filling);
}

struct spool_block *spool_next_to_move(const struct spool *spool) {
    return spool->memory_bytes > MOVE_PAST_BYTES ? spool->first_in_memory : NULL;
}

/* /tmp comes last, because it is often kept in memory. */
static const char *choose_folder(void) {
    const char *named = getenv("TMPDIR");
    if (named && *named) {
        return named;
    }
    return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

static bool open_file(struct spool *spool) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/simhealth-XXXXXX", choose_folder());
    spool->fd = mkostemp(path, O_CLOEXEC);
    spool->has_file = spool->fd >= 0;
    if (spool->has_file) {
        unlink(path);
    }
    return spool->has_file;
}

/* The program needs the disk too, so the file never takes more than it leaves free. */
static bool has_room(const struct spool *spool) {
    struct statvfs disk;
    if (spool->file_size >= FILE_BYTES) {
        return false;
    }
    return fstatvfs(spool->fd, &disk) != 0 || spool->file_size < disk.f_bavail * disk.f_frsize;
}

static bool refuse_write(const char *cause, struct error *error) {
    return error_set(error, ERROR_BAD_FILE, "cannot keep ended episodes in %s: %s", choose_folder(),
                     cause);
}

bool spool_write(struct spool *spool, struct spool_block *block, struct error *error) {
    assert(block->bytes != NULL);
    if (!spool->has_file && !open_file(spool)) {
        return refuse_write(strerror(errno), error);
    }
    if (!has_room(spool)) {
        return refuse_write("they have taken 4 GiB, or half of its free space", error);
    }
    ssize_t written = pwrite(spool->fd, block->bytes, block->size, (off_t)spool->file_size);
    if (written != (ssize_t)block->size) {
        return refuse_write(strerror(written < 0 ? errno : ENOSPC), error);
    }
    block->offset = spool->file_size;
    spool->file_size += block->size;
    return true;
}

bool spool_read(const struct spool *spool, const struct spool_block *block, struct buf *out) {
    if (!buf_reserve(out, block->size)) {
        return false;
    }
    uint8_t *end = out->data + out->size;
    if (block->bytes) {
        memcpy(end, block->bytes, block->size);
    } else if (pread(spool->fd, end, block->size, (off_t)block->offset) != (ssize_t)block->size) {
        return false;
    }
    out->size += block->size;
    return true;
}
