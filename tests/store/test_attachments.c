#include "store/rig.h"

#include "support/random.h"

#define SIZE 700000

static uint8_t model[SIZE];
static uint8_t lookalike[SIZE];

static void fill_models(void) {
    uint64_t random = 3;
    for (size_t i = 0; i < SIZE; i++) {
        model[i] = lookalike[i] = (uint8_t)random_next(&random);
    }
    lookalike[SIZE - 1] ^= 1;
}

TestSuite(attachments, .init = fill_models);

static void send_piece(struct sender *sender, uint64_t episode, uint64_t hash, const uint8_t *bytes,
                       size_t offset, size_t size) {
    store_journal_piece(sender->journal, &(struct store_piece){0, episode, "a b/model", hash, SIZE,
                                                               offset, bytes + offset, size});
    sender_commit(sender);
}

static void send_whole(struct sender *sender, uint64_t episode, uint64_t hash, const uint8_t *bytes,
                       size_t piece_size) {
    for (size_t at = 0; at < SIZE; at += piece_size) {
        send_piece(sender, episode, hash, bytes, at,
                   SIZE - at < piece_size ? SIZE - at : piece_size);
    }
}

static void open_failed(struct sender *sender, struct rig *rig, const char *run, int episodes) {
    sender_open(sender, rig, run, 1);
    for (int i = 0; i < episodes; i++) {
        sender_episode(sender, 0, STATUS_INVALID);
    }
}

static void expect(struct rig *rig, const char *run, int episode, const char *state,
                   const uint8_t *bytes) {
    struct query query = query_for(run);
    query.world = 0;
    query.episode = episode;
    query.name = "a b/model";
    cJSON *incident = rig_ask(rig, view_incident, &query);
    const cJSON *attachment = json_get(incident, "attachments")->child;
    cr_assert_str_eq(json_get_string(attachment, "state"), state);
    cr_assert_eq(json_get_number(attachment, "size_bytes"), SIZE);
    const char *url = json_get_string(attachment, "url");
    cr_assert(bytes ? strstr(url, "&name=a%20b%2Fmodel") != NULL : !url);
    cJSON_Delete(incident);

    struct attachment_row found;
    struct error error;
    cr_assert_eq(attachment_find(rig->store, &query, &found, &error), bytes != NULL);
    struct buf read = {0};
    struct snapshot *snapshot = rig->store->ops->begin(rig->store, READER_FOR_HTTP);
    while (bytes && read.size < found.size) {
        struct cursor piece = rig->store->ops->content(snapshot, found.content, read.size);
        cr_assert_gt(piece.left, 0);
        buf_put(&read, piece.at, piece.left);
    }
    cr_assert(rig->store->ops->end(snapshot, &error));
    cr_assert(!bytes || (read.size == SIZE && memcmp(read.data, bytes, SIZE) == 0));
    buf_free(&read);
}

static void delete_run(struct rig *rig, const char *run) {
    struct error error;
    cr_assert(rig_try_delete(rig, run, &error));
    rig_await(rig, "SELECT NOT EXISTS (SELECT 1 FROM runs WHERE id IS NULL)"
                   " AND NOT EXISTS (SELECT 1 FROM contents WHERE hash IS NULL)");
}

Test(attachments, equal_bytes_are_stored_once_and_an_equal_hash_is_not_enough) {
    struct rig rig;
    rig_start(&rig);
    const struct {
        const char *run;
        const uint8_t *bytes;
        size_t piece_size;
    } sent[] = {{"liar", lookalike, SIZE}, {"first", model, 300000}, {"second", model, 99999}};
    for (size_t i = 0; i < COUNT_OF(sent); i++) {
        struct sender sender;
        open_failed(&sender, &rig, sent[i].run, 1);
        send_whole(&sender, 0, 42, sent[i].bytes, sent[i].piece_size);
        sender_end(&sender, RUN_CLOSED);
    }
    for (size_t i = 0; i < COUNT_OF(sent); i++) {
        expect(&rig, sent[i].run, 0, "stored", sent[i].bytes);
    }
    rig_await(&rig, "SELECT sum(length(bytes)) = 2 * 700000 FROM pieces");
    delete_run(&rig, "first");
    expect(&rig, "second", 0, "stored", model);
    delete_run(&rig, "second");
    cr_assert_eq(rig_sql(&rig, "SELECT sum(length(bytes)) FROM pieces"), SIZE);
    rig_remove(&rig);
}

Test(attachments, a_link_reaches_only_its_own_runs_content) {
    struct rig rig;
    struct sender owner;
    struct sender other;
    rig_start(&rig);
    open_failed(&owner, &rig, "owner", 2);
    open_failed(&other, &rig, "other", 1);
    send_whole(&owner, 0, 42, model, SIZE);
    send_piece(&owner, 1, 42, model, SIZE, 0);
    send_piece(&other, 0, 42, model, SIZE, 0);
    expect(&rig, "owner", 1, "stored", model);
    expect(&rig, "other", 0, "incomplete", NULL);
    sender_free(&owner);
    sender_free(&other);
    rig_remove(&rig);
}

Test(attachments, past_the_quota_the_run_goes_on_and_the_incident_says_so) {
    struct rig rig;
    struct sender sender;
    rig_init(&rig);
    rig.options.attachment_bytes = 2 * SIZE - 1;
    rig_open(&rig);
    open_failed(&sender, &rig, "run", 4);
    send_whole(&sender, 0, 1, model, SIZE);
    send_whole(&sender, 1, 2, lookalike, 400000);
    send_piece(&sender, 2, 2, lookalike, SIZE, 0);
    send_piece(&sender, 3, 1, model, SIZE, 0);
    sender_end(&sender, RUN_CLOSED);
    expect(&rig, "run", 0, "stored", model);
    expect(&rig, "run", 1, "over_quota", NULL);
    expect(&rig, "run", 2, "over_quota", NULL);
    expect(&rig, "run", 3, "stored", model);
    rig_remove(&rig);
}

Test(attachments, one_cut_short_is_incomplete_until_it_is_sent_again) {
    struct rig rig;
    struct sender sender;
    rig_init(&rig);
    rig.options.attachment_bytes = SIZE;
    rig_open(&rig);
    open_failed(&sender, &rig, "run", 1);
    send_piece(&sender, 0, 1, model, 0, 1000);
    send_piece(&sender, 0, 1, model, 2000, SIZE - 2000);
    expect(&rig, "run", 0, "incomplete", NULL);
    for (int i = 0; i < 2; i++) {
        send_whole(&sender, 0, 1, model, 400000);
        expect(&rig, "run", 0, "stored", model);
        cr_assert_eq(rig_sql(&rig, "SELECT attachment_bytes FROM progress"), SIZE);
    }
    sender_free(&sender);
    rig_remove(&rig);
}
