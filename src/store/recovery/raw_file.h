/*
 * A store's pages and b-trees, read without SQLite, which cannot reach what lies below a damaged
 * page. SQLite's own recovery extension is not in the library that distributions ship. The format
 * is described at sqlite.org/fileformat2.html. No byte of the file is trusted, and none is written.
 * One thread at a time may use a raw_file.
 */
#pragma once

#include "store/sqlite/db.h"

/* More than any of our tables has. */
#define RAW_MAX_COLUMNS 64
/* Page 1 starts with the file's header, of this size. */
#define RAW_HEADER_BYTES 100

/* Starts as {0}. Pages count from 1. */
struct raw_file {
    int fd; /* the caller's */
    int log_fd;
    struct table frame_of; /* by page: its latest committed frame in the write-ahead log */
    uint32_t page_bytes;
    uint32_t page_count;
    bool has_header;
    uint32_t version;    /* of the schema; these two are 0 without a header */
    uint32_t first_free; /* the first trunk page of the list of free pages */
    uint32_t free_count; /* by the header */
    uint8_t *notes;      /* for each page, what raw_tree.c has found out */
    bool no_memory;
    /* The caller may set these. It is called before each page is read. */
    void (*on_read)(void *context);
    void *context;
};

/*
 * Refuses with ERROR_FOREIGN_FILE what is not a store, and never was one. Call raw_close either
 * way.
 */
bool raw_open(struct raw_file *file, int fd, const char *path, struct error *error);
void raw_close(struct raw_file *file);
/* False if there is no such page, or the disk cannot give it. */
bool raw_read(const struct raw_file *file, uint32_t page, uint8_t *out);

static inline uint32_t big_u16(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 8 | bytes[1];
}

static inline uint32_t big_u32(const uint8_t *bytes) {
    return big_u16(bytes) << 16 | big_u16(bytes + 2);
}

/* The first byte of a b-tree page. Tables without a rowid are stored as indexes are. */
enum raw_page_type {
    RAW_INDEX_INTERIOR = 2,
    RAW_TABLE_INTERIOR = 5,
    RAW_INDEX_LEAF = 10,
    RAW_TABLE_LEAF = 13,
};

static inline bool raw_is_tree_type(uint8_t type) {
    return type == RAW_INDEX_INTERIOR || type == RAW_TABLE_INTERIOR || type == RAW_INDEX_LEAF ||
           type == RAW_TABLE_LEAF;
}

/* Text has no NUL here: its size is in `integer`, as a blob's is. */
struct raw_row {
    bool has_rowid;
    int64_t rowid;
    int count;
    struct db_value values[RAW_MAX_COLUMNS];
};

struct raw_visitor {
    void *context;
    /* The row goes stale when it returns. False stops the walk. */
    bool (*row)(void *context, const struct raw_row *row);
    /* A page or a row at this place in the order cannot be read. May be NULL. */
    void (*hole)(void *context);
};

/* Visits a tree's rows in order. It may be walked again, after any other. */
void raw_walk(struct raw_file *file, uint32_t root, const struct raw_visitor *visitor);
/* Appends, as uint32_t, each b-tree page but the first that is not free and has no parent. */
void raw_find_roots(struct raw_file *file, struct buf *roots);
/* Whether the list of free pages has as many as the header says. */
bool raw_free_list_is_whole(struct raw_file *file);
/* How many pages are not free, and were not met by any walk. Call raw_find_roots first. */
uint32_t raw_count_unexplained(const struct raw_file *file);
