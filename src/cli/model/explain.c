/* `simhealth explain`: puts a model at its start, and prints what inspect/explain finds there. */
#include "cli/model/explain_text.h"
#include "cli/model/model_mains.h"
#include "cli/output/print.h"

static void put_start(struct buf *out, const struct loaded_model *model, int keyframe) {
    if (keyframe == NO_KEYFRAME) {
        buf_puts(out, "the start pose");
        return;
    }
    const char *name = loaded_model_keyframe_name(model, keyframe);
    if (name) {
        buf_printf(out, "keyframe %s", name);
    } else {
        buf_printf(out, "keyframe %d", keyframe);
    }
}

static bool explain_model(const struct loaded_model *model, const struct args *args,
                          const struct explain_request *request, struct error *error) {
    const struct loader *loader = model->loader;
    struct engine_instance instance;
    int keyframe;
    if (!loaded_model_find_keyframe(model, args_text(args, "keyframe"), &keyframe, error) ||
        !loader->make_scratch(model, &instance, error)) {
        return false;
    }
    struct explanation explanation = {0};
    struct buf text = {0};
    bool done = loader->restart(model, instance.data, keyframe, error);
    if (done) {
        done = explain(&instance, request, &explanation, error);
    }
    if (done && args_has(args, "json")) {
        explanation_put_json(&text, &explanation);
        print_json(&text);
    } else if (done) {
        put_start(&text, model, keyframe);
        explanation_print(&explanation, buf_text(&text));
        buf_free(&text);
    }
    explanation_free(&explanation);
    loader->free_scratch(&instance);
    return done;
}

int explain_main(const struct args *args, const struct loader *loader) {
    struct error error;
    struct explain_request request = {
        .names = {args->operands[1], args->operands[2]},
        .after_s = args_number(args, "at"),
    };
    const char *version = args_text(args, "as-version");
    if (version && !release_parse(version, loader->engine->release, &request.as_release, &error)) {
        return print_error(&error);
    }
    struct loaded_model model;
    if (!loader_read_file(loader, args->operands[0], &model, &error)) {
        return print_error(&error);
    }
    bool done = explain_model(&model, args, &request, &error);
    loaded_model_free(&model);
    if (!done) {
        return print_error(&error);
    }
    return EXIT_DONE;
}
