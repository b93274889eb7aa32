#include "scenes.h"

#include <math.h>

static const double apart_mm[] = {9, 6, 4, 1};

/* By era: up to 3.4, 3.5 to 3.8, and from 3.9. Then dynamic and explicit, at each distance. */
static const enum band table[3][2][4] = {
    {{BAND_OUTSIDE, BAND_OUTSIDE, BAND_OUTSIDE, BAND_ACTIVE},
     {BAND_OUTSIDE, BAND_OUTSIDE, BAND_OUTSIDE, BAND_INACTIVE}},
    {{BAND_OUTSIDE, BAND_OUTSIDE, BAND_INACTIVE, BAND_ACTIVE},
     {BAND_OUTSIDE, BAND_OUTSIDE, BAND_OUTSIDE, BAND_INACTIVE}},
    {{BAND_OUTSIDE, BAND_INACTIVE, BAND_ACTIVE, BAND_ACTIVE},
     {BAND_OUTSIDE, BAND_OUTSIDE, BAND_INACTIVE, BAND_ACTIVE}},
};

static int era(int release) {
    return (release >= RELEASE(3, 5)) + (release >= RELEASE(3, 9));
}

static struct scene two_plates(double apart, bool is_explicit, const char *option) {
    struct buf xml = {0};
    buf_printf(&xml,
               "<mujoco>%s<default><geom type='box' size='.02 .0125 .0025' margin='.0025' "
               "gap='.001'/></default><worldbody><geom name='a'/><body pos='0 0 %.17g'><freejoint/>"
               "<geom name='b'/></body></worldbody><contact>%s</contact></mujoco>",
               option, 0.005 + apart / 1000,
               is_explicit ? "<pair geom1='a' geom2='b' margin='.002' gap='.003'/>" : "");
    struct scene scene = scene_from(model_from(buf_text(&xml)), 0);
    buf_free(&xml);
    return scene;
}

Test(bands, the_four_gaps_hold_against_the_engine) {
    for (int is_explicit = 0; is_explicit < 2; is_explicit++) {
        for (size_t i = 0; i < COUNT_OF(apart_mm); i++) {
            struct scene scene = two_plates(apart_mm[i], is_explicit, "");
            struct prediction p = predict_named(&scene, "a", "b");
            enum band band = table[era(mujoco_engine()->release)][is_explicit][i];
            cr_expect_float_eq(p.distance_m, apart_mm[i] / 1000, 1e-9);
            cr_expect_eq(p.band, band, "%g mm, explicit %d", apart_mm[i], is_explicit);
            cr_expect_eq(p.bands.pair, is_explicit - 1);
            cr_expect_eq(data_of(&scene)->ncon, band == BAND_OUTSIDE ? 0 : 4);
            cr_expect_eq(p.contacts, data_of(&scene)->ncon);
            cr_expect_eq(p.active_contacts, band == BAND_ACTIVE ? 4 : 0);
            cr_expect_eq(p.force_n > 0, band == BAND_ACTIVE);
            cr_expect(p.certain && prediction_holds(&p) && p.blocked_by == CHECK_COUNT);
            scene_delete(&scene);
        }
    }
}

Test(bands, the_four_gaps_are_computed_for_any_release) {
    const int releases[] = {RELEASE(3, 2), RELEASE(3, 4),  RELEASE(3, 5), RELEASE(3, 8),
                            RELEASE(3, 9), RELEASE(3, 12), RELEASE(4, 2)};
    struct scene scene = two_plates(1, true, "");
    for (size_t r = 0; r < COUNT_OF(releases); r++) {
        for (int is_explicit = 0; is_explicit < 2; is_explicit++) {
            struct bands bands = bands_of(&scene, 0, 1, is_explicit - 1, releases[r]);
            for (size_t i = 0; i < COUNT_OF(apart_mm); i++) {
                cr_expect_eq(bands_place(&bands, apart_mm[i] / 1000),
                             table[era(releases[r])][is_explicit][i]);
            }
        }
    }
    scene_delete(&scene);
}

Test(bands, equality_is_a_boundary_and_predicts_nothing) {
    /* The explicit pair's margin is one of its two distances in every release. */
    struct scene scene = two_plates(2, true, "");
    struct prediction p = predict_named(&scene, "a", "b");
    cr_expect_eq(p.band, BAND_BOUNDARY);
    cr_expect_not(p.certain);
    cr_expect_neq(bands_place(&p.bands, 0.002 + 1e-9), BAND_BOUNDARY);
    scene_delete(&scene);
}

Test(bands, the_override_replaces_the_margin_and_keeps_the_gap) {
    struct scene scene =
        two_plates(6, true, "<option o_margin='.01'><flag override='enable'/></option>");
    struct prediction p = predict_named(&scene, "a", "b");
    cr_expect(p.bands.overridden);
    cr_expect_eq(p.bands.margin_m, 0.01);
    cr_expect_eq(p.bands.gap_m, 0.003);
    cr_expect_eq(p.bands.activation_m, data_of(&scene)->contact[0].includemargin);
    cr_expect_eq(p.active_contacts, 4);
    scene_delete(&scene);
}

Test(bands, releases_are_read_as_people_write_them) {
    struct error error;
    int release;
    cr_expect(release_parse("3.15.0", mujoco_engine()->release, &release, &error) &&
              release == RELEASE(3, 15));
    cr_expect(release_parse("3.2", mujoco_engine()->release, &release, &error) &&
              release == RELEASE(3, 2));
    cr_expect(release_parse(mj_versionString(), mujoco_engine()->release, &release, &error) &&
              release == mujoco_engine()->release);
    const char *bad[] = {"",    "3",    "3.",  "3.6.", "3.6.0.1", "v3.6",
                         "3,6", "-3.6", "1.5", "99.0", "3.60000"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        cr_expect_not(release_parse(bad[i], mujoco_engine()->release, &release, &error), "%s",
                      bad[i]);
    }
}
