#include "geometry/filter.h"

#include <stdlib.h>

static bool put_pairs(struct table *table, const uint32_t (*pairs)[2], uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        if (!table_put(table, unordered_key(pairs[i][0], pairs[i][1]), i)) {
            return false;
        }
    }
    return true;
}

static bool has_pair(const struct table *table, uint32_t a, uint32_t b) {
    return table->count > 0 && table_get(table, unordered_key(a, b)) != TABLE_NONE;
}

bool filter_init(struct filter *filter, const struct filter_source *source) {
    *filter = (struct filter){.geom_count = source->geom_count};
    filter->geoms = calloc((size_t)source->geom_count + 1, sizeof *filter->geoms);
    if (filter->geoms == NULL) {
        return false;
    }
    for (uint32_t i = 0; i < source->geom_count; i++) {
        filter->geoms[i] = source->geoms[i];
    }
    return put_pairs(&filter->excluded_bodies, source->excluded_bodies, source->excluded_count) &&
           put_pairs(&filter->explicit_geoms, source->explicit_geoms, source->explicit_count);
}

void filter_free(struct filter *filter) {
    table_free(&filter->excluded_bodies);
    table_free(&filter->explicit_geoms);
    free(filter->geoms);
}

static bool are_parent_and_child(const struct filter_geom *a, const struct filter_geom *b) {
    return a->weld != 0 && b->weld != 0 && (a->weld == b->parent_weld || b->weld == a->parent_weld);
}

bool filter_allows(const struct filter *filter, const struct filter_switches *switches, uint32_t a,
                   uint32_t b) {
    const struct filter_geom *first = &filter->geoms[a];
    const struct filter_geom *second = &filter->geoms[b];
    if (switches->contacts_off || first->weld == second->weld ||
        !(first->has_dofs || second->has_dofs)) {
        return false;
    }
    if (has_pair(&filter->explicit_geoms, a, b)) {
        return true;
    }
    bool masks_match = (switches->contype[a] & switches->conaffinity[b]) != 0 ||
                       (switches->contype[b] & switches->conaffinity[a]) != 0;
    return masks_match && (switches->parent_filter_off || !are_parent_and_child(first, second)) &&
           !has_pair(&filter->excluded_bodies, first->body, second->body) &&
           !(switches->refuses != NULL && switches->refuses(switches->context, a, b));
}
