#include "store/sqlite/reserve.h"

#include "store/sqlite/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* A delete may split a few pages before it frees any. */
#define SLACK_BYTES (256U << 10)
#define START_BYTES (2U << 20)
/* The log takes no more than this part of a volume. */
#define VOLUME_PARTS 4
#define LEAST_BYTES (64U << 10)

static uint64_t size_of(int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}

/* Allocates the file up to that offset, and leaves its size. */
static bool allocate(int fd, uint64_t end) {
    uint64_t size = size_of(fd);
    if (end <= size || fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)size, (off_t)(end - size)) == 0) {
        return true;
    }
    if (errno == ENOSPC || errno == EDQUOT) {
        return false;
    }
    /* This file system cannot set room aside. The store can still stop short of filling it. */
    struct statvfs disk;
    if (fstatvfs(fd, &disk) != 0 || disk.f_blocks == 0) {
        return true;
    }
    uint64_t margin =
        smaller((uint64_t)disk.f_blocks * disk.f_frsize / VOLUME_PARTS, STORE_WAL_BYTES);
    return (uint64_t)disk.f_bavail * disk.f_frsize >= end - size + margin;
}

/* Takes what there is, in ever smaller pieces. */
static void allocate_up_to(int fd, uint64_t start, uint64_t bytes) {
    uint64_t taken = 0;
    for (uint64_t piece = bytes; taken < bytes && piece >= LEAST_BYTES; piece /= 2) {
        if (allocate(fd, start + taken + piece)) {
            taken += piece;
        }
    }
}

void reserve_begin(struct reserve *reserve, int file_fd, int log_fd, uint64_t store_bytes) {
    *reserve = (struct reserve){.file_fd = file_fd, .log_fd = log_fd, .log_bytes = STORE_WAL_BYTES};
    struct statvfs disk;
    if (fstatvfs(file_fd, &disk) == 0 && disk.f_blocks > 0) {
        uint64_t part = (uint64_t)disk.f_blocks * disk.f_frsize / VOLUME_PARTS;
        reserve->log_bytes = smaller(reserve->log_bytes, part);
    }
    reserve_renew(reserve, store_bytes);
}

void reserve_renew(struct reserve *reserve, uint64_t store_bytes) {
    reserve->held_bytes = 0;
    allocate_up_to(reserve->file_fd, store_bytes, SLACK_BYTES);
    allocate_up_to(reserve->log_fd, 0, reserve->log_bytes);
}

bool reserve_grow(struct reserve *reserve, uint64_t store_bytes, struct error *error) {
    if (store_bytes <= reserve->held_bytes) {
        return true;
    }
    /* It asks ahead, so that most commits need not ask. */
    uint64_t wanted = store_bytes + SLACK_BYTES;
    if (!allocate(reserve->log_fd, reserve->log_bytes) ||
        !allocate(reserve->file_fd, wanted + SLACK_BYTES)) {
        return error_set(error, ERROR_STORE_FAILING,
                         "the disk is full; delete runs, lower max-store or free some space");
    }
    reserve->held_bytes = wanted;
    return true;
}

void reserve_keep_for_start(int file_fd) {
    allocate_up_to(file_fd, size_of(file_fd), START_BYTES);
}

bool reserve_free_for_start(int file_fd) {
    struct stat status;
    if (fstat(file_fd, &status) != 0 || status.st_blocks * 512 < status.st_size + LEAST_BYTES) {
        return false;
    }
    return ftruncate(file_fd, status.st_size) == 0;
}
