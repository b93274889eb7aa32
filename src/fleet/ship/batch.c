#include "fleet/ship/batch.h"

#include "base/clock.h"

#include <assert.h>

#define HEARTBEAT_NS (5 * NS_PER_S)
#define MAX_NEW_RUNS 64
/* The SQLSTATE of the one error that ship_1 raises itself. */
#define CURSOR_HAS_MOVED "P0001"
/* The fleet's digests of contents depend on it. */
#define PIECE_BYTES (256U << 10)
/* About the most that a batch takes of contents, and of runs' details. */
#define BULK_BYTES (4U << 20)
/* The same for episodes and for events. It is less, since other hosts wait while they are stored.
 */
#define LIST_BYTES (2U << 20)
#define ATTACHMENT_LIST_BYTES (32U << 10)

/* What place_of gives for a row that has no place. */
enum {
    PLACE_NEVER = 0,
    PLACE_LATER = -1,
};

/* Notes damage that is no known run's, and lets the snapshot go on. */
static void excuse(struct batch *batch) {
    batch->ops->excuse(batch->snapshot, &(struct run_row){0}, &(struct damage_row){0});
}

/* A run whose very row cannot be found for damage is as good as deleted. */
static bool load_run(struct batch *batch, int64_t key, struct run_row *out) {
    if (shipping_run(batch->snapshot, key, out)) {
        return true;
    }
    excuse(batch);
    return false;
}

static size_t run_count(const struct batch *batch) {
    return batch->run_keys.size / sizeof(int64_t);
}

static void give_place(struct batch *batch, struct followed_run *followed) {
    buf_put(&batch->run_keys, &followed->key, sizeof followed->key);
    followed->place = (uint32_t)run_count(batch);
}

/* A run's row goes with anything of its own, so the fleet's totals never lag its episodes. */
static int64_t place_of(struct batch *batch, int64_t key) {
    if (key <= 0 || key > batch->head.last.run) {
        return PLACE_NEVER;
    }
    if (key > batch->uplink->cursor.run) {
        return PLACE_LATER;
    }
    struct followed_run *followed = uplink_follow(batch->uplink, key);
    if (!followed) {
        return PLACE_LATER;
    }
    if (followed->place || followed->is_gone) {
        return followed->place;
    }
    struct run_row run;
    if (!load_run(batch, key, &run)) {
        followed->is_gone = followed->needs_look = true;
        return PLACE_NEVER;
    }
    give_place(batch, followed);
    return followed->place;
}

static void begin_array(struct batch *batch, size_t room_bytes) {
    batch->array = pg_begin_array(batch->out, &batch->row);
    batch->limit_bytes = batch->out->size + room_bytes;
}

static bool has_room(const struct batch *batch) {
    return batch->out->size < batch->limit_bytes && !batch->out->failed;
}

/* Returns false if the host no longer has the bytes. */
static bool read_piece(struct batch *batch, const struct wanted_content *content, struct buf *out) {
    size_t size = smaller(content->size - content->received, PIECE_BYTES);
    buf_clear(out);
    while (out->size < size && !out->failed) {
        struct cursor bytes = batch->ops->content(batch->snapshot, (int64_t)content->local_id,
                                                  content->received + out->size);
        if (!bytes.left) {
            excuse(batch);
            return false;
        }
        buf_put(out, bytes.at, smaller(bytes.left, size - out->size));
    }
    batch->out->failed |= out->failed;
    return true;
}

static void put_pieces(struct batch *batch) {
    struct uplink *uplink = batch->uplink;
    struct buf piece = {0};
    begin_array(batch, BULK_BYTES);
    for (size_t i = 0; i < uplink->wanted_count; i++) {
        struct wanted_content content = uplink->wanted[i];
        for (bool has_rest = true; has_rest && has_room(batch);) {
            bool exists = read_piece(batch, &content, &piece);
            struct pg_value bytes = PG_BLOB(piece.data, piece.size);
            bytes.is_null = !exists;
            pg_put_element(batch->out, &batch->array, PG_INT(content.id), PG_INT(content.received),
                           bytes);
            content.received += piece.size;
            has_rest = exists && content.received < content.size;
        }
    }
    pg_end_array(batch->out, &batch->array);
    buf_free(&piece);
}

/* In the order of their keys, so that the fleet knows a run that it lacks to be a deleted one. */
static void place_new_runs(struct batch *batch) {
    int64_t *last_run = &batch->uplink->cursor.run;
    for (int count = 0; *last_run < batch->head.last.run && count < MAX_NEW_RUNS; count++) {
        int64_t key = shipping_next_run(batch->snapshot, *last_run);
        if (batch->snapshot->error->code) {
            excuse(batch);
            ++*last_run;
            continue;
        }
        if (key <= *last_run || key > batch->head.last.run) {
            *last_run = batch->head.last.run;
            return;
        }
        *last_run = key;
        if (place_of(batch, key) > 0) {
            struct followed_run *followed = uplink_follow(batch->uplink, key);
            followed->is_new = true;
            followed->is_complete = false;
        }
    }
}

static int64_t place_row(struct batch *batch, int64_t run) {
    if (!has_room(batch)) {
        return PLACE_LATER;
    }
    return place_of(batch, run);
}

static bool put_episode(void *context, const struct shipping_episode *episode) {
    struct batch *batch = context;
    int64_t place = place_row(batch, episode->run);
    if (place <= 0) {
        return place == PLACE_NEVER;
    }
    const struct world_summary *summary = &episode->summary;
    pg_put_element(batch->out, &batch->array, PG_INT(place), PG_INT(summary->world),
                   PG_INT(summary->episode), PG_INT(episode->ended_us), PG_INT(summary->seen_flags),
                   PG_INT(episode->kind), PG_INT(episode->ticket),
                   PG_REAL(summary->peak_penetration_m),
                   PG_INT_IF(summary->failure_a != PART_NONE, summary->failure_a),
                   PG_INT_IF(summary->failure_b != PART_NONE, summary->failure_b),
                   PG_INT_IF(summary->failure_flag != FLAG_COUNT, summary->failure_flag),
                   PG_INT(episode->ended_by), PG_INT(summary->worst_status),
                   PG_BLOB(episode->state.at, episode->state.left));
    return true;
}

static bool put_event(void *context, int64_t run, const struct event_row *event) {
    struct batch *batch = context;
    batch->has_deletes |= event->type == EVENT_RUN_DELETED;
    int64_t place = place_row(batch, run);
    if (place <= 0) {
        return place == PLACE_NEVER;
    }
    bool changes_state = event->type <= EVENT_RUN_CLOSED;
    if (changes_state) {
        uplink_follow(batch->uplink, run)->is_complete = false;
    }
    bool is_flag = event->type == EVENT_FLAG;
    pg_put_element(batch->out, &batch->array, PG_INT(place), PG_INT(event->at_us),
                   PG_INT_IF(is_flag, event->world), PG_INT_IF(is_flag, event->episode),
                   PG_REAL(event->t_s), PG_INT_IF(is_flag, event->flag), PG_INT(event->type),
                   PG_TEXT(event->by), PG_TEXT(event->note));
    return true;
}

static bool put_attachment(void *context, const struct shipping_attachment *attachment) {
    struct batch *batch = context;
    if (attachment->is_first_of_change && !has_room(batch)) {
        return false;
    }
    int64_t place = place_of(batch, attachment->run);
    if (place <= 0) {
        return place == PLACE_NEVER;
    }
    const struct attachment_row *row = &attachment->row;
    pg_put_element(batch->out, &batch->array, PG_INT(place), PG_INT(attachment->world),
                   PG_INT(attachment->episode), PG_TEXT(row->name), PG_INT(row->size),
                   PG_INT_IF(row->state == ATTACHMENT_STORED, row->content),
                   PG_BOOL(row->state == ATTACHMENT_OVER_QUOTA));
    return true;
}

/* While the uplink settles, the cursor stands still. Returns whether it has moved. */
static bool put_history(struct batch *batch) {
    struct store_mark *cursor = &batch->uplink->cursor;
    struct store_mark before = *cursor;
    struct store_mark last = before;
    if (!batch->uplink->is_settling) {
        last = batch->head.last;
        place_new_runs(batch);
    }
    begin_array(batch, LIST_BYTES);
    shipping_episodes(batch->snapshot, &cursor->episode, last.episode, batch, put_episode);
    pg_end_array(batch->out, &batch->array);
    begin_array(batch, LIST_BYTES);
    shipping_events(batch->snapshot, &cursor->event, last.event, batch, put_event);
    pg_end_array(batch->out, &batch->array);
    begin_array(batch, ATTACHMENT_LIST_BYTES);
    shipping_attachments(batch->snapshot, &cursor->attachment, last.attachment, batch,
                         put_attachment);
    pg_end_array(batch->out, &batch->array);
    /* Settling must not chase a store that keeps growing: what came meanwhile is the next turn's.
     */
    if (!batch->uplink->is_settling) {
        batch->uplink->is_cut_short = memcmp(cursor, &last, sizeof last) != 0;
    }
    return memcmp(cursor, &before, sizeof before) != 0;
}

static void place_damaged_runs(struct batch *batch, const struct buf *damage) {
    const struct damage_row *notes = (const struct damage_row *)damage->data;
    for (size_t i = 0; i < damage->size / sizeof *notes; i++) {
        if (!notes[i].run[0] || notes[i].run_key > batch->uplink->cursor.run) {
            continue;
        }
        const struct followed_run *followed = uplink_follow(batch->uplink, notes[i].run_key);
        if (followed && followed->damage_us != notes[i].found_us) {
            place_of(batch, notes[i].run_key);
        }
    }
}

/* Any change to a run that is not live logs an event, so few rows are read here. */
static void place_changed_runs(struct batch *batch, struct buf *gone) {
    for (size_t at = 0; at < uplink_run_count(batch->uplink); at++) {
        struct followed_run *followed = uplink_run(batch->uplink, at);
        bool may_be_gone = batch->has_deletes && !followed->is_gone;
        if (followed->place || (!followed->needs_look && !may_be_gone)) {
            continue;
        }
        struct run_row run;
        if (!load_run(batch, followed->key, &run)) {
            buf_put(gone, &followed->key, sizeof followed->key);
            followed->is_gone = true;
            followed->needs_look = false;
        } else if (run_has_news(followed, &run)) {
            give_place(batch, followed);
        } else {
            followed->needs_look = run.state == RUN_LIVE;
        }
    }
}

/* Returns whether there were any. */
static bool put_runs(struct batch *batch, const struct buf *damage) {
    struct buf gone = {0};
    place_damaged_runs(batch, damage);
    place_changed_runs(batch, &gone);
    begin_array(batch, BULK_BYTES);
    for (size_t i = 0; i < run_count(batch); i++) {
        int64_t key = ((const int64_t *)batch->run_keys.data)[i];
        struct followed_run *followed = uplink_follow(batch->uplink, key);
        struct run_row run;
        followed->place = 0;
        if (!shipping_run(batch->snapshot, key, &run)) {
            error_set_first(batch->snapshot->error, ERROR_STORE_FAILING, "a run cannot be read");
            break;
        }
        run_put(batch, followed, &run);
    }
    pg_end_array(batch->out, &batch->array);
    size_t gone_count = gone.size / sizeof(int64_t);
    pg_put_fields(batch->out, &batch->row, PG_INTS(gone.data, gone_count));
    batch->out->failed |= gone.failed || batch->run_keys.failed || batch->uplink->runs.failed;
    buf_free(&gone);
    return gone_count || run_count(batch);
}

static void put_cursor(struct batch *batch, int64_t lag_us, bool is_stopping) {
    const struct uplink *uplink = batch->uplink;
    const struct store_head *head = &batch->head;
    bool is_behind = batch->has_more || uplink->is_cut_short;
    pg_put_fields(batch->out, &batch->row, PG_INT(uplink->host), PG_INT(head->epoch),
                  PG_INT(uplink->batches), PG_BOOL(is_stopping), PG_INT(clock_wall_us()),
                  PG_INT(is_behind ? lag_us : 0), PG_INT(head->lost.episodes),
                  PG_INT(head->lost.events), PG_INT(head->lost.runs), PG_INT(head->moment.event),
                  PG_INT(head->moment.seq), PG_INT(uplink->cursor.run),
                  PG_INT(uplink->cursor.episode), PG_INT(uplink->cursor.event),
                  PG_INT(uplink->cursor.attachment));
}

/* Returns whether it has any news. */
static bool put_batch(struct batch *batch, const struct buf *damage, int64_t lag_us,
                      bool is_stopping) {
    shipping_head(batch->snapshot, &batch->head);
    /* Later reads excuse damage, but nothing can be shipped without this one. */
    if (batch->snapshot->error->code) {
        return false;
    }
    buf_clear(batch->out);
    batch->row = pg_begin_parameter(batch->out);
    put_pieces(batch);
    bool has_history = put_history(batch);
    bool has_runs = put_runs(batch, damage);
    put_cursor(batch, lag_us, is_stopping);
    pg_end_row(batch->out, &batch->row);
    return has_history || has_runs;
}

static bool send_batch(struct uplink *uplink, struct error *error) {
    struct pg_rows reply = pg_query(&uplink->pg, "CALL ship_1($1, NULL, NULL)",
                                    PG_ENCODED(uplink->bytes.data, uplink->bytes.size));
    uplink->batches++;
    /* After any other failure, the batch may have arrived all the same. */
    if (!uplink->pg.error.code || strcmp(uplink->pg.sqlstate, CURSOR_HAS_MOVED) != 0) {
        uplink->most_batches = larger(uplink->most_batches, uplink->batches);
    }
    if (pg_next(&reply)) {
        uint64_t numbers[4 * MAX_WANTED_CONTENTS];
        size_t bytes = pg_get_integers(&reply, 0, numbers, COUNT_OF(numbers)) * sizeof *numbers;
        static_assert(sizeof numbers == sizeof uplink->wanted, "each is four numbers");
        memcpy(uplink->wanted, numbers, bytes);
        uplink->wanted_count = bytes / sizeof *uplink->wanted;
        if (pg_get_text(&reply, 1)) {
            uplink_log(uplink, true, "the fleet has left out part of a damaged run: %s",
                       pg_get_text(&reply, 1));
        }
    }
    uplink->sent_ns = clock_monotonic_ns();
    return pg_end(&uplink->pg, error);
}

/* Whether the fleet lacks a content, or something of a run that is no longer live. */
static bool must_settle(const struct uplink *uplink) {
    for (size_t at = 0; at < uplink_run_count(uplink); at++) {
        const struct followed_run *run = uplink_run(uplink, at);
        if (run->needs_look && run->row.state != RUN_LIVE) {
            return true;
        }
    }
    return uplink->wanted_count > 0;
}

bool batch_ship(struct uplink *uplink, int64_t lag_us, bool is_stopping, bool *has_more,
                struct error *error) {
    assert(uplink->is_open);
    struct store *store = uplink->options->store;
    struct buf damage = store->ops->damage(store);
    struct batch batch = {.uplink = uplink,
                          .ops = store->ops,
                          .snapshot = store->ops->begin(store, READER_FOR_METRICS),
                          .out = &uplink->bytes};
    bool has_news = put_batch(&batch, &damage, lag_us, is_stopping);
    buf_free(&damage);
    buf_free(&batch.run_keys);
    if (!store->ops->end(batch.snapshot, error)) {
        return error_context(error, "cannot read the store");
    }
    if (!buf_check(batch.out, error)) {
        return false;
    }
    bool is_due = has_news || uplink->is_settling || is_stopping ||
                  clock_monotonic_ns() - uplink->sent_ns >= HEARTBEAT_NS;
    if (is_due && !send_batch(uplink, error)) {
        return false;
    }
    uplink->confirmed = uplink->cursor;
    uplink->lost = batch.head.lost;
    uplink->is_settling = must_settle(uplink);
    if (!uplink->is_settling) {
        store_note_shipped(store, uplink->cursor);
    }
    /* Until then, older events of a run that is complete would have its details sent again. */
    if (!uplink->is_cut_short) {
        uplink_forget_finished(uplink);
    }
    *has_more = batch.has_more || uplink->is_settling || uplink->is_cut_short;
    if (is_stopping && memcmp(&uplink->cursor, &batch.head.last, sizeof uplink->cursor) != 0) {
        *has_more = true;
    }
    return true;
}
