/*
 * Usage: bench-step MODEL SECONDS, with SIMHEALTH_SERVER naming a running daemon.
 *
 * Prints the CPU time of a step with and without the collector, as JSON. Each stretch of steps is
 * taken twice from the same state, once each way and in alternating order, so both do the same
 * physics under the same load. What the client's own thread uses counts as the collector's.
 */
#include "engines/mujoco/model.h"

#include <stdio.h>
#include <time.h>

#define SETTLE_S 3.0
#define STRETCH_S 0.004
#define ROUNDS 9

struct bench {
    mjModel *model;
    mjData *data;
    struct collector *collector;
    mjtNum *start;
    uint64_t stretch_steps;
};

struct round {
    double plain_s;
    double watched_s;
    double other_threads_s;
    uint64_t steps;
};

static void require(bool ok, const struct error *error) {
    if (!ok) {
        fprintf(stderr, "bench-step: %s\n", error->message);
        exit(1);
    }
}

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double other_threads_s(void) {
    return seconds_on(CLOCK_PROCESS_CPUTIME_ID) - seconds_on(CLOCK_THREAD_CPUTIME_ID);
}

static double time_steps(struct bench *bench, uint64_t steps, bool watched) {
    struct error error;
    simhealth_verdict verdict;
    double start_s = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    for (uint64_t step = 0; step < steps; step++) {
        if (watched) {
            require(collect_step(bench->collector, 0, 1, &verdict, &error), &error);
        } else {
            mj_step(bench->model, bench->data);
        }
    }
    return seconds_on(CLOCK_THREAD_CPUTIME_ID) - start_s;
}

static struct round run_round(struct bench *bench, double seconds) {
    struct round round = {.other_threads_s = -other_threads_s()};
    for (bool watched = false; round.plain_s + round.watched_s < seconds || watched;
         watched = !watched) {
        mj_getState(bench->model, bench->data, bench->start, mjSTATE_INTEGRATION);
        double first_s = time_steps(bench, bench->stretch_steps, watched);
        mj_setState(bench->model, bench->data, bench->start, mjSTATE_INTEGRATION);
        double second_s = time_steps(bench, bench->stretch_steps, !watched);
        round.watched_s += watched ? first_s : second_s;
        round.plain_s += watched ? second_s : first_s;
        round.steps += bench->stretch_steps;
    }
    round.other_threads_s += other_threads_s();
    return round;
}

static double added_share(const struct round *round) {
    return (round->watched_s + round->other_threads_s) / round->plain_s - 1;
}

static int by_added_share(const void *a, const void *b) {
    return (added_share(a) > added_share(b)) - (added_share(a) < added_share(b));
}

static void open_bench(struct bench *bench, const char *path) {
    struct error error;
    bench->model = mujoco_load(path, &error);
    require(bench->model, &error);
    bench->data = mujoco_make_data(bench->model, MUJOCO_NO_KEYFRAME, &error);
    require(bench->data, &error);
    bench->start = mju_malloc(mj_stateSize(bench->model, mjSTATE_INTEGRATION) * sizeof(mjtNum));
    time_steps(bench, (uint64_t)(SETTLE_S / bench->model->opt.timestep), false);
    bench->stretch_steps = 1 + (uint64_t)(STRETCH_S / (time_steps(bench, 20, false) / 20));

    simhealth_options options = simhealth_default_options();
    options.name = "bench-step";
    options.block_when_full = true;
    struct collect_instance instance = mujoco_instance(bench->model, bench->data);
    struct collect_setup setup = {.engine = *mujoco_engine(), .model = instance.model_arrays};
    bench->collector = collect_open(&setup, &options, &error);
    require(bench->collector && collect_bind(bench->collector, 0, &instance, &error), &error);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: bench-step MODEL SECONDS\n", stderr);
        return 2;
    }
    struct bench bench;
    open_bench(&bench, argv[1]);
    double round_s = strtod(argv[2], NULL) / (ROUNDS + 1);
    uint64_t frames = run_round(&bench, round_s).steps; /* to warm up */
    struct round rounds[ROUNDS];
    for (size_t i = 0; i < ROUNDS; i++) {
        rounds[i] = run_round(&bench, round_s);
        frames += rounds[i].steps;
    }
    qsort(rounds, ROUNDS, sizeof *rounds, by_added_share);
    const struct round *median = &rounds[ROUNDS / 2];
    double us_per_step = 1e6 / (double)median->steps;
    printf(
        "{\"run\": \"%s\", \"frames\": %llu, \"contacts\": %d, \"added\": %.5f, \"step_us\": %.3f, "
        "\"collector_us\": %.3f, \"sender_us\": %.3f}\n",
        simhealth_run_id(collect_run(bench.collector)), (unsigned long long)frames,
        bench.data->ncon, added_share(median), median->plain_s * us_per_step,
        (median->watched_s - median->plain_s) * us_per_step, median->other_threads_s * us_per_step);
    bool delivered = collect_close(bench.collector, 60, NULL);
    mju_free(bench.start);
    mj_deleteData(bench.data);
    mj_deleteModel(bench.model);
    return !delivered;
}
