/*
 * A made-up simulator on the real client library, whose frames depend only on world and step. It
 * takes lines of COMMAND NUMBER, and answers each with how far its stream has got.
 *
 *   step N    N steps of every world        pace N    sleep N microseconds after each step
 *   length N  from now on, episodes last N steps
 *   jam W     from now on, world W is buried and never reset
 *   fold N    from now on, depths are floats, and each world takes turns of N steps, in which
 *             the quiet ones go as stretches
 *   sync S    wait S seconds at most        close S   likewise, then exit
 */
#include "client/simhealth.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define DT_S 0.00125
#define CYCLE_STEPS 200
#define QUIET_M 0.0009

struct simulator {
    simhealth_run *run;
    uint32_t worlds;
    uint64_t step;
    uint64_t pace_us;
    uint64_t episode_steps;
    uint64_t jammed_world;
    uint64_t fold_steps;
};

/* Each cycle holds one pair past its limit for 60 to 99 steps, where 81 fail the world. */
static double depth_m(uint32_t world, uint64_t step) {
    uint64_t cycle = step / CYCLE_STEPS;
    uint64_t held_steps = 60 + (cycle * 7 + (uint64_t)world * 13) % 40;
    uint64_t at = step % CYCLE_STEPS;
    return at >= 20 && at < 20 + held_steps ? 0.011 + 1e-5 * (double)at : 1e-6 * (double)at;
}

static bool send_stretch(simhealth_run *run, uint32_t world, uint64_t step, uint64_t count,
                         simhealth_error *error) {
    float depths_m[CYCLE_STEPS];
    simhealth_stretch_data stretch = {world, step, depths_m, count, 2 * (uint32_t)count, 2, 0, NAN};
    for (uint64_t i = 0; i < count; i++) {
        depths_m[i] = fmaxf((float)depth_m(world, step + i), 0.0001F);
        if (depths_m[i] == (float)depth_m(world, step + i)) {
            stretch.peak_a = 1;
        }
    }
    return simhealth_stretch(run, &stretch, NULL, error);
}

/* Takes at most `room` steps, and returns how many. 0 if the run refuses one. */
static uint64_t step_world(const struct simulator *simulator, uint32_t world, uint64_t step,
                           uint64_t room, simhealth_error *error) {
    bool jammed = world == simulator->jammed_world;
    if (!jammed && step % simulator->episode_steps == 0 &&
        !simhealth_reset(simulator->run, world, error)) {
        return 0;
    }
    uint64_t quiet = 0;
    while (!jammed && quiet < room && depth_m(world, step + quiet) < QUIET_M &&
           (quiet == 0 || (step + quiet) % simulator->episode_steps != 0)) {
        quiet++;
    }
    if (quiet > 1) {
        return send_stretch(simulator->run, world, step, quiet, error) ? quiet : 0;
    }
    simhealth_contact contacts[] = {
        {.a = 1, .b = 0, .dist_m = jammed ? -0.05 : -depth_m(world, step)},
        {.a = 2, .b = 0, .dist_m = -0.0001},
    };
    for (size_t i = 0; simulator->fold_steps && i < 2; i++) {
        contacts[i].dist_m = (float)contacts[i].dist_m;
    }
    simhealth_frame_data frame = {
        .world = world, .t_s = (double)step * DT_S, .contacts = contacts, .contact_count = 2};
    return simhealth_frame(simulator->run, &frame, NULL, error);
}

static void take_turn(const struct simulator *simulator, uint32_t world, uint64_t steps) {
    uint64_t step = simulator->step + (uint64_t)world * 37;
    for (uint64_t end = step + steps; step < end;) {
        simhealth_error error;
        uint64_t taken = step_world(simulator, world, step, end - step, &error);
        if (!taken) {
            fprintf(stderr, "sender: %s\n", error.message);
            exit(EXIT_FAILURE);
        }
        step += taken;
    }
}

static void advance(struct simulator *simulator, uint64_t steps) {
    uint64_t turn = simulator->fold_steps ? simulator->fold_steps : 1;
    for (uint64_t end = simulator->step + steps; simulator->step < end; simulator->step += turn) {
        for (uint32_t world = 0; world < simulator->worlds; world++) {
            take_turn(simulator, world, turn);
        }
        if (simulator->pace_us) {
            usleep(simulator->pace_us);
        }
    }
}

static void obey(struct simulator *simulator, const char *command, uint64_t number) {
    simhealth_delivery delivery;
    bool ok = true;
    if (strcmp(command, "step") == 0) {
        advance(simulator, number);
    } else if (strcmp(command, "pace") == 0) {
        simulator->pace_us = number;
    } else if (strcmp(command, "length") == 0) {
        simulator->episode_steps = number;
    } else if (strcmp(command, "jam") == 0) {
        simulator->jammed_world = number;
    } else if (strcmp(command, "fold") == 0) {
        simulator->fold_steps = number;
    } else if (strcmp(command, "sync") == 0) {
        ok = simhealth_sync(simulator->run, (double)number, NULL);
    }
    if (strcmp(command, "close") == 0) {
        ok = simhealth_close(simulator->run, (double)number, &delivery);
        simulator->run = NULL;
    } else {
        simhealth_get_delivery(simulator->run, &delivery);
    }
    printf("{\"ok\":%s,\"seq\":%" PRIu64 ",\"durable_seq\":%" PRIu64 ",\"dropped_frames\":%" PRIu64
           ",\"trouble\":\"%s\"}\n",
           ok ? "true" : "false", delivery.seq, delivery.durable_seq, delivery.dropped_frames,
           delivery.trouble.code);
    fflush(stdout);
}

int main(int argc, char **argv) {
    static const simhealth_part parts[] = {
        {.name = "table", .kind = SIMHEALTH_STATIC}, {.name = "tool"}, {.name = "cube"}};
    if (argc != 5) {
        fputs("Usage: sender RUN WORLDS BUFFER_BYTES BLOCK\n", stderr);
        return EXIT_FAILURE;
    }
    simhealth_options options = simhealth_default_options();
    options.run = argv[1];
    options.worlds = (uint32_t)strtoul(argv[2], NULL, 10);
    options.buffer_bytes = strtoull(argv[3], NULL, 10);
    options.block_when_full = argv[4][0] == '1';
    options.dt_s = DT_S;
    options.policy = "{\"on_fail\": \"record\"}";
    options.parts = parts;
    options.part_count = 3;
    simhealth_error error;
    struct simulator simulator = {
        .worlds = options.worlds, .episode_steps = 2 * CYCLE_STEPS, .jammed_world = UINT64_MAX};
    simulator.run = simhealth_open(&options, &error);
    if (!simulator.run) {
        fprintf(stderr, "sender: %s\n", error.message);
        return EXIT_FAILURE;
    }
    char line[64];
    while (simulator.run && fgets(line, sizeof line, stdin)) {
        char *number = line + strcspn(line, " \n");
        *number++ = '\0';
        obey(&simulator, line, strtoull(number, NULL, 10));
    }
    return simulator.run ? EXIT_FAILURE : EXIT_SUCCESS;
}
