/* A tree of boxes, which finds those that meet another box without trying them all. */
#pragma once

#include "base/buf.h"
#include "geometry/vec.h"

struct box {
    struct vec low;
    struct vec high;
};

#define BOX_EMPTY ((struct box){vec_all(INFINITY), vec_all(-INFINITY)})

static inline struct box box_between(struct vec a, struct vec b) {
    return (struct box){vec_min(a, b), vec_max(a, b)};
}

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

struct tree_item {
    struct box box;
    uint32_t id;
};

/* Starts as {0}. */
struct tree {
    struct buf items; /* of struct tree_item: fill it, then build, which reorders them */
    struct buf nodes;
};

void tree_free(struct tree *tree);
/* `queries` is about how many will follow: for a few, sorting costs more than it saves. */
bool tree_build(struct tree *tree, size_t queries);
void tree_query(const struct tree *tree, struct box box, void (*visit)(void *context, uint32_t id),
                void *context);
