#include <simhealth.h>
#include <stdio.h>

int main(void) {
    simhealth_part parts[] = {{.name = "floor", .kind = SIMHEALTH_STATIC}, {.name = "cube"}};
    simhealth_options options = simhealth_default_options();
    options.name = "sinking cube";
    options.dt_s = 0.001;
    options.parts = parts;
    options.part_count = 2;
    simhealth_run *run = simhealth_open(&options, NULL);
    simhealth_verdict verdict = {0};
    for (int step = 0; run && verdict.action == SIMHEALTH_GO_ON; step++) {
        simhealth_contact contact = {.a = 0, .b = 1, .dist_m = -5e-5 * step};
        simhealth_frame_data frame = {.t_s = step * 1e-3, .contacts = &contact, .contact_count = 1};
        simhealth_frame(run, &frame, &verdict, NULL);
    }
    printf("failed at frame %d\n", (int)verdict.frames);
    return simhealth_close(run, 5.0, NULL) ? 0 : 1;
}
