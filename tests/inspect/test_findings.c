#include "inspect/findings/findings.h"
#include "scenes.h"

#define FLOOR "<geom name='floor' type='plane' size='1 1 .1'/>"
#define WORLD(bodies) "<worldbody>" bodies "</worldbody>"
#define MODEL(parts) "<mujoco>" parts "</mujoco>"

/* The trough of the concave_hull scene, whose groove goes down to `z`. */
#define TROUGH(z)                                                                                  \
    "<asset><mesh name='trough' inertia='exact' vertex='-.1 -.1 0 .1 -.1 0 .1 -.1 .1 0 -.1 " z     \
    " -.1 -.1 .1 -.1 .1 0 .1 .1 0 .1 .1 .1 0 .1 " z " -.1 .1 .1' face='0 1 3 5 8 6 1 2 3 6 8 7 "   \
    "0 3 4 5 9 8 0 5 6 0 6 1 1 6 7 1 7 2 2 7 8 2 8 3 3 8 9 3 9 4 4 9 5 4 5 0'/></asset>"

static struct findings inspect(mjModel *model, double seconds) {
    struct error error;
    mjData *data = mujoco_make_data(model, model->nkey ? 0 : MUJOCO_NO_KEYFRAME, &error);
    mjData *scratch_data = mujoco_make_data(model, MUJOCO_NO_KEYFRAME, &error);
    cr_assert(data && scratch_data, "%s", error.message);
    struct engine_instance scratch = mujoco_instance_to_inspect(model, scratch_data);
    struct data_arrays arrays = mujoco_data_arrays(model, data);
    struct inspector *inspector = inspector_new(&scratch, 1, NULL, &error);
    cr_assert(inspector, "%s", error.message);
    for (int step = 0; step < (int)(seconds / model->opt.timestep); step++) {
        mj_step(model, data);
        inspector_observe(inspector, 0, &arrays);
    }
    struct findings findings;
    cr_assert(inspector_report(inspector, &findings, &error), "%s", error.message);
    inspector_free(inspector);
    mj_deleteData(scratch_data);
    mj_deleteData(data);
    mj_deleteModel(model);
    return findings;
}

/* `expected` lists "code a b count; " for each finding, and `words` is in the first one's message.
 */
static void expect_findings(mjModel *model, double seconds, const char *expected,
                            const char *words) {
    struct findings findings = inspect(model, seconds);
    struct buf found = {0};
    for (size_t i = 0; i < findings.count; i++) {
        const struct finding *finding = &findings.items[i];
        buf_printf(&found, "%s %s %s %u; ", finding->code, finding->a, finding->b, finding->count);
        cr_expect(strstr(finding->message, finding->a) && strstr(finding->message, finding->b));
    }
    cr_expect_str_eq(buf_text(&found), expected, "found: %s", buf_text(&found));
    if (findings.count) {
        cr_expect(strstr(findings.items[0].message, words), "%s", findings.items[0].message);
    }
    buf_free(&found);
    findings_free(&findings);
}

static void expect_one(const char *xml, const char *expected, const char *words) {
    expect_findings(model_from(xml), 1, expected, words);
}

static void expect_none(const char *xml) {
    expect_one(xml, "", "");
}

static mjModel *scene_file(const char *name) {
    struct buf path = {0};
    struct error error;
    buf_printf(&path, SOURCE_DIR "/tests/scenes/%s.xml", name);
    mjModel *model = mujoco_load(buf_text(&path), &error);
    cr_assert(model, "%s", error.message);
    buf_free(&path);
    return model;
}

Test(findings, the_scenes_give_theirs) {
    expect_findings(scene_file("mask_fallthrough"), 2, "cannot_collide parcel floor 1; ",
                    "set contype=\"3\" on parcel");
    expect_findings(scene_file("pair_beats_exclude"), 2, "pair_overrides_exclude paired shelf 1; ",
                    "Remove the <pair>");
    expect_findings(scene_file("concave_hull"), 2, "concave_mesh ball trough 1; ",
                    "1.7 times its volume");
    /* Its ball is in the gap only where that lies beyond the margin. */
    bool has_record = mujoco_engine()->release >= RELEASE_GAP_BEYOND_MARGIN;
    expect_findings(scene_file("gap_phantom"), 2,
                    has_record ? "inactive_contact hover floor 1; " : "", "at 15 mm");
}

Test(findings, scenes_with_other_faults_give_none) {
    const char *names[] = {"servo_press",      "spawn_overlap",  "tunnel_no_contact",
                           "hidden_autoreset", "arena_overflow", "peg_side_load"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        expect_findings(scene_file(names[i]), 2, "", "");
    }
}

#define PADDED_BALL                                                                                \
    WORLD(FLOOR "<body pos='0 0 1'><joint/><geom name='ball' size='.03' margin='.004' "            \
                "gap='.001'/></body>")
#define PAIR(attributes) "<contact><pair geom1='floor' geom2='ball' " attributes "/></contact>"

Test(findings, a_pair_drops_a_margin_or_a_gap) {
    const char *found = "pair_drops_margin ball floor 1; ";
    expect_one(MODEL(PADDED_BALL PAIR("")), found, "Set margin=\"0.004\" gap=\"0.001\" on");
    expect_one(MODEL(PADDED_BALL PAIR("margin='.002'")), found, "Set gap=\"0.001\" on");
    expect_none(MODEL(PADDED_BALL PAIR("margin='.002' gap='.002'")));
    expect_none(MODEL("<option><flag override='enable'/></option>" PADDED_BALL PAIR("gap='.002'")));
}

/* In the gap from 22 to 30 mm up, whichever way the release counts. */
#define HOVERING(attributes)                                                                       \
    WORLD(FLOOR "<body name='ball' " attributes "><freejoint/><geom name='ball' size='.03' "       \
                "margin='" HOVER_MARGIN "' gap='.02'/></body>")
#if mjVERSION_HEADER >= 3009000
#define HOVER_MARGIN "0.01"
#else
#define HOVER_MARGIN "0.03"
#endif

Test(findings, only_a_stay_in_the_gap_counts) {
    const char *hovering = MODEL(HOVERING("pos='0 0 .05' gravcomp='1'"));
    expect_one(hovering, "inactive_contact ball floor 1; ", "from 10 to 30 mm");
    expect_findings(model_from(hovering), 0.1, "inactive_contact ball floor 1; ", "for 0.1 s");
    expect_none(MODEL(HOVERING("pos='0 0 .1'")));
    expect_none(MODEL(HOVERING("pos='0 0 .05' gravcomp='1'") "<actuator><adhesion body='ball' "
                                                             "ctrlrange='0 1'/></actuator>"));
}

Test(findings, parts_that_exactly_touch_are_in_no_gap) {
    expect_none(MODEL(WORLD(FLOOR "<body pos='0 0 .25'><joint type='slide' axis='1 0 0'/>"
                                  "<geom type='box' size='.25 .25 .25'/></body>")));
    expect_none(MODEL(WORLD(FLOOR "<body pos='0 0 .5'><joint axis='0 0 1'/>"
                                  "<geom size='.25' margin='.25'/></body>")));
}

#define PARCEL(attributes) "<body name='parcel' pos='0 0 .1'><freejoint/>" attributes "</body>"
#define GHOST "<geom name='ghost' size='.03' contype='2' conaffinity='2'/>"

Test(findings, a_free_body_passes_what_it_cannot_touch) {
    expect_one(
        MODEL(WORLD(FLOOR PARCEL("<geom name='skin' size='.03' contype='0' conaffinity='0'/>"))),
        "cannot_collide skin floor 1; ", "set contype=\"1\" on skin");
    /* It crosses the pane between two frames. */
    expect_one(MODEL(WORLD("<geom name='pane' type='box' size='1 1 .001' pos='0 0 -.15'/>" PARCEL(
                   GHOST)) "<keyframe><key qvel='0 0 -250 0 0 0'/></keyframe>"),
               "cannot_collide ghost pane 1; ", "went into pane");
    expect_one(MODEL(TROUGH(".1") WORLD(FLOOR PARCEL(
                   "<geom name='skin' type='mesh' mesh='trough' contype='0' conaffinity='0'/>"))),
               "cannot_collide skin floor 1; ", "went into floor");
}

Test(findings, masks_that_are_meant_give_none) {
    /* A visual skin, an excluded body, a marker, an explicit pair, and a floor for each kind. */
    expect_none(MODEL(WORLD(FLOOR PARCEL("<geom size='.01'/>" GHOST))));
    expect_none(MODEL(
        WORLD(FLOOR PARCEL(GHOST)) "<contact><exclude body1='world' body2='parcel'/></contact>"));
    expect_none(MODEL(WORLD("<geom size='.1' contype='0' conaffinity='0'/>" PARCEL(GHOST))));
    expect_none(
        MODEL(WORLD(FLOOR PARCEL(GHOST)) "<contact><pair geom1='floor' geom2='ghost'/></contact>"));
    expect_none(MODEL(WORLD(FLOOR "<geom type='plane' size='1 1 .1' contype='2'/>" PARCEL(GHOST))));
}

Test(findings, repeats_are_grouped_by_their_cause) {
    expect_one(MODEL(WORLD(FLOOR "<replicate count='9' offset='.1 0 0'>" PARCEL(
                   GHOST) "</replicate>"
                          "<body pos='0 1 .1'><freejoint/><geom name='odd' size='.03' contype='4' "
                          "conaffinity='4'/></body>")),
               "cannot_collide ghost0 floor 9; cannot_collide odd floor 1; ",
               "Likewise: ghost1 and floor; ghost2 and floor; ghost3 and floor; and 5 more.");
}

#define ARM(joint, place)                                                                          \
    WORLD("<body name='base'><geom name='base' type='box' size='.1 .1 .05'/><body name='link' "    \
          "pos='0 0 .045'>" joint "<geom name='link' type='cylinder' size='.03 .05' pos='" place   \
          "'/></body></body>")

Test(findings, a_link_in_a_static_base_overlaps_for_good) {
    expect_one(MODEL(ARM("<joint axis='0 0 1'/>", "0 0 .05")), "permanent_overlap link base 1; ",
               "<exclude body1=\"link\" body2=\"base\"/>");
    if (mujoco_engine()->enable_sleep) {
        expect_one(MODEL("<option><flag sleep='enable'/></option>" ARM("<joint axis='0 0 1'/>",
                                                                       "0 0 .05")),
                   "permanent_overlap link base 1; ", "5 mm deep");
    }
    expect_one(MODEL(ARM("<joint type='slide' axis='1 0 0' range='-.05 .05'/>", "0 0 .05")),
               "permanent_overlap link base 1; ", "5 mm deep");
}

Test(findings, an_overlap_that_joints_can_undo_is_not_permanent) {
    /* These stay overlapped too, but could slide or swing clear. The last is too shallow to warn.
     */
    expect_none(MODEL(ARM("<joint type='slide' axis='1 0 0'/>", "0 0 .05")));
    expect_none(MODEL(ARM("<joint axis='0 0 1' pos='.15 0 0'/>", "0 0 .05")));
    expect_none(MODEL(ARM("<joint axis='0 0 1'/>", "0 0 .0545")));
}

#define TROUGH_GEOM "<geom name='trough' type='mesh' mesh='trough'/>"
#define BALL_AT(place) "<body pos='" place "'><freejoint/><geom name='ball' size='.02'/></body>"

Test(findings, a_mesh_must_be_touched_and_concave) {
    expect_none(MODEL(TROUGH(".02") WORLD(TROUGH_GEOM BALL_AT("1 0 0"))));
    expect_none(MODEL(TROUGH(".098") WORLD(TROUGH_GEOM BALL_AT("0 0 .12"))));
    expect_one(MODEL(TROUGH(".02") WORLD(FLOOR "<body><freejoint/>" TROUGH_GEOM "</body>")),
               "concave_mesh trough floor 1; ", "floor touched it.");
    /* A shallow groove adds little volume, but this ball is held right over it. */
    expect_none(MODEL(TROUGH(".07") WORLD(FLOOR "<body><freejoint/>" TROUGH_GEOM "</body>")));
    expect_one(MODEL(TROUGH(".07") WORLD(TROUGH_GEOM BALL_AT("0 0 .12"))),
               "concave_mesh ball trough 1; ", "mm from the mesh");
}
