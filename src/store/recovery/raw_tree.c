/* Walking b-trees page by page, and finding those that nothing points to any more. */
#include "store/recovery/raw_file.h"

#include <stdlib.h>

/* SQLite's own limit on a tree's depth. */
#define MAX_DEPTH 20

/* Bits of raw_file.notes. */
enum {
    PAGE_FREE = 1,
    PAGE_HAS_PARENT = 2,
    PAGE_WALKED = 4,
};

/* A b-tree page that has been read. */
struct node {
    const uint8_t *bytes;
    const uint8_t *offsets; /* of its cells */
    uint32_t size;
    uint32_t cell_count;
    uint32_t last_child; /* or 0 in a leaf */
    bool is_leaf;
    bool is_table;
};

struct walk {
    struct raw_file *file;
    const struct raw_visitor *visitor;
    struct table met; /* pages, so that a loop of them ends */
    struct buf payload;
    uint8_t *overflow;
    struct raw_row row;
    bool stopped;
};

static bool read_node(const struct raw_file *file, uint32_t page, uint8_t *bytes,
                      struct node *out) {
    const uint8_t *header = bytes + (page == 1 ? RAW_HEADER_BYTES : 0);
    if (!raw_read(file, page, bytes) || !raw_is_tree_type(header[0])) {
        return false;
    }
    *out = (struct node){.bytes = bytes,
                         .offsets = header + 8,
                         .size = file->page_bytes,
                         .cell_count = big_u16(header + 3),
                         .is_leaf = header[0] >= RAW_INDEX_LEAF,
                         .is_table = header[0] & 1};
    if (!out->is_leaf) {
        out->last_child = big_u32(header + 8);
        out->offsets += 4;
    }
    return (size_t)(out->offsets - bytes) + 2 * (size_t)out->cell_count <= out->size;
}

static struct cursor cell_at(const struct node *node, size_t index) {
    uint32_t offset = big_u16(node->offsets + 2 * index);
    if (offset < 8 || offset >= node->size) {
        return (struct cursor){.failed = true};
    }
    return (struct cursor){.at = node->bytes + offset, .left = node->size - offset};
}

static uint64_t take_big(struct cursor *in, size_t size) {
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) {
        value = value << 8 | cursor_u8(in);
    }
    return value;
}

static uint64_t take_varint(struct cursor *in) {
    uint64_t value = 0;
    for (int i = 0; i < 8; i++) {
        uint8_t byte = cursor_u8(in);
        value = value << 7 | (byte & 127);
        if (byte < 128) {
            return value;
        }
    }
    return value << 8 | cursor_u8(in);
}

static struct db_value take_value(struct cursor *in, uint64_t type) {
    static const size_t integer_sizes[] = {0, 1, 2, 3, 4, 6, 8};
    if (type >= 12) {
        size_t size = (type - 12) / 2;
        return (struct db_value){.type = type % 2 ? SQLITE_TEXT : SQLITE_BLOB,
                                 .bytes = cursor_bytes(in, size),
                                 .integer = (int64_t)size};
    }
    if (type >= 1 && type <= 6) {
        uint64_t sign = 1ULL << (8 * integer_sizes[type] - 1);
        return DB_INT((take_big(in, integer_sizes[type]) ^ sign) - sign);
    }
    if (type == 7) {
        uint64_t bits = take_big(in, 8);
        return DB_REAL(load_f64(&bits));
    }
    if (type == 8 || type == 9) {
        return DB_INT(type - 8);
    }
    in->failed |= type != 0;
    return (struct db_value){.type = SQLITE_NULL};
}

static bool parse_record(const struct buf *payload, struct raw_row *row) {
    struct cursor types = {.at = payload->data, .left = payload->size};
    struct cursor values = types;
    cursor_bytes(&values, take_varint(&types));
    size_t values_size = values.left;
    row->count = 0;
    while (types.left > values_size && !values.failed && row->count < RAW_MAX_COLUMNS) {
        row->values[row->count++] = take_value(&values, take_varint(&types));
    }
    return row->count > 0 && !types.failed && !values.failed && values.left == 0;
}

/* How much of a payload is in its cell. The rest is in a chain of overflow pages. */
static uint64_t local_bytes(const struct node *node, uint64_t size) {
    uint64_t most = node->is_table ? node->size - 35 : (node->size - 12) * 64 / 255 - 23;
    uint64_t least = (node->size - 12) * 32 / 255 - 23;
    if (size <= most) {
        return size;
    }
    uint64_t local = least + (size - least) % (node->size - 4);
    return local <= most ? local : least;
}

/* False if this walk has been there before. */
static bool enter(struct walk *walk, uint32_t page) {
    if (table_get(&walk->met, page) != TABLE_NONE) {
        return false;
    }
    if (!table_put(&walk->met, page, 0)) {
        walk->file->no_memory = true;
        return false;
    }
    if (page <= walk->file->page_count) {
        walk->file->notes[page] |= PAGE_WALKED;
    }
    return true;
}

static bool read_row(struct walk *walk, const struct node *node, struct cursor cell) {
    uint64_t size = take_varint(&cell);
    walk->row.has_rowid = node->is_table;
    walk->row.rowid = node->is_table ? (int64_t)take_varint(&cell) : 0;
    uint64_t local = local_bytes(node, size);
    const uint8_t *bytes = cursor_bytes(&cell, local);
    if (cell.failed) {
        return false;
    }
    struct buf *payload = &walk->payload;
    buf_clear(payload);
    buf_put(payload, bytes, local);
    uint32_t next = local < size ? (uint32_t)take_big(&cell, 4) : 0;
    while (payload->size < size && !payload->failed) {
        if (!enter(walk, next) || !raw_read(walk->file, next, walk->overflow)) {
            return false;
        }
        buf_put(payload, walk->overflow + 4, smaller(size - payload->size, node->size - 4));
        next = big_u32(walk->overflow);
    }
    walk->file->no_memory |= payload->failed;
    return !payload->failed && parse_record(payload, &walk->row);
}

static void note_hole(const struct walk *walk) {
    if (walk->visitor->hole) {
        walk->visitor->hole(walk->visitor->context);
    }
}

static void visit_cell(struct walk *walk, const struct node *node, struct cursor cell) {
    if (read_row(walk, node, cell)) {
        walk->stopped = !walk->visitor->row(walk->visitor->context, &walk->row);
    } else {
        note_hole(walk);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it */
static void walk_page(struct walk *walk, uint32_t page, int depth) {
    uint8_t *bytes = malloc(walk->file->page_bytes);
    walk->file->no_memory |= !bytes;
    struct node node;
    if (!bytes || depth > MAX_DEPTH || !enter(walk, page) ||
        !read_node(walk->file, page, bytes, &node)) {
        note_hole(walk);
        free(bytes);
        return;
    }
    for (uint32_t i = 0; i < node.cell_count && !walk->stopped; i++) {
        struct cursor cell = cell_at(&node, i);
        if (!node.is_leaf) {
            walk_page(walk, (uint32_t)take_big(&cell, 4), depth + 1);
        }
        /* The interior cells of an index are rows too. */
        if (!walk->stopped && (node.is_leaf || !node.is_table)) {
            visit_cell(walk, &node, cell);
        }
    }
    if (!node.is_leaf && !walk->stopped) {
        walk_page(walk, node.last_child, depth + 1);
    }
    free(bytes);
}

void raw_walk(struct raw_file *file, uint32_t root, const struct raw_visitor *visitor) {
    struct walk walk = {.file = file, .visitor = visitor, .overflow = malloc(file->page_bytes)};
    if (walk.overflow) {
        walk_page(&walk, root, 0);
    } else {
        file->no_memory = true;
    }
    table_free(&walk.met);
    buf_free(&walk.payload);
    free(walk.overflow);
}

/* A trunk holds the next trunk's number, a count, and that many numbers of free pages. */
static bool is_trunk(const struct raw_file *file, const uint8_t *bytes) {
    size_t count = big_u32(bytes + 4);
    if (big_u32(bytes) > file->page_count || count > file->page_bytes / 4 - 2) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t page = big_u32(bytes + 8 + 4 * i);
        if (page < 2 || page > file->page_count) {
            return false;
        }
    }
    return true;
}

static void note_trunk(struct raw_file *file, uint32_t page, const uint8_t *bytes) {
    file->notes[page] |= PAGE_FREE;
    for (size_t i = 0; i < big_u32(bytes + 4); i++) {
        file->notes[big_u32(bytes + 8 + 4 * i)] |= PAGE_FREE;
    }
}

/* Free pages still hold the rows that were deleted from them, which must not come back. */
static void note_free_pages(struct raw_file *file, uint8_t *bytes) {
    for (uint32_t page = file->first_free; raw_read(file, page, bytes); page = big_u32(bytes)) {
        if (file->notes[page] & PAGE_FREE || !is_trunk(file, bytes)) {
            break;
        }
        note_trunk(file, page, bytes);
    }
    /* Without the header, trunks can be known only by their form. */
    for (uint32_t page = 2; !file->has_header && page <= file->page_count; page++) {
        if (raw_read(file, page, bytes) && big_u32(bytes + 4) > 0 && is_trunk(file, bytes)) {
            note_trunk(file, page, bytes);
        }
    }
}

bool raw_free_list_is_whole(struct raw_file *file) {
    uint8_t *bytes = malloc(file->page_bytes);
    if (!bytes) {
        file->no_memory = true;
        return true;
    }
    note_free_pages(file, bytes);
    free(bytes);
    uint32_t count = 0;
    for (uint32_t page = 2; page <= file->page_count; page++) {
        count += file->notes[page] & PAGE_FREE;
    }
    return count == file->free_count;
}

static void note_children(struct raw_file *file, const struct node *node) {
    for (uint32_t i = 0; i <= node->cell_count; i++) {
        uint32_t child = node->last_child;
        if (i < node->cell_count) {
            struct cursor cell = cell_at(node, i);
            child = (uint32_t)take_big(&cell, 4);
        }
        if (child <= file->page_count) {
            file->notes[child] |= PAGE_HAS_PARENT;
        }
    }
}

void raw_find_roots(struct raw_file *file, struct buf *roots) {
    uint8_t *bytes = malloc(file->page_bytes);
    if (!bytes) {
        file->no_memory = true;
        return;
    }
    note_free_pages(file, bytes);
    struct node node;
    for (uint32_t page = 1; page <= file->page_count; page++) {
        if (!(file->notes[page] & PAGE_FREE) && read_node(file, page, bytes, &node) &&
            !node.is_leaf) {
            note_children(file, &node);
        }
    }
    for (uint32_t page = 2; page <= file->page_count; page++) {
        if (!(file->notes[page] & (PAGE_FREE | PAGE_HAS_PARENT)) &&
            read_node(file, page, bytes, &node)) {
            buf_put_u32(roots, page);
        }
    }
    file->no_memory |= roots->failed;
    free(bytes);
}

uint32_t raw_count_unexplained(const struct raw_file *file) {
    /* SQLite leaves the page at 1 GiB unused, for its locks. */
    uint32_t lock_page = (1U << 30) / file->page_bytes + 1;
    uint32_t count = 0;
    for (uint32_t page = 2; page <= file->page_count; page++) {
        count += page != lock_page && !(file->notes[page] & (PAGE_FREE | PAGE_WALKED));
    }
    return count;
}
