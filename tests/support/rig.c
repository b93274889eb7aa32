#include "support/rig.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static void log_flag(void *context, const struct world *world, enum flag flag) {
    buf_printf(context, "flag %u %s\n", world_summarize(world).world, flag_names[flag]);
}

static void log_failure(void *context, const struct world *world) {
    buf_printf(context, "failed %u\n", world_summarize(world).world);
}

static void log_episode(void *context, const struct world *world, enum ended_by ended_by) {
    struct world_summary summary = world_summarize(world);
    buf_printf(context, "ended %u %" PRIu64 " %s after %" PRIu64 " as %s\n", summary.world,
               summary.episode, ended_by_names[ended_by], summary.frames,
               status_names[summary.worst_status]);
}

struct judge_effects logging_effects(struct buf *log) {
    return (struct judge_effects){log, log_flag, log_failure, log_episode};
}

static void swap_character(struct buf *text, uint8_t from, uint8_t to) {
    for (size_t i = 0; i < text->size; i++) {
        text->data[i] = text->data[i] == from ? to : text->data[i];
    }
}

static bool apply_line(struct rig *rig, const struct buf *line) {
    struct wire_input input = {line->data, line->size, true};
    struct wire_message message;
    rig->error = (struct error){0};
    if (wire_read(rig->reader, &input, rig->judge, &message, &rig->error) != WIRE_MESSAGE) {
        return false;
    }
    if (message.type != WIRE_OPEN) {
        return wire_apply(rig->judge, &message, &rig->seq, &rig->error);
    }
    struct judge_effects effects = logging_effects(&rig->effects);
    judge_free(rig->judge);
    rig->judge = wire_open_judge(&message.open, &effects, &rig->error);
    rig->step = 0;
    return rig->judge != NULL;
}

bool rig_try(struct rig *rig, const char *format, ...) {
    struct buf line = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&line, format, arguments);
    va_end(arguments);
    swap_character(&line, '\'', '"');
    rig->reader = rig->reader ? rig->reader : wire_reader_new();
    bool accepted = apply_line(rig, &line);
    buf_free(&line);
    return accepted;
}

void rig_open(struct rig *rig, const char *policy_keys, const char *parts) {
    bool opened = rig_try(rig, "{'type':'open','worlds':2,'dt_s':%g,'policy':{%s},'parts':[%s]}",
                          RIG_DT_S, policy_keys, parts);
    cr_assert(opened, "%s", rig->error.message);
    buf_clear(&rig->effects);
}

void rig_close(struct rig *rig) {
    wire_reader_free(rig->reader);
    judge_free(rig->judge);
    buf_free(&rig->effects);
    buf_free(&rig->text);
    *rig = (struct rig){0};
}

void rig_step_with(struct rig *rig, int count, const char *format, ...) {
    struct buf members = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&members, format, arguments);
    va_end(arguments);
    bool accepted = true;
    for (int i = 0; accepted && i < count; i++) {
        accepted = rig_try(rig, "{'type':'frame','t_s':%.17g,%s}", rig->step++ * RIG_DT_S,
                           buf_text(&members));
    }
    buf_free(&members);
    cr_assert(accepted, "%s", rig->error.message);
}

void rig_hold(struct rig *rig, int count, double depth_m) {
    rig_step_with(rig, count, "'contacts':[{'a':0,'b':1,'dist_m':%.17g}]", -depth_m);
}

static void put_world(struct buf *out, const struct judge *judge, uint32_t index) {
    struct world_names names = judge_names(judge);
    const struct world *world = judge_world(judge, index);
    json_begin_object(out, NULL);
    world_put_json(out, index, world, &names);
    if (world) {
        json_begin_object(out, "timeline");
        world_put_timeline_json(out, world, &names);
        json_end_object(out);
        json_begin_object(out, "incident");
        world_put_incident_json(out, world, &names);
        json_end_object(out);
    }
    json_end_object(out);
}

void put_all_worlds(struct buf *out, const struct judge *judge) {
    for (uint32_t index = 0; index < judge_world_count(judge); index++) {
        put_world(out, judge, index);
        buf_puts(out, "\n");
    }
}

static const cJSON *follow(const cJSON *node, const char *path) {
    while (node && *path) {
        char key[64] = {0};
        size_t size = strcspn(path, ".");
        memcpy(key, path, size);
        node = cJSON_IsArray(node) ? cJSON_GetArrayItem(node, (int)strtol(key, NULL, 10))
                                   : cJSON_GetObjectItemCaseSensitive(node, key);
        path += size + (path[size] == '.');
    }
    return node;
}

const char *rig_at(struct rig *rig, const char *path) {
    buf_clear(&rig->text);
    put_world(&rig->text, rig->judge, 0);
    cJSON *world = json_parse((const char *)rig->text.data, rig->text.size, &rig->error);
    cr_assert_not_null(world, "%s", rig->error.message);
    const cJSON *node = follow(world, path);
    buf_clear(&rig->text);
    if (node) {
        json_put_tree(&rig->text, NULL, node);
    }
    cJSON_Delete(world);
    swap_character(&rig->text, '"', '\'');
    return rig->text.size ? buf_text(&rig->text) : "absent";
}

double rig_number(struct rig *rig, const char *path) {
    char *end = NULL;
    double number = strtod(rig_at(rig, path), &end);
    return *end ? NAN : number;
}
