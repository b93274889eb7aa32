/* The changes to a model that would alter what two geoms do. */
#include "inspect/reasons.h"

#include "inspect/filters.h"
#include "engines/described/release.h"
#include "inspect/words.h"

#include <math.h>

struct subject {
    struct buf *out;
    const struct scene *scene;
    const struct prediction *p;
    const char *a;
    const char *b;
    const char *body_a;
    const char *body_b;
};

static void end_sentence(struct buf *out) {
    buf_put(out, ".", 2);
}

/* ---- Past the checks that block ---- */

static void put_flags_fix(const struct subject *s) {
    int flags = s->scene->model->opt.disableflags;
    buf_printf(s->out, "remove %s%s%s from <option><flag>",
               flags & mjDSBL_CONTACT ? "contact=\"disable\"" : "",
               (flags & mjDSBL_CONTACT) && (flags & mjDSBL_CONSTRAINT) ? " and " : "",
               flags & mjDSBL_CONSTRAINT ? "constraint=\"disable\"" : "");
}

static void put_check_fix(const struct subject *s, enum check check) {
    switch (check) {
    case CHECK_DISABLED:
        put_flags_fix(s);
        break;
    case CHECK_SAME_WELD:
    case CHECK_NO_DOF:
        buf_puts(s->out, "put one of them in a body with a joint of its own");
        break;
    case CHECK_SLEEP:
        buf_puts(s->out, "remove sleep=\"enable\" from <option><flag>");
        break;
    case CHECK_PARENT_CHILD:
        buf_puts(s->out, "set <flag filterparent=\"disable\"/> (for every parent and child)");
        break;
    case CHECK_EXCLUDE:
        buf_printf(s->out, "remove the <exclude> of %s and %s", s->body_a, s->body_b);
        break;
    case CHECK_GEOM_MASKS:
        words_put_mask_fix(s->out, s->scene->model, &s->scene->names, s->p->a, s->p->b);
        break;
    case CHECK_COLLIDER:
        buf_puts(s->out, "make one of them a box or another convex shape");
        break;
    default:
        buf_puts(s->out, "raise <size memory>");
    }
}

/* Some checks are cured along with another that blocks whenever they do. */
static bool needs_own_fix(const struct prediction *p, enum check check) {
    return p->checks[check] == RESULT_BLOCKS && check != CHECK_ZERO_MASKS &&
           check != CHECK_BODY_MASKS &&
           !(check == CHECK_NO_DOF && p->checks[CHECK_SAME_WELD] == RESULT_BLOCKS);
}

static bool pair_would_bypass(enum check check) {
    return check == CHECK_PARENT_CHILD || check == CHECK_EXCLUDE || check == CHECK_GEOM_MASKS;
}

static void put_unblocking(const struct subject *s) {
    bool pair_would_do = true;
    const char *joint = "To let them collide, ";
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        if (needs_own_fix(s->p, check)) {
            buf_puts(s->out, joint);
            put_check_fix(s, check);
            joint = ", and ";
            pair_would_do &= pair_would_bypass(check);
        }
    }
    end_sentence(s->out);
    if (pair_would_do) {
        buf_puts(s->out, "Or, for these two geoms alone, ");
        words_put_new_pair(s->out, s->scene->model, s->p->a, s->p->b);
        buf_puts(s->out, ", which has its own margin, gap and friction");
        end_sentence(s->out);
    }
}

/* ---- Into another band ---- */

static void put_margin_fix(const struct subject *s, double further_m) {
    const struct bands *bands = &s->p->bands;
    double margin_m = bands->margin_m + further_m;
    if (bands->overridden) {
        buf_printf(s->out, "raise <option o_margin> above %.6g; no other margin counts", margin_m);
    } else if (bands->pair >= 0) {
        buf_printf(s->out, "raise the <pair>'s margin above %.6g; the geoms' own do not count",
                   margin_m);
    } else {
        /* A floor's margin would lift everything that stands on it. */
        const mjModel *model = s->scene->model;
        bool change_b = !filters_has_dofs(model, s->p->a) && filters_has_dofs(model, s->p->b);
        if (bands->release >= RELEASE_SUMS_MARGINS) {
            margin_m -= model->geom_margin[change_b ? s->p->a : s->p->b];
        }
        buf_printf(s->out, "raise the margin of %s above %.6g", change_b ? s->b : s->a, margin_m);
    }
}

static void put_approach(const struct subject *s) {
    const struct prediction *p = s->p;
    const char *also = p->blocked_by == CHECK_COUNT ? "" : "also ";
    double further_m = p->distance_m - fmin(p->bands.activation_m, p->bands.detection_m);
    if (p->band == BAND_ACTIVE || isnan(further_m) || p->twist == TWIST_COLLIDER) {
        buf_printf(s->out, "For a force, %smove them closer", also);
    } else {
        buf_printf(s->out, "For a force, %smove them more than %s mm closer, or ", also,
                   millimetres(further_m).text);
        put_margin_fix(s, further_m);
    }
    end_sentence(s->out);
}

static void put_record_removal(const struct subject *s) {
    const struct prediction *p = s->p;
    const char *whose = p->bands.pair >= 0 ? "the <pair>'s" : "the geoms'";
    buf_printf(s->out, "To lose the record, move them more than %s mm further apart, or lower %s ",
               millimetres(p->bands.detection_m - p->distance_m).text, whose);
    if (p->bands.release >= RELEASE_GAP_BEYOND_MARGIN) {
        buf_printf(s->out, "gap below %.6g%s", p->distance_m - p->bands.margin_m,
                   p->bands.pair >= 0 ? "" : " in all");
    } else {
        buf_puts(s->out, "margin and gap by that much");
    }
    end_sentence(s->out);
}

static void put_ending(const struct subject *s) {
    const struct prediction *p = s->p;
    bool filtered = false;
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        filtered |= p->checks[check] == RESULT_BYPASSED;
    }
    buf_puts(s->out, "To stop them colliding, ");
    if (p->bands.pair >= 0) {
        buf_puts(s->out, filtered ? "remove their <pair>" : "remove their <pair> and ");
    }
    if (!filtered) {
        words_put_new_exclude(s->out, s->scene->model, s->p->a, s->p->b);
    }
    if (p->bands.pair >= 0) {
        buf_puts(s->out, "; neither an <exclude> nor masks can stop a <pair>");
    }
    end_sentence(s->out);
    if (p->band == BAND_ACTIVE && p->twist == TWIST_NONE) {
        buf_printf(s->out, "To end the force here, move them more than %s mm further apart",
                   millimetres(p->bands.activation_m - p->distance_m).text);
        end_sentence(s->out);
    }
}

void reasons_put_changes(struct buf *out, const struct scene *scene, const struct prediction *p) {
    const struct part_names *names = &scene->names;
    const int *body = scene->model->geom_bodyid;
    struct subject s = {out,
                        scene,
                        p,
                        names->parts[p->a],
                        names->parts[p->b],
                        names->bodies[body[p->a]],
                        names->bodies[body[p->b]]};
    if (p->blocked_by != CHECK_COUNT) {
        put_unblocking(&s);
        if (p->band != BAND_ACTIVE && !isnan(p->distance_m)) {
            put_approach(&s);
        }
    } else if (p->twist == TWIST_NO_ROOM) {
        buf_puts(out, "For a force, raise <size memory>");
        end_sentence(out);
    } else if (p->actual >= OUTCOME_ACTIVE || p->twist == TWIST_RIGID) {
        put_ending(&s);
    } else {
        put_approach(&s);
        if (p->actual == OUTCOME_RECORD && p->band == BAND_INACTIVE) {
            put_record_removal(&s);
        }
    }
}

const char *reasons_next_change(const struct buf *changes, const char *change) {
    const char *start = (const char *)changes->data;
    size_t at = change ? (size_t)(change - start) + strlen(change) + 1 : 0;
    return !changes->failed && at < changes->size ? start + at : NULL;
}
