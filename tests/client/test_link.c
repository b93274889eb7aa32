/* The client against a listener of the test's own, which can misbehave as no daemon should. */
#include "client/private_api.h"
#include "client/script.h"
#include "support/rig.h"

#include <arpa/inet.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_S 60

static int listener;
static char server[32];
static atomic_int log_count;
static struct script script;

/* Until listen() is called, connecting to the port is refused. */
static void take_port(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    listener = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert_eq(bind(listener, (struct sockaddr *)&address, sizeof address), 0);
    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    snprintf(server, sizeof server, "127.0.0.1:%d", ntohs(address.sin_port));
}

static void tear_down(void) {
    buf_free(&script.lines);
}

TestSuite(link, .init = take_port, .fini = tear_down, .timeout = 2 * PATIENCE_S);

static void count_log(void *context, const char *message) {
    (void)context;
    (void)message;
    log_count++;
}

static void open_script(size_t buffer_bytes) {
    buf_free(&script.lines);
    simhealth_options options = script_begin(&script, 5);
    options.server = server;
    options.buffer_bytes = buffer_bytes;
    options.log = count_log;
    script.run = simhealth_open(&options, NULL);
    cr_assert_not_null(script.run);
}

static void step_script(int steps) {
    for (int i = 0; i < steps; i++) {
        script_step(&script);
    }
}

Test(link, a_missing_daemon_is_logged_once_and_the_buffer_stays_bounded) {
    open_script(4096);
    simhealth_delivery delivery;
    for (int i = 0; i < 3; i++) {
        step_script(500);
        cr_expect_not(simhealth_sync(script.run, PATIENCE_S, &delivery));
    }
    cr_expect_eq(delivery.link, SIMHEALTH_RETRYING);
    cr_expect_lt(delivery.buffered_bytes, 4096 + 1024);
    cr_expect_not(simhealth_close(script.run, 0, &delivery));
    cr_expect(delivery.seq == 1500 && delivery.durable_seq == 0 && delivery.dropped_frames > 1400);
    cr_expect(strstr(delivery.trouble.message, server), "%s", delivery.trouble.message);
    cr_expect_eq(log_count, 1);
}

Test(link, close_ends_at_its_deadline_when_the_peer_never_answers) {
    listen(listener, 1);
    open_script(1 << 20);
    step_script(10);
    simhealth_delivery delivery;
    cr_expect_not(simhealth_close(script.run, 0.05, &delivery));
    cr_expect_str_eq(delivery.trouble.code, "timed_out");
}

static int accept_and_answer(const char *reply) {
    listen(listener, 1);
    int peer = accept(listener, NULL, NULL);
    cr_assert_eq(write(peer, reply, strlen(reply)), (ssize_t)strlen(reply));
    return peer;
}

Test(link, only_an_error_that_can_pass_is_retried) {
    open_script(1 << 20);
    accept_and_answer("{\"type\":\"error\",\"code\":\"busy\",\"retryable\":true}\n");
    accept_and_answer("{\"type\":\"error\",\"code\":\"superseded\"}\n");
    accept_and_answer("{\"type\":\"opened\",\"seq\":999}\n");
    accept_and_answer("{\"type\":\"error\",\"code\":\"run_exists\",\"message\":\"taken\"}\n");
    step_script(10);
    simhealth_delivery delivery;
    cr_expect_not(simhealth_close(script.run, PATIENCE_S, &delivery));
    cr_expect_eq(delivery.link, SIMHEALTH_REFUSED);
    cr_expect(strstr(delivery.trouble.message, "taken (run_exists)"), "%s",
              delivery.trouble.message);
}

Test(link, a_forked_child_judges_on_and_sends_nothing) {
    listen(listener, 1);
    open_script(1 << 20);
    simhealth_frame_data frame = {0};
    cr_assert(simhealth_frame(script.run, &frame, NULL, NULL));
    pid_t child = fork();
    if (child == 0) {
        simhealth_verdict verdict;
        simhealth_delivery delivery;
        bool done = simhealth_frame(script.run, &frame, &verdict, NULL) &&
                    simhealth_close(script.run, PATIENCE_S, &delivery);
        _exit(done && verdict.frames == 2 && delivery.link == SIMHEALTH_LOCAL ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    cr_expect_eq(status, 0);
    simhealth_close(script.run, 0, NULL);
}

static atomic_bool sender_in_log;
static atomic_bool fork_is_near;

static void log_until_fork_is_near(void *context, const char *message) {
    (void)context;
    (void)message;
    sender_in_log = true;
    while (!fork_is_near) {
        usleep(1000);
    }
    usleep(20000);
    sender_in_log = false;
}

/* The refused connection is logged, which keeps the sender at work for as long as a test likes. */
static simhealth_run *open_with_busy_sender(void) {
    simhealth_options options = script_begin(&script, 5);
    options.server = server;
    options.log = log_until_fork_is_near;
    simhealth_run *run = simhealth_open(&options, NULL);
    cr_assert_not_null(run);
    while (!sender_in_log) {
        usleep(1000);
    }
    return run;
}

static bool fork_finds_sender_at_work(void) {
    pid_t child = fork();
    if (child == 0) {
        _exit(sender_in_log);
    }
    int status = -1;
    waitpid(child, &status, 0);
    cr_assert(WIFEXITED(status));
    return WEXITSTATUS(status);
}

Test(link, a_fork_waits_for_a_sender_that_is_at_work) {
    simhealth_run *run = open_with_busy_sender();
    fork_is_near = true;
    cr_expect_not(fork_finds_sender_at_work());
    simhealth_close(run, 0, NULL);
}

Test(link, a_fork_does_not_wait_for_ever) {
    simhealth_run *run = open_with_busy_sender();
    cr_expect(fork_finds_sender_at_work());
    fork_is_near = true;
    simhealth_close(run, 0, NULL);
}

static void add_everything(void *context, simhealth_contact *contacts, size_t count) {
    ++*(int *)context;
    for (size_t i = 0; i < count; i++) {
        contacts[i] = (simhealth_contact){.fields = 63, .dist_m = 5, .normal = {1}, .force_n = 7};
    }
}

Test(link, describe_is_called_for_the_failing_frame_and_cannot_change_the_verdict) {
    open_script(1 << 20);
    int calls = 0;
    simhealth_contact contacts[] = {{.b = 1, .dist_m = -1}, {.b = 2, .dist_m = -1e-4}};
    simhealth_frame_data frame = {.contacts = contacts,
                                  .contact_count = 2,
                                  .describe = add_everything,
                                  .describe_context = &calls};
    for (int step = 0; step < 20; step++) {
        frame.t_s = step * 0.002;
        cr_assert(simhealth_frame(script.run, &frame, NULL, NULL));
    }
    struct buf worlds = {0};
    put_all_worlds(&worlds, client_judge(script.run));
    cr_expect_eq(calls, 1);
    cr_expect(strstr(buf_text(&worlds),
                     "\"depth_m\":1,\"thickness_m\":null,\"closing_m_s\":null,"
                     "\"normal\":null,\"pos_m\":[0,0,0],\"force_n\":7,\"active\":true"));
    cr_expect(strstr(buf_text(&worlds), "\"normal\":[-1,0,0]"));
    buf_free(&worlds);
    simhealth_close(script.run, 0, NULL);
}
