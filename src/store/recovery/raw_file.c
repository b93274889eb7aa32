/* The pages of a store, with those of its write-ahead log laid over them. */
#include "store/recovery/raw_file.h"

#include "store/sqlite/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOG_HEADER_BYTES 32
#define FRAME_HEADER_BYTES 24
/* Its lowest bit is set if the checksums are over big-endian words. */
#define LOG_MAGIC 0x377f0682U
/* A file without a header is taken for a store if one of this many pages looks like a b-tree's. */
#define PAGES_TO_RECOGNISE 256

static const char magic[] = "SQLite format 3";

static bool read_at(int fd, void *out, size_t size, uint64_t offset) {
    return pread(fd, out, size, (off_t)offset) == (ssize_t)size;
}

static bool is_page_size(uint32_t bytes) {
    return bytes >= 512 && bytes <= 32768 && (bytes & (bytes - 1)) == 0;
}

static uint64_t frame_offset(const struct raw_file *file, uint32_t frame) {
    return LOG_HEADER_BYTES + (uint64_t)frame * (FRAME_HEADER_BYTES + file->page_bytes);
}

struct checksum {
    bool is_big_endian;
    uint32_t sums[2];
};

static void checksum_add(struct checksum *sum, const uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size / 4; i++) {
        uint32_t word = sum->is_big_endian ? big_u32(bytes + 4 * i) : load_u32(bytes + 4 * i);
        sum->sums[i % 2] += word + sum->sums[1 - i % 2];
    }
}

static bool checksum_is(const struct checksum *sum, const uint8_t *stored) {
    return sum->sums[0] == big_u32(stored) && sum->sums[1] == big_u32(stored + 4);
}

/* As for SQLite, the log ends at the last commit before the first frame that does not check. */
static void read_frames(struct raw_file *file, const uint8_t *header, struct checksum *sum) {
    size_t size = FRAME_HEADER_BYTES + file->page_bytes;
    uint8_t *frame = malloc(size);
    struct buf pages = {0};
    uint32_t committed = 0;
    for (uint32_t at = 0; frame && read_at(file->log_fd, frame, size, frame_offset(file, at));
         at++) {
        checksum_add(sum, frame, 8);
        checksum_add(sum, frame + FRAME_HEADER_BYTES, file->page_bytes);
        if (memcmp(frame + 8, header + 16, 8) != 0 || !checksum_is(sum, frame + 16)) {
            break;
        }
        buf_put_u32(&pages, big_u32(frame));
        if (big_u32(frame + 4)) {
            file->page_count = big_u32(frame + 4);
            committed = at + 1;
        }
    }
    file->no_memory |= !frame || pages.failed;
    for (size_t at = 0; at < committed && !file->no_memory; at++) {
        file->no_memory = !table_put(&file->frame_of, load_u32(pages.data + 4 * at), (uint32_t)at);
    }
    buf_free(&pages);
    free(frame);
}

static bool read_log(struct raw_file *file, const char *path, struct error *error) {
    char log_path[PATH_MAX];
    snprintf(log_path, sizeof log_path, "%s-wal", path);
    file->log_fd = open(log_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->log_fd < 0 && errno != ENOENT) {
        return error_set(error, ERROR_BAD_FILE, "cannot read %s: %s", log_path, strerror(errno));
    }
    uint8_t header[LOG_HEADER_BYTES];
    if (!read_at(file->log_fd, header, sizeof header, 0) || (big_u32(header) & ~1U) != LOG_MAGIC ||
        big_u32(header + 8) != file->page_bytes) {
        return true;
    }
    struct checksum sum = {.is_big_endian = big_u32(header) & 1};
    checksum_add(&sum, header, 24);
    if (checksum_is(&sum, header + 24)) {
        read_frames(file, header, &sum);
    }
    return true;
}

static bool has_tree_pages(const struct raw_file *file, uint8_t *bytes) {
    int found = 0;
    for (uint32_t page = 2; page <= PAGES_TO_RECOGNISE && raw_read(file, page, bytes); page++) {
        /* The second test is that the cells start within the page. */
        found += raw_is_tree_type(bytes[0]) && big_u16(bytes + 5) <= file->page_bytes;
    }
    return found >= 4;
}

static bool read_header(struct raw_file *file, uint8_t *bytes, struct error *error) {
    /* A file that was cut short within page 1 still says what it was. */
    if (!raw_read(file, 1, bytes) && !read_at(file->fd, bytes, RAW_HEADER_BYTES, 0)) {
        memset(bytes, 0, RAW_HEADER_BYTES);
    }
    if (memcmp(bytes, magic, sizeof magic) != 0) {
        if (has_tree_pages(file, bytes)) {
            return true;
        }
        return error_set(error, ERROR_FOREIGN_FILE, "it is not a simhealth store");
    }
    if (big_u32(bytes + 68) != STORE_APPLICATION_ID) {
        return error_set(error, ERROR_FOREIGN_FILE,
                         "it is not a simhealth store, but another program's database");
    }
    file->has_header = true;
    file->first_free = big_u32(bytes + 32);
    file->free_count = big_u32(bytes + 36);
    file->version = big_u32(bytes + 60);
    return true;
}

bool raw_open(struct raw_file *file, int fd, const char *path, struct error *error) {
    *file = (struct raw_file){.fd = fd, .log_fd = -1, .page_bytes = STORE_PAGE_BYTES};
    uint8_t header[RAW_HEADER_BYTES];
    if (read_at(fd, header, sizeof header, 0) && memcmp(header, magic, sizeof magic) == 0 &&
        is_page_size(big_u16(header + 16))) {
        file->page_bytes = big_u16(header + 16);
    }
    file->page_count = (uint32_t)(lseek(fd, 0, SEEK_END) / file->page_bytes);
    if (!read_log(file, path, error)) {
        return false;
    }
    file->notes = calloc((size_t)file->page_count + 1, 1);
    uint8_t *bytes = malloc(file->page_bytes);
    bool ok = false;
    if (file->no_memory || !file->notes || !bytes) {
        error_no_memory(error);
    } else {
        ok = read_header(file, bytes, error);
    }
    free(bytes);
    return ok;
}

void raw_close(struct raw_file *file) {
    if (file->page_bytes && file->log_fd >= 0) {
        close(file->log_fd);
    }
    table_free(&file->frame_of);
    free(file->notes);
    *file = (struct raw_file){0};
}

bool raw_read(const struct raw_file *file, uint32_t page, uint8_t *out) {
    if (page == 0 || page > file->page_count) {
        return false;
    }
    if (file->on_read) {
        file->on_read(file->context);
    }
    uint32_t frame = table_get(&file->frame_of, page);
    if (frame == TABLE_NONE) {
        return read_at(file->fd, out, file->page_bytes, (uint64_t)(page - 1) * file->page_bytes);
    }
    return read_at(file->log_fd, out, file->page_bytes,
                   frame_offset(file, frame) + FRAME_HEADER_BYTES);
}
