#include "cli/output/run_view.h"

#include "cli/output/world_view.h"
#include "collect/replay/replay.h"

#include <math.h>

#define MAX_CONTACT_ROWS 8

void run_view_counts(const cJSON *object, double counts[STATUS_COUNT]) {
    for (int status = 0; status < STATUS_COUNT; status++) {
        counts[status] = fmax(0, json_get_number(object, status_names[status]));
    }
}

static void add_tags(struct grid *grid, const cJSON *tags) {
    struct buf text = {0};
    const cJSON *tag = NULL;
    cJSON_ArrayForEach(tag, tags) {
        if (tag->string && cJSON_IsString(tag)) {
            buf_printf(&text, "%s%s=%s", text.size ? "  " : "", tag->string, tag->valuestring);
        }
    }
    if (text.size) {
        grid_text(grid, STYLE_DIM, "Tags");
        grid_text(grid, STYLE_PLAIN, buf_text(&text));
    }
    buf_free(&text);
}

static void add_policy(struct grid *grid, const cJSON *policy) {
    static const char *const lists[][2] = {{"overrides", "override"}, {"fits", "fit"}};
    struct buf text = {0};
    buf_printf(&text, "%s profile", view_text(policy, "profile"));
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        int count = cJSON_GetArraySize(json_get(policy, lists[i][0]));
        if (count) {
            buf_printf(&text, ", %d %s%s", count, lists[i][1], view_plural(count));
        }
    }
    grid_text(grid, STYLE_DIM, "Policy");
    grid_text(grid, STYLE_PLAIN, buf_text(&text));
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

    struct grid grid = {.indent = 2};
    grid_column(&grid, ALIGN_LEFT, "");
    grid_column(&grid, ALIGN_LEFT, "");
    grid_text(&grid, STYLE_DIM, "Opened (UTC)");
    view_time_cell(&grid, run, "opened_at");
    grid_text(&grid, STYLE_DIM, json_get(run, "closed_at") ? "Closed" : "Last heard");
    view_time_cell(&grid, run, json_get(run, "closed_at") ? "closed_at" : "active_at");
    grid_text(&grid, STYLE_DIM, "Engine");
    grid_text(&grid, STYLE_PLAIN, json_get_string(run, "engine"));
    add_policy(&grid, json_get(run, "policy"));
    add_tags(&grid, json_get(run, "tags"));
    double frames = json_get_number(run, "frames");
    double contacts = json_get_number(run, "contacts");
    grid_text(&grid, STYLE_DIM, "Judged");
    grid_cell(&grid, STYLE_PLAIN, "%.0f frame%s, %.0f contact%s", frames, view_plural(frames),
              contacts, view_plural(contacts));
    grid_text(&grid, STYLE_DIM, "Seen");
    view_flags_cell(&grid, json_get(run, "seen_flags"));
    grid_print(&grid);
}

static void print_pairs(const cJSON *pairs) {
    struct grid grid = {.indent = 2};
    grid_column(&grid, ALIGN_LEFT, "WORST PAIRS");
    grid_column(&grid, ALIGN_RIGHT, "EPISODES");
    grid_column(&grid, ALIGN_RIGHT, "SHARE (%)");
    grid_column(&grid, ALIGN_RIGHT, "FAILED");
    grid_column(&grid, ALIGN_RIGHT, "DEPTH (mm)");
    grid_column(&grid, ALIGN_LEFT, "FLAGS");
    const cJSON *pair = NULL;
    cJSON_ArrayForEach(pair, pairs) {
        view_pair_cell(&grid, pair);
        grid_number(&grid, STYLE_PLAIN, 0, json_get_number(pair, "episodes"));
        grid_number(&grid, STYLE_PLAIN, 1, 100 * json_get_number(pair, "share"));
        grid_number(&grid, STYLE_PLAIN, 0, json_get_number(pair, "failed_episodes"));
        grid_number(&grid, STYLE_PLAIN, 3, 1e3 * json_get_number(pair, "depth_m"));
        view_flags_cell(&grid, json_get(pair, "flags"));
    }
    grid_print(&grid);
}

static void print_failed_episodes(const cJSON *episodes) {
    struct grid grid = {.indent = 2};
    grid_column(&grid, ALIGN_LEFT, "LATEST FAILURES (UTC)");
    grid_column(&grid, ALIGN_RIGHT, "WORLD");
    grid_column(&grid, ALIGN_RIGHT, "EPISODE");
    grid_column(&grid, ALIGN_RIGHT, "TIME (s)");
    grid_column(&grid, ALIGN_LEFT, "FLAG");
    grid_column(&grid, ALIGN_LEFT, "PAIR");
    const cJSON *episode = NULL;
    cJSON_ArrayForEach(episode, episodes) {
        const cJSON *failure = json_get(episode, "failure");
        view_time_cell(&grid, episode, "ended_at");
        grid_number(&grid, STYLE_PLAIN, 0, json_get_number(episode, "world"));
        grid_number(&grid, STYLE_PLAIN, 0, json_get_number(episode, "episode"));
        grid_number(&grid, STYLE_PLAIN, 4, json_get_number(failure, "t_s"));
        view_status_cell(&grid, json_get_string(failure, "flag"));
        view_pair_cell(&grid, failure);
    }
    grid_print(&grid);
}

void run_view_print_history(const cJSON *run, const cJSON *failed, const cJSON *pairs) {
    double counts[STATUS_COUNT];
    run_view_counts(json_get(run, "episode_counts"), counts);
    print_newline();
    worlds_view_print_counts("ended episode", counts);
    if (pairs->child) {
        print_pairs(pairs);
    }
    const cJSON *latest = failed->child;
    if (!latest) {
        return;
    }
    print_newline();
    print_failed_episodes(failed);
    /* An episode that the close ended is a world's last, and has been explained as that world. */
    if (strcmp(view_text(latest, "ended_by"), "close") != 0) {
        print_newline();
        print_line(STYLE_BAD,
                   "The latest, episode %.0f of world %.0f:", json_get_number(latest, "episode"),
                   json_get_number(latest, "world"));
        world_view_print_remedy(latest);
    }
}

void run_view_print_incident(const cJSON *incident) {
    const cJSON *contacts = json_get(incident, "contacts");
    int rows = cJSON_GetArraySize(contacts);
    if (rows == 0) {
        return;
    }
    rows = rows < MAX_CONTACT_ROWS ? rows : MAX_CONTACT_ROWS;
    struct grid grid = {.indent = 2};
    grid_column(&grid, ALIGN_LEFT, "PAIR");
    grid_column(&grid, ALIGN_RIGHT, "DEPTH (mm)");
    grid_column(&grid, ALIGN_RIGHT, "CLOSING (m/s)");
    grid_column(&grid, ALIGN_RIGHT, "FORCE (N)");
    grid_column(&grid, ALIGN_LEFT, "ACTIVE");
    for (int i = 0; i < rows; i++) {
        const cJSON *contact = cJSON_GetArrayItem(contacts, i);
        const cJSON *active = json_get(contact, "active");
        view_pair_cell(&grid, contact);
        grid_number(&grid, STYLE_PLAIN, 3, 1e3 * json_get_number(contact, "depth_m"));
        grid_number(&grid, STYLE_PLAIN, 3, json_get_number(contact, "closing_m_s"));
        grid_number(&grid, STYLE_PLAIN, 1, json_get_number(contact, "force_n"));
        grid_text(&grid, STYLE_PLAIN, !active ? NULL : cJSON_IsTrue(active) ? "yes" : "no");
    }
    print_newline();
    print_line(STYLE_BOLD, "The failing frame's deepest contacts (%d of %.0f):", rows,
               json_get_number(incident, "contact_count"));
    grid_print(&grid);
}

void run_view_print_replay_command(const cJSON *incident) {
    const cJSON *attachment = NULL;
    cJSON_ArrayForEach(attachment, json_get(incident, "attachments")) {
        if (strcmp(view_text(attachment, "name"), REPLAY_STATES_NAME) == 0 &&
            json_get(attachment, "url")) {
            print_line(STYLE_PLAIN, "Replay: simhealth replay %s --world %.0f --episode %.0f",
                       view_text(incident, "run"), json_get_number(incident, "world"),
                       json_get_number(incident, "episode"));
        }
    }
}
