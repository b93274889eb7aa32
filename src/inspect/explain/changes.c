/* The changes to a model that would alter what two geoms do. */
#include "inspect/explain/reasons.h"

#include "inspect/words.h"

#include <assert.h>
#include <math.h>

/* What the sentences are about, and where they go. */
struct subject {
    struct buf *out;
    const struct scene *scene;
    const struct prediction *p;
};

/* With the NUL that parts one change from the next. */
static void end_sentence(struct buf *out) {
    buf_put(out, ".", 2);
}

/* ---- Getting past the checks that block ---- */

static void put_flags_fix(const struct subject *s) {
    const char *flags = "contact=\"disable\" and constraint=\"disable\"";
    if (!scene_disables(s->scene, s->scene->engine->disable_constraint)) {
        flags = "contact=\"disable\"";
    } else if (!scene_disables(s->scene, s->scene->engine->disable_contact)) {
        flags = "constraint=\"disable\"";
    }
    buf_printf(s->out, "remove %s from <option><flag>", flags);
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
        buf_printf(s->out, "remove the <exclude> of %s and %s", geom_body_name(s->scene, s->p->a),
                   geom_body_name(s->scene, s->p->b));
        break;
    case CHECK_GEOM_MASKS:
        words_put_mask_fix(s->out, s->scene, s->p->a, s->p->b);
        break;
    case CHECK_COLLIDER:
        buf_puts(s->out, "make one of them a box or another convex shape");
        break;
    default:
        assert(check == CHECK_ARENA);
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
    const char *lead = "To let them collide, ";
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        if (needs_own_fix(s->p, check)) {
            buf_puts(s->out, lead);
            put_check_fix(s, check);
            lead = ", and ";
            pair_would_do &= pair_would_bypass(check);
        }
    }
    end_sentence(s->out);
    if (pair_would_do) {
        buf_puts(s->out, "Or, for these two geoms alone, ");
        words_put_new_pair(s->out, s->scene, s->p->a, s->p->b);
        buf_puts(s->out, ", which has its own margin, gap and friction");
        end_sentence(s->out);
    }
}

/* ---- Getting into another band ---- */

static void put_margin_fix(const struct subject *s, double further_m) {
    const struct bands *bands = &s->p->bands;
    double margin_m = bands->margin_m + further_m;
    if (bands->overridden) {
        buf_printf(s->out, "raise <option o_margin> above %.6g; no other margin counts", margin_m);
    } else if (bands->pair >= 0) {
        buf_printf(s->out, "raise the <pair>'s margin above %.6g; the geoms' own do not count",
                   margin_m);
    } else {
        /* Prefer the geom that moves: a floor's margin would lift everything that stands on it. */
        int changed = s->p->a;
        int other = s->p->b;
        geoms_static_last(s->scene, &changed, &other);
        if (bands->release >= RELEASE_SUMS_MARGINS) {
            margin_m -= real_at(&s->scene->details.geom_margin, other);
        }
        buf_printf(s->out, "raise the margin of %s above %.6g", geom_name(s->scene, changed),
                   margin_m);
    }
}

static void put_approach(const struct subject *s) {
    const struct prediction *p = s->p;
    const char *also = p->blocked_by == CHECK_COUNT ? "" : "also ";
    double further_m = p->distance_m - smaller(p->bands.activation_m, p->bands.detection_m);
    if (p->band == BAND_ACTIVE || isnan(further_m) || p->caveat == CAVEAT_COLLIDER) {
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
    bool filtered = false; /* without their explicit pair, a check would already stop them */
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        filtered |= p->checks[check] == RESULT_BYPASSED;
    }
    buf_puts(s->out, "To stop them colliding, ");
    if (p->bands.pair < 0) {
        words_put_new_exclude(s->out, s->scene, p->a, p->b);
    } else {
        buf_puts(s->out, "remove their <pair>");
        if (!filtered) {
            buf_puts(s->out, " and ");
            words_put_new_exclude(s->out, s->scene, p->a, p->b);
        }
        buf_puts(s->out, "; neither an <exclude> nor masks can stop a <pair>");
    }
    end_sentence(s->out);
    if (p->band == BAND_ACTIVE && p->caveat == CAVEAT_NONE) {
        buf_printf(s->out, "To end the force here, move them more than %s mm further apart",
                   millimetres(p->bands.activation_m - p->distance_m).text);
        end_sentence(s->out);
    }
}

void reasons_put_changes(struct buf *out, const struct scene *scene, const struct prediction *p) {
    struct subject s = {out, scene, p};
    if (p->caveat == CAVEAT_STALE) {
        stale_put_fix(out, p->stale.bound);
        end_sentence(out);
    } else if (p->blocked_by != CHECK_COUNT) {
        put_unblocking(&s);
        if (p->band != BAND_ACTIVE && !isnan(p->distance_m)) {
            put_approach(&s);
        }
    } else if (p->caveat == CAVEAT_NO_ROOM) {
        buf_puts(out, "For a force, raise <size memory>");
        end_sentence(out);
    } else if (p->actual >= OUTCOME_ACTIVE || p->caveat == CAVEAT_RIGID) {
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
    size_t at = 0;
    if (change) {
        at = (size_t)(change - start) + strlen(change) + 1;
    }
    if (changes->failed || at >= changes->size) {
        return NULL;
    }
    return start + at;
}
