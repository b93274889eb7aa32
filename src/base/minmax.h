/*
 * The smaller and the larger of two numbers, in the type of their sum. Each argument is evaluated
 * once. If either is NaN the second is returned, so use fmin or fmax where a NaN must be skipped.
 */
#pragma once

#define MINMAX_DEFINE(name, type)                                                                  \
    static inline type smaller_##name(type a, type b) {                                            \
        return a < b ? a : b;                                                                      \
    }                                                                                              \
    static inline type larger_##name(type a, type b) {                                             \
        return a > b ? a : b;                                                                      \
    }

MINMAX_DEFINE(int, int)
MINMAX_DEFINE(unsigned, unsigned)
MINMAX_DEFINE(long, long)
MINMAX_DEFINE(size, unsigned long)
MINMAX_DEFINE(double, double)

/* clang-format off */
#define MINMAX_CALL(which, a, b)                                                                   \
    _Generic((a) + (b),                                                                            \
        int: which##_int,                                                                          \
        unsigned: which##_unsigned,                                                                \
        long: which##_long,                                                                        \
        unsigned long: which##_size,                                                               \
        double: which##_double)(a, b)
/* clang-format on */

#define smaller(a, b) MINMAX_CALL(smaller, a, b)
#define larger(a, b) MINMAX_CALL(larger, a, b)
