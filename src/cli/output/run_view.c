#include "cli/output/run_view.h"

#include "base/minmax.h"
#include "cli/output/world_view.h"
#include "collect/replay/replay.h"

#include <limits.h>
#include <math.h>

/* An incident lists its contacts deepest first, and the first few tell the story. */
#define MAX_CONTACT_ROWS 8

void run_view_counts(const cJSON *object, double counts[STATUS_COUNT]) {
    for (int status = 0; status < STATUS_COUNT; status++) {
        /* fmax turns an absent count, NaN, into 0. */
        counts[status] = fmax(0, json_get_number(object, status_names[status]));
    }
}

static void add_tags(struct text_table *table, const cJSON *tags) {
    struct buf text = {0};
    const cJSON *tag = NULL;
    cJSON_ArrayForEach(tag, tags) {
        if (tag->string && cJSON_IsString(tag)) {
            view_put_item(&text, "  ", "%s=%s", tag->string, tag->valuestring);
        }
    }
    if (text.size) {
        text_table_text(table, STYLE_DIM, "Tags");
        text_table_text(table, STYLE_PLAIN, buf_text(&text));
    }
    buf_free(&text);
}

static void add_policy(struct text_table *table, const cJSON *policy) {
    static const char *const lists[][2] = {{"overrides", "override"}, {"fits", "fit"}};
    struct buf text = {0};
    buf_printf(&text, "%s profile", view_text(policy, "profile"));
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        int count = cJSON_GetArraySize(json_get(policy, lists[i][0]));
        if (count) {
            buf_printf(&text, ", %d %s%s", count, lists[i][1], view_plural(count));
        }
    }
    text_table_text(table, STYLE_DIM, "Policy");
    text_table_text(table, STYLE_PLAIN, buf_text(&text));
    buf_free(&text);
}

void run_view_print_heading(const cJSON *run) {
    const char *name = json_get_string(run, "name");
    const char *status = view_text(run, "status");
    const char *worst = view_text(run, "worst_status");
    print_part(STYLE_BOLD, "Run %s", view_text(run, "id"));
    if (name) {
        print_part(STYLE_BOLD, " (%s)", name);
    }
    print_part(STYLE_PLAIN, ": %s, ", view_text(run, "state"));
    print_part(print_health_style(status), "%s", status);
    if (strcmp(status, worst) != 0) {
        print_part(STYLE_PLAIN, ", at worst ");
        print_part(print_health_style(worst), "%s", worst);
    }
    print_newline();

    struct text_table table = {.indent = 2};
    text_table_column(&table, ALIGN_LEFT, "");
    text_table_column(&table, ALIGN_LEFT, "");
    text_table_text(&table, STYLE_DIM, "Opened (UTC)");
    view_time_cell(&table, json_get(run, "opened_at"));
    if (json_get(run, "closed_at")) {
        text_table_text(&table, STYLE_DIM, "Closed");
        view_time_cell(&table, json_get(run, "closed_at"));
    } else {
        text_table_text(&table, STYLE_DIM, "Last heard");
        view_time_cell(&table, json_get(run, "active_at"));
    }
    text_table_text(&table, STYLE_DIM, "Engine");
    view_text_cell(&table, json_get(run, "engine"));
    add_policy(&table, json_get(run, "policy"));
    add_tags(&table, json_get(run, "tags"));
    double frames = json_get_number(run, "frames");
    double contacts = json_get_number(run, "contacts");
    text_table_text(&table, STYLE_DIM, "Judged");
    text_table_cell(&table, STYLE_PLAIN, "%.0f frame%s, %.0f contact%s", frames,
                    view_plural(frames), contacts, view_plural(contacts));
    text_table_text(&table, STYLE_DIM, "Seen");
    view_flags_cell(&table, json_get(run, "seen_flags"));
    text_table_print(&table);
}

static const struct view_column pair_columns[] = {
    {"WORST PAIRS", .cell = view_pair_cell},
    {"EPISODES", "episodes", .scale = 1},
    {"SHARE (%)", "share", .scale = 100, .decimals = 1},
    {"FAILED", "failed_episodes", .scale = 1},
    {"DEPTH (mm)", "depth_m", .scale = 1e3, .decimals = 3},
    {"FLAGS", "flags", .cell = view_flags_cell},
    {0},
};

static const struct view_column failed_episode_columns[] = {
    {"LATEST FAILURES (UTC)", "ended_at", .cell = view_time_cell},
    {"WORLD", "world", .scale = 1},
    {"EPISODE", "episode", .scale = 1},
    {"TIME (s)", "t_s", .within = "failure", .scale = 1, .decimals = 4},
    {"FLAG", "flag", .within = "failure", .cell = view_health_cell},
    {"PAIR", "failure", .cell = view_pair_cell},
    {0},
};

void run_view_print_episodes(const cJSON *run, const cJSON *failed, const cJSON *pairs) {
    double counts[STATUS_COUNT];
    run_view_counts(json_get(run, "episode_counts"), counts);
    print_newline();
    worlds_view_print_counts("ended episode", counts);
    if (pairs->child) {
        view_print_table(2, pair_columns, pairs, INT_MAX);
    }
    const cJSON *latest = failed->child;
    if (!latest) {
        return;
    }
    print_newline();
    view_print_table(2, failed_episode_columns, failed, INT_MAX);
    /* If the run's close ended it, its remedy was already printed with the worlds. */
    if (!view_is(latest, "ended_by", "close")) {
        print_newline();
        print_line(STYLE_BAD,
                   "The latest, episode %.0f of world %.0f:", json_get_number(latest, "episode"),
                   json_get_number(latest, "world"));
        world_view_print_remedy(latest);
    }
}

static void yes_or_no_cell(struct text_table *table, const cJSON *value) {
    if (value) {
        text_table_text(table, STYLE_PLAIN, cJSON_IsTrue(value) ? "yes" : "no");
    } else {
        view_text_cell(table, NULL);
    }
}

void run_view_print_incident(const cJSON *incident) {
    static const struct view_column columns[] = {
        {"PAIR", .cell = view_pair_cell},
        {"DEPTH (mm)", "depth_m", .scale = 1e3, .decimals = 3},
        {"CLOSING (m/s)", "closing_m_s", .scale = 1, .decimals = 3},
        {"FORCE (N)", "force_n", .scale = 1, .decimals = 1},
        {"ACTIVE", "active", .cell = yes_or_no_cell},
        {0},
    };
    const cJSON *contacts = json_get(incident, "contacts");
    int rows = smaller(cJSON_GetArraySize(contacts), MAX_CONTACT_ROWS);
    if (rows == 0) {
        return;
    }
    print_newline();
    print_line(STYLE_BOLD, "The failing frame's deepest contacts (%d of %.0f):", rows,
               json_get_number(incident, "contact_count"));
    view_print_table(2, columns, contacts, rows);
}

void run_view_print_replay_command(const cJSON *incident) {
    const cJSON *attachment = NULL;
    cJSON_ArrayForEach(attachment, json_get(incident, "attachments")) {
        if (view_is(attachment, "name", REPLAY_STATES_NAME) && json_get(attachment, "url")) {
            print_line(STYLE_PLAIN, "Replay: simhealth replay %s --world %.0f --episode %.0f",
                       view_text(incident, "run"), json_get_number(incident, "world"),
                       json_get_number(incident, "episode"));
        }
    }
}
