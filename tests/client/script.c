#include "client/script.h"

#include "base/json.h"
#include "health/measure.h"
#include "support/random.h"

#include <criterion/criterion.h>
#include <math.h>

#define DT_S 0.002
#define MAX_CONTACTS 6
#define JOINT 6 /* the last of the parts */

#define FIT                                                                                        \
    "\"fits\":[{\"name\":\"dowel\",\"peg\":[\"peg\"],\"bore\":[\"floor\",\"plate\"],"              \
    "\"peg_diameter_m\":0.012,\"bore_diameter_m\":0.0122,\"engagement_m\":0.02}]"

static const char *const policies[] = {
    "{\"dwell_s\":0.02,\"joint_gap_hold_s\":0.004,\"creep_hold_s\":0.004," FIT "}",
    "{\"limit_overrun_hold_s\":0.01,\"escalate\":[\"LIMIT_OVERRUN\",\"FIT_WARN\"]," FIT "}",
    "{\"profile\":\"training\",\"dwell_s\":0.01," FIT "}",
    "{\"profile\":\"precision\",\"clock\":\"world\",\"dwell_s\":0.03," FIT "}",
    "{\"dwell_s\":0.02,\"ignore\":[\"TUNNEL\"],\"overrides\":[{\"parts\":[\"p*\"],\"thin_part\":"
    "false,"
    "\"reason\":\"why\"},{\"pair\":[\"crate\",\"*\"],\"limit_m\":0.003,\"dwell_s\":0.004}]," FIT
    "}",
};

static const simhealth_part parts[] = {
    {.name = "floor", .kind = SIMHEALTH_STATIC},
    {.name = "plate", .thickness_m = 0.005, .mass_kg = 0.01},
    {.name = "crate", .size_m = 1, .thickness_m = 1, .mass_kg = 90},
    {.name = "板 \"x\"", .body = "foot", .soft_m = 0.015},
    {.name = "cloth", .kind = SIMHEALTH_FLEX, .thickness_m = 0.002},
    {.name = "peg"},
    {.name = "peg", .kind = SIMHEALTH_JOINT},
};

static bool one_in(struct script *script, uint32_t count) {
    return random_below(&script->random, count) == 0;
}

static void begin_line(struct buf *out, const char *type) {
    json_begin_object(out, NULL);
    json_put_string(out, "type", type);
}

static void put_parts_and_end(struct buf *out, const simhealth_part *list, size_t count) {
    static const char *const kinds[] = {"rigid", "static", "flex", "joint"};
    json_begin_array(out, "parts");
    for (size_t i = 0; i < count; i++) {
        json_begin_object(out, NULL);
        json_put_string(out, "name", list[i].name);
        json_put_string(out, "body", list[i].body);
        json_put_string(out, "kind", kinds[list[i].kind]);
        json_put_number(out, "thickness_m", list[i].thickness_m ? list[i].thickness_m : NAN);
        json_put_number(out, "size_m", list[i].size_m);
        json_put_number(out, "soft_m", list[i].soft_m);
        json_put_number(out, "mass_kg", list[i].mass_kg);
        json_end_object(out);
    }
    buf_puts(out, "]}\n");
}

simhealth_options script_begin(struct script *script, uint64_t seed) {
    *script = (struct script){.random = seed};
    simhealth_options options = simhealth_default_options();
    options.server = NULL;
    options.worlds = SCRIPT_WORLDS;
    options.dt_s = DT_S;
    options.policy = policies[seed % COUNT_OF(policies)];
    options.parts = parts;
    options.part_count = COUNT_OF(parts);
    /* Up front, so that a test of failing allocations does not hit the test's own. */
    buf_reserve(&script->lines, 1 << 20);
    begin_line(&script->lines, "open");
    json_put_integer(&script->lines, "worlds", SCRIPT_WORLDS);
    json_put_number(&script->lines, "dt_s", DT_S);
    json_put_raw(&script->lines, "policy", options.policy);
    put_parts_and_end(&script->lines, parts, COUNT_OF(parts));
    return options;
}

static simhealth_contact make_contact(struct script *script, double depth_m) {
    uint64_t *random = &script->random;
    simhealth_contact contact = {.a = random_below(random, 3)};
    contact.b = random_below(random, JOINT);
    contact.fields = one_in(script, 2) ? random_below(random, 64) : 0;
    contact.dist_m = one_in(script, 900) ? NAN : -depth_m * random_between(random, 0.6, 1);
    contact.thickness_m = random_between(random, 0, 0.1);
    contact.closing_m_s = random_between(random, -2, 2);
    contact.normal[one_in(script, 4) ? 2 : 0] = one_in(script, 5) ? -1 : 1;
    contact.pos_m[2] = random_between(random, 0, 0.02);
    contact.force_n = random_between(random, 0, 50);
    return contact;
}

static void put_part_reference(struct script *script, const char *key, uint32_t index) {
    if (one_in(script, 2)) {
        json_put_string(&script->lines, key, parts[index].name);
    } else {
        json_put_integer(&script->lines, key, index);
    }
}

static void put_contact(struct script *script, const simhealth_contact *contact) {
    struct buf *out = &script->lines;
    uint32_t has = contact->fields;
    json_begin_object(out, NULL);
    put_part_reference(script, "a", contact->a);
    put_part_reference(script, "b", contact->b);
    json_put_number(out, "dist_m", contact->dist_m);
    json_put_number(out, "thickness_m", has & SIMHEALTH_HAS_THICKNESS ? contact->thickness_m : NAN);
    json_put_number(out, "closing_m_s", has & SIMHEALTH_HAS_CLOSING ? contact->closing_m_s : NAN);
    json_put_number(out, "force_n", has & SIMHEALTH_HAS_FORCE ? contact->force_n : NAN);
    json_put_raw(out, "active", has & SIMHEALTH_ACTIVE ? "true" : "null");
    json_put_vector(out, has & SIMHEALTH_HAS_NORMAL ? "normal" : "unknown", contact->normal);
    json_put_vector(out, has & SIMHEALTH_HAS_POS ? "pos_m" : "unheard of", contact->pos_m);
    json_end_object(out);
}

static void put_frame(struct script *script, const simhealth_frame_data *frame,
                      const simhealth_reading *reading) {
    struct buf *out = &script->lines;
    begin_line(out, "frame");
    json_put_integer(out, "world", frame->world);
    json_put_number(out, "t_s", frame->t_s);
    json_begin_array(out, "contacts");
    for (size_t i = 0; i < frame->contact_count; i++) {
        put_contact(script, &frame->contacts[i]);
    }
    json_end_array(out);
    if (frame->fault_count) {
        buf_printf(out, ",\"faults\":[{\"flag\":\"%s\",\"a\":0,\"b\":1,\"detail\":\"d\"}]",
                   flag_names[__builtin_ctz(frame->faults->flag)]);
    }
    if (frame->fit_count) {
        buf_printf(out, ",\"fits\":[{\"name\":\"dowel\",\"lean_rad\":%.17g,\"direction_rad\":1}]",
                   frame->fits->lean_rad);
    }
    if (reading) {
        buf_printf(out,
                   ",\"readings\":[{\"measure\":\"%s\",\"a\":%s,\"amount\":%.17g,\"size_m\":2}]",
                   reading->measure, reading->a == JOINT ? "\"peg\"" : "1", reading->amount);
    }
    buf_puts(out, "}\n");
}

/* Each measure has the world for a while, and is mostly past its threshold. */
static simhealth_reading make_reading(struct script *script, uint32_t world) {
    const struct measure_info *info =
        &measure_info[((uint64_t)script->step[world] / 20 + world) % MEASURE_COUNT];
    return (simhealth_reading){info->name, info->subject == PART_JOINT ? JOINT : 1,
                               SIMHEALTH_NO_PART,
                               info->threshold * random_between(&script->random, 0.5, 20), 2};
}

#define CALL_UNTIL_DONE(call)                                                                      \
    for (simhealth_error error; !(call);) {                                                        \
        cr_assert_str_eq(error.code, "no_memory", "%s", error.message);                            \
    }

static uint32_t any_reportable_flag(struct script *script) {
    uint32_t bit = 0;
    while (!(bit & FLAGS_REPORTABLE)) {
        bit = FLAG_BIT(random_below(&script->random, FLAG_COUNT));
    }
    return bit;
}

static void play_frame(struct script *script, uint32_t world) {
    static const double depths_m[] = {-0.001, 0.0003, 0.0003, 0.002, 0.004, 0.015, 0.03};
    if (one_in(script, 12)) {
        script->depth_m[world] = depths_m[random_below(&script->random, COUNT_OF(depths_m))];
    }
    script->step[world] += one_in(script, 100) ? (int)random_below(&script->random, 400) - 100 : 1;
    simhealth_contact contacts[MAX_CONTACTS];
    size_t count = random_below(&script->random, MAX_CONTACTS + 1);
    for (size_t i = 0; i < count; i++) {
        contacts[i] = make_contact(script, script->depth_m[world]);
    }
    simhealth_fault fault = {any_reportable_flag(script), 0, 1, "d"};
    simhealth_fit_reading reading = {
        "dowel", 0.0098 + fabs(script->depth_m[world]) / 10, 1, {NAN, NAN, NAN}, NAN};
    simhealth_frame_data frame = {.world = world,
                                  .t_s = (double)script->step[world] * DT_S,
                                  .contacts = contacts,
                                  .contact_count = count,
                                  .faults = &fault,
                                  .fault_count = one_in(script, 150),
                                  .fits = &reading};
    frame.fit_count = world > 0 && !one_in(script, 20);
    simhealth_reading measured = make_reading(script, world);
    bool has_reading = script->step[world] / 150 % 2 && one_in(script, 2);
    put_frame(script, &frame, has_reading ? &measured : NULL);
    CALL_UNTIL_DONE(
        simhealth_frame_with_readings(script->run, &frame, &measured, has_reading, NULL, &error))
}

static void play_note(struct script *script, uint32_t world) {
    static const char *const names[] = {"seed", "success", "é \"x\""};
    simhealth_value values[] = {{"return", random_between(&script->random, -9, 9)},
                                {names[random_below(&script->random, COUNT_OF(names))], 1}};
    if (one_in(script, 3)) {
        values[0].value = NAN;
    }
    begin_line(&script->lines, "note");
    json_put_integer(&script->lines, "world", world);
    json_begin_object(&script->lines, "values");
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        json_put_number(&script->lines, values[i].name, values[i].value);
    }
    buf_puts(&script->lines, "}}\n");
    CALL_UNTIL_DONE(simhealth_note(script->run, world, values, COUNT_OF(values), &error))
}

void script_step(struct script *script) {
    uint32_t world = random_below(&script->random, SCRIPT_WORLDS);
    if (one_in(script, 120)) {
        buf_printf(&script->lines, "{\"type\":\"reset\",\"world\":%u}\n", world);
        CALL_UNTIL_DONE(simhealth_reset(script->run, world, &error))
    } else if (one_in(script, 120)) {
        simhealth_part resized = parts[1];
        resized.thickness_m = random_between(&script->random, 0.0005, 0.01);
        begin_line(&script->lines, "parts");
        put_parts_and_end(&script->lines, &resized, 1);
        CALL_UNTIL_DONE(simhealth_set_parts(script->run, &resized, 1, &error))
    } else if (one_in(script, 100)) {
        play_note(script, world);
    } else {
        play_frame(script, world);
    }
}
