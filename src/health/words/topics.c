#include "health/topics.h"

#include "health/finding_kind.h"
#include "health/words/words.h"

_Static_assert(FINDING_KIND_COUNT <= 32, "each kind has a bit in struct topics");

void topics_add(struct topics *topics, const char *name) {
    if (!name) {
        return;
    }
    enum flag flag;
    if (flag_parse(name, &flag)) {
        topics->flags |= FLAG_BIT(flag);
    }
    for (int kind = 0; kind < FINDING_KIND_COUNT; kind++) {
        if (strcmp(name, finding_codes[kind]) == 0) {
            topics->findings |= 1U << kind;
        }
    }
}

static void put_names(struct buf *out, uint32_t bits, const char *const *names) {
    for (; bits; bits &= bits - 1) {
        buf_puts(out, " ");
        buf_puts(out, names[__builtin_ctz(bits)]);
    }
}

bool topics_put_command(struct buf *out, struct topics topics) {
    if (!topics.flags && !topics.findings) {
        return false;
    }
    buf_puts(out, "simhealth help");
    put_names(out, topics.flags & FLAGS_INVALID, flag_names);
    put_names(out, topics.flags & FLAGS_ALL & ~FLAGS_INVALID, flag_names);
    put_names(out, topics.findings, finding_codes);
    return true;
}

void topics_put_json(struct buf *out, struct topics topics) {
    struct buf command = {0};
    if (topics_put_command(&command, topics)) {
        words_finish(out, "help", &command);
    } else {
        json_put_null(out, "help");
    }
}

void topic_put_json(struct buf *out, const char *name) {
    struct topics topics = {0};
    topics_add(&topics, name);
    topics_put_json(out, topics);
}
