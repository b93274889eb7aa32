#include "cli/commands/show_json.h"

#include "cli/output/view.h"

struct rows {
    struct buf *out;
    const char *run; /* for each row to name, or NULL */
};

static void put_row(void *context, const cJSON *row) {
    const struct rows *rows = context;
    if (rows->run) {
        view_put_with_run(rows->out, rows->run, row);
    } else {
        json_put_tree(rows->out, NULL, row);
    }
}

/*
 * Scripts pass `id` on to commands that take a run, so in a group too `id` and `seq` are a run's:
 * the newest. The group's own id is `group`.
 */
static void put_summary(struct buf *out, const struct subject *subject) {
    static const char *const replaced[] = {"id", "seq", "worlds", "runs"};
    json_put_tree(out, "id", json_get(subject->runs->child, "id"));
    json_put_tree(out, "seq", json_get(subject->runs->child, "seq"));
    for (const cJSON *member = subject->summary->child; member; member = member->next) {
        bool kept = true;
        for (size_t i = 0; i < COUNT_OF(replaced); i++) {
            kept &= strcmp(member->string, replaced[i]) != 0;
        }
        if (kept) {
            json_put_tree(out, member->string, member);
        }
    }
    json_put_tree(out, "runs", subject->runs);
}

/* `worlds` holds the Worlds themselves, as it does for check and run. */
static bool put_worlds(struct buf *out, const struct subject *subject, struct error *error) {
    json_begin_array(out, "worlds");
    for (const cJSON *run = subject->runs->child; run; run = run->next) {
        const char *id = json_get_string(run, "id");
        struct rows rows = {out, subject->group ? id : NULL};
        http_run_path(subject->http, id, "/worlds");
        if (!http_each(subject->http, "worlds", HTTP_NO_LIMIT, put_row, &rows, error)) {
            return false;
        }
    }
    json_end_array(out);
    return true;
}

static bool put_pairs(struct buf *out, const struct subject *subject, struct error *error) {
    struct rows rows = {out, NULL};
    subject_path(subject, "/pairs");
    json_begin_array(out, "pairs");
    bool ok = http_each(subject->http, "pairs", HTTP_NO_LIMIT, put_row, &rows, error);
    json_end_array(out);
    return ok;
}

static bool put_outcomes(struct buf *out, const struct subject *subject, struct error *error) {
    cJSON *answer = NULL;
    if (subject_has_outcomes(subject)) {
        subject_path(subject, "/outcomes");
        answer = http_get(subject->http, error);
        if (!answer) {
            return false;
        }
    }
    json_put_tree(out, "outcomes", answer);
    cJSON_Delete(answer);
    return true;
}

static bool put_sample(struct buf *out, const struct subject *subject, struct error *error) {
    cJSON *page = subject_first_episode(subject, error);
    if (!page) {
        return false;
    }
    json_put_tree(out, "sample", json_get(page, "sample"));
    cJSON_Delete(page);
    return true;
}

bool show_json(const struct subject *subject, struct error *error) {
    struct buf out = {0};
    json_begin_object(&out, NULL);
    put_summary(&out, subject);
    if (!put_worlds(&out, subject, error) || !put_pairs(&out, subject, error) ||
        !put_outcomes(&out, subject, error) || !put_sample(&out, subject, error)) {
        buf_free(&out);
        return false;
    }
    json_end_object(&out);
    print_json(&out);
    return true;
}
