#include "geometry/passage.h"

#include <stdlib.h>

/* Cosines between the ways in and out. A right angle is also how things slide off an edge. */
#define OPPOSITE (-0.7)
#define OTHER_SIDE (-0.25)
#define RIGHT_ANGLE 0.1
#define ANOTHER_FACE 0.7
/* The share of its closing speed that something keeps if it was hardly held back. */
#define CARRIED_ON 0.1
/* The cosine between its first heading and its way out, for what was turned but not turned back. */
#define ONWARD 0.5
/* A passage this short had at most one contact to stop it. */
#define FEW_STEPS 2
/* Meetings that follow each other within this share of a step are of geoms that adjoin. */
#define ADJOINING 1e-3

static int compare(double a, double b) {
    return (a > b) - (a < b);
}

/* Within a pair of groups: the oldest, then the earliest, then the deepest. */
static int compare_visits(const void *left, const void *right) {
    const struct visit *a = left;
    const struct visit *b = right;
    if (a->groups != b->groups) {
        return a->groups < b->groups ? -1 : 1;
    }
    int order = compare(b->passage.steps, a->passage.steps);
    order = order != 0 ? order : compare(a->meeting.t_in, b->meeting.t_in);
    order = order != 0 ? order : compare(b->meeting.in_depth_m, a->meeting.in_depth_m);
    order = order != 0 ? order : compare(a->geoms.a, b->geoms.a);
    return order != 0 ? order : compare(a->geoms.b, b->geoms.b);
}

static bool leaves_later(const struct meeting *a, const struct meeting *b) {
    return a->goes_on != b->goes_on ? a->goes_on : a->t_out > b->t_out;
}

static bool continues(const struct visit *last, const struct visit *next) {
    return next->groups == last->groups &&
           (next->passage.steps > 0 || next->meeting.t_in <= last->meeting.t_out + ADJOINING);
}

static void deepen(struct passage *passage, const struct visit *visit) {
    enum depth_class depth = visit->meeting.depth;
    depth = visit->passage.depth > depth ? visit->passage.depth : depth;
    if (passage->depth == DEPTH_SUNK && depth != DEPTH_SUNK) {
        passage->named = visit->passage.named;
    }
    passage->depth = depth > passage->depth ? depth : passage->depth;
}

static double chord_of_m(const struct visit *visit) {
    const struct meeting *meeting = &visit->meeting;
    double share = meeting->depth >= DEPTH_MIDDLE ? meeting->t_out - meeting->t_in : 0;
    return share * vec_length(visit->travel_m);
}

/*
 * What rolls round another leaves on another side, but by the face that it came with. One that
 * tumbled in the other's core, or wholly inside it, may do so by chance: then both must have.
 */
static bool has_rolled_round(const struct passage *passage, const struct visit *last) {
    bool a_kept = vec_dot(passage->faces[0], last->meeting.way_out) > ANOTHER_FACE;
    bool b_kept = vec_dot(passage->faces[1], last->meeting.way_out) > ANOTHER_FACE;
    bool one_rolled = passage->depth < DEPTH_CORE &&
                      ((a_kept && last->sticks_out[0]) || (b_kept && last->sticks_out[1]));
    return passage->steps > FEW_STEPS && (one_rolled || (a_kept && b_kept));
}

/* The less the ways in and out oppose each other, the more else it takes. */
static bool has_crossed(const struct passage *passage, const struct visit *last) {
    double cosine = vec_dot(passage->way_in, last->meeting.way_out);
    if (passage->depth == DEPTH_SUNK || vec_length(passage->way_in) == 0 || cosine > ANOTHER_FACE ||
        has_rolled_round(passage, last)) {
        return false;
    }
    if (cosine < OPPOSITE) {
        return true;
    }
    double closing_m = -vec_dot(last->travel_m, passage->way_in);
    double first_closing_m = -vec_dot(passage->travel_m, passage->way_in);
    double onward = vec_dot(vec_unit(passage->travel_m), last->meeting.way_out);
    if (onward <= 0) {
        return false;
    }
    bool is_buried = passage->depth >= DEPTH_BURIED;
    bool has_long_chord = passage->chord_m > last->long_chord_m;
    if (passage->depth == DEPTH_CORE || cosine < OTHER_SIDE) {
        return closing_m > 0 || (is_buried && onward > ONWARD);
    }
    /* At a right angle it has to go on: what was stopped may be squeezed out by any side. */
    if (cosine < RIGHT_ANGLE && has_long_chord && is_buried && onward > ONWARD) {
        return true;
    }
    bool went_far_in = is_buried ? has_long_chord || passage->steps <= FEW_STEPS
                                 : has_long_chord && cosine < RIGHT_ANGLE;
    return went_far_in && first_closing_m > 0 && closing_m > CARRIED_ON * first_closing_m;
}

/* Judges the passage that begins with the first visit. Returns how many visits it has. */
static size_t judge_passage(const struct visit *visits, size_t count, struct buf *open_pairs,
                            struct buf *crossings) {
    struct passage passage = visits[0].passage;
    passage.steps++;
    const struct visit *last = &visits[0];
    size_t taken = 0;
    double chord_m = 0;
    for (; taken < count && (taken == 0 || continues(last, &visits[taken])); taken++) {
        deepen(&passage, &visits[taken]);
        chord_m = larger(chord_m, chord_of_m(&visits[taken]));
        last = leaves_later(&visits[taken].meeting, &last->meeting) ? &visits[taken] : last;
    }
    passage.chord_m += chord_m;
    double share = last->meeting.t_out - visits[0].meeting.t_in;
    for (int i = 0; i < 2; i++) {
        passage.faces[i] = vec_turned(passage.faces[i], vec_scale(last->turns_rad[i], share));
    }
    for (size_t i = 0; i < taken; i++) {
        if (visits[i].meeting.goes_on) {
            buf_put(open_pairs, &(struct open_pair){visits[i].geoms, passage},
                    sizeof(struct open_pair));
        }
    }
    if (!last->meeting.goes_on && has_crossed(&passage, last)) {
        struct sweep_crossing crossing = {passage.named.a, passage.named.b, passage.speed_m_s,
                                          passage.steps};
        buf_put(crossings, &crossing, sizeof crossing);
    }
    return taken;
}

void passages_judge(struct visit *visits, size_t count, struct buf *open_pairs,
                    struct buf *crossings) {
    if (count > 1) {
        qsort(visits, count, sizeof *visits, compare_visits);
    }
    for (size_t at = 0; at < count;) {
        at += judge_passage(&visits[at], count - at, open_pairs, crossings);
    }
}
