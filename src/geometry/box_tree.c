#include "geometry/box_tree.h"

#include <assert.h>

/* The most items in a leaf of a sorted tree. */
#define LEAF_ITEMS 16
/* For up to this many queries, the items are left unsorted in one leaf. */
#define FEW_QUERIES 16
/* Deeper nodes are split in half without sorting, which bounds the recursion for any input. */
#define MAX_SORTED_DEPTH 40

/* So many of a leaf's items are tried, for a bit each, before those that meet are visited. */
#define ITEMS_AT_ONCE 32U

/* Stored depth first, so a node's first child follows it. */
struct node {
    struct box box;
    uint32_t first;
    uint32_t count; /* 0 unless it is a leaf */
    uint32_t after; /* the next node that is not below it */
};

void box_tree_free(struct box_tree *tree) {
    buf_free(&tree->items);
    buf_free(&tree->nodes);
}

static struct vec doubled_centre(const struct box_tree_item *item) {
    return vec_add(item->box.low, item->box.high);
}

/* Splits at the middle of the centres' longest side. Returns how many went to the front. */
static uint32_t partition(struct box_tree_item *items, uint32_t count) {
    struct box centres = BOX_EMPTY;
    for (uint32_t i = 0; i < count; i++) {
        struct vec centre = doubled_centre(&items[i]);
        centres = box_join(centres, (struct box){centre, centre});
    }
    struct vec sides = vec_sub(centres.high, centres.low);
    int axis = 2;
    if (sides.x >= larger(sides.y, sides.z)) {
        axis = 0;
    } else if (sides.y >= sides.z) {
        axis = 1;
    }
    double middle = vec_at(vec_add(centres.low, centres.high), axis) / 2;
    uint32_t front = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (vec_at(doubled_centre(&items[i]), axis) < middle) {
            struct box_tree_item item = items[i];
            items[i] = items[front];
            items[front++] = item;
        }
    }
    return front;
}

/* Adds the subtree for `count` items from `first`, and returns its box. */
static struct box add_nodes(struct box_tree *tree, uint32_t first, uint32_t count,
                            uint32_t leaf_items, int depth) {
    struct box_tree_item *items = (struct box_tree_item *)tree->items.data + first;
    /* Room was reserved for every node, so `node` stays in place while its children are added. */
    assert(tree->nodes.capacity - tree->nodes.size >= sizeof(struct node));
    struct node *node = buf_extend(&tree->nodes, sizeof *node);
    *node = (struct node){.box = BOX_EMPTY, .first = first};
    if (count <= leaf_items) {
        node->count = count;
        for (uint32_t i = 0; i < count; i++) {
            node->box = box_join(items[i].box, node->box);
        }
    } else {
        uint32_t front = 0;
        if (depth < MAX_SORTED_DEPTH) {
            front = partition(items, count);
        }
        if (front == 0 || front == count) {
            front = count / 2;
        }
        assert(front > 0 && front < count);
        struct box box = add_nodes(tree, first, front, leaf_items, depth + 1);
        node->box =
            box_join(box, add_nodes(tree, first + front, count - front, leaf_items, depth + 1));
    }
    node->after = (uint32_t)(tree->nodes.size / sizeof *node);
    return node->box;
}

bool box_tree_build(struct box_tree *tree, size_t queries) {
    uint32_t count = (uint32_t)(tree->items.size / sizeof(struct box_tree_item));
    buf_clear(&tree->nodes);
    if (count == 0 || tree->items.failed) {
        return !tree->items.failed;
    }
    if (!buf_reserve(&tree->nodes, 2 * sizeof(struct node) * count)) {
        return false;
    }
    add_nodes(tree, 0, count, queries <= FEW_QUERIES ? count : LEAF_ITEMS, 0);
    return true;
}

/* It has no branches, since which way each would go cannot be foreseen. */
static inline bool boxes_meet(const struct box *a, const struct box *b) {
    __auto_type meet = ((two_doubles){a->low.x, a->low.y} <= (two_doubles){b->high.x, b->high.y}) &
                       ((two_doubles){b->low.x, b->low.y} <= (two_doubles){a->high.x, a->high.y}) &
                       ((two_doubles){a->low.z, b->low.z} <= (two_doubles){b->high.z, a->high.z});
    return meet[0] & meet[1] & 1;
}

static void visit_items(const struct box_tree_item *items, uint32_t count, struct box box,
                        void (*visit)(void *context, uint32_t id), void *context) {
    for (uint32_t first = 0; first < count; first += ITEMS_AT_ONCE) {
        uint32_t met = 0;
        for (uint32_t i = smaller(first + ITEMS_AT_ONCE, count); i > first; i--) {
            met = met << 1 | boxes_meet(&items[i - 1].box, &box);
        }
        for (; met; met &= met - 1) {
            visit(context, items[first + (uint32_t)__builtin_ctz(met)].id);
        }
    }
}

void box_tree_query(const struct box_tree *tree, struct box box,
                    void (*visit)(void *context, uint32_t id), void *context) {
    const struct node *nodes = (const struct node *)tree->nodes.data;
    const struct box_tree_item *items = (const struct box_tree_item *)tree->items.data;
    size_t count = tree->nodes.size / sizeof *nodes;
    for (size_t at = 0; at < count;) {
        const struct node *node = &nodes[at];
        if (!boxes_meet(&node->box, &box)) {
            at = node->after;
            continue;
        }
        visit_items(items + node->first, node->count, box, visit, context);
        at++;
    }
}
