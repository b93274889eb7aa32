/* Explicit pairs that undo what the rest of the model asks for. */
#include "inspect/watchers.h"

#include "inspect/bands.h"
#include "inspect/filters.h"
#include "engines/described/release.h"

static void report_exclude(struct ledger *ledger, int a, int b) {
    int body_a = ledger->model->geom_bodyid[a];
    int body_b = ledger->model->geom_bodyid[b];
    if (filters_excluded(ledger->model, body_a, body_b)) {
        const struct part_names *names = ledger->names;
        ledger_add(ledger, FINDING_PAIR_OVERRIDES_EXCLUDE, 0, a, b,
                   "%s and %s collide although an <exclude> names their bodies, %s and %s, because "
                   "a <pair> beats an <exclude>. Remove the <pair> to part them, or the <exclude> "
                   "if they should touch.",
                   names->parts[a], names->parts[b], names->bodies[body_a], names->bodies[body_b]);
    }
}

static void report_margin(struct ledger *ledger, int pair, int a, int b) {
    const mjModel *model = ledger->model;
    struct bands geoms = bands_of(model, a, b, -1, release_from_version(mj_version()));
    double lost_m[2] = {
        model->pair_margin[pair] == 0 && !geoms.overridden ? geoms.margin_m : 0,
        model->pair_gap[pair] == 0 ? geoms.gap_m : 0,
    };
    if (lost_m[0] == 0 && lost_m[1] == 0) {
        return;
    }
    struct buf lost = {0};
    for (int i = 0; i < 2; i++) {
        if (lost_m[i] != 0) {
            buf_printf(&lost, "%s%s=\"%.6g\"", lost.size ? " " : "", i ? "gap" : "margin",
                       lost_m[i]);
        }
    }
    ledger_add(ledger, FINDING_PAIR_DROPS_MARGIN, hash_bytes(lost_m, sizeof lost_m), a, b,
               "%s and %s would have %s, but their <pair> leaves that at 0, and a <pair> never "
               "takes it from its geoms. Set %s on the <pair>.",
               ledger->names->parts[a], ledger->names->parts[b], buf_text(&lost), buf_text(&lost));
    ledger->failed |= lost.failed;
    buf_free(&lost);
}

void explicit_pairs_report(struct ledger *ledger) {
    const mjModel *model = ledger->model;
    if (filters_contacts_off(model)) {
        return;
    }
    for (int pair = 0; pair < model->npair; pair++) {
        report_exclude(ledger, model->pair_geom1[pair], model->pair_geom2[pair]);
    }
    for (int pair = 0; pair < model->npair; pair++) {
        report_margin(ledger, pair, model->pair_geom1[pair], model->pair_geom2[pair]);
    }
}
