/* The judge's shortcuts, each against the long way round, on seeded random frames. */
#include "health/fixture.h"
#include "health/judge/check.h"
#include "support/random.h"

#include <float.h>

TestSuite(shortcuts, .fini = close_rig);

#define MAX_CONTACTS 40
#define PART_COUNT 7
#define PARTS                                                                                      \
    FLOOR ",{'name':'plate','thickness_m':0.012},{'name':'crate','size_m':1,'thickness_m':1},"     \
          "{'name':'pad','thickness_m':0.008},{'name':'cloth','kind':'flex'},"                     \
          "{'name':'ball','thickness_m':0.05},{'name':'cube'}"

static const char *const policies[] = {
    "",
    "'dwell_s':0.01,'hard_checks':null",
    "'profile':'training'",
    "'clock':'world','dwell_s':0.02",
    "'ignore':['PEN_WARN']",
    "'escalate':['PEN_WARN']",
    "'overrides':[{'pair':['crate','*'],'warn_m':0.003,'thin_part':false}]",
};

static const double odd_distances_m[] = {NAN,  -NAN,    INFINITY, -INFINITY,    0.0,
                                         -0.0, DBL_MAX, -DBL_MAX, -DBL_TRUE_MIN};

static bool one_in(uint64_t *random, uint32_t count) {
    return random_below(random, count) == 0;
}

/* Few depths, so that many are equal. */
static double random_distance_m(uint64_t *random, double deepest_m, uint32_t odd_one_in) {
    if (one_in(random, odd_one_in)) {
        return odd_distances_m[random_below(random, COUNT_OF(odd_distances_m))];
    }
    return deepest_m * ((double)random_below(random, 10) - 8) / 8;
}

static uint32_t random_part(uint64_t *random, uint32_t part_count) {
    const uint32_t too_large[] = {part_count, 1U << 23, (1U << 23) + part_count, (1U << 24) - 1};
    if (one_in(random, 40)) {
        return too_large[random_below(random, COUNT_OF(too_large))];
    }
    return one_in(random, 4) ? part_count - 1 : random_below(random, part_count);
}

Test(shortcuts, the_scan_finds_what_a_look_at_each_record_finds) {
    uint64_t random = 1;
    for (int trial = 0; trial < 50000; trial++) {
        uint32_t part_count = 1 + random_below(&random, one_in(&random, 2) ? 300 : PARTS_MAX);
        uint8_t bytes[1 + 13 * CONTACT_RECORD_BYTES];
        uint8_t *records = bytes + 1; /* as on the wire, they are not aligned */
        struct frame frame = {.contact_count = random_below(&random, 14), .records = records};
        struct frame_scan wanted = {.all_finite = true, .parts_exist = true};
        for (size_t i = 0; i < frame.contact_count; i++) {
            double dist_m = random_distance_m(&random, one_in(&random, 2) ? 0.01 : 0, 10);
            uint32_t a = random_part(&random, part_count);
            uint32_t b = random_part(&random, part_count);
            uint32_t fields = one_in(&random, 10) ? 1U << random_below(&random, 16) : 0;
            record_put(records + i * CONTACT_RECORD_BYTES, dist_m, a, b, fields);
            wanted.depth_m = -dist_m > wanted.depth_m ? -dist_m : wanted.depth_m;
            wanted.all_finite &= isfinite(dist_m) != 0;
            wanted.parts_exist &= a < part_count && b < part_count;
            wanted.fields |= fields;
        }
        struct frame_scan scan = frame_scan(&frame, part_count);
        if (scan.all_finite != wanted.all_finite || scan.parts_exist != wanted.parts_exist ||
            scan.fields != wanted.fields ||
            (scan.all_finite && load_u64(&scan.depth_m) != load_u64(&wanted.depth_m))) {
            cr_assert_fail("trial %d", trial);
        }
    }
}

struct scene {
    uint64_t random;
    double deepest_m;
    uint32_t fields;
    uint32_t count;
    struct contact contacts[MAX_CONTACTS];
};

/* About half are of the pair before, and most of those differ from it in depth alone. */
static void arrange(struct scene *scene) {
    uint64_t *random = &scene->random;
    scene->count = random_below(random, one_in(random, 4) ? MAX_CONTACTS : 10);
    struct contact contact = {0};
    for (uint32_t i = 0; i < scene->count; i++) {
        if (one_in(random, 2)) {
            contact.a = random_below(random, PART_COUNT);
            contact.b = random_below(random, PART_COUNT);
            contact.fields = one_in(random, 4) ? random_below(random, 8) : 7;
            contact.fields &= scene->fields;
        }
        if (one_in(random, 4)) {
            contact.thickness_m = random_between(random, 0, 0.05);
        }
        if (one_in(random, 4)) {
            contact.normal[random_below(random, 3)] = random_between(random, -1, 1);
        }
        contact.closing_m_s = random_between(random, 0, one_in(random, 8) ? 30 : 0.1);
        contact.dist_m = random_distance_m(random, scene->deepest_m, 1000);
        scene->contacts[i] = contact;
    }
}

/* No rule reads CONTACT_ACTIVE. On every other contact, it makes none like its neighbour, and keeps
 * the frame off the quick path. */
static void judge_scene(struct rig *to, const struct scene *scene, double t_s, bool one_by_one) {
    uint8_t records[MAX_CONTACTS * CONTACT_RECORD_BYTES];
    uint8_t details[MAX_CONTACTS * CONTACT_MAX_DETAIL_BYTES];
    struct frame frame = {
        .t_s = t_s, .contact_count = scene->count, .records = records, .details = details};
    for (size_t i = 0; i < scene->count; i++) {
        struct contact contact = scene->contacts[i];
        contact.fields |= one_by_one && i % 2 == 0 ? CONTACT_ACTIVE : 0;
        contact_pack(&contact, records + i * CONTACT_RECORD_BYTES, details + frame.details_size);
        frame.details_size += contact_detail_bytes(contact.fields);
    }
    if (!judge_frame(to->judge, &frame, &to->error)) {
        cr_assert_fail("%s", to->error.message);
    }
    const struct world *world = judge_world(to->judge, 0);
    for (uint32_t i = 0; world->failure && i < world->failure->kept_count; i++) {
        world->failure->kept[i].fields &= ~(uint32_t)CONTACT_ACTIVE;
    }
    buf_clear(&to->text);
    world_encode(world, &to->text);
}

Test(shortcuts, contacts_judged_together_leave_the_bytes_that_they_leave_one_by_one) {
    static const double depths_m[] = {0.0012, 0.0035, 0.012, 0.04};
    uint32_t seen_flags = 0;
    for (uint64_t seed = 0; seed < 8 * COUNT_OF(policies) * COUNT_OF(depths_m); seed++) {
        struct scene scene = {.random = seed, .deepest_m = depths_m[seed % COUNT_OF(depths_m)]};
        scene.fields = one_in(&scene.random, 2) ? CONTACT_ALL_FIELDS : 0;
        struct rig slow = {0};
        rig_open(rig, policies[seed % COUNT_OF(policies)], PARTS);
        rig_open(&slow, policies[seed % COUNT_OF(policies)], PARTS);
        for (int turn = 0, step = 0; turn < 400; turn++, step++) {
            if (one_in(&scene.random, 10)) {
                arrange(&scene);
            }
            if (one_in(&scene.random, 60)) {
                step = one_in(&scene.random, 2) ? 0 : step + 1;
            }
            judge_scene(rig, &scene, step * RIG_DT_S, false);
            judge_scene(&slow, &scene, step * RIG_DT_S, true);
            if (rig->text.size != slow.text.size ||
                memcmp(rig->text.data, slow.text.data, slow.text.size) != 0) {
                cr_assert_fail("seed %d, turn %d", (int)seed, turn);
            }
            seen_flags |= judge_world(rig->judge, 0)->seen_flags;
        }
        cr_assert_str_eq(buf_text(&rig->effects), buf_text(&slow.effects));
        rig_close(&slow);
    }
    uint32_t of_contacts = FLAG_BIT(FLAG_PEN_WARN) | FLAG_BIT(FLAG_PEN_FAIL) |
                           FLAG_BIT(FLAG_START_PEN) | FLAG_BIT(FLAG_FAST_CONTACT) |
                           FLAG_BIT(FLAG_TUNNEL) | FLAG_BIT(FLAG_DIVERGED);
    cr_expect_eq(seen_flags & of_contacts, of_contacts);
}

Test(shortcuts, a_pair_that_has_touched_takes_new_limits_with_a_replaced_part) {
    rig_open(rig, "", FLOOR_AND_CUBE);
    rig_hold(rig, 2, 0.015);
    EXPECT_AT(rig, "clocks.0.limit_m", "0.01");
    cr_assert(rig_try(rig, "{'type':'parts','parts':[{'name':'cube','thickness_m':0.018}]}"));
    rig_hold(rig, 1, 0.015);
    EXPECT_AT(rig, "clocks.0.limit_m", "0.009");
}

/* Both ways round above take their limits from the pairs that the judge remembers. */
Test(shortcuts, more_pairs_than_are_remembered_each_keep_their_own_limit) {
    const uint32_t plates = 3U << KNOWN_PAIR_BITS;
    rig_open(rig, "'hard_checks':null", FLOOR);
    for (uint32_t i = 1; i <= plates; i++) {
        cr_assert(
            rig_try(rig, "{'type':'parts','parts':[{'name':'p%u','thickness_m':%ue-5}]}", i, i));
    }
    for (uint32_t turn = 0; turn < 2 * plates; turn++) {
        uint32_t plate = 1 + turn % plates;
        cr_assert(rig_try(rig,
                          "{'type':'frame','t_s':%g,'contacts':[{'a':0,'b':%u,'dist_m':-%ue-3}]}",
                          turn * RIG_DT_S, plate, turn + 1));
        cr_assert_float_eq(judge_world(rig->judge, 0)->peak.limit_m, plate * 0.5e-5, 1e-12);
    }
}
