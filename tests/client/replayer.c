#include "client/replayer.h"

#include "support/random.h"

struct receiver {
    struct wire_reader *reader;
    struct judge *judge;
    struct judge_effects effects;
    struct replay result;
    struct error error;
};

static void restart(struct receiver *receiver) {
    struct judge *old = receiver->judge;
    struct error *error = &receiver->error;
    struct buf stored = {0};
    policy_put_json(&stored, NULL, judge_policy(old));
    struct judge *judge =
        judge_new(policy_from_text(buf_text(&stored), NULL, error), judge_world_count(old),
                  judge_dt_s(old), &receiver->effects, error);
    bool restored = true;
    for (uint32_t i = 0; i < parts_count(judge_parts(old)); i++) {
        restored &= judge_set_parts(judge, parts_at(judge_parts(old), i), 1, error);
    }
    for (uint32_t i = 0; i < judge_world_count(old); i++) {
        if (judge_world(old, i)) {
            buf_clear(&stored);
            world_encode(judge_world(old, i), &stored);
            restored &= judge_restore_world(judge, stored.data, stored.size, error);
        }
    }
    cr_assert(restored, "%s", error->message);
    buf_free(&stored);
    judge_free(old);
    receiver->judge = judge;
}

static bool take(struct receiver *receiver, const struct wire_message *message) {
    if (message->type == WIRE_OPEN) {
        receiver->judge = wire_open_judge(&message->open, &receiver->effects, &receiver->error);
        return receiver->judge != NULL;
    }
    return message->type == WIRE_CLOSE ||
           wire_apply(receiver->judge, message, &receiver->result.seq, &receiver->error);
}

static bool receive(struct receiver *receiver, struct wire_input *input, bool main_path) {
    for (;;) {
        if (main_path && receiver->judge &&
            !wire_apply_frames(receiver->reader, input, receiver->judge, &receiver->result.seq,
                               &receiver->error)) {
            return false;
        }
        struct wire_message message;
        enum wire_result result =
            wire_read(receiver->reader, input, receiver->judge, &message, &receiver->error);
        if (result != WIRE_MESSAGE || !take(receiver, &message)) {
            return result == WIRE_NEED_MORE;
        }
    }
}

struct replay replay_stream(const struct buf *stream, uint64_t seed, bool restarts) {
    struct receiver receiver = {.reader = wire_reader_new()};
    receiver.effects = logging_effects(&receiver.result.effects);
    struct buf unread = {0};
    bool accepted = true;
    for (size_t at = 0; accepted && at < stream->size;) {
        size_t size = 1 + random_below(&seed, 1U << random_below(&seed, 13));
        size = size < stream->size - at ? size : stream->size - at;
        buf_put(&unread, stream->data + at, size);
        at += size;
        struct wire_input input = {unread.data, unread.size, at == stream->size};
        accepted = receive(&receiver, &input, random_below(&seed, 2));
        buf_drop_front(&unread, unread.size - input.size);
        if (restarts && receiver.judge && random_below(&seed, 4) == 0) {
            restart(&receiver);
        }
    }
    cr_assert(accepted, "%s", receiver.error.message);
    put_all_worlds(&receiver.result.worlds, receiver.judge);
    buf_free(&unread);
    judge_free(receiver.judge);
    wire_reader_free(receiver.reader);
    return receiver.result;
}

void replay_free(struct replay *replay) {
    buf_free(&replay->worlds);
    buf_free(&replay->effects);
}
