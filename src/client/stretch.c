/* From the caller's quiet stretch to the judge and the stream. */
#include "client/run.h"

static bool judge_and_send(simhealth_run *run, const simhealth_stretch_data *given,
                           struct error *error) {
    if (!stretch_check_step_count(given->depths_m ? given->step_count : 0, error)) {
        return false;
    }
    struct stretch stretch = {
        .world = given->world,
        .step_count = (uint32_t)given->step_count,
        .first_step = given->first_step,
        .depths_m = (const uint8_t *)given->depths_m,
        .contact_count = given->contact_count,
        .peak_a = given->peak_a,
        .peak_b = given->peak_b,
        .peak_thickness_m = given->peak_thickness_m,
    };
    stream_admit(run, stretch.world);
    buf_clear(&run->message);
    if (stream_is_live(run)) {
        wire_put_stretch(&run->message, &stretch);
    }
    if (!buf_check(&run->message, error) || !judge_stretch(run->judge, &stretch, error)) {
        return false;
    }
    stream_put(run, CHUNK_BATCH, &run->message, stretch.step_count);
    if (run->gap.open && stream_is_live(run)) {
        run->dropped_frames += stretch.step_count;
    }
    return true;
}

bool simhealth_stretch(simhealth_run *run, const simhealth_stretch_data *stretch,
                       simhealth_verdict *verdict, simhealth_error *error) {
    struct error cause;
    run_lock(run);
    bool judged = judge_and_send(run, stretch, &cause);
    if (judged && verdict) {
        *verdict = run_verdict(run, stretch->world);
    }
    return run_end_call(run, judged, &cause, error);
}
