#include "health/fixture.h"

#include <stdio.h>

TestSuite(timeline, .fini = close_rig);

static double point(int index, const char *member) {
    char path[64];
    snprintf(path, sizeof path, "timeline.points.%d.%s", index, member);
    return rig_number(rig, path);
}

Test(timeline, a_short_episode_has_every_check_and_the_peaks_limits) {
    rig_open(rig, "", FLOOR ",{'name':'plate','thickness_m':0.005}");
    rig->step = 800;
    rig_hold(rig, 1, 0);
    rig_hold(rig, 1, 0.0187);
    rig_hold(rig, 1, 0.0023);
    rig->step += 3;
    rig_hold(rig, 1, 0.001);
    EXPECT_AT(
        rig, "timeline",
        "{'world':0,'episode':0,'warn_m':0.001,'limit_m':0.0025,'hard_depth_m':0.005,"
        "'stretch_s':0.00125,'points':["
        "{'t_s':1,'depth_m':0},{'t_s':1.00125,'depth_m':0.0187},{'t_s':1.0025,'depth_m':0.0023},"
        "{'t_s':1.0075,'depth_m':0.001}]}");
}

Test(timeline, one_step_spikes_survive_a_million_steps) {
    rig_open(rig, "", FLOOR_AND_CUBE);
    bool accepted = true;
    for (int step = 0; step < 1000000; step++) {
        double depth_m = step == 123457 ? 0.00912345678 : step == 777777 ? 0.005 : 0.0002;
        uint8_t record[CONTACT_RECORD_BYTES];
        contact_pack(&(struct contact){.b = 1, .dist_m = -depth_m}, record, NULL);
        struct frame frame = {.t_s = step * RIG_DT_S, .contact_count = 1, .records = record};
        accepted &= judge_frame(rig->judge, &frame, &rig->error);
    }
    cr_assert(accepted);
    int count = 0;
    int spikes = 0;
    for (; !isnan(point(count, "t_s")); count++) {
        cr_expect(count == 0 || point(count, "t_s") > point(count - 1, "t_s"));
        if (point(count, "depth_m") > 0.0002) {
            bool is_peak = spikes++ == 0;
            cr_expect_eq(point(count, "depth_m"), is_peak ? 0.00912345678 : 0.005);
            cr_expect_float_eq(point(count, "t_s"), (is_peak ? 123457 : 777777) * RIG_DT_S,
                               is_peak ? 1e-9 : 0.1);
        }
    }
    cr_expect_eq(spikes, 2);
    cr_expect(count >= 48 && count <= 256);
}
