/*
 * Fails three episodes with a tiny buffer, attaching the same large model and a note to each; the
 * last note is replaced by a larger one and put back. Then it prints a line, waits for the end of
 * its input, checks that a sync covers the attachments, and closes.
 */
#include "client/simhealth.h"

#include <stdio.h>

#define MODEL_BYTES 2500000

/* It takes longer to arrive than one commit does. */
static uint8_t large_note[40 << 20];

static bool fail_episode(simhealth_run *run, const uint8_t *model, char digit) {
    simhealth_contact contact = {.b = 1, .dist_m = -1};
    simhealth_frame_data frame = {.contacts = &contact, .contact_count = 1};
    bool accepted = true;
    for (int step = 0; step < 50; step++) {
        frame.t_s = step * 0.001;
        accepted &= simhealth_frame(run, &frame, NULL, NULL);
    }
    return accepted && simhealth_attach(run, 0, "model", model, MODEL_BYTES, NULL) &&
           simhealth_attach(run, 0, "note", &digit, 1, NULL) &&
           (digit != '2' ||
            (simhealth_attach(run, 0, "note", large_note, sizeof large_note, NULL) &&
             simhealth_attach(run, 0, "note", &digit, 1, NULL))) &&
           simhealth_reset(run, 0, NULL);
}

int main(void) {
    static uint8_t model[MODEL_BYTES];
    for (size_t i = 0; i < MODEL_BYTES; i++) {
        model[i] = (uint8_t)(i % 251);
    }
    simhealth_options options = simhealth_default_options();
    options.run = "attacher";
    options.buffer_bytes = 3000;
    options.parts = (simhealth_part[]){{.name = "table"}, {.name = "tool"}};
    options.part_count = 2;
    simhealth_run *run = simhealth_open(&options, NULL);
    bool accepted = run && fail_episode(run, model, '0') && fail_episode(run, model, '1') &&
                    fail_episode(run, model, '2');
    puts("failed");
    fflush(stdout);
    getchar();
    simhealth_delivery delivery;
    accepted &= simhealth_sync(run, 60, &delivery) && delivery.durable_seq == delivery.seq;
    return simhealth_close(run, 60, NULL) && accepted ? EXIT_SUCCESS : EXIT_FAILURE;
}
