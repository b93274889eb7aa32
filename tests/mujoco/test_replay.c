#include "rig.h"

#include "base/file.h"
#include "collect/replay/model_map.h"
#include "simulation/playback.h"
#include "support/random.h"
#include "wire/reader.h"

#include <stdio.h>
#include <unistd.h>
#include <zstd.h>

struct recording {
    char path[64];
    struct rig rig;
    struct playback_files files;
    struct buf attached_states; /* before they were made whole */
    cJSON *failure;
};

static void start(struct recording *recording, const char *policy, mjModel *model) {
    *recording = (struct recording){.path = "/tmp/simhealth-replay-XXXXXX"};
    close(mkstemp(recording->path));
    recording->rig = (struct rig){.policy = policy, .record_path = recording->path};
    rig_open(&recording->rig, model);
}

/* Closes the run, and takes the attachments out of its stream. */
static void finish(struct recording *recording) {
    recording->failure = cJSON_Duplicate(rig_get(&recording->rig, "failure"), true);
    cr_assert(recording->failure, "it did not fail");
    rig_close(&recording->rig);
    struct buf stream = {0};
    struct error error;
    cr_assert(file_read(recording->path, 1 << 28, &stream, &error));
    unlink(recording->path);
    struct wire_reader *reader = wire_reader_new();
    struct wire_input input = {stream.data, stream.size, true};
    struct wire_message message;
    struct judge *judge = NULL;
    while (wire_read(reader, &input, judge, &message, &error) == WIRE_MESSAGE) {
        if (message.type == WIRE_OPEN) {
            judge = wire_open_judge(&message.open, NULL, &error);
        } else if (message.type == WIRE_ATTACHMENT && strstr(message.attachment.name, ".zst")) {
            bool model = strcmp(message.attachment.name, REPLAY_MODEL_NAME) == 0;
            buf_put(model ? &recording->files.model : &recording->files.states,
                    message.attachment.bytes, message.attachment.size);
        }
    }
    judge_free(judge);
    wire_reader_free(reader);
    buf_free(&stream);
    struct playback_files *files = &recording->files;
    buf_put(&recording->attached_states, files->states.data, files->states.size);
    cr_assert(replay_make_whole(&files->model, &files->states, &(struct buf){0}, &error), "%s",
              error.message);
}

static void discard(struct recording *recording) {
    buf_free(&recording->files.model);
    buf_free(&recording->files.states);
    buf_free(&recording->attached_states);
    cJSON_Delete(recording->failure);
}

static void record_stack(struct recording *recording) {
    start(recording, NULL, rig_compile(STACK_SCENE, 0.05, 500.0));
    rig_run(&recording->rig, 1);
    finish(recording);
}

/* Returns how many steps the replay has. */
static size_t assert_recurs(struct recording *recording) {
    struct error error;
    struct replay *replay = playback_run(mujoco_loader(), &recording->files, &error);
    cr_assert(replay, "%s", error.message);
    cr_assert(replay->recurred && replay->identical, "recurred: %d, as %s", replay->recurred,
              replay->world_json);
    cJSON *world = json_parse(replay->world_json, strlen(replay->world_json), &error);
    struct buf then = {0};
    struct buf now = {0};
    json_put_tree(&then, NULL, recording->failure);
    json_put_tree(&now, NULL, json_get(world, "failure"));
    cr_assert_str_eq(buf_text(&now), buf_text(&then));
    cr_assert_eq(!json_get(json_get(world, "seen"), "START_PEN"),
                 !json_get(json_get(replay->recorded_world, "seen"), "START_PEN"));
    size_t steps = replay->step_count;
    buf_free(&then);
    buf_free(&now);
    cJSON_Delete(world);
    replay_free(replay);
    discard(recording);
    return steps;
}

Test(replay, the_crushed_stack_recurs_bit_for_bit) {
    struct recording recording;
    record_stack(&recording);
    cr_assert_eq(assert_recurs(&recording), 100);
}

Test(replay, each_kind_of_failure_recurs) {
    const char *scenes[] = {"servo_press", "spawn_overlap", "tunnel_no_contact", "hidden_autoreset",
                            "arena_overflow"};
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        struct recording recording;
        start(&recording, NULL, rig_scene(scenes[i]));
        rig_run(&recording.rig, 2);
        finish(&recording);
        assert_recurs(&recording);
    }
}

/* With RK4 the depth depends on the step's controls and warm start, not on qpos alone. */
Test(replay, controls_and_forces_may_change_at_every_step) {
    for (int observed = 0; observed < 2; observed++) {
        struct recording recording;
        struct rig *rig = &recording.rig;
        mjModel *model = rig_scene("servo_press");
        model->opt.integrator = mjINT_RK4;
        model->opt.timestep = 0.0005;
        start(&recording, NULL, model);
        uint64_t random = 3;
        for (int step = 0; step < 4000 && rig->verdict.action == SIMHEALTH_GO_ON; step++) {
            rig->data->ctrl[0] = random_between(&random, -0.08, -0.04);
            rig->data->xfrc_applied[8] = random_between(&random, -5, 5);
            observed ? rig_step_and_observe(rig) : rig_step(rig, 1);
        }
        assert_text(rig, "failure.rule", "dwell");
        finish(&recording);
        cr_assert_eq(assert_recurs(&recording), 202, "the whole dwell is kept");
    }
}

Test(replay, a_later_episode_replays_on_its_edited_model) {
    struct recording recording;
    start(&recording, RECORD_POLICY, rig_compile(SLIDING_PLATE, 0.047, 0.05));
    rig_step(&recording.rig, 150);
    recording.rig.model->geom_size[5] = 0.07;
    mj_resetData(recording.rig.model, recording.rig.data);
    rig_step(&recording.rig, 150);
    finish(&recording);
    cr_assert_eq(assert_recurs(&recording), 4);
}

Test(replay, a_body_that_sleeps_too_deep_recurs) {
    struct recording recording;
    mjModel *model = rig_compile(SLIDING_PLATE, 0.035, 0.05);
    model->opt.enableflags |= mjENBL_SLEEP;
    start(&recording, NULL, model);
    rig_step(&recording.rig, 50);
    cr_assert_eq(recording.rig.data->ncon, 0);
    rig_step(&recording.rig, 50);
    finish(&recording);
    assert_recurs(&recording);
}

static void repack(const struct buf *plain, size_t size, struct buf *out) {
    buf_clear(out);
    cr_assert(buf_reserve(out, ZSTD_compressBound(size)));
    out->size = ZSTD_compress(out->data, out->capacity, plain->data, size, 1);
}

Test(replay, another_release_is_named_and_an_altered_state_is_noticed) {
    struct recording recording;
    struct error error;
    struct buf plain = {0};
    record_stack(&recording);
    struct buf *states = &recording.files.states;
    cr_assert(replay_unpack(states->data, states->size, &plain, &error));
    struct replay *replay = replay_read(states->data, states->size, &error);
    double lifted_m = 1;
    memcpy(plain.data + plain.size - (replay->state_size - 10) * sizeof(double), &lifted_m,
           sizeof lifted_m);
    replay_free(replay);
    repack(&plain, plain.size, states);
    replay = playback_run(mujoco_loader(), &recording.files, &error);
    cr_assert(replay && !replay->identical);
    replay_free(replay);

    char *release = memmem(plain.data, plain.size, "mujoco ", 7);
    release[7] = '9';
    repack(&plain, plain.size, states);
    cr_assert_null(playback_run(mujoco_loader(), &recording.files, &error));
    cr_assert_str_eq(error_code_name(error.code), "wrong_engine");
    assert_mentions(error.message, "pip install mujoco==9.");
    buf_free(&plain);
    discard(&recording);
}

Test(replay, damaged_states_are_refused_or_replayed_but_never_trusted) {
    struct recording recording;
    struct error error;
    struct buf plain = {0};
    start(&recording, NULL, rig_scene("spawn_overlap"));
    rig_run(&recording.rig, 1);
    finish(&recording);
    struct buf *states = &recording.files.states;
    cr_assert(replay_unpack(states->data, states->size, &plain, &error));
    for (size_t size = 0; size < states->size; size += 7) {
        cr_assert_null(replay_read(states->data, size, &error));
        cr_assert_str_eq(error_code_name(error.code), "bad_replay");
    }
    for (size_t size = 0; size < plain.size; size += 13) {
        repack(&plain, size, states);
        cr_assert_null(replay_read(states->data, states->size, &error));
    }
    uint64_t random = 5;
    int refused = 0;
    cr_assert_geq(plain.size, 1500);
    for (int trial = 0; trial < 200; trial++) {
        uint8_t *byte = plain.data + random_below(&random, trial % 2 ? 200 : 1500);
        uint8_t was = *byte;
        *byte = (uint8_t)(trial % 4 == 1 ? '0' + random_below(&random, 10) : random_next(&random));
        repack(&plain, plain.size, states);
        *byte = was;
        struct replay *replay = playback_run(mujoco_loader(), &recording.files, &error);
        refused += !replay;
        replay_free(replay);
    }
    cr_assert(refused > 50 && refused < 200, "%d", refused);
    buf_free(&plain);
    discard(&recording);
}

Test(replay, damaged_attachments_are_refused_or_joined_but_never_trusted) {
    struct recording recording;
    struct error error;
    struct buf plain = {0};
    start(&recording, NULL, rig_scene("spawn_overlap"));
    rig_run(&recording.rig, 1);
    finish(&recording);
    struct buf *states = &recording.attached_states;
    cr_assert_null(replay_read(states->data, states->size, &error));
    cr_assert(replay_unpack(states->data, states->size, &plain, &error));
    size_t header_end = 16 + load_u32(plain.data + 12);
    uint64_t random = 7;
    int refused = 0;
    for (size_t at = header_end; at < plain.size; at++) {
        struct buf model = {0};
        buf_put(&model, recording.files.model.data, recording.files.model.size);
        repack(&plain, at, states);
        cr_assert_not(replay_make_whole(&model, states, &(struct buf){0}, &error));
        assert_mentions(error.message, REPLAY_STATES_NAME);
        uint8_t was = plain.data[at];
        plain.data[at] ^= (uint8_t)(1 + random_below(&random, 255));
        repack(&plain, plain.size, states);
        plain.data[at] = was;
        refused += !replay_make_whole(&model, states, &(struct buf){0}, &error);
        buf_free(&model);
    }
    cr_assert_geq(refused, 24);
    plain.data[8] = 3;
    repack(&plain, plain.size, states);
    cr_assert_not(replay_make_whole(&recording.files.model, states, &(struct buf){0}, &error));
    assert_mentions(error.message, "needs a newer simhealth");
    buf_free(&plain);
    discard(&recording);
}

static void assert_maps_to_its_file(struct model_map *map,
                                    const struct collect_instance *instance) {
    struct error error;
    cr_assert(model_map_update(map, mujoco_engine(), instance, &error), "%s", error.message);
    struct buf saved = {0};
    int size = (int)mj_sizeModel(instance->model);
    mj_saveModel(instance->model, NULL, buf_extend(&saved, (size_t)size), size);
    struct cursor file = {.at = saved.data, .left = saved.size};
    for (const struct span *span = model_map_begin(map); span < model_map_end(map); span++) {
        const uint8_t *bytes = cursor_bytes(&file, span->size);
        cr_assert(bytes && memcmp(bytes, span->bytes, span->size) == 0);
    }
    cr_assert_eq(file.left, 0);
    buf_free(&saved);
}

Test(replay, a_model_is_read_in_place_unless_an_array_has_been_moved_out_of_it) {
    mjModel *model = rig_compile(STACK_SCENE, 0.05, 500.0);
    mjData *data = mj_makeData(model);
    struct collect_instance instance = mujoco_instance(model, data);
    struct model_map map = {0};
    /* Options may look like pointers into the model. */
    memcpy(&model->opt.wind[0], (void *)&model->body_pos, sizeof(void *));
    for (int round = 0; round < 2; round++) {
        assert_maps_to_its_file(&map, &instance);
        cr_assert_gt(model_map_end(&map) - model_map_begin(&map), 100);
        model->opt.gravity[2] = -1;
        model->geom_friction[0] = 0.25;
    }
    static mjtNum elsewhere[9] = {1, 2, 3};
    mjtNum **movable[] = {&model->body_mass, &model->geom_friction};
    for (size_t i = 0; i < COUNT_OF(movable); i++) {
        mjtNum *was = *movable[i];
        *movable[i] = elsewhere;
        assert_maps_to_its_file(&map, &instance);
        *movable[i] = was;
    }
    model_map_free(&map);
    mj_deleteData(data);
    mj_deleteModel(model);
}

Test(replay, the_folder_holds_what_the_viewer_needs) {
    struct recording recording;
    struct error error;
    record_stack(&recording);
    char folder[] = "/tmp/simhealth-folder-XXXXXX";
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    cr_assert(playback_write_folder(&recording.files, "a/b", &error), "%s", error.message);
    cr_assert_not(playback_write_folder(&recording.files, "a/b/view.py", &error));
    assert_mentions(error.message, "Not a directory");
    cr_assert_eq(chdir("a/b"), 0);

    mjModel *model = mujoco_load("model.mjb", &error);
    struct buf npy = {0};
    cr_assert(model && file_read("states.npy", 1 << 20, &npy, &error));
    size_t state_bytes = (size_t)mj_stateSize(model, mjSTATE_INTEGRATION) * sizeof(double);
    size_t start = 10 + npy.data[8];
    cr_assert(start % 64 == 0 && npy.data[start - 1] == '\n');
    cr_assert_eq(npy.size, start + 100 * state_bytes);
    assert_near(load_f64(npy.data + npy.size - state_bytes),
                json_get_number(recording.failure, "t_s"), 1e-9);

    const char *names[] = {REPLAY_MODEL_NAME, REPLAY_STATES_NAME, "model.mjb", "states.npy",
                           "view.py"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        cr_assert_eq(unlink(names[i]), 0, "%s", names[i]);
    }
    cr_assert(chdir(folder) == 0 && rmdir("a/b") == 0 && rmdir("a") == 0 && rmdir(folder) == 0);
    buf_free(&npy);
    mj_deleteModel(model);
    discard(&recording);
}
