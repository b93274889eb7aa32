#include "engines/described/names.h"

#include "base/table.h"
#include "base/text.h"
#include "health/policy.h"

#include <stdlib.h>

/* Leaves room for the suffixes that are added here. */
#define GIVEN_NAME_MAX_BYTES (NAME_MAX_BYTES - 32)

/* Appends the model's own name for an object, as far as it is valid text. */
static void put_given_name(struct buf *out, const struct model_arrays *model,
                           const struct array *addresses, uint32_t index) {
    int64_t start = array_integer_or(addresses, 0, index, -1);
    if (!array_has(&model->names) || (uint64_t)start >= model->names.rows) {
        return;
    }
    const char *text = array_row(&model->names, 0, (size_t)start);
    size_t room = model->names.rows - (size_t)start;
    size_t size = strnlen(text, room < GIVEN_NAME_MAX_BYTES ? room : GIVEN_NAME_MAX_BYTES);
    buf_put(out, text, text_valid_prefix(text, size));
}

static bool name_bodies(struct part_names *names, const struct model_arrays *model) {
    for (uint32_t body = 0; body < names->body_count; body++) {
        struct buf name = {0};
        put_given_name(&name, model, &model->name_bodyadr, body);
        if (name.size == 0) {
            buf_printf(&name, "body%u", body);
        }
        names->bodies[body] = buf_take_text(&name);
        if (!names->bodies[body]) {
            return false;
        }
    }
    return true;
}

/* Gives `name` to a part, with `~2`, `~3` and so on after it if it is taken. */
static bool claim(struct part_names *names, struct table *taken, uint32_t part, struct buf *name) {
    size_t stem = name->size;
    uint64_t stem_hash = hash_bytes(name->data, stem);
    uint64_t hash = stem_hash;
    uint32_t copy = 1;
    while (!name->failed && table_get(taken, hash) != TABLE_NONE) {
        uint32_t latest = table_get(taken, stem_hash);
        copy = (latest > copy ? latest : copy) + 1;
        name->size = stem;
        buf_printf(name, "~%u", copy);
        hash = hash_bytes(name->data, name->size);
    }
    names->parts[part] = buf_take_text(name);
    return names->parts[part] && table_put(taken, hash, 1) && table_put(taken, stem_hash, copy);
}

static bool claim_given_names(struct part_names *names, const struct model_arrays *model,
                              struct table *taken) {
    uint32_t geoms = (uint32_t)model->geom_type.rows;
    for (uint32_t part = 0; part < names->part_count; part++) {
        struct buf name = {0};
        if (part < geoms) {
            put_given_name(&name, model, &model->name_geomadr, part);
        } else {
            put_given_name(&name, model, &model->name_flexadr, part - geoms);
        }
        if (name.size == 0) {
            buf_free(&name);
        } else if (!claim(names, taken, part, &name)) {
            return false;
        }
    }
    return true;
}

static bool make_up_names(struct part_names *names, const struct model_arrays *model,
                          struct table *taken) {
    uint32_t geoms = (uint32_t)model->geom_type.rows;
    uint32_t *geoms_seen = calloc(names->body_count + 1, sizeof *geoms_seen);
    bool ok = geoms_seen != NULL;
    for (uint32_t part = 0; ok && part < names->part_count; part++) {
        int64_t body = part < geoms ? array_integer(&model->geom_bodyid, 0, part, 0) : 0;
        uint32_t number = part < geoms ? geoms_seen[body]++ : part - geoms;
        if (!names->parts[part]) {
            struct buf name = {0};
            buf_printf(&name, "%s#%u", part < geoms ? names->bodies[body] : "flex", number);
            ok = claim(names, taken, part, &name);
        }
    }
    free(geoms_seen);
    return ok;
}

bool part_names_init(struct part_names *names, const struct model_arrays *model,
                     struct error *error) {
    names->part_count = (uint32_t)(model->geom_type.rows + model->flex_dim.rows);
    names->body_count = (uint32_t)model->body_weldid.rows;
    names->parts = calloc(names->part_count + 1, sizeof *names->parts);
    names->bodies = calloc(names->body_count + 1, sizeof *names->bodies);
    struct table taken = {0};
    bool ok = names->parts && names->bodies && name_bodies(names, model) &&
              claim_given_names(names, model, &taken) && make_up_names(names, model, &taken);
    table_free(&taken);
    if (!ok) {
        part_names_free(names);
        return error_no_memory(error);
    }
    return true;
}

static void free_all(char **texts, uint32_t count) {
    for (uint32_t i = 0; texts && i < count; i++) {
        free(texts[i]);
    }
    free(texts);
}

void part_names_free(struct part_names *names) {
    free_all(names->parts, names->part_count);
    free_all(names->bodies, names->body_count);
    *names = (struct part_names){0};
}
