/*
 * A judge fed with JSON lines, for tests of the rules. JSON is written with ' for ", to keep it
 * readable in C.
 */
#pragma once

#include "wire/reader.h"

#include <criterion/criterion.h>

struct rig {
    struct wire_reader *reader;
    struct judge *judge;
    uint64_t seq;
    int step; /* the next frame of rig_step */
    struct error error;
    struct buf effects; /* a line for each, such as "flag 0 PEN_WARN" or "ended 0 0 reset" */
    struct buf text;
};

/* The step of rig_open's runs. */
#define RIG_DT_S 0.00125

/* A run of two worlds with these keys in its policy and these parts. */
void rig_open(struct rig *rig, const char *policy_keys, const char *parts);
void rig_close(struct rig *rig);
/* One message, which may be an `open`. False if it is refused, with the cause in rig->error. */
bool rig_try(struct rig *rig, const char *format, ...) PRINTF_LIKE(2);
/* The next `count` frames of world 0, all with these members besides their time. */
void rig_step_with(struct rig *rig, int count, const char *format, ...) PRINTF_LIKE(3);
/* Likewise, with one contact between parts 0 and 1. */
void rig_hold(struct rig *rig, int count, double depth_m);

/*
 * The JSON text at a path such as "seen.PEN_WARN.checks" or "clocks.0.a" in world 0's World, which
 * also has "timeline" and "incident" here. "absent" if there is nothing. Valid until the next call.
 */
const char *rig_at(struct rig *rig, const char *path);
double rig_number(struct rig *rig, const char *path);
/* Every World, timeline and incident of the judge, as one text. */
void put_all_worlds(struct buf *out, const struct judge *judge);
/* Effects that log a line each to `log`. */
struct judge_effects logging_effects(struct buf *log);

#define EXPECT_AT(rig, path, json)                                                                 \
    cr_expect_str_eq(rig_at(rig, path), json, "%s is %s", path, rig_at(rig, path))
#define EXPECT_REFUSED(rig, accepted, words)                                                       \
    cr_expect(!(accepted) && strstr((rig)->error.message, words), "wanted \"%s\", got \"%s\"",     \
              words, (rig)->error.message)
