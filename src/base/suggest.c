#include "base/suggest.h"

#include "base/minmax.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

/* Bounds the table of costs. Words are told apart long before this. */
#define MAX_COMPARED_BYTES 64

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, const char *b) {
    size_t a_size = strnlen(a, MAX_COMPARED_BYTES);
    size_t b_size = strnlen(b, MAX_COMPARED_BYTES);
    size_t cost[MAX_COMPARED_BYTES + 1][MAX_COMPARED_BYTES + 1];
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            size_t best = smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1,
                                  cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            bool swapped = i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                           same_letter(a[i - 2], b[j - 1]);
            if (swapped) {
                best = smaller(best, cost[i - 2][j - 2] + 1);
            }
            cost[i][j] = best;
        }
    }
    return cost[a_size][b_size];
}

void suggest_consider(struct suggestion *suggestion, const char *candidate) {
    size_t typed_size = strlen(suggestion->typed);
    size_t distance = edit_distance(suggestion->typed, candidate);
    /* Near means the first three letters or more, or about one slip in every three letters. */
    bool begins_it = typed_size >= 3 && strncmp(candidate, suggestion->typed, typed_size) == 0;
    bool near = begins_it || distance <= (typed_size + 2) / 3;
    if (near && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
