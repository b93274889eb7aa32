/* Reproduces the flags, tells the model's own faults from the rest, and has those searched. */
#include "remedy/remedy.h"

#include "remedy/model_faults.h"
#include "remedy/output.h"
#include "remedy/report.h"

#include <math.h>

/* Shares of the budget, by which each search has ended. The rest is for the report's figures. */
#define SHARE_WITH_MARGIN 0.55
#define SHARE_WITHOUT_MARGIN 0.7
#define SHARE_OF_SEARCHES 0.9

/* A cure that leaves not even a brief warning may take this many times the effort. */
#define POLISH_EFFORT_RATIO 4

/* With one of these from a fault of the model, the rest of the run shows nothing of its own. */
#define FLAGS_THAT_SPOIL (FLAGS_INVALID | SIMHEALTH_BAD_CONTROL | SIMHEALTH_OVERFLOW)

static bool has_reproduced(const struct bench *bench, const struct trial_result *baseline) {
    const struct replay *replay = bench->request->replay;
    if (!replay) {
        return true;
    }
    const char *name = json_get_string(json_get(replay->recorded_world, "failure"), "flag");
    enum flag flag;
    return name && flag_parse(name, &flag) && baseline->seen_flags & FLAG_BIT(flag);
}

/* Leaves in the baseline's symptoms those that a search is to cure. VERDICT_NOT_CURED asks for one.
 */
static enum verdict diagnose(struct bench *bench, struct trial_result *baseline) {
    uint32_t blamed = model_faults_blame(bench, baseline);
    bench->tolerated = blamed | SIMHEALTH_DATA_GAP;
    baseline->symptoms &= ~bench->tolerated;
    /* After a blow-up or an overflow, the model's own warnings were never seen. */
    if (!(baseline->seen_flags & (SIMHEALTH_DIVERGED | SIMHEALTH_OVERFLOW))) {
        bench->allowed_briefly &= baseline->seen_flags;
    }
    if (!has_reproduced(bench, baseline)) {
        return VERDICT_NOT_REPRODUCED;
    }
    if (blamed & (FLAGS_THAT_SPOIL | bench->policy->escalate)) {
        return VERDICT_MODEL_FAULT;
    }
    if (bench->request->faster) {
        return baseline->symptoms ? VERDICT_NOT_HEALTHY : VERDICT_HEALTHY;
    }
    if (baseline->symptoms) {
        return VERDICT_NOT_CURED;
    }
    if (model_faults_exist(bench, baseline)) {
        return VERDICT_MODEL_FAULT;
    }
    /* Brief warnings are worth curing when they are all that there is. */
    baseline->symptoms = baseline->seen_flags & ~bench->tolerated;
    bench->allowed_briefly = 0;
    return baseline->symptoms ? VERDICT_NOT_CURED : VERDICT_HEALTHY;
}

static bool search_until(struct bench *bench, double share, const struct trial_result *baseline,
                         struct choice *choice, struct error *error) {
    bench->budget_share = share;
    return bench_may_go_on(search_cure(bench, baseline, choice, error), error);
}

/* Without a cure, the best attempt is one that leaves nothing but warnings. */
static bool search_leniently(struct bench *bench, struct conclusion *conclusion,
                             struct error *error) {
    struct trial_result baseline = conclusion->baseline; /* only borrowed */
    uint32_t tolerated = bench->tolerated;
    bench->tolerated |= FLAGS_FOR_ONE_CHECK & ~bench->policy->escalate;
    baseline.symptoms &= ~bench->tolerated;
    struct choice lenient = conclusion->choice;
    bool ok = true;
    if (baseline.symptoms) {
        ok = search_until(bench, SHARE_OF_SEARCHES, &baseline, &lenient, error);
    }
    bench->tolerated = tolerated;
    if (lenient.is_proved) {
        conclusion->choice.tuning = lenient.tuning;
        conclusion->choice.deviation = lenient.deviation;
    }
    return ok;
}

/* Where contacts must be made stiffer anyway, a little more may leave no warning at all. */
static bool polish(struct bench *bench, struct conclusion *conclusion, struct error *error) {
    const struct choice *choice = &conclusion->choice;
    const struct stiffness *contacts = &choice->tuning.groups[GROUP_CONTACTS];
    bool is_stiffened = contacts->time_steps > 0 || contacts->impedance > 0;
    if (!is_stiffened || !(conclusion->baseline.symptoms & SYMPTOMS_OF_CONTACT) ||
        !(choice->seen_flags & FLAGS_FOR_ONE_CHECK & ~bench->tolerated)) {
        return true;
    }
    struct choice cleaner = {.badness = INFINITY};
    uint32_t allowed_briefly = bench->allowed_briefly;
    bench->allowed_briefly = 0;
    bench->max_effort = POLISH_EFFORT_RATIO * tuning_effort(&choice->tuning);
    bool ok = search_until(bench, SHARE_WITHOUT_MARGIN, &conclusion->baseline, &cleaner, error);
    bench->allowed_briefly = allowed_briefly;
    if (cleaner.is_proved) {
        conclusion->choice = cleaner;
    }
    return ok;
}

static bool cure(struct bench *bench, struct conclusion *conclusion, struct error *error) {
    const struct trial_result *baseline = &conclusion->baseline;
    struct choice *choice = &conclusion->choice;
    bench->cures_tunnel = baseline->symptoms & SIMHEALTH_TUNNEL;
    bench_ask_margin(bench, baseline->symptoms);
    if (bench_has_margin(bench) &&
        !search_until(bench, SHARE_WITH_MARGIN, baseline, choice, error)) {
        return false;
    }
    if (!choice->is_proved) {
        bench_ask_margin(bench, 0);
        if (!search_until(bench, SHARE_WITHOUT_MARGIN, baseline, choice, error)) {
            return false;
        }
    }
    if (!choice->is_proved) {
        return search_leniently(bench, conclusion, error);
    }
    conclusion->verdict = VERDICT_CURED;
    return polish(bench, conclusion, error);
}

static bool make_faster(struct bench *bench, struct conclusion *conclusion, struct error *error) {
    bench->budget_share = SHARE_OF_SEARCHES;
    bool ok = search_faster(bench, &conclusion->choice, error);
    if (conclusion->choice.is_proved) {
        conclusion->verdict = VERDICT_FASTER;
    }
    return bench_may_go_on(ok, error);
}

/* A controller that has run out of actions would make any tuning look good. So the model as it was
 * must still show its flags, or if it had none, still move as it did. */
static bool check_controller_repeats(struct bench *bench, struct conclusion *conclusion,
                                     struct error *error) {
    const struct trial_result *first = &conclusion->baseline;
    struct trial_result again = {0};
    bench->stage = "Reproducing once more";
    bool ok = trial_run(bench, &(struct trial){.tuning = &bench->own}, &again, error);
    bool differs = first->symptoms & FLAGS_ALL & ~again.seen_flags;
    if (ok && bench->request->faster) {
        differs =
            motion_deviation(&again.motion, 1, &first->motion, &bench->model->arrays).share > 1;
    }
    if (ok && differs) {
        conclusion->verdict = VERDICT_NOT_REPRODUCED;
        conclusion->choice = (struct choice){.tuning = bench->own};
    }
    trial_result_free(&again);
    return bench_may_go_on(ok, error);
}

static bool conclude(struct bench *bench, struct conclusion *conclusion, struct error *error) {
    struct trial trial = {.tuning = &bench->own, .mode = TRIAL_INSPECTED};
    conclusion->choice = (struct choice){.tuning = bench->own, .badness = INFINITY};
    if (!trial_run(bench, &trial, &conclusion->baseline, error)) {
        if (error->code == ERROR_TIMED_OUT) {
            error_context(error, "not even one run of %g s was finished", bench->seconds);
        }
        return false;
    }
    conclusion->verdict = diagnose(bench, &conclusion->baseline);
    bool ok = true;
    if (conclusion->verdict == VERDICT_NOT_CURED) {
        ok = cure(bench, conclusion, error);
    } else if (conclusion->verdict == VERDICT_HEALTHY && bench->request->faster) {
        ok = make_faster(bench, conclusion, error);
    }
    conclusion->search_ran_out = bench->ran_out;
    bench->budget_share = 1;
    bench_ask_margin(bench, 0);
    if (ok && bench->request->control && conclusion->choice.is_proved) {
        return check_controller_repeats(bench, conclusion, error);
    }
    return ok;
}

static bool deliver(struct bench *bench, const struct conclusion *conclusion, struct remedy *out,
                    struct error *error) {
    const struct tuning *tuning = &conclusion->choice.tuning;
    const char *path = NULL;
    enum verdict verdict = conclusion->verdict;
    out->succeeded =
        verdict == VERDICT_HEALTHY || verdict == VERDICT_CURED || verdict == VERDICT_FASTER;
    if (out->succeeded && !tuning_apply(tuning, bench->model, &out->model, error)) {
        return false;
    }
    /* It comes before the figures, which would use up the time that it may need. */
    struct error unwritten = {0};
    if (out->succeeded && bench->request->out_path &&
        output_write(bench, tuning, &out->model, &unwritten)) {
        path = bench->request->out_path;
        unwritten.code = ERROR_NONE;
    }
    json_begin_object(&out->report, NULL);
    if (unwritten.code == ERROR_INTERRUPTED) {
        *error = unwritten;
    } else if (report_put_json(&out->report, bench, conclusion, error)) {
        json_put_string(&out->report, "out", path);
        json_put_integer(&out->report, "runs", bench->trials);
        json_put_number(&out->report, "elapsed_s", bench_elapsed_s(bench));
        json_end_object(&out->report);
        *error = unwritten;
        if (buf_check(&out->report, error)) {
            return unwritten.code == ERROR_NONE;
        }
    }
    buf_free(&out->report);
    return false;
}

bool remedy_find(const struct remedy_request *request, struct remedy *out, struct error *error) {
    struct bench bench = {0};
    struct conclusion conclusion = {0};
    bool ok = bench_open(&bench, request, error) && output_check(request, error);
    if (ok) {
        ok = conclude(&bench, &conclusion, error) && deliver(&bench, &conclusion, out, error);
    }
    trial_result_free(&conclusion.baseline);
    bench_free(&bench);
    return ok;
}

void remedy_free(struct remedy *remedy) {
    buf_free(&remedy->report);
    loaded_model_free(&remedy->model);
}
