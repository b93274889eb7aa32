#include "health/fixture.h"

TestSuite(policy, .fini = close_rig);

static const char *written(const char *keys,
                           void (*put)(struct buf *, const char *, const struct policy *)) {
    rig_open(rig, keys, "");
    buf_clear(&rig->text);
    put(&rig->text, NULL, judge_policy(rig->judge));
    return buf_text(&rig->text);
}

static const char *resolved(const char *keys) {
    return written(keys, policy_put_json);
}

static const char *portable(const char *keys) {
    return written(keys, policy_put_portable_json);
}

#define QUOTED(...) #__VA_ARGS__

Test(policy, the_three_profiles_resolve_as_documented) {
    /* clang-format off */
    cr_expect_str_eq(portable(""), QUOTED({"profile":"standard","warn_m":0.001,"limit_m":0.01,"thin_part":true,"dwell_s":0.1,"hard_checks":4,"clock":"pair","trust_soft":true,"flex_fails":true,"ignore":[],"on_fail":"freeze","overrides":[],"fits":[]}));
    cr_expect_str_eq(portable("'profile':'precision'"), QUOTED({"profile":"precision","warn_m":0.001,"limit_m":0.01,"thin_part":true,"dwell_s":0.1,"hard_checks":4,"clock":"pair","trust_soft":false,"flex_fails":true,"ignore":[],"on_fail":"raise","overrides":[],"fits":[]}));
    cr_expect_str_eq(portable("'profile':'training'"), QUOTED({"profile":"training","warn_m":null,"limit_m":null,"dwell_s":0.1,"hard_checks":null,"clock":"pair","trust_soft":true,"flex_fails":false,"ignore":["FAST_CONTACT"],"on_fail":"record","overrides":[],"fits":[]}));
    /* clang-format on */
    cr_expect(strstr(resolved("'profile':'training'"), "\"thin_part\":true,\"grasp_m\":0.025,"));
    cr_expect(
        strstr(resolved("'ignore':['TUNNEL'],'profile':'training'"), "\"ignore\":[\"TUNNEL\"]"));
}

Test(policy, a_resolved_policy_reads_back_the_same) {
    const char *text = resolved("'warn_m':null,'limit_m':0.1234567890123456,'clock':'world','"
                                "overrides':[{'pair':['a*','b'],"
                                "'limit_m':null,'thin_part':false,'reason':'why'},{'parts':['c'],'"
                                "dwell_s':0}],'fits':[{'name':"
                                "'f','peg':['p'],'bore':['b'],'peg_diameter_m':1,'bore_diameter_m':"
                                "2,'engagement_m':3,'axis':[1,2,3]}]");
    struct policy *again = policy_from_text(text, NULL, &rig->error);
    struct buf out = {0};
    cr_assert_not_null(again, "%s", rig->error.message);
    policy_put_json(&out, NULL, again);
    cr_expect_str_eq(buf_text(&out), text);
    buf_free(&out);
    policy_free(again);
}

Test(policy, a_bad_policy_is_refused_by_name) {
#define FIT "'name':'dowel','peg':['p'],'bore':['b'],'peg_diameter_m':0.012,'engagement_m':0.02"
    static const char *const cases[][2] = {
        {"'limit_mm':3", "unknown key \"limit_mm\""},
        {"'limit':3", "unknown key \"limit\""},
        {"'profile':'strict'", "profile must be standard, precision or training, not \"strict\""},
        {"'warn_m':-0.001", "warn_m must not be negative"},
        {"'limit_m':0", "limit_m must not be 0"},
        {"'limit_m':'1 cm'", "limit_m must be a number"},
        {"'hard_checks':0", "hard_checks must not be 0"},
        {"'hard_checks':1.5", "hard_checks must be a whole number"},
        {"'dwell_s':Infinity", "dwell_s must be finite"},
        {"'thin_part':1", "thin_part must be true or false"},
        {"'clock':'wall'", "clock must be pair or world"},
        {"'on_fail':'stop'", "on_fail must be freeze, raise or record"},
        {"'ignore':['PEN']", "ignore: each entry must be PEN_WARN"},
        {"'ignore':'TUNNEL'", "ignore must be an array"},
        {"'overrides':{}", "overrides must be an array"},
        {"'overrides':[{'warn_m':1}]", "overrides[0]: needs exactly one of parts and pair"},
        {"'overrides':[{'parts':['a'],'pair':['a','b']}]", "needs exactly one"},
        {"'overrides':[{'pair':['a']}]", "pair must be an array of two"},
        {"'overrides':[{'parts':'a'}]", "parts must be an array"},
        {"'overrides':[{'parts':['a']},{'parts':['a'],'hard_checks':2}]",
         "overrides[1]: unknown key \"hard_checks\""},
        {"'overrides':[{'parts':['a'],'limit_m':0}]", "overrides[0]: limit_m must not be 0"},
        {"'fits':[{" FIT "}]", "fit \"dowel\": bore_diameter_m is missing"},
        {"'fits':[{" FIT ",'bore_diameter_m':0.012}]",
         "fit \"dowel\": bore_diameter_m must be larger"},
        {"'fits':[{" FIT ",'bore_diameter_m':1,'axis':[0,0,0]}]",
         "axis must be finite and not zero"},
        {"'fits':[{" FIT ",'bore_diameter_m':1},{" FIT ",'bore_diameter_m':1}]",
         "two fits are named \"dowel\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        EXPECT_REFUSED(rig, rig_try(rig, "{'type':'open','policy':{%s}}", cases[i][0]),
                       cases[i][1]);
        cr_expect_str_eq(error_code_name(rig->error.code), "bad_policy");
    }
}

#define ANYMAL FLOOR ",{'name':'foot#0','body':'LF_foot','soft_m':0.03,'thickness_m':0.06}"

Test(policy, soft_parts_are_trusted_unless_the_profile_is_precision) {
    rig_open(rig, "", ANYMAL);
    rig_hold(rig, 200, 0.0172);
    EXPECT_AT(rig, "seen_flags", "[]");
    rig_hold(rig, 1, just_past(0.03));
    EXPECT_AT(rig, "clocks.0.limit_m", "0.03");
    rig_open(rig, "'profile':'precision'", ANYMAL);
    rig_hold(rig, 200, 0.0172);
    EXPECT_AT(rig, "flags", "['PEN_FAIL','PEN_WARN','START_PEN']");
    rig_open(
        rig,
        "'profile':'precision','overrides':[{'parts':['*_foot'],'warn_m':0.02,'limit_m':0.025}]",
        ANYMAL);
    rig_hold(rig, 200, 0.0172);
    EXPECT_AT(rig, "seen_flags", "[]");
}

Test(policy, overrides_apply_in_order_after_soft_parts_and_give_their_reason) {
    rig_open(
        rig,
        "'overrides':[{'parts':['foot*'],'limit_m':0.004,'dwell_s':0,'reason':'first'},"
        "{'pair':['LF_*','floor'],'limit_m':0.0005,'reason':'steel'},"
        "{'pair':['floor','floor'],'limit_m':1,'reason':'never'},{'parts':['FOOT*'],'limit_m':1}]",
        ANYMAL);
    rig_hold(rig, 1, 0.0005);
    EXPECT_AT(rig, "flags", "[]");
    rig_hold(rig, 1, 0.0006);
    EXPECT_AT(rig, "failure.limit_m", "0.0005");
    EXPECT_AT(rig, "failure.reason", "'steel'");
}

Test(policy, thin_part_can_be_switched_off_and_on_for_a_pair) {
    const char *parts = FLOOR ",{'name':'lip','thickness_m':0.001}";
    rig_open(rig, "'overrides':[{'parts':['lip'],'thin_part':false}]", parts);
    rig_hold(rig, 200, 0.0009);
    EXPECT_AT(rig, "seen_flags", "[]");
    rig_open(rig, "'thin_part':false,'overrides':[{'parts':['lip'],'thin_part':true}]", parts);
    rig_hold(rig, 200, 0.0009);
    EXPECT_AT(rig, "failure.rule", "'dwell'");
}

Test(policy, training_fails_only_a_part_that_stays_half_buried) {
    rig_open(rig, "'profile':'training'", FLOOR ",{'name':'tip','thickness_m':0.04}");
    rig_hold(rig, 200, 0.02);
    EXPECT_AT(rig, "seen_flags", "[]");
    rig_hold(rig, 81, 0.0235);
    EXPECT_AT(rig, "failure.limit_m", "0.02");
}

Test(policy, patterns_that_would_stall_the_daemon_are_refused) {
    struct buf policy = {0};
    buf_puts(&policy, "'overrides':[{'parts':['x'");
    for (int i = 0; i < 300; i++) {
        buf_printf(&policy, ",'*%0500d1'", 0);
    }
    buf_puts(&policy, "]}]");
    rig_open(rig, buf_text(&policy), FLOOR);
    buf_free(&policy);
    EXPECT_REFUSED(rig, rig_try(rig, "{'type':'parts','parts':[{'name':'%01000d'}]}", 0),
                   "takes too long");
    cr_expect_eq(parts_count(judge_parts(rig->judge)), 1);
}

Test(policy, probable_mistakes_give_warnings) {
    rig_open(rig, "'overrides':[{'parts':['cube']},{'pair':['cube','flor']}]", FLOOR_AND_CUBE);
    parts_put_warnings(&rig->text, NULL, judge_parts(rig->judge), 0);
    cr_expect_str_eq(buf_text(&rig->text),
                     "[\"overrides[1]: the pattern \\\"flor\\\" matches no declared part\","
                     "\"no dt_s was given, so FAST_CONTACT and gap detection are off\"]");
}
