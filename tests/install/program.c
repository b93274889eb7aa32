/* Built against an installed libsimhealth. Streams the run named by its argument, which fails. */
#include <simhealth.h>

#include <stdio.h>

int main(int argc, char **argv) {
    simhealth_part parts[] = {{.name = "tool"}, {.name = "table", .kind = SIMHEALTH_STATIC}};
    simhealth_options options = simhealth_default_options();
    options.run = argc > 1 ? argv[1] : NULL;
    options.parts = parts;
    options.part_count = 2;
    simhealth_error error;
    simhealth_run *run = simhealth_open(&options, &error);
    if (!run) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    simhealth_contact contact = {.a = 0, .b = 1, .dist_m = -0.015};
    for (int step = 0; step < 20; step++) {
        simhealth_frame_data frame = {.t_s = step * 0.01, .contacts = &contact, .contact_count = 1};
        simhealth_frame(run, &frame, NULL, NULL);
    }
    return simhealth_close(run, 60, NULL) ? 0 : 1;
}
