#include "cli/model/explain.h"

#include "cli/model/explain_text.h"
#include "cli/output/print.h"
#include "engines/mujoco/model.h"

static void put_start(struct buf *out, const mjModel *model, int keyframe) {
    if (keyframe == MUJOCO_NO_KEYFRAME) {
        buf_puts(out, "the start pose");
        return;
    }
    const char *name = mj_id2name(model, mjOBJ_KEY, keyframe);
    if (name && *name) {
        buf_printf(out, "keyframe %s", name);
    } else {
        buf_printf(out, "keyframe %d", keyframe);
    }
}

static bool explain_model(mjModel *model, const struct args *args,
                          const struct explain_request *request, struct error *error) {
    int keyframe;
    if (!mujoco_find_keyframe(model, args_text(args, "keyframe"), &keyframe, error)) {
        return false;
    }
    mjData *data = mujoco_make_data(model, keyframe, error);
    if (!data) {
        return false;
    }
    struct engine_instance instance = mujoco_instance_to_inspect(model, data);
    struct explanation explanation;
    struct buf text = {0};
    bool done = explain(&instance, request, &explanation, error);
    if (done && args_has(args, "json")) {
        explanation_put_json(&text, &explanation);
        print_json(&text);
    } else if (done) {
        put_start(&text, model, keyframe);
        explanation_print(&explanation, buf_text(&text));
        buf_free(&text);
    }
    explanation_free(&explanation);
    mj_deleteData(data);
    return done;
}

int explain_main(const struct args *args) {
    struct error error;
    struct explain_request request = {
        .names = {args->operands[1], args->operands[2]},
        .after_s = args_number(args, "at"),
    };
    const char *version = args_text(args, "as-version");
    if (version && !release_parse(version, mujoco_engine()->release, &request.as_release, &error)) {
        return print_error(&error);
    }
    mjModel *model = mujoco_load(args->operands[0], &error);
    if (!model) {
        return print_error(&error);
    }
    bool done = explain_model(model, args, &request, &error);
    mj_deleteModel(model);
    if (!done) {
        return print_error(&error);
    }
    return EXIT_DONE;
}
