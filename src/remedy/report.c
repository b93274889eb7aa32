#include "remedy/report.h"

#include "base/text.h"
#include "remedy/measures.h"
#include "remedy/model_faults.h"
#include "remedy/output.h"
#include "remedy/spelling.h"

#include <math.h>

/* A cure that costs this many times the effort is worth a word on armature. */
#define DEAR_EFFORT_RATIO 3.9

static const char *const verdict_names[] = {
    [VERDICT_HEALTHY] = "healthy",
    [VERDICT_CURED] = "cured",
    [VERDICT_FASTER] = "faster",
    [VERDICT_MODEL_FAULT] = "model_fault",
    [VERDICT_NOT_CURED] = "not_cured",
    [VERDICT_NOT_HEALTHY] = "not_healthy",
    [VERDICT_NOT_REPRODUCED] = "not_reproduced",
};

static void put_symptoms(struct buf *out, uint32_t symptoms) {
    enum flag flags[FLAG_COUNT];
    const char *names[FLAG_COUNT + 1];
    int count = flags_sort_by_name(symptoms & FLAGS_ALL, flags);
    for (int i = 0; i < count; i++) {
        names[i] = flag_names[flags[i]];
    }
    if (symptoms & SYMPTOM_UNDERSTATED) {
        names[count++] = FINDING_UNDERSTATED;
    }
    for (int i = 0; i < count; i++) {
        if (i > 0) {
            buf_puts(out, i + 1 < count ? ", " : " and ");
        }
        buf_puts(out, names[i]);
    }
}

static void put_straying(struct buf *out, const struct bench *bench, struct deviation deviation) {
    buf_printf(out, " The best attempt raises no flag, but in it %s %s ",
               bench->names.bodies[deviation.body], deviation.what);
    text_put_rounded(out, deviation.amount, 3);
    buf_printf(out, " %s ", deviation.unit);
    if (isnan(deviation.reference)) {
        buf_puts(out, "from where it does");
    } else {
        buf_puts(out, "against ");
        text_put_rounded(out, deviation.reference, 3);
    }
    buf_puts(out, " in a much finer run.");
}

static void put_not_cured(struct buf *out, const struct bench *bench,
                          const struct conclusion *conclusion, const struct trial_result *after) {
    buf_puts(out, "No settings were shown to cure ");
    put_symptoms(out, conclusion->baseline.symptoms);
    buf_puts(out, conclusion->search_ran_out ? " in the time allowed." : ".");
    if (after->symptoms) {
        buf_puts(out, " The best attempt leaves ");
        put_symptoms(out, after->symptoms);
        buf_puts(out, ".");
    } else if (conclusion->choice.deviation.share > 1) {
        put_straying(out, bench, conclusion->choice.deviation);
    } else if (after->world) {
        buf_puts(out, " The best attempt holds from this start, but not from perturbed ones.");
    }
}

/* A warning that lasted may still come for a moment, as when a part lands. */
static void put_cured(struct buf *out, const struct conclusion *conclusion) {
    uint32_t brief = conclusion->baseline.symptoms & conclusion->choice.seen_flags;
    uint32_t gone = conclusion->baseline.symptoms & ~brief;
    buf_puts(out, "This cures ");
    put_symptoms(out, gone);
    if (brief) {
        buf_puts(out, gone ? ", and the lasting " : "the lasting ");
        put_symptoms(out, brief);
    }
    buf_puts(out, ".");
}

static void put_summary(struct buf *out, const struct bench *bench,
                        const struct conclusion *conclusion, const struct trial_result *after) {
    struct buf text = {0};
    switch (conclusion->verdict) {
    case VERDICT_HEALTHY:
        if (!bench->request->faster) {
            buf_puts(&text, "It is healthy, so there is nothing to fix.");
        } else {
            buf_puts(&text, "No cheaper settings were shown to stay healthy and move the same");
            buf_puts(&text, conclusion->search_ran_out ? " in the time allowed." : ".");
        }
        break;
    case VERDICT_CURED:
        put_cured(&text, conclusion);
        break;
    case VERDICT_FASTER:
        buf_puts(&text, "It stays healthy with these cheaper settings.");
        break;
    case VERDICT_MODEL_FAULT:
        buf_puts(&text, "The fault is in the model or its program, not in its numerical settings, "
                        "so nothing was changed.");
        break;
    case VERDICT_NOT_CURED:
        put_not_cured(&text, bench, conclusion, after);
        break;
    case VERDICT_NOT_HEALTHY:
        buf_puts(&text, "Only a healthy model can be made faster. Fix ");
        put_symptoms(&text, conclusion->baseline.symptoms);
        buf_puts(&text, " first.");
        break;
    case VERDICT_NOT_REPRODUCED:
        if (bench->request->control) {
            buf_puts(&text, "The model as it was behaved differently when it was run again, so "
                            "nothing is proved. Have the controller start afresh, with the same "
                            "seed, whenever data.time is 0.");
            break;
        }
        buf_puts(&text, "The failure did not come again from its first stored state and its stored "
                        "inputs. The program may have set qpos or qvel, or used a callback.");
    }
    json_put_string(out, "summary", buf_text(&text));
    out->failed |= text.failed;
    buf_free(&text);
}

static void put_changes(struct buf *out, const struct bench *bench, const struct tuning *tuning) {
    struct buf text = {0};
    struct change change;
    json_begin_array(out, "changes");
    for (size_t cursor = 0; tuning_next_change(tuning, bench->model, &cursor, &change);) {
        json_begin_object(out, NULL);
        json_put_string(out, "element", change_tag(&change));
        buf_clear(&text);
        change_put_name(&text, &change, bench->model, &bench->names);
        json_put_string(out, "name", text.size > 0 ? buf_text(&text) : NULL);
        json_put_string(out, "attribute", change_attribute(&change));
        buf_clear(&text);
        change_put_value(&text, &change, change.before);
        json_put_string(out, "before", buf_text(&text));
        buf_clear(&text);
        change_put_value(&text, &change, change.after);
        json_put_string(out, "after", buf_text(&text));
        json_end_object(out);
    }
    json_end_array(out);
    buf_free(&text);
}

static void put_proof(struct buf *out, const struct conclusion *conclusion,
                      const struct bench *bench) {
    if (conclusion->verdict != VERDICT_CURED && conclusion->verdict != VERDICT_FASTER) {
        json_put_null(out, "proof");
        return;
    }
    const struct tuning *base = bench->request->faster ? &bench->own : &conclusion->choice.tuning;
    json_begin_object(out, "proof");
    json_put_integer(out, "perturbed_starts",
                     proof_count_starts(bench, conclusion->choice.seen_flags));
    json_put_number(out, "reference_dt_s", base->settings[SETTING_TIMESTEP] / PROOF_FINER);
    json_put_number(out, "deviation", conclusion->choice.deviation.share);
    json_end_object(out);
}

static bool put_diff(struct buf *out, const struct bench *bench, const struct tuning *tuning,
                     struct error *error) {
    struct buf diff = {0};
    bool ok = output_put_diff(&diff, bench, tuning, error) && buf_check(&diff, error);
    json_put_string(out, "diff", buf_text(&diff));
    buf_free(&diff);
    return ok;
}

static bool put_cpu(struct buf *out, struct bench *bench, const struct tuning *tuning,
                    bool is_changed, struct error *error) {
    double cpu_s[2] = {NAN, NAN};
    bool ok = true;
    if (is_changed) {
        ok = measures_time(bench, &bench->own, tuning, cpu_s, error);
    }
    json_begin_object(out, "cpu_s_per_s");
    json_put_number(out, "before", cpu_s[0]);
    json_put_number(out, "after", cpu_s[1]);
    json_end_object(out);
    return bench_may_go_on(ok, error);
}

static void put_flags(struct buf *out, const struct trial_result *before,
                      const struct trial_result *after) {
    json_put_string(out, "problem", json_get_string(before->world, "problem"));
    flags_put_json(out, "flags_before", before->seen_flags);
    if (after->world) {
        flags_put_json(out, "flags_after", after->seen_flags);
    } else {
        json_put_null(out, "flags_after");
    }
}

static bool put_members(struct buf *out, struct bench *bench, const struct conclusion *conclusion,
                        struct trial_result *after, struct error *error) {
    const struct trial_result *before = &conclusion->baseline;
    const struct tuning *tuning = &conclusion->choice.tuning;
    bool is_changed = tuning_hash(tuning, bench->model) != 0;
    if (is_changed && !trial_run(bench, &(struct trial){.tuning = tuning}, after, error)) {
        trial_result_free(after);
        if (error->code != ERROR_TIMED_OUT) {
            return false;
        }
    }
    json_put_string(out, "status", verdict_names[conclusion->verdict]);
    put_summary(out, bench, conclusion, after);
    json_put_string(out, "engine", bench->model->loader->engine->name);
    json_put_string(out, "profile", bench->policy->profile);
    json_put_number(out, "seconds", bench->seconds);
    put_flags(out, before, after);
    put_changes(out, bench, tuning);
    put_proof(out, conclusion, bench);
    bool try_armature = conclusion->verdict == VERDICT_NOT_CURED ||
                        tuning_effort(tuning) > DEAR_EFFORT_RATIO * tuning_effort(&bench->own);
    if (!put_diff(out, bench, tuning, error) || !put_cpu(out, bench, tuning, is_changed, error) ||
        !measures_put_json(out, bench, before, tuning, after, error)) {
        return false;
    }
    return model_faults_put_json(out, bench, before, try_armature, error);
}

bool report_put_json(struct buf *out, struct bench *bench, const struct conclusion *conclusion,
                     struct error *error) {
    struct trial_result after = {0};
    bench->stage = "Measuring";
    bool ok = put_members(out, bench, conclusion, &after, error);
    trial_result_free(&after);
    return ok;
}
