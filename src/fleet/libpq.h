/*
 * The part of libpq that we use, loaded when it is first needed. So a daemon without a fleet
 * neither builds against libpq nor needs it installed. The declarations follow libpq-fe.h, whose
 * interface is fixed for as long as the library is libpq.so.5.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct pg_conn;
struct pg_result;

struct libpq_option {
    char *keyword;
    char *variable;
    char *fallback;
    char *value;
    char *label;
    char *display;
    int display_size;
};

/* The values of libpq's enums that we compare with. */
enum {
    LIBPQ_CONNECTION_OK = 0,
    LIBPQ_FATAL_ERROR = 7,
    LIBPQ_TRANSACTION_IDLE = 0,
    LIBPQ_FIELD_SQLSTATE = 'C',
    LIBPQ_FIELD_MESSAGE = 'M',
};

/* X(result, name, parameters) */
#define LIBPQ_FUNCTIONS(X)                                                                         \
    X(struct libpq_option *, PQconninfoParse, (const char *, char **))                             \
    X(void, PQconninfoFree, (struct libpq_option *))                                               \
    X(struct pg_conn *, PQconnectdbParams, (const char *const *, const char *const *, int))        \
    X(void, PQfinish, (struct pg_conn *))                                                          \
    X(int, PQstatus, (const struct pg_conn *))                                                     \
    X(int, PQtransactionStatus, (const struct pg_conn *))                                          \
    X(int, PQserverVersion, (const struct pg_conn *))                                              \
    X(const char *, PQparameterStatus, (const struct pg_conn *, const char *))                     \
    X(char *, PQerrorMessage, (const struct pg_conn *))                                            \
    X(int, PQsocket, (const struct pg_conn *))                                                     \
    X(int, PQsetnonblocking, (struct pg_conn *, int))                                              \
    X(void *, PQsetNoticeProcessor, (struct pg_conn *, void (*)(void *, const char *), void *))    \
    X(int, PQsendQuery, (struct pg_conn *, const char *))                                          \
    X(int, PQsendPrepare, (struct pg_conn *, const char *, const char *, int, const unsigned *))   \
    X(int, PQsendQueryPrepared,                                                                    \
      (struct pg_conn *, const char *, int, const char *const *, const int *, const int *, int))   \
    X(int, PQsendQueryParams,                                                                      \
      (struct pg_conn *, const char *, int, const unsigned *, const char *const *, const int *,    \
       const int *, int))                                                                          \
    X(int, PQflush, (struct pg_conn *))                                                            \
    X(int, PQconsumeInput, (struct pg_conn *))                                                     \
    X(int, PQisBusy, (struct pg_conn *))                                                           \
    X(struct pg_result *, PQgetResult, (struct pg_conn *))                                         \
    X(int, PQresultStatus, (const struct pg_result *))                                             \
    X(char *, PQresultErrorField, (const struct pg_result *, int))                                 \
    X(char *, PQcmdTuples, (struct pg_result *))                                                   \
    X(int, PQntuples, (const struct pg_result *))                                                  \
    X(unsigned, PQftype, (const struct pg_result *, int))                                          \
    X(char *, PQgetvalue, (const struct pg_result *, int, int))                                    \
    X(int, PQgetlength, (const struct pg_result *, int, int))                                      \
    X(int, PQgetisnull, (const struct pg_result *, int, int))                                      \
    X(size_t, PQresultMemorySize, (const struct pg_result *))                                      \
    X(void, PQclear, (struct pg_result *))

struct libpq {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are parts of a declaration */
#define X(result, name, parameters) result(*name) parameters;
    LIBPQ_FUNCTIONS(X)
#undef X
};

/* Filled in once libpq_load has succeeded. */
extern struct libpq libpq;

/* Any thread may call it, any number of times. ERROR_CANNOT_START says what to install. */
bool libpq_load(struct error *error);
