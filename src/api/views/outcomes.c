/* Flagged against clean episodes of a run or a group. src/outcomes does the work. */
#include "api/views/views.h"

static void add_row(void *report, const struct series_row *row) {
    report_add(report, row);
}

void view_outcomes(struct view *view) {
    if (!view_find_runs(view)) {
        return;
    }
    struct report report = {0};
    for (size_t i = 0; i < view->runs.count; i++) {
        view->ops->series(view->snapshot, &view->runs.rows[i], &report, add_row);
    }
    count_trend_halves(view, report.halves);
    report_put_json(&report, view->out);
    if (report.damaged) {
        view_fail(view, ERROR_CORRUPT, "a run's outcome totals are corrupt");
    }
    report_free(&report);
}
