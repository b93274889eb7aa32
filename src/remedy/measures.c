#include "remedy/measures.h"

#include <math.h>

/* A short run is timed again, up to this often, until the two have taken this long. */
#define TIMINGS 3
#define TIMED_ENOUGH_S 0.05
/* A gauge tells only of what is past its threshold. So that is lowered, by this factor each time.
 */
#define PROBE_FACTOR 32.0
#define PROBES 2

struct figure {
    const char *symptom;
    const char *name;
    const char *unit;
    const cJSON *about; /* has "a" and "b" */
    double before;
    double after;
    enum measure measure; /* MEASURE_COUNT for a figure that is no gauge's */
    bool after_is_bound;
};

bool measures_time(struct bench *bench, const struct tuning *before, const struct tuning *after,
                   double cpu_s[2], struct error *error) {
    const struct tuning *tunings[2] = {before, after};
    struct trial_result result = {0};
    double spent_s = 0;
    bool ok = true;
    cpu_s[0] = cpu_s[1] = NAN;
    for (int i = 0; ok && i < 2 * TIMINGS && (i % 2 || spent_s < TIMED_ENOUGH_S); i++) {
        struct trial trial = {.tuning = tunings[i % 2], .mode = TRIAL_TIMED};
        ok = trial_run(bench, &trial, &result, error);
        if (ok) {
            cpu_s[i % 2] = fmin(cpu_s[i % 2], result.cpu_s);
            spent_s += result.cpu_s * result.done * bench->seconds;
        }
    }
    trial_result_free(&result);
    return ok;
}

static double peak_lean_ratio(const cJSON *world) {
    double peak = NAN;
    const cJSON *fit = NULL;
    cJSON_ArrayForEach(fit, json_get(world, "fits")) {
        peak = fmax(peak, json_get_number(fit, "peak_lean_ratio"));
    }
    return peak;
}

/* Fills in the name and the unit too, for a flag that no gauge raises. */
static double plain_amount(const struct trial_result *result, enum flag flag,
                           struct figure *figure) {
    if (flag == FLAG_PEN_WARN || flag == FLAG_PEN_FAIL) {
        figure->name = "peak_penetration_m";
        figure->unit = "m";
        return json_get_number(result->world, "peak_penetration_m");
    }
    if (flag == FLAG_FIT_WARN || flag == FLAG_FIT_FAIL) {
        figure->name = "peak_lean_ratio";
        figure->unit = "ratio";
        return peak_lean_ratio(result->world);
    }
    figure->name = figure->unit = "checks";
    if (!result->world) {
        return NAN;
    }
    return fmax(0, json_get_number(trial_seen(result, flag), "checks"));
}

/* NaN unless the trial went past the threshold of the figure's own measure. */
static double gauged_amount(const struct trial_result *result, const struct figure *figure) {
    const cJSON *seen = trial_seen(result, measure_info[figure->measure].flag);
    const char *name = json_get_string(seen, "measure");
    if (!name || strcmp(name, figure->name) != 0) {
        return NAN;
    }
    return json_get_number(seen, "amount");
}

static struct figure figure_of_flag(const struct trial_result *before,
                                    const struct trial_result *after, enum flag flag) {
    const cJSON *seen = trial_seen(before, flag);
    struct figure figure = {.symptom = flag_names[flag], .about = seen, .measure = MEASURE_COUNT};
    struct error ignored;
    figure.name = json_get_string(seen, "measure");
    if (!figure.name || !measure_parse(figure.name, &figure.measure, &ignored)) {
        figure.before = plain_amount(before, flag, &figure);
        figure.after = plain_amount(after, flag, &figure);
        return figure;
    }
    figure.unit = json_get_string(seen, "unit");
    figure.before = json_get_number(seen, "amount");
    figure.after = gauged_amount(after, &figure);
    if (after->world && !(after->seen_flags & (FLAG_BIT(flag) | SIMHEALTH_DIVERGED))) {
        figure.after = json_get_number(seen, "threshold");
        figure.after_is_bound = true;
    }
    return figure;
}

static double count_understated(const struct trial_result *result) {
    double count = result->world ? 0 : NAN;
    for (size_t i = 0; i < result->findings.count; i++) {
        if (strcmp(result->findings.items[i].code, FINDING_UNDERSTATED) == 0) {
            count += result->findings.items[i].count;
        }
    }
    return count;
}

static bool probe(struct bench *bench, const struct tuning *tuning, struct figure *figure,
                  struct error *error) {
    struct trial trial = {.tuning = tuning};
    struct trial_result result = {0};
    bool ok = true;
    for (int i = 0; i < PROBES && figure->after_is_bound; i++) {
        bench->scales[figure->measure] /= PROBE_FACTOR;
        ok = trial_run(bench, &trial, &result, error);
        double amount = gauged_amount(&result, figure);
        /* A blow can be past the bound, which is on what is held. */
        if (!ok || amount > figure->after) {
            break;
        }
        figure->after_is_bound = isnan(amount);
        figure->after = figure->after_is_bound ? figure->after / PROBE_FACTOR : amount;
    }
    if (figure->after_is_bound && figure->after < 1 &&
        measure_info[figure->measure].unit == UNIT_STEPS) {
        figure->after = 0;
        figure->after_is_bound = false;
    }
    bench_ask_margin(bench, 0);
    trial_result_free(&result);
    return bench_may_go_on(ok, error);
}

static void put_figure(struct buf *out, const struct figure *figure) {
    json_begin_object(out, NULL);
    json_put_string(out, "flag", figure->symptom);
    json_put_string(out, "a", json_get_string(figure->about, "a"));
    json_put_string(out, "b", json_get_string(figure->about, "b"));
    json_put_string(out, "measure", figure->name);
    json_put_string(out, "unit", figure->unit);
    json_put_number(out, "before", figure->before);
    json_put_number(out, "after", figure->after);
    json_put_bool(out, "after_is_bound", figure->after_is_bound);
    json_end_object(out);
}

bool measures_put_json(struct buf *out, struct bench *bench, const struct trial_result *before,
                       const struct tuning *tuning, const struct trial_result *after,
                       struct error *error) {
    enum flag flags[FLAG_COUNT];
    uint32_t shown = before->symptoms & FLAGS_ALL;
    /* A warning has the same figure as its failure. */
    if (shown & SIMHEALTH_PEN_FAIL) {
        shown &= ~SIMHEALTH_PEN_WARN;
    }
    if (shown & SIMHEALTH_FIT_FAIL) {
        shown &= ~SIMHEALTH_FIT_WARN;
    }
    int count = flags_sort_by_name(shown, flags);
    json_begin_array(out, "measures");
    for (int i = 0; i < count; i++) {
        struct figure figure = figure_of_flag(before, after, flags[i]);
        if (!probe(bench, tuning, &figure, error)) {
            return false;
        }
        put_figure(out, &figure);
    }
    if (before->symptoms & SYMPTOM_UNDERSTATED) {
        struct figure figure = {.symptom = FINDING_UNDERSTATED, .name = "pairs", .unit = "pairs"};
        figure.before = count_understated(before);
        figure.after = count_understated(after);
        put_figure(out, &figure);
    }
    json_end_array(out);
    return true;
}
