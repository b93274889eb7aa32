#include "engines/described/filter.h"

#include <assert.h>
#include <stdlib.h>

/* Follows a column of body indices, staying where it is if the column has no answer. */
static uint32_t related_body(const struct model_arrays *model, const struct array *column,
                             uint32_t body) {
    int64_t related = array_integer_or(column, 0, body, body);
    return (uint64_t)related < model->body_weldid.rows ? (uint32_t)related : body;
}

static bool is_mocap(const struct model_arrays *model, uint32_t body) {
    return array_integer_or(&model->body_mocapid, 0, body, -1) >= 0;
}

bool collision_body_has_dofs(const struct model_arrays *model, uint32_t body) {
    uint32_t weld = related_body(model, &model->body_weldid, body);
    return weld != 0 && !is_mocap(model, weld) &&
           array_integer_or(&model->body_dofnum, 0, weld, 1) > 0;
}

bool collision_body_on_mocap(const struct model_arrays *model, uint32_t body) {
    return is_mocap(model, related_body(model, &model->body_rootid, body));
}

static struct collision_geom read_geom(const struct model_arrays *model, uint32_t geom) {
    uint32_t body = (uint32_t)array_integer(&model->geom_bodyid, 0, geom, 0);
    assert(body < model->body_weldid.rows);
    uint32_t weld = related_body(model, &model->body_weldid, body);
    uint32_t parent = 0;
    if (array_has(&model->body_parentid)) {
        parent = related_body(model, &model->body_parentid, weld);
    }
    bool has_dofs = collision_body_has_dofs(model, body);
    return (struct collision_geom){
        .body = body,
        .weld = weld,
        .parent_weld = related_body(model, &model->body_weldid, parent),
        .has_dofs = has_dofs,
        .moves = has_dofs || collision_body_on_mocap(model, body),
    };
}

static bool read_pairs(struct collision_filter *filter, const struct model_arrays *model) {
    /* Backwards, so that the first pair of the same two geoms is the one left in the table. */
    for (int64_t pair = (int64_t)model->pair_geom1.rows - 1; pair >= 0; pair--) {
        uint64_t a = (uint64_t)array_integer_or(&model->pair_geom1, 0, pair, -1);
        uint64_t b = (uint64_t)array_integer_or(&model->pair_geom2, 0, pair, -1);
        if (a >= filter->geom_count || b >= filter->geom_count) {
            continue;
        }
        filter->geoms[a].in_pair = filter->geoms[b].in_pair = true;
        uint64_t key = unordered_key((uint32_t)a, (uint32_t)b);
        if (!table_put(&filter->explicit_pairs, key, (uint32_t)pair)) {
            return false;
        }
    }
    return true;
}

static bool read_excludes(struct collision_filter *filter, const struct array *signatures) {
    for (int64_t i = 0; (size_t)i < signatures->rows; i++) {
        uint32_t bodies = (uint32_t)array_integer_or(signatures, 0, i, 0);
        if (!table_put(&filter->excluded_bodies, unordered_key(bodies >> 16, bodies & 0xffff), 0)) {
            return false;
        }
    }
    return true;
}

bool collision_filter_init(struct collision_filter *filter, const struct model_arrays *model) {
    *filter = (struct collision_filter){.geom_count = (uint32_t)model->geom_type.rows};
    filter->geoms = calloc(model->geom_type.rows + 1, sizeof *filter->geoms);
    filter->open_masks = calloc(model->geom_type.rows + 1, sizeof *filter->open_masks);
    if (!filter->geoms || !filter->open_masks) {
        return false;
    }
    for (uint32_t geom = 0; geom < filter->geom_count; geom++) {
        filter->geoms[geom] = read_geom(model, geom);
        filter->open_masks[geom] = 1;
    }
    if (!read_pairs(filter, model)) {
        return false;
    }
    return read_excludes(filter, &model->exclude_signature);
}

void collision_filter_free(struct collision_filter *filter) {
    table_free(&filter->excluded_bodies);
    table_free(&filter->explicit_pairs);
    free(filter->geoms);
    free(filter->open_masks);
}

static const int32_t *masks(const struct collision_filter *filter, const struct array *array,
                            uint32_t world) {
    return array_has(array) ? array_row(array, world, 0) : filter->open_masks;
}

struct collision_switches collision_switches_read(const struct collision_filter *filter,
                                                  const struct model_arrays *model,
                                                  const struct engine *engine, uint32_t world) {
    int64_t disabled = array_integer_or(&model->disableflags, world, 0, 0);
    return (struct collision_switches){
        .contype = masks(filter, &model->geom_contype, world),
        .conaffinity = masks(filter, &model->geom_conaffinity, world),
        .model = model,
        .contacts_off = disabled & (engine->disable_contact | engine->disable_constraint),
        .parent_filter_off = disabled & engine->disable_filterparent,
    };
}

static bool body_masks_match(const struct model_arrays *model, uint32_t a, uint32_t b) {
    return collision_masks_match((int32_t)array_integer_or(&model->body_contype, 0, a, 0),
                                 (int32_t)array_integer_or(&model->body_conaffinity, 0, a, 0),
                                 (int32_t)array_integer_or(&model->body_contype, 0, b, 0),
                                 (int32_t)array_integer_or(&model->body_conaffinity, 0, b, 0));
}

bool collision_allowed(const struct collision_filter *filter,
                       const struct collision_switches *switches, uint32_t a, uint32_t b) {
    /* An explicit pair cannot push apart geoms that no joint moves against each other. */
    if (switches->contacts_off || collision_same_weld(filter, a, b) ||
        collision_no_dofs(filter, a, b)) {
        return false;
    }
    if (collision_explicit_pair(filter, a, b) != TABLE_NONE) {
        return true;
    }
    if (collision_parent_child(filter, switches, a, b) || collision_excluded(filter, a, b)) {
        return false;
    }
    bool masks_match = collision_geom_masks_match(switches, a, b);
    if (!switches->refuses) {
        return masks_match;
    }
    if (!masks_match &&
        !body_masks_match(switches->model, filter->geoms[a].body, filter->geoms[b].body)) {
        return false;
    }
    return !switches->refuses(switches->context, a, b, !masks_match);
}
