/* The settings that bear on each family of symptoms, as tunings to try. All of it is static. */
#pragma once

#include "remedy/bench.h"

struct recipe;

struct family {
    uint32_t symptoms;
    enum group group; /* the one that its recipes stiffen */
    const struct recipe *recipes;
    size_t recipe_count;
};

/* A family that is likely to be the cause of another comes before it. */
extern const struct family families[];
extern const size_t family_count;

/* How many families these symptoms belong to. */
int families_count(uint32_t symptoms);
/* Its candidates are numbered from 0 to one less than this. */
size_t family_candidate_count(const struct family *family);
/* Makes one candidate's changes to `tuning`. False for a number that stands for none. */
bool family_make_candidate(const struct family *family, size_t number, struct tuning *tuning);
