/* Pairs that stay in the gap band, and pairs that stay overlapped. */
#include "inspect/watchers.h"

#include "inspect/bands.h"
#include "inspect/filters.h"
#include "engines/described/release.h"
#include "inspect/words.h"

#include <ctype.h>
#include <math.h>

/* Longer than a part in free flight takes to turn round in a gap of 30 cm. */
#define STAY_S 0.5

struct streak {
    uint32_t world;
    int a;
    int b;
    uint64_t end;     /* the frame after the latest */
    uint64_t frames;  /* in a row, up to that one */
    uint64_t longest; /* likewise, at any time */
    double dist_m;    /* as the longest ended */
};

static struct streak *streak_at(const struct streaks *streaks, size_t index) {
    bool exists = index < streaks->records.size / sizeof(struct streak);
    return exists ? (struct streak *)streaks->records.data + index : NULL;
}

static uint64_t streak_key(const struct touch *touch) {
    return (uint64_t)touch->world << 40 | (uint64_t)touch->a << 20 | (uint64_t)touch->b;
}

static struct streak *find_streak(const struct streaks *streaks, const struct touch *touch) {
    return streak_at(streaks, table_get(&streaks->by_pair, streak_key(touch)));
}

static void extend_streak(struct streaks *streaks, struct setting *setting,
                          const struct touch *touch) {
    struct streak *streak = find_streak(streaks, touch);
    if (!streak) {
        uint32_t index = (uint32_t)(streaks->records.size / sizeof *streak);
        struct streak fresh = {.world = touch->world, .a = touch->a, .b = touch->b};
        buf_put(&streaks->records, &fresh, sizeof fresh);
        streak = streak_at(streaks, index);
        if (!streak || !table_put(&streaks->by_pair, streak_key(touch), index)) {
            setting->failed = true;
            return;
        }
    }
    if (streak->end <= touch->frame) {
        streak->frames = streak->end == touch->frame ? streak->frames + 1 : 1;
        streak->end = touch->frame + 1;
    }
    if (streak->frames >= streak->longest) {
        streak->longest = streak->frames;
        streak->dist_m = touch->dist_m;
    }
}

void streaks_carry_sleepers(struct streaks *streaks, const mjModel *model, const mjData *data,
                            uint32_t world, uint64_t frame) {
    if (!(model->opt.enableflags & mjENBL_SLEEP)) {
        return;
    }
    struct streak *streak;
    for (size_t i = 0; (streak = streak_at(streaks, i)); i++) {
        if (streak->world == world && streak->end == frame &&
            (filters_asleep(model, data, streak->a) || filters_asleep(model, data, streak->b))) {
            streak->end++;
            streak->frames++;
        }
    }
}

void streaks_free(struct streaks *streaks) {
    buf_free(&streaks->records);
    table_free(&streaks->by_pair);
}

/* ---- inactive_contact ---- */

void gaps_observe(struct streaks *gaps, struct setting *setting, const struct touch *touch) {
    if (touch->in_gap) {
        extend_streak(gaps, setting, touch);
    }
}

/* An adhesion actuator pulls through such records, which is what the gap is for. */
static bool has_adhesion_actuator(const mjModel *model, int geom) {
#if mjVERSION_HEADER >= 3011000
    int count = (int)model->nactuator;
#else
    int count = (int)model->nu;
#endif
    for (int i = 0; i < count; i++) {
        if (model->actuator_trntype[i] == mjTRN_BODY &&
            model->actuator_trnid[2 * i] == model->geom_bodyid[geom]) {
            return true;
        }
    }
    return false;
}

static void report_gap(const struct streak *streak, struct ledger *ledger) {
    const mjModel *model = ledger->model;
    bool swap = !filters_has_dofs(model, streak->a);
    int a = swap ? streak->b : streak->a;
    int b = swap ? streak->a : streak->b;
    struct bands bands =
        bands_of(model, a, b, filters_find_pair(model, a, b, 0), release_from_version(mj_version()));
    /* Parts that exactly touch have such a record too, and no gap to take off. */
    if (bands.detection_m <= bands.activation_m) {
        return;
    }
    double cause[] = {bands.pair >= 0, bands.margin_m, bands.gap_m};
    const char *whose = bands.pair >= 0 ? "their <pair>" : "the geoms";
    ledger_add(ledger, FINDING_INACTIVE_CONTACT, hash_bytes(cause, sizeof cause), a, b,
               "%s and %s had a contact record without force for %.3g s: at %s mm they are in the "
               "gap band, from %s to %s mm. Count only contacts with efc_address >= 0, or take the "
               "gap off %s.",
               ledger->names->parts[a], ledger->names->parts[b],
               (double)streak->longest * model->opt.timestep, millimetres(streak->dist_m).text,
               millimetres(bands.activation_m).text, millimetres(bands.detection_m).text, whose);
}

void gaps_report(const struct streaks *gaps, const uint64_t *frames, struct ledger *ledger) {
    const mjModel *model = ledger->model;
    const struct streak *streak;
    for (size_t i = 0; (streak = streak_at(gaps, i)); i++) {
        bool stayed = streak->longest == frames[streak->world] ||
                      (double)streak->longest * model->opt.timestep >= STAY_S;
        if (stayed && !has_adhesion_actuator(model, streak->a) &&
            !has_adhesion_actuator(model, streak->b)) {
            report_gap(streak, ledger);
        }
    }
}

/* ---- permanent_overlap ---- */

void overlaps_observe(struct streaks *overlaps, struct setting *setting,
                      const struct touch *touch) {
    if (touch->dist_m < 0 && (touch->frame == 0 || find_streak(overlaps, touch)) &&
        -touch->dist_m > setting_warn_m(setting, touch->a, touch->b)) {
        extend_streak(overlaps, setting, touch);
    }
}

/* Copies of one robot have bodies whose names differ only by a number. */
static uint64_t hash_without_digits(const char *name) {
    uint64_t hash = 0;
    for (; *name; name++) {
        hash = isdigit((unsigned char)*name) ? hash : 131 * hash + (unsigned char)*name;
    }
    return hash;
}

static void report_overlap(const struct streak *streak, struct ledger *ledger) {
    const mjModel *model = ledger->model;
    bool swap = !filters_has_dofs(model, streak->a);
    int a = swap ? streak->b : streak->a;
    int b = swap ? streak->a : streak->b;
    const char *body_a = ledger->names->bodies[model->geom_bodyid[a]];
    const char *body_b = ledger->names->bodies[model->geom_bodyid[b]];
    struct buf fix = {0};
    if (filters_find_pair(model, a, b, 0) >= 0) {
        buf_puts(&fix, "remove their <pair>");
    } else {
        words_put_new_exclude(&fix, model, a, b);
    }
    ledger_add(ledger, FINDING_PERMANENT_OVERLAP,
               hash_without_digits(body_a) + hash_without_digits(body_b), a, b,
               "%s stayed in %s from the first frame to the last, %s mm deep, and their joints "
               "cannot part them, so the contact only acts as a brake. Reshape one of them, or %s.",
               ledger->names->parts[a], ledger->names->parts[b], millimetres(-streak->dist_m).text,
               buf_text(&fix));
    ledger->failed |= fix.failed;
    buf_free(&fix);
}

void overlaps_report(const struct streaks *overlaps, struct setting *setting,
                     const uint64_t *frames, struct ledger *ledger) {
    struct table tried = {0};
    const struct streak *streak;
    for (size_t i = 0; (streak = streak_at(overlaps, i)); i++) {
        uint64_t pair = (uint64_t)streak->a << 32 | (uint64_t)streak->b;
        if (streak->frames != frames[streak->world] || table_get(&tried, pair) != TABLE_NONE) {
            continue;
        }
        setting->failed |= !table_put(&tried, pair, 0);
        if (!joints_can_part(setting->model, setting->scratch, streak->a, streak->b)) {
            report_overlap(streak, ledger);
        }
    }
    table_free(&tried);
}
