/* Declaring parts: checking them, matching them with the policy, and finding them by name. */
#include "health/policy/parts_table.h"

#include "base/glob.h"
#include "base/text.h"

#include <assert.h>
#include <stdlib.h>

const char *const part_kind_names[PART_KIND_COUNT] = {"rigid",    "static",   "flex", "joint",
                                                      "equality", "actuator", "body"};

/* The bounds only ever tighten, which is safe when a part is replaced. A NaN changes nothing. */
static void tighten_bounds(struct parts *parts, double warn_m, double limit_m) {
    parts->warning_from_m = larger(warn_m, parts->warning_from_m);
    parts->within_limit_m = smaller(limit_m, parts->within_limit_m);
    parts->quiet_m = smaller(warn_m, smaller(limit_m, parts->quiet_m));
}

void parts_init(struct parts *parts, const struct policy *policy) {
    *parts = (struct parts){.policy = policy, .quiet_m = INFINITY, .within_limit_m = INFINITY};
    tighten_bounds(parts, policy->warn_m, policy->limit_m);
    for (uint32_t i = 0; i < policy->override_count; i++) {
        tighten_bounds(parts, policy->overrides[i].warn_m, policy->overrides[i].limit_m);
    }
}

void parts_close(struct parts *parts) {
    for (uint32_t i = 0; i < parts->count; i++) {
        free(parts->entries[i].matches);
    }
    free(parts->entries);
    free(parts->limits);
    table_free(&parts->by_name_hash);
    buf_free(&parts->changed);
}

uint32_t parts_count(const struct parts *parts) {
    return parts->count;
}

const struct part *parts_at(const struct parts *parts, uint32_t index) {
    assert(index < parts->count);
    return &parts->entries[index].part;
}

static uint64_t hash_name(const char *name) {
    return hash_bytes(name, strlen(name));
}

uint32_t parts_find_kind(const struct parts *parts, const char *name, enum part_kind kind) {
    uint32_t index = table_get(&parts->by_name_hash, hash_name(name));
    for (; index != PART_NONE; index = parts->entries[index].next_with_hash) {
        const struct part *part = &parts->entries[index].part;
        if (part_family(part->kind) == part_family(kind) && strcmp(part->name, name) == 0) {
            break;
        }
    }
    return index;
}

uint32_t parts_find(const struct parts *parts, const char *name) {
    return parts_find_kind(parts, name, PART_RIGID);
}

bool parts_override_allows(const struct parts *parts, uint32_t a, uint32_t b, double depth_m) {
    struct pair_rule rule = {.warn_m = NAN};
    parts_apply_overrides(parts, a, b, &rule);
    return depth_m <= rule.warn_m;
}

bool part_matches_any(const struct part *part, struct patterns patterns, int64_t *steps_left) {
    for (uint32_t i = 0; i < patterns.count && *steps_left >= 0; i++) {
        if (glob_match(patterns.globs[i], part->name, steps_left) ||
            (part->body && glob_match(patterns.globs[i], part->body, steps_left))) {
            return true;
        }
    }
    return false;
}

static uint32_t match_rule(const struct policy *policy, uint32_t rule, const struct part *part,
                           int64_t *steps_left) {
    struct patterns first;
    struct patterns second = {0};
    if (rule >= policy->override_count) {
        first = policy->fits[rule - policy->override_count].peg;
        second = policy->fits[rule - policy->override_count].bore;
    } else if (policy->overrides[rule].is_pair) {
        first = (struct patterns){policy->overrides[rule].patterns.globs, 1};
        second = (struct patterns){first.globs + 1, 1};
    } else {
        first = policy->overrides[rule].patterns;
    }
    return part_matches_any(part, first, steps_left) * MATCHES_FIRST |
           part_matches_any(part, second, steps_left) * MATCHES_SECOND;
}

static size_t match_bytes(const struct policy *policy) {
    return (policy->override_count + policy->fit_count + 3) / 4;
}

static size_t entry_bytes(const struct policy *policy, const struct part *part) {
    return match_bytes(policy) + strlen(part->name) + (part->body ? strlen(part->body) : 0) + 2;
}

static bool entry_init(struct part_entry *entry, const struct policy *policy,
                       const struct part *part, int64_t *steps_left) {
    uint8_t *block = calloc(1, entry_bytes(policy, part));
    if (!block) {
        return false;
    }
    *entry = (struct part_entry){.part = *part, .matches = block};
    for (uint32_t rule = 0; rule < policy->override_count + policy->fit_count; rule++) {
        block[rule / 4] |= (uint8_t)(match_rule(policy, rule, part, steps_left) << (rule % 4 * 2));
    }
    char *name = (char *)block + match_bytes(policy);
    size_t name_size = strlen(part->name) + 1;
    entry->part.name = memcpy(name, part->name, name_size);
    if (part->body) {
        entry->part.body = memcpy(name + name_size, part->body, strlen(part->body) + 1);
    }
    return true;
}

static struct part_limits limits_of(const struct policy *policy, const struct part_entry *entry) {
    const struct part *part = &entry->part;
    double soft_m = policy->trust_soft ? part->soft_m : 0;
    struct part_limits limits = {
        .warn_m = larger(policy->warn_m, soft_m),
        .limit_m = larger(policy->limit_m, soft_m),
        .thickness_m = part->thickness_m > 0 ? part->thickness_m : INFINITY,
        .is_static = part->kind == PART_STATIC,
        .flex = part->kind == PART_FLEX,
    };
    for (uint32_t i = 0; i < policy->override_count; i++) {
        limits.overridden |= matches_at(entry, i) != 0;
    }
    return limits;
}

static bool check_part(const struct part *part, struct error *error) {
    if (!part->name || !*part->name) {
        return error_set(error, ERROR_BAD_FIELD, "name is missing or empty");
    }
    if ((unsigned)part->kind >= PART_KIND_COUNT) {
        return error_set(error, ERROR_BAD_FIELD,
                         "kind must be rigid, static, flex, joint, equality, actuator or body");
    }
    if (!text_check("name", part->name, NAME_MAX_BYTES, error)) {
        return false;
    }
    if (!text_check("body", part->body, NAME_MAX_BYTES, error)) {
        return false;
    }
    static const char *const keys[] = {"thickness_m", "size_m", "soft_m", "mass_kg"};
    /* A plane's thickness is infinite, which is the same as none. */
    double amounts[] = {part->thickness_m == INFINITY ? 0 : part->thickness_m, part->size_m,
                        part->soft_m, part->mass_kg};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (amounts[i] < 0 || !isfinite(amounts[i])) {
            return error_set(error, ERROR_BAD_FIELD, "%s must be finite and not negative", keys[i]);
        }
    }
    return true;
}

static bool check_parts(const struct part *given, size_t count, struct error *error) {
    for (size_t i = 0; i < count; i++) {
        if (!check_part(&given[i], error)) {
            return error_context(error, "parts[%zu]", i);
        }
    }
    const char **names = malloc(count * sizeof *names);
    if (!names) {
        return error_no_memory(error);
    }
    const char *twice = NULL;
    for (enum part_kind family = 0; family < PART_KIND_COUNT && !twice; family++) {
        size_t members = 0;
        for (size_t i = 0; i < count; i++) {
            if (part_family(given[i].kind) == family) {
                names[members++] = given[i].name;
            }
        }
        twice = text_find_repeated(names, members);
    }
    free(names);
    if (twice) {
        return error_set(error, ERROR_BAD_FIELD, "parts: the name \"%.100s\" appears twice", twice);
    }
    return true;
}

static bool make_room(struct parts *parts, const struct part *given, size_t count,
                      struct error *error) {
    size_t total = parts->count;
    for (size_t i = 0; i < count; i++) {
        total += parts_find_kind(parts, given[i].name, given[i].kind) == PART_NONE;
    }
    if (total > PARTS_MAX) {
        return error_set(error, ERROR_TOO_LARGE, "a run may have at most %u parts", PARTS_MAX);
    }
    if (total > parts->capacity) {
        size_t capacity = total + parts->capacity / 2;
        struct part_entry *entries = realloc(parts->entries, capacity * sizeof *entries);
        if (!entries) {
            return error_no_memory(error);
        }
        parts->entries = entries;
        struct part_limits *limits = realloc(parts->limits, capacity * sizeof *limits);
        if (!limits) {
            return error_no_memory(error);
        }
        parts->limits = limits;
        parts->capacity = (uint32_t)capacity;
    }
    if (!table_reserve(&parts->by_name_hash, parts->by_name_hash.count + total - parts->count) ||
        !buf_try_reserve(&parts->changed, count * sizeof(uint32_t))) {
        return error_no_memory(error);
    }
    return true;
}

static void release_entry(struct parts *parts, struct part_entry *entry) {
    parts->text_bytes -= entry_bytes(parts->policy, &entry->part);
    free(entry->matches);
}

/* Takes the entry's memory. After make_room, this cannot fail. */
static void install(struct parts *parts, struct part_entry entry) {
    assert(entry.matches && entry.part.name);
    uint32_t index = parts_find_kind(parts, entry.part.name, entry.part.kind);
    if (index == PART_NONE) {
        uint64_t hash = hash_name(entry.part.name);
        assert(parts->count < parts->capacity);
        index = parts->count++;
        entry.next_with_hash = table_get(&parts->by_name_hash, hash);
        table_put(&parts->by_name_hash, hash, index);
    } else {
        entry.next_with_hash = parts->entries[index].next_with_hash;
        entry.changed = parts->entries[index].changed;
        release_entry(parts, &parts->entries[index]);
    }
    if (!entry.changed) {
        entry.changed = true;
        buf_put_u32(&parts->changed, index);
    }
    parts->entries[index] = entry;
    parts->limits[index] = limits_of(parts->policy, &entry);
    tighten_bounds(parts, parts->limits[index].warn_m, parts->limits[index].thickness_m / 2);
    parts->text_bytes += entry_bytes(parts->policy, &entry.part);
}

static bool init_entries(struct part_entry *entries, const struct policy *policy,
                         const struct part *given, size_t count, struct error *error) {
    int64_t steps_left = MATCHING_STEPS;
    for (size_t i = 0; i < count; i++) {
        if (!entry_init(&entries[i], policy, &given[i], &steps_left)) {
            return error_no_memory(error);
        }
        if (steps_left < 0) {
            return error_set(
                error, ERROR_TOO_LARGE,
                "matching these parts against the policy's patterns takes too long: use "
                "fewer patterns, or declare fewer parts at a time");
        }
    }
    return true;
}

bool parts_set(struct parts *parts, const struct part *given, size_t count, struct error *error) {
    if (count == 0) {
        return true;
    }
    if (!check_parts(given, count, error) || !make_room(parts, given, count, error)) {
        return false;
    }
    /* Everything is allocated before the first part changes. */
    struct part_entry *entries = calloc(count, sizeof *entries);
    if (!entries) {
        return error_no_memory(error);
    }
    bool ready = init_entries(entries, parts->policy, given, count, error);
    for (size_t i = 0; i < count; i++) {
        if (ready) {
            install(parts, entries[i]);
        } else {
            free(entries[i].matches);
        }
    }
    free(entries);
    return ready;
}

void parts_truncate(struct parts *parts, uint32_t count) {
    while (parts->count > count) {
        struct part_entry *entry = &parts->entries[--parts->count];
        table_put(&parts->by_name_hash, hash_name(entry->part.name), entry->next_with_hash);
        release_entry(parts, entry);
    }
    while (parts->changed.size &&
           load_u32(parts->changed.data + parts->changed.size - 4) >= count) {
        parts->changed.size -= 4;
    }
}

size_t parts_memory_bytes(const struct parts *parts) {
    return parts->capacity * (sizeof *parts->entries + sizeof *parts->limits) + parts->text_bytes +
           table_memory_bytes(&parts->by_name_hash) + parts->changed.capacity;
}
