#include "engines/described/names.h"

#include "base/table.h"
#include "base/text.h"
#include "health/policy.h"

#include <assert.h>
#include <stdlib.h>

/* Leaves room for the suffixes that are added here. */
#define GIVEN_NAME_MAX_BYTES (NAME_MAX_BYTES - 32)

/* The bytes from an object's name to the end of all names, and how many. None if it has no name. */
static size_t find_name(const struct model_arrays *model, const struct array *addresses,
                        uint32_t index, const char **text) {
    uint64_t start = (uint64_t)array_integer_or(addresses, 0, index, -1);
    if (start >= model->names.rows) {
        return 0;
    }
    *text = array_row(&model->names, 0, start);
    return model->names.rows - start;
}

const char *model_given_name(const struct model_arrays *model, const struct array *addresses,
                             uint32_t index) {
    const char *text = "";
    size_t room = find_name(model, addresses, index, &text);
    return *text && memchr(text, '\0', room) ? text : NULL;
}

/* Appends the model's own name for an object, as far as it is valid text. */
static void put_given_name(struct buf *out, const struct model_arrays *model,
                           const struct array *addresses, uint32_t index) {
    const char *text = "";
    size_t room = find_name(model, addresses, index, &text);
    buf_put(out, text, text_valid_prefix(text, strnlen(text, smaller(room, GIVEN_NAME_MAX_BYTES))));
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

/*
 * Gives `name` to a part, with `~2`, `~3` and so on after it if it is taken. `taken` maps the hash
 * of each name to the highest suffix given to it.
 */
static bool claim(struct part_names *names, struct table *taken, uint32_t part, struct buf *name) {
    size_t stem = name->size;
    uint64_t stem_hash = hash_bytes(name->data, stem);
    uint64_t hash = stem_hash;
    uint32_t copy = 1;
    while (!name->failed && table_get(taken, hash) != TABLE_NONE) {
        copy = larger(table_get(taken, stem_hash), copy) + 1;
        name->size = stem;
        buf_printf(name, "~%u", copy);
        hash = hash_bytes(name->data, name->size);
    }
    names->parts[part] = buf_take_text(name);
    if (!names->parts[part] || !table_put(taken, hash, 1)) {
        return false;
    }
    return table_put(taken, stem_hash, copy);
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

/* `geoms_seen` has a zero for each body. */
static bool make_up_names(struct part_names *names, const struct model_arrays *model,
                          struct table *taken, uint32_t *geoms_seen) {
    uint32_t geoms = (uint32_t)model->geom_type.rows;
    for (uint32_t part = 0; part < names->part_count; part++) {
        const char *stem = "flex";
        uint32_t number = part - geoms;
        if (part < geoms) {
            int64_t body = array_integer(&model->geom_bodyid, 0, part, 0);
            assert((uint64_t)body < names->body_count);
            stem = names->bodies[body];
            number = geoms_seen[body]++;
        }
        if (names->parts[part]) {
            continue;
        }
        struct buf name = {0};
        buf_printf(&name, "%s#%u", stem, number);
        if (!claim(names, taken, part, &name)) {
            return false;
        }
    }
    return true;
}

bool part_names_init(struct part_names *names, const struct model_arrays *model,
                     struct error *error) {
    names->part_count = (uint32_t)(model->geom_type.rows + model->flex_dim.rows);
    names->body_count = (uint32_t)model->body_weldid.rows;
    names->parts = calloc(names->part_count + 1, sizeof *names->parts);
    names->bodies = calloc(names->body_count + 1, sizeof *names->bodies);
    uint32_t *geoms_seen = calloc(names->body_count + 1, sizeof *geoms_seen);
    struct table taken = {0};
    bool ok = true;
    /* The model's own names come first, so that a made-up one never displaces them. */
    if (!names->parts || !names->bodies || !geoms_seen || !name_bodies(names, model) ||
        !claim_given_names(names, model, &taken) ||
        !make_up_names(names, model, &taken, geoms_seen)) {
        part_names_free(names);
        ok = error_no_memory(error);
    }
    table_free(&taken);
    free(geoms_seen);
    return ok;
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
