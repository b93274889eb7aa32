/* A run's findings. It keeps them, so that each is sent once, and can be read back. */
#include "client/run.h"

#include "base/minmax.h"

static bool add(simhealth_run *run, const struct finding *finding, struct error *error) {
    if (!finding_check(finding, error)) {
        return false;
    }
    if (!findings_admit(&run->findings, finding)) {
        return true;
    }
    buf_clear(&run->message);
    size_t begun = wire_begin_json(&run->message, WIRE_BINARY, "finding");
    finding_put_members(&run->message, finding);
    wire_end_json(&run->message, WIRE_BINARY, begun);
    if (!gap_put_kept(run, &run->message, 1) || !findings_add(&run->findings, finding)) {
        return error_no_memory(error);
    }
    return true;
}

bool simhealth_add_finding(simhealth_run *run, const simhealth_finding *given,
                           simhealth_error *error) {
    struct finding finding = {given->code, given->a, given->b, given->message,
                              larger(given->count, 1)};
    struct error cause;
    run_lock(run);
    bool added = add(run, &finding, &cause);
    return run_end_call(run, added, &cause, error);
}

char *simhealth_findings_json(simhealth_run *run, simhealth_error *error) {
    struct buf out = {0};
    run_lock(run);
    findings_put_json(&out, NULL, &run->findings);
    run_unlock(run);
    char *text = buf_take_text(&out);
    if (!text) {
        struct error cause;
        error_no_memory(&cause);
        client_export_error(&cause, error);
    }
    return text;
}

const struct findings *client_findings(const simhealth_run *run) {
    return &run->findings;
}
