/*
 * The override that would accept a failure by depth. It names the failing pair, unless one of the
 * two is being squeezed, as in a grasp. Then it names that one alone, and so covers every finger
 * and every pad, including those that had not yet touched when the world froze.
 */
#include "health/words/words.h"

#include "base/glob.h"
#include "health/judge/check.h"

#include <math.h>

/* A suggested limit is this many times the depth seen: a frozen world might have sunk further. */
#define ACCEPTING_MARGIN 1.5
/* Under this cosine two pushes oppose each other. Those of three fingers have -0.5. */
#define OPPOSED (-0.3)
/* Over this cosine with a push, another contact lies across the object from it. */
#define IN_LINE 0.7

/* The geoms of one object. */
struct held {
    uint32_t parts[INCIDENT_CONTACTS + 1];
    uint32_t count;
};

static bool holds(const struct held *held, uint32_t part) {
    for (uint32_t i = 0; i < held->count; i++) {
        if (held->parts[i] == part) {
            return true;
        }
    }
    return false;
}

/* The cosine between the contact's push on `part`, and a unit direction. */
static double push_along(const struct contact *contact, uint32_t part, const double direction[3]) {
    double push[3];
    if (!(contact->fields & CONTACT_NORMAL) ||
        !direction_of(contact->normal, part == contact->b ? 1 : -1, push)) {
        return 0;
    }
    return dot(push, direction);
}

static bool lies_across(const struct contact *from, const struct contact *to,
                        const double push[3]) {
    double offset[3];
    double direction[3];
    for (int axis = 0; axis < 3; axis++) {
        offset[axis] = to->pos_m[axis] - from->pos_m[axis];
    }
    return from->fields & to->fields & CONTACT_POS && direction_of(offset, 1, direction) &&
           dot(direction, push) > IN_LINE;
}

/*
 * Empty unless something pushes back against `failing`: on `part` itself, or about as deeply on a
 * part straight across, which is taken for another geom of the same object.
 */
static struct held find_squeezed(const struct failure *failure, const struct contact *failing,
                                 uint32_t part) {
    struct held held = {{part}, 1};
    uint32_t finger = part == failing->a ? failing->b : failing->a;
    bool squeezed = false;
    double push[3];
    if (!direction_of(failing->normal, part == failing->b ? 1 : -1, push)) {
        return (struct held){0};
    }
    for (uint32_t i = 0; i < smaller(failure->kept_count, INCIDENT_CONTACTS); i++) {
        const struct contact *other = &failure->kept[i];
        uint32_t pushed = push_along(other, other->a, push) < 0 ? other->a : other->b;
        if (!(other->dist_m < 0) || push_along(other, pushed, push) > OPPOSED ||
            unordered_key(other->a, other->b) == unordered_key(failing->a, failing->b)) {
            continue;
        }
        /* Two limbs that are buried in one floor also push against each other in this way. */
        uint32_t pusher = pushed == other->a ? other->b : other->a;
        if (pushed == finger || holds(&held, pusher)) {
            continue;
        }
        if (holds(&held, pushed)) {
            squeezed = true;
        } else if (other->dist_m < failing->dist_m / 2 && lies_across(failing, other, push)) {
            held.parts[held.count++] = pushed;
            squeezed = true;
        }
    }
    return squeezed ? held : (struct held){0};
}

static struct held find_held(const struct failure *failure) {
    struct pair pair = failure->overlap.pair;
    for (uint32_t i = 0; i < failure->kept_count; i++) {
        const struct contact *contact = &failure->kept[i];
        if (unordered_key(contact->a, contact->b) == unordered_key(pair.a, pair.b) &&
            contact->fields & CONTACT_NORMAL) {
            struct held held = find_squeezed(failure, contact, pair.a);
            return held.count > 0 ? held : find_squeezed(failure, contact, pair.b);
        }
    }
    return (struct held){0};
}

bool world_failed_in_grasp(const struct world *world) {
    return find_held(world->failure).count > 0;
}

/* Of any pair that the override will cover, so far in the episode. */
static double deepest_covered_m(const struct world *world, const struct held *held) {
    const struct overlap *overlap = &world->failure->overlap;
    double depth_m = overlap->depth_m;
    for (int i = 0; i < world->pair_count; i++) {
        struct pair pair = world->pairs[i];
        if (pair_key(pair) == pair_key(overlap->pair) || holds(held, pair.a) ||
            holds(held, pair.b)) {
            depth_m = larger(depth_m, world->pair_depth_m[i]);
        }
    }
    return depth_m;
}

static void put_patterns(struct buf *out, const char *key, const uint32_t *parts, uint32_t count,
                         const struct world_names *names) {
    json_begin_array(out, key);
    for (uint32_t i = 0; i < count; i++) {
        struct buf pattern = {0};
        const char *name = names_part(names, parts[i]);
        glob_put_literal(&pattern, name ? name : "");
        words_finish(out, NULL, &pattern);
    }
    json_end_array(out);
}

void world_put_accepting_override(struct buf *out, const struct world *world,
                                  const struct world_names *names) {
    const struct overlap *overlap = &world->failure->overlap;
    struct held held = find_held(world->failure);
    double limit_m = ceil(deepest_covered_m(world, &held) * ACCEPTING_MARGIN * 1e3) / 1e3;
    json_begin_object(out, "accepting_override");
    if (held.count > 0) {
        put_patterns(out, "parts", held.parts, held.count, names);
    } else {
        put_patterns(out, "pair", (uint32_t[]){overlap->pair.a, overlap->pair.b}, 2, names);
    }
    json_put_number(out, "warn_m", limit_m);
    json_put_number(out, "limit_m", limit_m);
    /* Half the thickness would cap the new limit. It varies with the normal, and with the pad. */
    if (held.count > 0 || overlap->thickness_m / 2 < 2 * limit_m) {
        json_put_bool(out, "thin_part", false);
    }
    json_put_string(out, "reason", "overlap by design");
    json_end_object(out);
}
