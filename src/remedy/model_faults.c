#include "remedy/model_faults.h"

#include "base/text.h"
#include "remedy/culprits.h"
#include "remedy/mjcf/edit.h"
#include "remedy/proof.h"

#define SINKING (SIMHEALTH_PEN_WARN | SIMHEALTH_PEN_FAIL)
/* These make parts sink, whatever else is wrong with them. */
#define NUMERICAL_ROOTS (SIMHEALTH_CHATTER | SIMHEALTH_SOLVER_CUTOFF | SIMHEALTH_OVERFLOW)
#define FINDING_OVERLAP "permanent_overlap"

/* A finding explains these flags, where they are about one of its bodies or about none. */
static const struct {
    const char *code;
    uint32_t flags;
    uint32_t unless;
} findings_at_fault[] = {
    {FINDING_OVERLAP, SINKING | SIMHEALTH_CHATTER, 0},
    {"stale_bounds", SYMPTOMS_OF_CONTACT, 0},
    {"implausible_scale", SYMPTOMS_OF_CONTACT | SIMHEALTH_DIVERGED, NUMERICAL_ROOTS},
    {"implausible_inertia", SIMHEALTH_DIVERGED | SIMHEALTH_CHATTER, 0},
    {"mocap_contact", SIMHEALTH_CREEP, 0},
};

/* The World's advice that is not about settings, and the flags that it is for. */
static const struct {
    const char *code;
    uint32_t flags;
} advice_at_fault[] = {
    {"recompile_model", SYMPTOMS_OF_CONTACT},
    {"coarser_heightfield", SYMPTOMS_OF_CONTACT | SIMHEALTH_OVERFLOW},
    {"finite_controls", SIMHEALTH_BAD_CONTROL},
};

static bool shares_a_body(const struct bench *bench, const struct finding *finding,
                          const cJSON *seen) {
    const char *named[] = {json_get_string(seen, "a"), json_get_string(seen, "b")};
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        int64_t body = culprit_body(bench, named[i]);
        /* Every floor and wall is the world's, so that is not enough. */
        if (body == 0 && !finding->b) {
            return strcmp(named[i], finding->a) == 0;
        }
        if (body > 0 &&
            (body == culprit_body(bench, finding->a) || body == culprit_body(bench, finding->b))) {
            return true;
        }
    }
    return !named[0];
}

static uint32_t blame_finding(const struct bench *bench, const struct trial_result *baseline,
                              const struct finding *finding) {
    uint32_t explained = 0;
    for (size_t i = 0; i < COUNT_OF(findings_at_fault); i++) {
        if (strcmp(findings_at_fault[i].code, finding->code) == 0 &&
            !(baseline->seen_flags & findings_at_fault[i].unless)) {
            explained = findings_at_fault[i].flags & baseline->seen_flags;
        }
    }
    uint32_t blamed = 0;
    for (; explained; explained &= explained - 1) {
        enum flag flag = flags_lowest(explained);
        if (shares_a_body(bench, finding, trial_seen(baseline, flag))) {
            blamed |= FLAG_BIT(flag);
        }
    }
    return blamed;
}

static uint32_t blame_advice(const cJSON *advice) {
    for (size_t i = 0; i < COUNT_OF(advice_at_fault); i++) {
        if (strcmp(advice_at_fault[i].code, json_get_string(advice, "code")) == 0) {
            return advice_at_fault[i].flags;
        }
    }
    return 0;
}

/* A stiffer contact would only throw the part further. */
static uint32_t blame_start_pose(const struct trial_result *baseline) {
    const cJSON *start = trial_seen(baseline, FLAG_START_PEN);
    uint32_t blamed = start ? SIMHEALTH_START_PEN : 0;
    for (uint32_t left = start ? baseline->seen_flags & SINKING : 0; left; left &= left - 1) {
        const cJSON *seen = trial_seen(baseline, flags_lowest(left));
        if (json_get_number(seen, "depth_m") <= 2 * json_get_number(start, "depth_m")) {
            blamed |= FLAG_BIT(flags_lowest(left));
        }
    }
    return blamed;
}

uint32_t model_faults_blame(const struct bench *bench, const struct trial_result *baseline) {
    uint32_t blamed = SIMHEALTH_BAD_CONTROL | blame_start_pose(baseline);
    for (size_t i = 0; i < baseline->findings.count; i++) {
        blamed |= blame_finding(bench, baseline, &baseline->findings.items[i]);
    }
    const cJSON *advice = NULL;
    cJSON_ArrayForEach(advice, json_get(baseline->world, "advice")) {
        blamed |= blame_advice(advice);
    }
    return blamed & baseline->seen_flags;
}

bool model_faults_exist(const struct bench *bench, const struct trial_result *baseline) {
    for (size_t i = 0; i < baseline->findings.count; i++) {
        if (strcmp(baseline->findings.items[i].code, FINDING_UNDERSTATED) != 0) {
            return true;
        }
    }
    return model_faults_blame(bench, baseline) != 0;
}

/* An edit of the MJCF, and whether it did what was hoped. */
struct test {
    struct buf diff; /* empty unless it was run */
    bool works;
};

static void put_suggestion(struct buf *out, const char *code, const char *message,
                           struct test *test) {
    json_begin_object(out, NULL);
    json_put_string(out, "code", code);
    json_put_string(out, "message", message);
    if (test && test->diff.size > 0) {
        json_put_string(out, "diff", buf_text(&test->diff));
        json_put_bool(out, "works", test->works);
    } else {
        json_put_null(out, "diff");
        json_put_null(out, "works");
    }
    json_end_object(out);
}

/* A test that cannot be made or finished is only left out. */
static bool end_test(struct test *test, bool ok, const struct error *error) {
    if (!ok) {
        buf_clear(&test->diff);
    }
    return ok || error->code != ERROR_INTERRUPTED;
}

static bool compile_edit(struct bench *bench, struct xml *mjcf, struct test *test,
                         struct loaded_model *out, struct error *error) {
    mjcf_put_diff(&test->diff, mjcf);
    if (!mjcf_compile(mjcf, bench->model->loader, out, error)) {
        return false;
    }
    if (out->arrays.body_weldid.rows != bench->model->arrays.body_weldid.rows) {
        return error_set(error, ERROR_BAD_MODEL, "the edit changes the model's bodies");
    }
    return true;
}

static bool add_exclude(const struct bench *bench, struct xml *mjcf, const struct finding *finding,
                        struct error *error) {
    const struct model_arrays *model = &bench->model->arrays;
    const char *parts[] = {finding->a, finding->b};
    const char *bodies[2];
    for (size_t i = 0; i < COUNT_OF(bodies); i++) {
        int64_t body = culprit_body(bench, parts[i]);
        bodies[i] = body < 0 ? NULL : model_given_name(model, &model->name_bodyadr, (uint32_t)body);
    }
    struct xml *contact = xml_child(mjcf->child, "contact");
    struct xml *exclude = contact ? xml_add(contact, "exclude") : NULL;
    if (!exclude || !bodies[0] || !bodies[1]) {
        return error_set(error, ERROR_BAD_MODEL, "the bodies cannot be named");
    }
    xml_set(exclude, "body1", bodies[0]);
    xml_set(exclude, "body2", bodies[1]);
    return true;
}

/* It works if the finding goes, with all that it explained, and nothing new comes. */
static bool test_exclude(struct bench *bench, const struct trial_result *baseline,
                         const struct finding *finding, struct test *test, struct error *error) {
    struct xml *mjcf = mjcf_read(bench->request->source_path, error);
    struct loaded_model edited = {0};
    struct trial_result result = {0};
    struct trial trial = {.model = &edited, .tuning = &bench->own, .mode = TRIAL_INSPECTED};
    bool ok = mjcf && add_exclude(bench, mjcf, finding, error);
    if (ok) {
        ok = compile_edit(bench, mjcf, test, &edited, error) &&
             trial_run(bench, &trial, &result, error);
    }
    uint32_t unwanted = ~baseline->seen_flags | blame_finding(bench, baseline, finding);
    test->works = !(result.seen_flags & unwanted) &&
                  findings_find(&result.findings, finding) == result.findings.count;
    trial_result_free(&result);
    loaded_model_free(&edited);
    xml_free(mjcf);
    return end_test(test, ok, error);
}

static bool put_findings(struct buf *out, struct bench *bench, const struct trial_result *baseline,
                         struct error *error) {
    bool ok = true;
    for (size_t i = 0; ok && i < baseline->findings.count; i++) {
        const struct finding *finding = &baseline->findings.items[i];
        struct test test = {0};
        if (bench->request->source_path && strcmp(finding->code, FINDING_OVERLAP) == 0) {
            ok = test_exclude(bench, baseline, finding, &test, error);
        }
        if (strcmp(finding->code, FINDING_UNDERSTATED) != 0) {
            put_suggestion(out, finding->code, finding->message, &test);
        }
        buf_free(&test.diff);
    }
    return ok;
}

static bool test_armature(struct bench *bench, struct element joint, double armature,
                          struct test *test, struct error *error) {
    struct xml *mjcf = mjcf_read(bench->request->source_path, error);
    struct xml *place = NULL;
    struct loaded_model edited = {0};
    struct proof proof = {0};
    struct trial trial = {.model = &edited, .tuning = &bench->own, .stop_at = SYMPTOMS_ALL};
    bool ok = mjcf && mjcf_locate(mjcf, bench->model, &joint, 1, &place, error);
    buf_clear(&test->diff);
    if (ok && place) {
        struct buf value = {0};
        text_put_number(&value, armature);
        xml_set(place, "armature", buf_text(&value));
        buf_free(&value);
        ok = compile_edit(bench, mjcf, test, &edited, error) &&
             proof_run(bench, &trial, NULL, &proof, error);
        test->works = ok && !proof.last.symptoms;
    }
    proof_free(&proof);
    loaded_model_free(&edited);
    xml_free(mjcf);
    return end_test(test, ok, error);
}

static bool put_armature(struct buf *out, struct bench *bench, const char *name,
                         struct error *error) {
    static const double inertia_factors[] = {1, 4, 16, 64};
    const struct model_arrays *model = &bench->model->arrays;
    int64_t joint = culprit_find(bench, PART_JOINT, name);
    if (joint < 0) {
        return true;
    }
    size_t dof = (size_t)array_integer(&model->jnt_dofadr, 0, (size_t)joint, 0);
    struct test test = {0};
    bool ok = true;
    for (size_t i = 0; bench->request->source_path && i < COUNT_OF(inertia_factors); i++) {
        double armature = array_real(&model->dof_armature, 0, dof, 0) +
                          inertia_factors[i] / array_real(&model->dof_invweight0, 0, dof, 0);
        struct element element = {ELEMENT_JOINT, (uint32_t)joint};
        ok = test_armature(bench, element, round_to_digits(armature, 2), &test, error);
        if (test.works || test.diff.size == 0) {
            break;
        }
    }
    struct buf message = {0};
    buf_printf(&message,
               "joint %s is light for the forces on it. If a geared motor drives it, give it that "
               "rotor's inertia as armature, which may spare you a smaller step.",
               name);
    if (test.works || test.diff.size == 0) {
        put_suggestion(out, "armature", buf_text(&message), &test);
    }
    buf_free(&message);
    buf_free(&test.diff);
    return ok;
}

static void put_start_pose(struct buf *out, const cJSON *start) {
    struct buf message = {0};
    buf_printf(&message, "%s starts ", json_get_string(start, "a"));
    text_put_rounded(&message, 1e3 * json_get_number(start, "depth_m"), 3);
    buf_printf(&message,
               " mm inside %s. Move them apart in the start pose: a stiffer contact would only "
               "throw them apart faster.",
               json_get_string(start, "b"));
    put_suggestion(out, "start_pose", buf_text(&message), NULL);
    buf_free(&message);
}

bool model_faults_put_json(struct buf *out, struct bench *bench,
                           const struct trial_result *baseline, bool try_armature,
                           struct error *error) {
    json_begin_array(out, "suggestions");
    if (!put_findings(out, bench, baseline, error)) {
        return false;
    }
    if (trial_seen(baseline, FLAG_START_PEN)) {
        put_start_pose(out, trial_seen(baseline, FLAG_START_PEN));
    }
    const cJSON *advice = NULL;
    cJSON_ArrayForEach(advice, json_get(baseline->world, "advice")) {
        if (blame_advice(advice)) {
            put_suggestion(out, json_get_string(advice, "code"), json_get_string(advice, "message"),
                           NULL);
        }
    }
    const cJSON *light = trial_seen(baseline, FLAG_CHATTER);
    if (!light) {
        light = trial_seen(baseline, FLAG_LIMIT_OVERRUN);
    }
    enum measure measure;
    if (try_armature && light &&
        measure_parse(json_get_string(light, "measure"), &measure, error) &&
        measure_info[measure].subject == PART_JOINT &&
        !put_armature(out, bench, json_get_string(light, "a"), error)) {
        return false;
    }
    json_end_array(out);
    return true;
}
