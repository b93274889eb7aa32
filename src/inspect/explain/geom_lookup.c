#include "inspect/explain/geom_lookup.h"

#include "base/buf.h"
#include "base/suggest.h"

#include <string.h>

/* The most names that an error offers. */
#define SUGGESTIONS 3

/* -1 if it is not there, or if `name` is NULL. */
static int find(char *const *names, int count, const char *name) {
    for (int i = 0; name && i < count; i++) {
        if (strcmp(names[i], name) == 0) {
            return i;
        }
    }
    return -1;
}

/* The rest of `name`, or NULL if it does not start with `prefix`. */
static const char *after(const char *name, const char *prefix) {
    if (strncmp(name, prefix, strlen(prefix)) != 0) {
        return NULL;
    }
    return name + strlen(prefix);
}

/* Geoms, then bodies; NULL for a body without geoms, which would be no use. */
static const char *known_name(const struct scene *scene, int index) {
    int body = index - scene->geom_count;
    if (body < 0) {
        return scene->names.parts[index];
    }
    return int_at(&scene->details.body_geomnum, body) ? scene->names.bodies[body] : NULL;
}

/* The nearest to `typed` that is not yet among `chosen`. Without `typed`, the first such. */
static const char *next_name(const struct scene *scene, const char *typed, const char **chosen,
                             int count) {
    struct suggestion suggestion = {.typed = typed};
    for (int i = 0; i < scene->geom_count + scene->body_count; i++) {
        const char *name = known_name(scene, i);
        if (!name || find((char *const *)chosen, count, name) >= 0) {
            continue;
        }
        if (!typed) {
            return name;
        }
        suggest_consider(&suggestion, name);
    }
    return suggestion.best;
}

static void put_names(struct buf *out, const struct scene *scene, const char *typed) {
    const char *chosen[SUGGESTIONS];
    int count = 0;
    while (count < SUGGESTIONS && (chosen[count] = next_name(scene, typed, chosen, count))) {
        count++;
    }
    for (int i = 0; i < count; i++) {
        if (i > 0 && i + 1 == count) {
            buf_puts(out, typed ? " or " : " and ");
        } else if (i > 0) {
            buf_puts(out, ", ");
        }
        buf_printf(out, "\"%s\"", chosen[i]);
    }
}

static bool refuse_unknown(const struct scene *scene, const char *name, const char *bare,
                           struct error *error) {
    struct buf names = {0};
    put_names(&names, scene, bare);
    if (names.size) {
        error_set(error, ERROR_BAD_NAME, "no geom or body is called \"%.200s\"; did you mean %s?",
                  name, buf_text(&names));
    } else {
        put_names(&names, scene, NULL);
        error_set(error, ERROR_BAD_NAME, "no geom or body is called \"%.200s\"; the model has %s%s",
                  name, names.size ? "names such as " : "no geoms", buf_text(&names));
    }
    buf_free(&names);
    return false;
}

bool geom_lookup(const struct scene *scene, const char *name, struct geom_range *geoms,
                 struct error *error) {

    const struct part_names *names = &scene->names;
    const char *as_geom = after(name, "geom:");
    const char *as_body = after(name, "body:");
    int part = find(names->parts, (int)names->part_count, name);
    int body = find(names->bodies, (int)names->body_count, name);
    if (part < 0 && body < 0) {
        part = find(names->parts, (int)names->part_count, as_geom);
        body = find(names->bodies, (int)names->body_count, as_body);
    }
    if (part >= 0 && part < scene->geom_count) {
        *geoms = (struct geom_range){part, 1};
        return true;
    }
    if (body >= 0 && int_at(&scene->details.body_geomnum, body) > 0) {
        *geoms = (struct geom_range){int_at(&scene->details.body_geomadr, body),
                                     int_at(&scene->details.body_geomnum, body)};
        return true;
    }
    if (part >= 0) {
        return error_set(error, ERROR_BAD_NAME, "\"%s\" is a flex, and explain covers only geoms",
                         name);
    }
    if (body >= 0) {
        return error_set(error, ERROR_BAD_NAME, "the body \"%s\" has no geoms of its own",
                         names->bodies[body]);
    }
    const char *bare = name;
    if (as_geom || as_body) {
        bare = strchr(name, ':') + 1;
    }
    return refuse_unknown(scene, name, bare, error);
}
