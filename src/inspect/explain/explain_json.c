#include "inspect/explain/explain.h"

#include "base/json.h"
#include "inspect/explain/reasons.h"

#include <assert.h>
#include <stdio.h>

/* Puts `text` as a member, null if it is empty, and empties it. */
static void put_words(struct buf *out, const char *key, struct buf *text) {
    json_put_string(out, key, text->size ? buf_text(text) : NULL);
    out->failed |= text->failed;
    buf_clear(text);
}

static void put_bands(struct buf *out, const struct bands *bands, double distance_m) {
    json_put_number(out, "margin_m", bands->margin_m);
    json_put_number(out, "gap_m", bands->gap_m);
    json_put_number(out, "adhesion_n", bands->adhesion_n);
    json_put_number(out, "activation_m", bands->activation_m);
    json_put_number(out, "detection_m", bands->detection_m);
    json_put_string(out, "band", band_names[bands_place(bands, distance_m)]);
}

static void put_checks(struct buf *out, const struct scene *scene, const struct prediction *pair) {
    struct buf text = {0};
    json_put_string(out, "blocked_by", prediction_blocker(pair));
    json_begin_array(out, "checks");
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        json_begin_object(out, NULL);
        json_put_string(out, "name", check_names[check]);
        json_put_string(out, "result", check_result_names[pair->checks[check]]);
        reasons_put_check(&text, scene, pair, check);
        put_words(out, "detail", &text);
        json_end_object(out);
    }
    json_end_array(out);
    buf_free(&text);
}

static void put_outcome(struct buf *out, const struct scene *scene, const struct prediction *pair) {
    struct buf text = {0};
    json_put_integer(out, "contacts", pair->contacts);
    json_put_integer(out, "active_contacts", pair->active_contacts);
    json_put_number(out, "normal_force_n", pair->force_n);
    json_put_string(out, "outcome", outcome_names[pair->actual]);
    json_put_string(out, "predicted", pair->certain ? outcome_names[pair->expected] : NULL);
    json_put_bool(out, "agrees", prediction_holds(pair));
    reasons_put_note(&text, scene, pair);
    put_words(out, "note", &text);
    reasons_put_changes(&text, scene, pair);
    json_begin_array(out, "changes");
    for (const char *change = NULL; (change = reasons_next_change(&text, change));) {
        json_put_string(out, NULL, change);
    }
    json_end_array(out);
    out->failed |= text.failed;
    buf_free(&text);
}

static void put_pair(struct buf *out, const struct explanation *explanation,
                     const struct prediction *pair) {
    const struct scene *scene = &explanation->scene;
    json_put_string(out, "a", geom_name(scene, pair->a));
    json_put_string(out, "b", geom_name(scene, pair->b));
    json_put_string(out, "source", pair->bands.pair >= 0 ? "explicit" : "dynamic");
    json_put_bool(out, "override", pair->bands.overridden);
    json_put_number(out, "distance_m", pair->distance_m);
    if (explanation->as_release) {
        struct bands bands = explanation_bands_as(explanation, pair);
        put_bands(out, &bands, pair->distance_m);
        json_begin_object(out, "installed");
        put_bands(out, &pair->bands, pair->distance_m);
        json_end_object(out);
    } else {
        put_bands(out, &pair->bands, pair->distance_m);
        json_put_null(out, "installed");
    }
    put_checks(out, scene, pair);
    put_outcome(out, scene, pair);
}

void explanation_put_json(struct buf *out, const struct explanation *explanation) {
    assert(explanation->count > 0);
    int release = explanation->as_release;
    char version[16];
    snprintf(version, sizeof version, "%d.%d", RELEASE_MAJOR(release), RELEASE_MINOR(release));
    json_begin_object(out, NULL);
    json_put_string(out, "engine", explanation->scene.engine->name);
    json_put_string(out, "as_version", release ? version : NULL);
    json_put_bool(out, "computed", release != 0);
    json_put_number(out, "t_s", explanation->t_s);
    put_pair(out, explanation, explanation->pairs);
    json_begin_array(out, "pairs");
    for (size_t i = 0; i < explanation->count; i++) {
        json_begin_object(out, NULL);
        put_pair(out, explanation, &explanation->pairs[i]);
        json_end_object(out);
    }
    json_end_array(out);
    json_end_object(out);
}
