#include "support/rig.h"

static struct rig rig;

static void open_rig(void) {
    rig_open(&rig, "", "{'name':'floor','kind':'static'},{'name':'cube'}");
}

static void close_rig(void) {
    rig_close(&rig);
}

TestSuite(refusals, .init = open_rig, .fini = close_rig);

#define DEEP "{'a':'new part','b':0,'dist_m':-1}"
#define FRAME(members) "{'type':'frame','t_s':0," members "}"

Test(refusals, a_refused_message_names_its_cause_and_changes_nothing) {
    static const char *const cases[][2] = {
        {"[]", "must be a JSON object"},
        {"{}", "type is missing"},
        {"{'type':'Frame'}",
         "type must be open, parts, frame, stretch, reset, note, finding, health, sync or close"},
        {"{'type':'frame','contacts':[]}", "t_s"},
        {"{'type':'frame','t_s':NaN,'contacts':[]}", "t_s"},
        {"{'type':'frame','t_s':Infinity,'contacts':[" DEEP "]}", "t_s must be finite"},
        {"{'type':'frame','t_s':'0','contacts':[]}", "t_s must be a number"},
        {"{'type':'frame','t_s':0}", "contacts is missing"},
        {FRAME("'world':2,'contacts':[" DEEP "]"), "world is 2, but the run has worlds 0 to 1"},
        {FRAME("'world':0.5,'contacts':[]"), "world must be a whole number"},
        {FRAME("'contacts':{}"), "contacts must be an array"},
        {FRAME("'contacts':[" DEEP ",[0,1,0]]"), "contacts[1] must be an object"},
        {FRAME("'contacts':[" DEEP ",{'a':0,'b':1}]"), "contacts[1]: dist_m is missing"},
        {FRAME("'contacts':[{'a':0,'dist_m':0}]"), "contacts[0]: b is missing"},
        {FRAME("'contacts':[" DEEP ",{'a':0,'b':3,'dist_m':0}]"), "contacts[1]: b is part 3"},
        {FRAME("'contacts':[{'a':-1,'b':1,'dist_m':0}]"), "a must be a part's index"},
        {FRAME("'contacts':[{'a':'','b':1,'dist_m':0}]"), "a must be a part's index"},
        {FRAME("'contacts':[{'a':0,'b':1,'dist_m':0,'normal':[0,1]}]"),
         "normal must be an array of three"},
        {FRAME("'contacts':[" DEEP ",{'a':0,'b':1,'dist_m':0,'thickness_m':-1}]"),
         "thickness_m must not be negative"},
        {FRAME("'contacts':[{'a':0,'b':1,'dist_m':0,'active':1}]"), "active must be true or false"},
        {FRAME("'contacts':[" DEEP "],'faults':[{'flag':'PEN_FAIL'}]"), "not \"PEN_FAIL\""},
        {FRAME("'contacts':[" DEEP "],'faults':[{'flag':'TUNNEL','a':9}]"),
         "faults[0]: a is part 9"},
        {FRAME("'contacts':[" DEEP "],'fits':[{'name':'pin','lean_rad':0}]"),
         "no fit named \"pin\""},
        {"{'type':'reset','world':2}", "world is 2"},
        {"{'type':'note'}", "values is missing"},
        {"{'type':'note','values':[1]}", "values must be an object"},
        {"{'type':'note','values':{'a':1,'b':'2'}}", "values: b must be a number or boolean"},
        {"{'type':'note','values':{'a':1,'':2}}", "values: each needs a name"},
        {"{'type':'note','world':2,'values':{'a':1}}", "world is 2"},
        {"{'type':'parts'}", "parts is missing"},
        {"{'type':'parts','parts':[{'name':'x'},{'name':'x'}]}", "\"x\" appears twice"},
        {"{'type':'parts','parts':[{'name':'x'},{'name':'cube','size_m':-1}]}",
         "parts[1]: size_m must be"},
        {"{'type':'parts','parts':[{'name':'x','kind':'soft'}]}",
         "kind must be rigid, static, flex, joint, equality, actuator or body"},
        {"{'type':'health','run':'../x'}", "run must be a letter or digit"},
        {"GET / HTTP/1.1", "HTTP is on the other one"},
    };
    rig_hold(&rig, 3, 0.015);
    struct buf before = {0};
    struct buf after = {0};
    put_all_worlds(&before, rig.judge);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        EXPECT_REFUSED(&rig, rig_try(&rig, "%s", cases[i][0]), cases[i][1]);
    }
    put_all_worlds(&after, rig.judge);
    cr_expect_str_eq(buf_text(&after), buf_text(&before));
    cr_expect_eq(rig.seq, 3);
    cr_expect_eq(parts_count(judge_parts(rig.judge)), 2);
    cr_expect_eq(parts_find(judge_parts(rig.judge), "new part"), PART_NONE);
    buf_free(&before);
    buf_free(&after);
}

Test(refusals, a_bad_open_names_its_field) {
    static const char *const cases[][2] = {
        {"'run':'-x'", "run must be"},
        {"'worlds':0", "worlds must be a whole number from 1 to 1048576"},
        {"'worlds':1048577", "worlds must be"},
        {"'dt_s':0", "dt_s must be above 0"},
        {"'dt_s':1e-12", "dt_s must be from"},
        {"'tags':['a']", "tags must be an object"},
        {"'tags':{'seed':[1]}", "seed must be a string, number or boolean"},
        {"'resume':'yes'", "resume must be true or false"},
        {"'policy':'training'", "policy: must be a JSON object"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        EXPECT_REFUSED(&rig, rig_try(&rig, "{'type':'open',%s}", cases[i][0]), cases[i][1]);
    }
}

Test(refusals, names_and_tags_stop_at_1024_bytes) {
    static const char *const formats[][2] = {
        {"{'type':'open','name':'", "'}"},
        {"{'type':'open','launch':'", "'}"},
        {"{'type':'open','tags':{'k':'", "'}}"},
        {"{'type':'open','tags':{'", "':1}}"},
        {"{'type':'open','parts':[{'name':'", "'}]}"},
        {"{'type':'frame','t_s':0,'contacts':[{'a':'x','dist_m':0,'b':'", "'}]}"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        EXPECT_REFUSED(&rig, rig_try(&rig, "%s%01025d%s", formats[i][0], 0, formats[i][1]),
                       "1024 bytes");
        cr_expect(rig_try(&rig, "%s%01024d%s", formats[i][0], 0, formats[i][1]), "%s",
                  rig.error.message);
    }
}

Test(refusals, ordinary_json_is_accepted) {
    cr_assert(
        rig_try(&rig,
                "\xef\xbb\xbf\r\n \n { 'contacts' : [{'dist_m':-2E-3,'b':1.0,'a':0e0,'normal':null,"
                "'colour':[{}]}], 'faults':null,'world':null,'t_s':0,'type':'frame'}\r\n"),
        "%s", rig.error.message);
    EXPECT_AT(&rig, "peak_penetration_m", "0.002");
}
