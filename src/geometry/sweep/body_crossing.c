#include "geometry/sweep/body_crossing.h"

#include <assert.h>
#include <stdlib.h>

/* Bounds on the cosine between the normal on the way in and the normal on the way out. */
#define OPPOSITE (-0.7)    /* under this, it came out on the far side */
#define OTHER_SIDE (-0.25) /* under this, well past a right angle */
#define RIGHT_ANGLE 0.1    /* under this, a neighbouring side, which is also how it slides off */
#define SAME_FACE 0.7      /* over this, it left by the face that it came in by */
/* A body that keeps more than this share of its closing speed was not stopped. */
#define CARRIED_ON 0.1
/* Over this cosine between its first heading and its way out, it was deflected but went on. */
#define ONWARD 0.5
/* Under this cosine between its first heading and its last, it was turned aside. */
#define TURNED_ASIDE 0.75
/* Over this cosine between its first heading and its way out, it left head first. */
#define HEAD_FIRST 0.9
/* In an overlap of no more steps than this, the engine had at most one contact to stop it. */
#define FEW_STEPS 2
/* Overlaps that follow each other within this share of a step are of geoms that adjoin. */
#define ADJOINING 1e-3

/* By bodies, and then: the oldest, the earliest, the deepest. */
static int compare_pairs(const void *left, const void *right) {
    const struct sunk_pair *a = left;
    const struct sunk_pair *b = right;
    if (a->body_key != b->body_key) {
        return a->body_key < b->body_key ? -1 : 1;
    }
    const double keys[][2] = {
        {b->bodies.steps, a->bodies.steps},
        {a->overlap.t_in, b->overlap.t_in},
        {b->overlap.in_depth_m, a->overlap.in_depth_m},
        {a->geoms.a, b->geoms.a},
        {a->geoms.b, b->geoms.b},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        int order = (keys[i][0] > keys[i][1]) - (keys[i][0] < keys[i][1]);
        if (order != 0) {
            return order;
        }
    }
    return 0;
}

static bool leaves_later(const struct pair_overlap *a, const struct pair_overlap *b) {
    if (a->goes_on != b->goes_on) {
        return a->goes_on;
    }
    return a->t_out > b->t_out;
}

/* Whether `next` belongs to the same overlap of two bodies as `last`. */
static bool continues(const struct sunk_pair *last, const struct sunk_pair *next) {
    return next->body_key == last->body_key &&
           (next->bodies.steps > 0 || next->overlap.t_in <= last->overlap.t_out + ADJOINING);
}

static void deepen(struct body_overlap *bodies, const struct sunk_pair *pair) {
    enum depth_class depth = larger(pair->bodies.depth, pair->overlap.depth);
    if (bodies->depth == DEPTH_SUNK && depth != DEPTH_SUNK) {
        bodies->named = pair->bodies.named;
    }
    bodies->depth = larger(depth, bodies->depth);
    bodies->went_deep |= pair->bodies.went_deep || !pair->overlap.is_glancing;
}

static double chord_of_m(const struct sunk_pair *pair) {
    const struct pair_overlap *overlap = &pair->overlap;
    double share = overlap->depth >= DEPTH_MIDDLE ? overlap->t_out - overlap->t_in : 0;
    return share * vec_length(pair->travel_m);
}

/*
 * A body that rolls round another leaves on a new side of it, but with the same face of its own
 * towards it. A body that tumbled in the other's core, or wholly inside it, may end up like that by
 * chance, so then both bodies must have kept their face.
 */
static bool has_rolled_round(const struct body_overlap *bodies, const struct sunk_pair *last) {
    bool a_kept = vec_dot(bodies->faces[0], last->overlap.normal_out) > SAME_FACE;
    bool b_kept = vec_dot(bodies->faces[1], last->overlap.normal_out) > SAME_FACE;
    bool one_rolled = bodies->depth < DEPTH_CORE &&
                      ((a_kept && last->sticks_out[0]) || (b_kept && last->sticks_out[1]));
    return bodies->steps > FEW_STEPS && (one_rolled || (a_kept && b_kept));
}

/*
 * A glancing blow can take in a thin geom's middle, and still only slide round the thick one's
 * outside. If the thin one was buried whole, it must also have been turned aside.
 */
static bool has_glanced_off(const struct body_overlap *bodies, const struct sunk_pair *last,
                            double onward) {
    if (bodies->went_deep || bodies->steps <= FEW_STEPS || onward > HEAD_FIRST) {
        return false;
    }
    return bodies->depth < DEPTH_BURIED ||
           vec_dot(vec_unit(bodies->travel_m), vec_unit(last->travel_m)) < TURNED_ASIDE;
}

/* The smaller the angle between the ways in and out, the more other evidence a crossing needs. */
static bool has_crossed(const struct body_overlap *bodies, const struct sunk_pair *last) {
    double cosine = vec_dot(bodies->normal_in, last->overlap.normal_out);
    if (bodies->depth == DEPTH_SUNK || vec_length(bodies->normal_in) == 0 || cosine > SAME_FACE ||
        has_rolled_round(bodies, last)) {
        return false;
    }
    if (cosine < OPPOSITE) {
        return true;
    }
    double closing_m = -vec_dot(last->travel_m, bodies->normal_in);
    double first_closing_m = -vec_dot(bodies->travel_m, bodies->normal_in);
    double onward = vec_dot(vec_unit(bodies->travel_m), last->overlap.normal_out);
    if (onward <= 0 || has_glanced_off(bodies, last, onward)) {
        return false;
    }
    bool is_buried = bodies->depth >= DEPTH_BURIED;
    bool has_long_chord = bodies->chord_m > last->long_chord_m;
    if (bodies->depth == DEPTH_CORE || cosine < OTHER_SIDE) {
        return closing_m > 0 || (is_buried && onward > ONWARD);
    }
    /* At a right angle it must keep its heading: a stopped body may be squeezed out any side. */
    if (cosine < RIGHT_ANGLE && has_long_chord && is_buried && onward > ONWARD) {
        return true;
    }
    bool went_far_in = has_long_chord && cosine < RIGHT_ANGLE;
    if (is_buried) {
        went_far_in = has_long_chord || bodies->steps <= FEW_STEPS;
    }
    return went_far_in && first_closing_m > 0 && closing_m > CARRIED_ON * first_closing_m;
}

/* Judges the overlap of two bodies that begins with the first pair. Returns how many it covers. */
static size_t judge_overlap(const struct sunk_pair *pairs, size_t count, struct buf *ongoing_pairs,
                            struct buf *crossings) {
    struct body_overlap bodies = pairs[0].bodies;
    bodies.steps++;
    const struct sunk_pair *last = &pairs[0];
    size_t taken = 0;
    double chord_m = 0;
    for (; taken < count && (taken == 0 || continues(last, &pairs[taken])); taken++) {
        deepen(&bodies, &pairs[taken]);
        chord_m = larger(chord_m, chord_of_m(&pairs[taken]));
        if (leaves_later(&pairs[taken].overlap, &last->overlap)) {
            last = &pairs[taken];
        }
    }
    assert(taken > 0);
    bodies.chord_m += chord_m;
    double share = last->overlap.t_out - pairs[0].overlap.t_in;
    for (int i = 0; i < 2; i++) {
        bodies.faces[i] = vec_turned(bodies.faces[i], vec_scale(last->turns_rad[i], share));
    }
    for (size_t i = 0; i < taken; i++) {
        if (pairs[i].overlap.goes_on) {
            assert(last->overlap.goes_on);
            buf_put(ongoing_pairs, &(struct ongoing_pair){pairs[i].geoms, bodies},
                    sizeof(struct ongoing_pair));
        }
    }
    if (!last->overlap.goes_on && has_crossed(&bodies, last)) {
        struct sweep_crossing crossing = {bodies.named.a, bodies.named.b, bodies.speed_m_s,
                                          bodies.steps};
        buf_put(crossings, &crossing, sizeof crossing);
    }
    return taken;
}

void body_crossings_find(struct sunk_pair *pairs, size_t count, struct buf *ongoing_pairs,
                         struct buf *crossings) {
    if (count > 1) {
        qsort(pairs, count, sizeof *pairs, compare_pairs);
    }
    for (size_t at = 0; at < count;) {
        at += judge_overlap(&pairs[at], count - at, ongoing_pairs, crossings);
    }
}
