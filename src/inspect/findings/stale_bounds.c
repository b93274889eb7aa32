/* Geoms that were edited after the model was compiled, and that MuJoCo may now fail to collide. */
#include "inspect/findings/lookout_parts.h"

#include "inspect/stale.h"

#include <stdlib.h>

static bool may_miss_a_contact(const struct scene *scene, int geom, enum bound bound) {
    for (int other = 0; other < scene->geom_count; other++) {
        if (other != geom && stale_has_a_say(scene, bound, geom, other) &&
            collision_allowed(&scene->filter, &scene->switches, geom, other)) {
            return true;
        }
    }
    return false;
}

static void report(const struct look *look, int geom, struct stale_bound stale) {
    struct buf text = {0};
    stale_put_cause(&text, look->scene, geom, stale);
    buf_puts(&text,
             ". MuJoCo skips a pair whose old bounds do not meet, so things can pass through "
             "it with no contact. ");
    stale_put_fix(&text, stale.bound);
    finding_groups_add(look->groups, FINDING_STALE_BOUNDS, stale.bound, geom, NO_PART, "%s.",
                       buf_text(&text));
    buf_free(&text);
}

void stale_bounds_look(const struct look *look, bool measure_assets) {
    const struct scene *scene = look->scene;
    if (scene->switches.contacts_off) {
        return;
    }
    struct stale_bound *stale = stale_find(scene, measure_assets ? look->step->shapes : NULL);
    for (int geom = 0; stale && geom < scene->geom_count; geom++) {
        if (stale[geom].bound == BOUND_NONE ||
            look_has_reported(look, FINDING_STALE_BOUNDS, geom)) {
            continue;
        }
        if (may_miss_a_contact(scene, geom, stale[geom].bound) &&
            look_is_news(look, FINDING_STALE_BOUNDS, geom)) {
            report(look, geom, stale[geom]);
        }
    }
    free(stale);
}
