#include "base/clock.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

int64_t clock_wall_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int64_t read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t clock_monotonic_ns(void) {
    return read_ns(CLOCK_MONOTONIC);
}

int64_t clock_thread_cpu_ns(void) {
    return read_ns(CLOCK_THREAD_CPUTIME_ID);
}

const char *clock_format(int64_t wall_us, char text[CLOCK_TEXT_SIZE]) {
    time_t seconds = (time_t)(wall_us / 1000000);
    struct tm utc = {0};
    gmtime_r(&seconds, &utc);
    size_t size = strftime(text, CLOCK_TEXT_SIZE, "%Y-%m-%dT%H:%M:%S", &utc);
    snprintf(text + size, CLOCK_TEXT_SIZE - size, ".%06dZ", (int)(wall_us % 1000000));
    return text;
}

/* Takes one of `separators`, unless that is NULL, then exactly `digits` digits up to `max`. */
static bool take_field(const char **text, const char *separators, int digits, int max, int *out) {
    if (separators) {
        if (!**text || !strchr(separators, **text)) {
            return false;
        }
        ++*text;
    }
    for (*out = 0; digits > 0; digits--, ++*text) {
        if (!isdigit((unsigned char)**text)) {
            return false;
        }
        *out = *out * 10 + (**text - '0');
    }
    return *out <= max;
}

static bool parse_time_of_day(const char *text, int64_t *since_midnight_us) {
    int hour = 0;
    int minute = 0;
    int second = 0;
    if (!take_field(&text, "Tt ", 2, 23, &hour) || !take_field(&text, ":", 2, 59, &minute) ||
        !take_field(&text, ":", 2, 60, &second)) {
        return false;
    }
    *since_midnight_us = ((hour * 60 + minute) * 60 + second) * INT64_C(1000000);
    if (*text == '.') {
        for (int64_t scale = 100000; isdigit((unsigned char)*++text); scale /= 10) {
            *since_midnight_us += (*text - '0') * scale;
        }
    }
    if (*text == 'Z' || *text == 'z') {
        return text[1] == '\0';
    }
    /* A "+" that was not escaped in a URL arrives as a space. */
    int sign = *text == '-' ? -1 : 1;
    if (!take_field(&text, "+- ", 2, 23, &hour) || !take_field(&text, ":", 2, 59, &minute)) {
        return false;
    }
    *since_midnight_us -= sign * (hour * 60 + minute) * INT64_C(60000000);
    return *text == '\0';
}

bool clock_parse(const char *text, int64_t *wall_us) {
    int year = 0;
    int month = 0;
    int day = 0;
    int64_t since_midnight_us = 0;
    if (!take_field(&text, NULL, 4, 9999, &year) || !take_field(&text, "-", 2, 12, &month) ||
        !take_field(&text, "-", 2, 31, &day) ||
        (*text && !parse_time_of_day(text, &since_midnight_us))) {
        return false;
    }
    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *wall_us = (int64_t)timegm(&date) * 1000000 + since_midnight_us;
    /* timegm turns 30 February into a day in March. */
    return date.tm_mon == month - 1 && date.tm_mday == day;
}
