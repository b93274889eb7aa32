#include "health/fixture.h"
#include "support/random.h"
#include "wire/feature.h"
#include "wire/writer.h"

TestSuite(stretch, .fini = close_rig);

#define MAX_STEPS 3000
#define MAX_CONTACTS 4
#define PART_COUNT 4
#define PARTS                                                                                      \
    FLOOR ",{'name':'plate','thickness_m':0.0015},{'name':'crate','size_m':1,'thickness_m':1},"    \
          "{'name':'pad','soft_m':0.004}"

static const char *const policies[] = {
    "",
    "'profile':'training'",
    "'profile':'precision','clock':'world'",
    "'ignore':['PEN_WARN']",
    "'ignore':['PEN_WARN','START_PEN'],'escalate':['OVERFLOW']",
    "'overrides':[{'pair':['crate','*'],'warn_m':0.003,'thin_part':false}]",
    ("'fits':[{'name':'dowel','peg':['pad'],'bore':['floor'],'peg_diameter_m':0.012,"
     "'bore_diameter_m':0.0122,'engagement_m':0.02}]"),
};

/* Each judge gets the quiet steps in its own way. */
enum way {
    AS_FRAMES,
    AS_BINARY,
    AS_JSON,
    AS_FALLBACK,
    WAY_COUNT
};

struct trial {
    uint64_t random;
    double dt_s;
    uint64_t step;
    struct rig rigs[WAY_COUNT];
};

static bool one_in(struct trial *trial, uint32_t count) {
    return random_below(&trial->random, count) == 0;
}

/* Few depths, so that many are equal. */
static struct contact quiet_contact(struct trial *trial) {
    uint64_t *random = &trial->random;
    struct contact contact = {.a = random_below(random, PART_COUNT), .thickness_m = NAN};
    contact.b = random_below(random, PART_COUNT);
    if (one_in(trial, 3)) {
        contact.fields = CONTACT_THICKNESS;
        contact.thickness_m = random_between(random, 0, 0.01);
    }
    const struct parts *parts = judge_parts(trial->rigs[AS_FRAMES].judge);
    double quiet_m = parts_quiet_depth_m(parts, contact.a, contact.b, contact.thickness_m);
    float deepest_m = nextafterf((float)fmin(quiet_m, 0.05), 0);
    float share = (float)random_below(random, 9) / 8;
    if (one_in(trial, 2)) {
        share = (float)random_between(random, -0.3, 1);
    }
    contact.dist_m = -(double)(deepest_m * share);
    return contact;
}

/* Judges one as a frame, and returns its deepest contact. */
static struct contact play_quiet_step(struct trial *trial, struct stretch *stretch) {
    uint8_t records[MAX_CONTACTS * CONTACT_RECORD_BYTES];
    uint8_t details[MAX_CONTACTS * CONTACT_MAX_DETAIL_BYTES];
    struct frame frame = {.t_s = (double)trial->step++ * trial->dt_s,
                          .contact_count = random_below(&trial->random, MAX_CONTACTS + 1),
                          .records = records,
                          .details = details};
    struct contact deepest = {0};
    for (size_t i = 0; i < frame.contact_count; i++) {
        struct contact contact = quiet_contact(trial);
        contact_pack(&contact, records + i * CONTACT_RECORD_BYTES, details + frame.details_size);
        frame.details_size += contact_detail_bytes(contact.fields);
        if (contact.dist_m < deepest.dist_m) {
            deepest = contact;
        }
    }
    struct rig *frames = &trial->rigs[AS_FRAMES];
    if (!judge_frame(frames->judge, &frame, &frames->error)) {
        cr_assert_fail("%s", frames->error.message);
    }
    frames->seq++;
    stretch->contact_count += frame.contact_count;
    return deepest;
}

static void send_binary(struct rig *to, const struct buf *messages) {
    struct buf stream = {0};
    wire_put_preamble(&stream);
    buf_put(&stream, messages->data, messages->size);
    struct wire_reader *reader = wire_reader_new();
    struct wire_input input = {stream.data, stream.size, true};
    struct wire_message first;
    bool accepted = wire_read(reader, &input, to->judge, &first, &to->error) == WIRE_MESSAGE &&
                    wire_apply(to->judge, &first, &to->seq, &to->error) &&
                    wire_apply_frames(reader, &input, to->judge, &to->seq, &to->error);
    cr_assert(accepted && input.size == 0, "%s", to->error.message);
    wire_reader_free(reader);
    buf_free(&stream);
}

static void send_json(struct rig *to, const struct stretch *stretch) {
    struct buf line = {0};
    json_begin_object(&line, NULL);
    json_put_string(&line, "type", "stretch");
    json_put_integer(&line, "first_step", (int64_t)stretch->first_step);
    json_put_integer(&line, "contact_count", stretch->contact_count);
    json_begin_object(&line, "peak");
    json_put_integer(&line, "a", stretch->peak_a);
    json_put_string(&line, "b", parts_at(judge_parts(to->judge), stretch->peak_b)->name);
    json_put_number(&line, "thickness_m", stretch->peak_thickness_m);
    buf_puts(&line, "},\"depths_m\":[");
    for (uint32_t i = 0; i < stretch->step_count; i++) {
        buf_printf(&line, "%s%.9g", i ? "," : "", stretch_depth_m(stretch, i));
    }
    cr_assert(rig_try(to, "%s]}", buf_text(&line)), "%s", to->error.message);
    buf_free(&line);
}

static void play_stretch(struct trial *trial) {
    static float depths_m[MAX_STEPS];
    struct stretch stretch = {.first_step = trial->step, .depths_m = (const uint8_t *)depths_m};
    stretch.step_count = 1 + random_below(&trial->random, one_in(trial, 40) ? MAX_STEPS : 30);
    struct contact peak = {.thickness_m = NAN};
    for (uint32_t i = 0; i < stretch.step_count; i++) {
        struct contact deepest = play_quiet_step(trial, &stretch);
        depths_m[i] = (float)-deepest.dist_m;
        if (deepest.dist_m < peak.dist_m) {
            peak = deepest;
        }
    }
    stretch.peak_a = peak.a;
    stretch.peak_b = peak.b;
    stretch.peak_thickness_m = peak.thickness_m;
    struct buf message = {0};
    struct buf frames = {0};
    wire_put_stretch(&message, &stretch);
    struct wire_receiver older = {.lacking = WIRE_FEATURE_STRETCHES, .dt_s = trial->dt_s};
    cr_assert(wire_downgrade_all(&frames, message.data, message.size, older));
    send_binary(&trial->rigs[AS_BINARY], &message);
    send_binary(&trial->rigs[AS_FALLBACK], &frames);
    send_json(&trial->rigs[AS_JSON], &stretch);
    buf_free(&message);
    buf_free(&frames);
}

/* It may warn, run a clock or a hold, lean a peg, or leave a flag that lasts. */
static void play_frame(struct trial *trial) {
    static const char *const extras[] = {
        "", "", ",'faults':[{'flag':'OVERFLOW'}]", ",'faults':[{'flag':'TUNNEL'}]",
        ",'readings':[{'measure':'limit_overrun_rad','a':1,'amount':3}]"};
    const char *extra = extras[random_below(&trial->random, COUNT_OF(extras))];
    if (judge_policy(trial->rigs[AS_FRAMES].judge)->fit_count) {
        extra = ",'fits':[{'name':'dowel','lean_rad':0.5}]";
    }
    double depth_m = random_between(&trial->random, 0, one_in(trial, 2) ? 0.03 : 0.001);
    /* An episode that begins between two steps has its ticks there too. */
    double early = one_in(trial, 3) ? random_between(&trial->random, 0, 0.3) : 0;
    for (int way = 0; way < WAY_COUNT; way++) {
        cr_assert(rig_try(&trial->rigs[way],
                          "{'type':'frame','t_s':%.17g,'contacts':[{'a':0,'b':1,'dist_m':%g}]%s}",
                          ((double)trial->step - early) * trial->dt_s, -depth_m, extra));
    }
    trial->step++;
}

static void play(struct trial *trial) {
    if (one_in(trial, 25)) {
        for (int way = 0; way < WAY_COUNT; way++) {
            cr_assert(rig_try(&trial->rigs[way], "{'type':'reset'}"));
        }
        trial->step = one_in(trial, 2) ? 0 : random_below(&trial->random, 1000000000);
    } else if (one_in(trial, 25) && trial->step > 0) {
        /* Back by one is the same time again, and by more a new episode. */
        trial->step -= one_in(trial, 2) ? 1 : 1 + random_next(&trial->random) % trial->step;
    }
    if (one_in(trial, 4)) {
        play_frame(trial);
    } else {
        play_stretch(trial);
    }
}

static bool is_same(struct rig *one, struct rig *other) {
    buf_clear(&one->text);
    buf_clear(&other->text);
    world_encode(judge_world(one->judge, 0), &one->text);
    world_encode(judge_world(other->judge, 0), &other->text);
    return one->text.size == other->text.size &&
           memcmp(one->text.data, other->text.data, one->text.size) == 0 &&
           strcmp(buf_text(&one->effects), buf_text(&other->effects)) == 0 &&
           one->seq == other->seq &&
           judge_totals(one->judge).frames == judge_totals(other->judge).frames;
}

Test(stretch, leaves_the_bytes_that_its_frames_leave) {
    static const double steps_s[] = {0.005, 1.0 / 60, 0.00125, 1e-8, 1.04e-8, 0.3};
    for (uint64_t seed = 0; seed < 2 * COUNT_OF(policies) * COUNT_OF(steps_s); seed++) {
        struct trial trial = {.random = seed, .dt_s = steps_s[seed % COUNT_OF(steps_s)]};
        for (int way = 0; way < WAY_COUNT; way++) {
            cr_assert(rig_try(&trial.rigs[way],
                              "{'type':'open','dt_s':%.17g,'policy':{%s},'parts':[" PARTS "]}",
                              trial.dt_s, policies[seed % COUNT_OF(policies)]));
        }
        struct rig *frames = &trial.rigs[AS_FRAMES];
        for (int turn = 0; turn < 80; turn++) {
            play(&trial);
            for (int way = AS_BINARY; way < WAY_COUNT; way++) {
                cr_assert(is_same(frames, &trial.rigs[way]), "seed %d, turn %d, way %d", (int)seed,
                          turn, way);
            }
        }
        uint64_t contacts = judge_totals(frames->judge).contacts;
        cr_expect_eq(judge_totals(trial.rigs[AS_BINARY].judge).contacts, contacts);
        cr_expect_eq(judge_totals(trial.rigs[AS_JSON].judge).contacts, contacts);
        for (int way = 0; way < WAY_COUNT; way++) {
            rig_close(&trial.rigs[way]);
        }
    }
}

Test(stretch, any_deeper_than_quiet_raises_a_flag_or_runs_a_clock) {
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        rig_open(rig, policies[i], PARTS);
        rig_hold(rig, 1, just_past(parts_quiet_depth_m(judge_parts(rig->judge), 0, 1, NAN)));
        bool is_ok = strcmp(rig_at(rig, "status"), "'OK'") == 0;
        cr_expect(!is_ok || strcmp(rig_at(rig, "clocks"), "[]") != 0, "%s", policies[i]);
    }
}

Test(stretch, one_that_is_not_quiet_or_is_malformed_changes_nothing) {
    static const char *const cases[][2] = {
        {"'first_step':3,'depths_m':[0,0.0011],'peak':{'a':0,'b':'new'}", "quiet only up to 0.001"},
        {"'first_step':0,'depths_m':[0.0008],'peak':{'a':0,'b':1}", "quiet only up to 0.00075"},
        {"'first_step':3,'depths_m':[1e-4],'peak':{'a':0,'b':2,'thickness_m':1e-4}", "up to 5e-05"},
        {"'first_step':3,'depths_m':[1e-4],'peak':{'a':0,'b':2,'thickness_m':-1}", "negative"},
        {"'first_step':3,'depths_m':[1e-4],'peak':{'a':0,'b':4}", "s 4 parts"},
        {"'first_step':3,'depths_m':[1e-4]", "peak: a and b"},
        {"'first_step':3,'depths_m':[0],'peak':1", "peak: must be an object"},
        {"'first_step':4,'depths_m':[0]", "leaves a gap"},
        {"'first_step':3,'depths_m':[]", "1 to 65535"},
        {"'first_step':3,'depths_m':[0,-1e-60]", "depths_m[1]"},
        {"'first_step':3,'depths_m':[0,0,NaN]", "depths_m[2]"},
        {"'first_step':3,'depths_m':[1e300]", "depths_m[0]"},
        {"'first_step':3", "depths_m must be an array"},
        {"'depths_m':[0]", "first_step is missing"},
        {"'first_step':-1,'depths_m':[0]", "first_step"},
        {"'first_step':3,'depths_m':[0],'world':2", "worlds 0 to 1"},
    };
    struct rig untouched = {0};
    rig_open(&untouched, "", PARTS);
    rig_hold(&untouched, 3, 0.002);
    rig_open(rig, "", PARTS);
    rig_hold(rig, 3, 0.002);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        EXPECT_REFUSED(rig, rig_try(rig, "{'type':'stretch',%s}", cases[i][0]), cases[i][1]);
        cr_expect(is_same(rig, &untouched), "%s", cases[i][0]);
    }
    cr_expect_eq(parts_count(judge_parts(rig->judge)), PART_COUNT);
    rig_close(&untouched);

    const char *late = "{'type':'stretch','first_step':4,'depths_m':[0,0]}";
    cr_assert(rig_try(rig, "{'type':'open'}"));
    EXPECT_REFUSED(rig, rig_try(rig, "%s", late), "dt_s");
    cr_assert(rig_try(rig, "{'type':'open','dt_s':1e9}"));
    EXPECT_REFUSED(rig, rig_try(rig, "%s", late), "4e9 seconds");
}
