#include "fuzz/fuzz.h"

#include "base/text.h"
#include "health/judge.h"

static void match_parts(struct policy *policy) {
    struct error error;
    struct judge *judge = judge_new(policy, 1, 0, NULL, &error);
    const struct part parts[] = {{.name = "peg", .body = "板"}, {.name = "wall[1]"}};
    struct buf warnings = {0};
    require(judge_set_parts(judge, parts, COUNT_OF(parts), &error));
    require(parts_rule(judge_parts(judge), 0, 1).limit_m > 0);
    parts_put_warnings(&warnings, NULL, judge_parts(judge), 0);
    buf_free(&warnings);
    judge_free(judge);
}

/* A policy file, as the command line reads it. One that is accepted must survive being stored. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct buf text = {0};
    struct error error;
    buf_put(&text, data, size);
    struct policy *policy =
        text_normalize(&text, &error) ? policy_from_text(buf_text(&text), NULL, &error) : NULL;
    if (policy) {
        struct buf again = {0};
        buf_clear(&text);
        policy_put_json(&text, NULL, policy);
        policy_free(policy);
        policy = policy_from_text(buf_text(&text), NULL, &error);
        require(policy != NULL);
        policy_put_json(&again, NULL, policy);
        require(strcmp(buf_text(&again), buf_text(&text)) == 0);
        buf_free(&again);
        match_parts(policy);
    }
    buf_free(&text);
    return 0;
}
