#include "random_model.h"

#include "scenes.h"
#include "support/random.h"

static const char *const shapes[] = {
    "type='sphere' size='.03'",
    "type='capsule' size='.015 .03'",
    "type='ellipsoid' size='.02 .03 .04'",
    "type='cylinder' size='.025 .02'",
    "type='box' size='.02 .025 .035'",
    "type='mesh' mesh='wedge'",
    /* These two cannot move. */
    "type='plane' size='1 1 .1'",
    "type='hfield' hfield='hills'",
};
#define MOVING_SHAPES 6

static const char assets[] =
    "<asset><mesh name='wedge' vertex='-.03 -.02 -.02 .03 -.02 -.02 .03 .02 -.02 -.03 .02 -.02 "
    "-.02 0 .03 .02 0 .03'/><hfield name='hills' nrow='3' ncol='3' size='.3 .3 .03 .05' "
    "elevation='0 1 0 .5 0 .2 1 0 .7'/></asset>";

enum mount {
    FIXED,
    MOCAP,
    HINGED,
    FREE,
    ASLEEP
};

struct maker {
    uint64_t state;
    struct buf *xml;
    double place[3];   /* of the body B */
    bool starts_awake; /* even where a body is drawn asleep */
    bool sleep;
};

static bool chance(struct maker *maker, double share) {
    return random_between(&maker->state, 0, 1) < share;
}

static void put_sometimes(struct maker *maker, double share, const char *text) {
    buf_puts(maker->xml, chance(maker, share) ? text : "");
}

static void put_length(struct maker *maker, const char *name, double share) {
    if (chance(maker, share)) {
        buf_printf(maker->xml, " %s='%.5f'", name, random_between(&maker->state, 0, 0.008));
    }
}

static void put_contact_lengths(struct maker *maker) {
    if (mujoco_engine()->release >= RELEASE_GAP_BEYOND_MARGIN && chance(maker, 0.05)) {
        buf_puts(maker->xml, " margin='-.002' gap='.004'");
    } else {
        put_length(maker, "margin", 0.6);
        put_length(maker, "gap", 0.6);
    }
    if (mujoco_engine()->release >= RELEASE_HAS_ADHESION) {
        put_sometimes(maker, 0.08, " adhesion='2'");
    }
}

static void put_masks(struct maker *maker) {
    if (chance(maker, 0.25)) {
        uint32_t bits = random_below(&maker->state, 16);
        buf_printf(maker->xml, " contype='%u' conaffinity='%u'", bits / 4, bits % 4);
    }
}

static void put_geoms(struct maker *maker, const char *name, bool is_static) {
    uint32_t shape = random_below(&maker->state, is_static ? COUNT_OF(shapes) : MOVING_SHAPES);
    buf_printf(maker->xml, "<geom name='%s' %s", name, shapes[shape]);
    if (chance(maker, 0.7)) {
        buf_puts(maker->xml, " euler='");
        for (int i = 0; i < 3; i++) {
            buf_printf(maker->xml, " %u", random_below(&maker->state, 360));
        }
        buf_puts(maker->xml, "'");
    }
    put_contact_lengths(maker);
    put_masks(maker);
    put_sometimes(maker, 0.2, " priority='1'");
    buf_puts(maker->xml, "/>");
    /* A second geom sends the body through the mid phase, and adds to the body's masks. */
    if (chance(maker, 0.4)) {
        buf_printf(maker->xml, "<geom size='.01' pos='%s'", *name == 'a' ? "0 0 -.3" : "0 0 .3");
        put_masks(maker);
        buf_puts(maker->xml, "/>");
    }
}

static enum mount open_body(struct maker *maker, const char *name, bool is_top) {
    static const enum mount top[] = {FIXED, MOCAP, HINGED, FREE, FREE, ASLEEP, ASLEEP, ASLEEP};
    enum mount mount = is_top ? top[random_below(&maker->state, COUNT_OF(top))]
                              : (chance(maker, 0.7) ? HINGED : FIXED);
    mount = mount == ASLEEP && !maker->sleep ? FREE : mount;
    const double *pos = *name == 'B' ? maker->place : (double[3]){0};
    buf_printf(maker->xml, "<body name='%s' pos='%.9f %.9f %.9f'%s%s>", name, pos[0], pos[1],
               pos[2], mount == MOCAP ? " mocap='true'" : "",
               mount == ASLEEP && !maker->starts_awake ? " sleep='init'" : "");
    buf_puts(maker->xml, "<inertial pos='0 0 0' mass='1' diaginertia='.01 .01 .01'/>");
    buf_puts(maker->xml, mount == HINGED ? "<joint/>" : mount >= FREE ? "<freejoint/>" : "");
    return mount;
}

static void put_bodies(struct maker *maker, bool a_in_world) {
    bool b_nested = !a_in_world && chance(maker, 0.3);
    bool has_link = chance(maker, 0.3);
    bool is_static = a_in_world || open_body(maker, "A", true) == FIXED;
    put_geoms(maker, "a", is_static);
    if (!a_in_world && !b_nested) {
        buf_puts(maker->xml, "</body>");
        is_static = true;
    }
    if (has_link) {
        is_static &= open_body(maker, "link", !b_nested) == FIXED;
    }
    is_static &= open_body(maker, "B", !b_nested && !has_link) == FIXED;
    put_geoms(maker, "b", is_static);
    for (int open = 1 + has_link + b_nested; open > 0; open--) {
        buf_puts(maker->xml, "</body>");
    }
}

static void put_options(struct maker *maker) {
    buf_puts(maker->xml, "<size memory='1M'/><option");
    put_length(maker, "o_margin", 0.7);
    put_sometimes(maker, 0.3, " jacobian='sparse'");
    buf_puts(maker->xml, "><flag");
    put_sometimes(maker, 0.02, " contact='disable'");
    put_sometimes(maker, 0.02, " constraint='disable'");
    put_sometimes(maker, 0.3, " filterparent='disable'");
    put_sometimes(maker, 0.2, " midphase='disable'");
    put_sometimes(maker, 0.1, " nativeccd='disable'");
    put_sometimes(maker, 0.2, " override='enable'");
    maker->sleep = chance(maker, 0.15) && mujoco_engine()->enable_sleep;
    if (maker->sleep) {
        buf_puts(maker->xml, " sleep='enable'");
    } else {
        put_sometimes(maker, 0.1, " island='disable'");
    }
    buf_puts(maker->xml, "/></option>");
}

/* Draws B out of A until they just touch, then a little more or less. */
static void choose_place(struct maker *maker, const mjModel *model) {
    int a = mj_name2id(model, mjOBJ_GEOM, "a");
    int b = mj_name2id(model, mjOBJ_GEOM, "b");
    mjData *data = mj_makeData(model);
    mj_kinematics(model, data);
    double direction[3];
    for (int i = 0; i < 3; i++) {
        direction[i] = random_between(&maker->state, -1, 1);
    }
    for (int side = 0; side < 2; side++) {
        int geom = side ? b : a;
        for (int i = 0; model->geom_type[geom] <= mjGEOM_HFIELD && i < 3; i++) {
            direction[i] =
                direction[i] / 3 + (side ? -1 : 1) * data->geom_xmat[9 * geom + 3 * i + 2];
        }
    }
    mju_normalize3(direction);
    double start[3];
    mju_copy3(start, data->geom_xpos + 3 * b);
    double low_m = 0;
    double high_m = 0.2;
    for (int i = 0; i < 8; i++) {
        double middle_m = (low_m + high_m) / 2;
        mju_addScl3(data->geom_xpos + 3 * b, start, direction, middle_m);
        *(mj_geomDistance(model, data, a, b, 0, NULL) < 0 ? &low_m : &high_m) = middle_m;
    }
    mju_scl3(maker->place, direction, high_m + random_between(&maker->state, -0.005, 0.02));
    mj_deleteData(data);
}

static const char *write_model(struct maker *maker, uint64_t seed) {
    struct buf *xml = maker->xml;
    maker->state = seed;
    buf_clear(xml);
    buf_printf(xml, "<mujoco>%s", assets);
    put_options(maker);
    bool a_in_world = chance(maker, 0.2);
    buf_puts(xml, "<worldbody>");
    put_bodies(maker, a_in_world);
    buf_puts(xml, "</worldbody><contact>");
    if (chance(maker, 0.15)) {
        buf_printf(xml, "<exclude body1='B' body2='%s'/>", a_in_world ? "world" : "A");
    }
    for (int pairs = 0; pairs < 2 && chance(maker, pairs ? 0.1 : 0.3); pairs++) {
        buf_puts(xml,
                 chance(maker, 0.5) ? "<pair geom1='a' geom2='b'" : "<pair geom1='b' geom2='a'");
        put_contact_lengths(maker);
        buf_puts(xml, "/>");
    }
    buf_puts(xml, "</contact></mujoco>");
    return buf_text(xml);
}

mjModel *random_model(uint64_t seed, struct buf *xml) {
    struct maker maker = {.xml = xml, .starts_awake = true};
    write_model(&maker, seed);
    mjModel *model = model_from(buf_text(xml));
    choose_place(&maker, model);
    mj_deleteModel(model);
    struct error error;
    maker.starts_awake = false;
    model = mujoco_load_xml(write_model(&maker, seed), &error);
    if (!model) {
        /* A body cannot start asleep against one that is awake. */
        maker.starts_awake = true;
        model = model_from(write_model(&maker, seed));
    }
    return model;
}
