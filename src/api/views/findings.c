/* The findings of a run, or of all the runs of a group. */
#include "api/views/views.h"

#include "health/topics.h"

/* A group's are bounded as a run's are. Each is the oldest run's that has it. */
struct gathered {
    struct findings findings;
    int64_t runs[FINDINGS_MAX]; /* how many have each */
};

static bool gather(struct gathered *all, const struct finding *finding) {
    size_t index = findings_find(&all->findings, finding);
    if (findings_admit(&all->findings, finding) && !findings_add(&all->findings, finding)) {
        return false;
    }
    if (index < all->findings.count) {
        all->runs[index]++;
    }
    return true;
}

void put_findings(struct view *view, bool is_group) {
    struct gathered all = {0};
    for (size_t i = 0; i < view->runs.count; i++) {
        struct findings own = view->ops->findings(view->snapshot, &view->runs.rows[i]);
        for (size_t j = 0; j < own.count; j++) {
            view->out->failed |= !gather(&all, &own.items[j]);
        }
        findings_free(&own);
    }
    json_begin_array(view->out, "findings");
    for (size_t i = 0; i < all.findings.count; i++) {
        json_begin_object(view->out, NULL);
        finding_put_members(view->out, &all.findings.items[i]);
        topic_put_json(view->out, all.findings.items[i].code);
        if (is_group) {
            json_put_integer(view->out, "runs", all.runs[i]);
        }
        json_end_object(view->out);
    }
    json_end_array(view->out);
    findings_free(&all.findings);
}
