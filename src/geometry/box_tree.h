/*
 * Axis-aligned boxes, and a tree that finds those that meet a given box without trying them all.
 * A tree owns its buffers. Building it needs the only access; queries only read.
 */
#pragma once

#include "base/buf.h"
#include "geometry/vec.h"

struct box {
    struct vec low;
    struct vec high;
};

#define BOX_EMPTY ((struct box){vec_all(INFINITY), vec_all(-INFINITY)})

/* From any two opposite corners. */
static inline struct box box_between(struct vec a, struct vec b) {
    return (struct box){vec_min(a, b), vec_max(a, b)};
}

/* The smallest box that holds both. */
static inline struct box box_join(struct box a, struct box b) {
    return (struct box){vec_min(a.low, b.low), vec_max(a.high, b.high)};
}

static inline bool box_holds(struct box outer, struct box inner) {
    return outer.low.x <= inner.low.x && outer.low.y <= inner.low.y && outer.low.z <= inner.low.z &&
           outer.high.x >= inner.high.x && outer.high.y >= inner.high.y &&
           outer.high.z >= inner.high.z;
}

static inline bool box_is_finite(struct box box) {
    return isfinite(vec_dot(box.low, box.high));
}

struct box_tree_item {
    struct box box;
    uint32_t id;
};

/* Starts as {0}. */
struct box_tree {
    struct buf items; /* of struct box_tree_item: fill it, then build, which reorders them */
    struct buf nodes;
};

/* Frees its buffers, not the struct. */
void box_tree_free(struct box_tree *tree);
/*
 * `queries` is about how many will follow: for a few, sorting costs more than it saves. False when
 * out of memory, now or while `items` was filled.
 */
bool box_tree_build(struct box_tree *tree, size_t queries);
/* Calls `visit` with the id of each item whose box meets `box`. It must not change the tree. */
void box_tree_query(const struct box_tree *tree, struct box box,
                    void (*visit)(void *context, uint32_t id), void *context);
