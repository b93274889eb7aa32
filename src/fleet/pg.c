/* Statements and their results. libpq never blocks here: we wait for its socket ourselves. */
#include "fleet/pg_wait.h"

#include "base/clock.h"
#include "fleet/pg_encode.h"

#include <assert.h>
#include <endian.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#define BINARY 1
/* The rank, flags and element type of an array, and then its count and first index. */
#define ARRAY_HEAD_BYTES 20

/* Parameters as libpq takes them. */
struct parameters {
    struct buf bytes;
    unsigned types[PG_MAX_PARAMETERS];
    const char *values[PG_MAX_PARAMETERS];
    int lengths[PG_MAX_PARAMETERS];
    int formats[PG_MAX_PARAMETERS];
};

void pg_fail(struct pg *pg, enum error_code code, const char *format, ...) {
    if (pg->error.code) {
        return;
    }
    char message[sizeof pg->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_set(&pg->error, code, "%s", message);
    pg->sqlstate[0] = '\0';
}

void pg_fail_with_message(struct pg *pg, const char *message) {
    struct buf line = {0};
    while (*(message += strspn(message, "\n\t "))) {
        size_t size = strcspn(message, "\n");
        buf_puts(&line, line.size ? "; " : "");
        buf_put(&line, message, size);
        message += size;
    }
    pg_fail(pg, ERROR_STORE_FAILING, "PostgreSQL: %s", buf_text(&line));
    buf_free(&line);
}

bool pg_may_wait(struct pg *pg) {
    struct error error = {0};
    if (pg->watch) {
        pg->watch(pg->watch_context, &error);
    }
    if (error.code) {
        pg_fail(pg, error.code, "%s", error.message);
    }
    return !error.code;
}

static void clear_results(struct buf *results) {
    struct pg_result **each = (struct pg_result **)results->data;
    for (size_t i = 0; i < results->size / sizeof(void *); i++) {
        libpq.PQclear(each[i]);
        each[i] = NULL;
    }
}

static void disconnect(struct pg *pg) {
    if (pg->connection) {
        libpq.PQfinish(pg->connection);
    }
    pg->connection = NULL;
}

void pg_close(struct pg *pg) {
    disconnect(pg);
    clear_results(&pg->statements);
    clear_results(&pg->passing_results);
    table_free(&pg->statement_at);
    buf_free(&pg->statements);
    buf_free(&pg->passing_results);
    pg->error.code = ERROR_NONE;
}

/* Returns false. */
static bool fail_as_libpq_says(struct pg *pg) {
    pg_fail_with_message(pg, libpq.PQerrorMessage(pg->connection));
    return false;
}

/* Until the socket is ready, and then reads what has come. */
static bool wait_for_socket(struct pg *pg, short events) {
    int64_t deadline_ns = clock_monotonic_ns() + pg->timeout_ms * NS_PER_MS;
    struct pollfd socket = {.fd = libpq.PQsocket(pg->connection), .events = events};
    while (pg_may_wait(pg)) {
        if (poll(&socket, 1, PG_WATCH_MS) > 0) {
            if (!libpq.PQconsumeInput(pg->connection)) {
                return fail_as_libpq_says(pg);
            }
            return true;
        }
        if (clock_monotonic_ns() > deadline_ns) {
            pg_fail(pg, ERROR_STORE_FAILING, "PostgreSQL has not answered for %" PRId64 " s",
                    pg->timeout_ms / 1000);
            break;
        }
    }
    return false;
}

/* Until all has been sent, and the next result has come. */
static bool wait_for_result(struct pg *pg) {
    for (;;) {
        int unsent = libpq.PQflush(pg->connection);
        if (unsent < 0) {
            return fail_as_libpq_says(pg);
        }
        if (!unsent && !libpq.PQisBusy(pg->connection)) {
            return true;
        }
        if (!wait_for_socket(pg, unsent ? POLLIN | POLLOUT : POLLIN)) {
            return false;
        }
    }
}

static void note_refusal(struct pg *pg, const struct pg_result *result) {
    const char *message = libpq.PQresultErrorField(result, LIBPQ_FIELD_MESSAGE);
    const char *sqlstate = libpq.PQresultErrorField(result, LIBPQ_FIELD_SQLSTATE);
    if (pg->error.code) {
        return;
    }
    pg_fail_with_message(pg, message ? message : libpq.PQerrorMessage(pg->connection));
    snprintf(pg->sqlstate, sizeof pg->sqlstate, "%s", sqlstate ? sqlstate : "");
}

/* The last result of what was just sent, for the caller to clear. NULL after an error. */
static struct pg_result *await(struct pg *pg, bool was_sent) {
    struct pg_result *last = NULL;
    bool is_usable = was_sent || fail_as_libpq_says(pg);
    while (is_usable && (is_usable = wait_for_result(pg))) {
        struct pg_result *result = libpq.PQgetResult(pg->connection);
        if (!result) {
            break;
        }
        if (libpq.PQresultStatus(result) == LIBPQ_FATAL_ERROR) {
            note_refusal(pg, result);
        }
        libpq.PQclear(last);
        last = result;
    }
    if (!is_usable || libpq.PQstatus(pg->connection) != LIBPQ_CONNECTION_OK) {
        fail_as_libpq_says(pg);
        disconnect(pg);
    }
    if (pg->error.code) {
        libpq.PQclear(last);
        return NULL;
    }
    return last;
}

static bool can_send(struct pg *pg) {
    if (!pg->connection) {
        pg_fail(pg, ERROR_STORE_FAILING, "there is no connection to PostgreSQL");
    }
    return !pg->error.code;
}

void pg_exec(struct pg *pg, const char *sql) {
    if (can_send(pg)) {
        libpq.PQclear(await(pg, libpq.PQsendQuery(pg->connection, sql)));
    }
}

static bool is_in_transaction(const struct pg *pg) {
    return pg->connection && libpq.PQtransactionStatus(pg->connection) != LIBPQ_TRANSACTION_IDLE;
}

bool pg_end(struct pg *pg, struct error *error) {
    clear_results(&pg->statements);
    clear_results(&pg->passing_results);
    buf_clear(&pg->passing_results);
    if (is_in_transaction(pg)) {
        pg_exec(pg, "COMMIT");
    }
    if (!pg->error.code) {
        return true;
    }
    if (is_in_transaction(pg)) {
        await(pg, libpq.PQsendQuery(pg->connection, "ROLLBACK"));
    }
    *error = pg->error;
    pg->error.code = ERROR_NONE;
    return false;
}

/* Free `out->bytes` even after an error. */
static bool encode(struct pg *pg, const struct pg_value *values, int count,
                   struct parameters *out) {
    assert(count <= PG_MAX_PARAMETERS);
    out->bytes = (struct buf){0};
    for (int i = 1; i <= count; i++) {
        if (values[i].type != PG_TYPE_INFERRED) {
            pg_put_value(&out->bytes, &values[i]);
        }
    }
    if (out->bytes.failed) {
        pg_fail(pg, ERROR_NO_MEMORY, "out of memory");
        return false;
    }
    struct cursor in = {.at = out->bytes.data, .left = out->bytes.size};
    for (int i = 0; i < count; i++) {
        const struct pg_value *value = &values[i + 1];
        out->types[i] = value->type;
        out->formats[i] = BINARY;
        out->values[i] = value->bytes;
        out->lengths[i] = (int)value->integer;
        if (value->type != PG_TYPE_INFERRED) {
            int length = (int)be32toh(cursor_u32(&in));
            out->lengths[i] = length;
            out->values[i] = length < 0 ? NULL : (const char *)cursor_bytes(&in, (size_t)length);
        }
    }
    return can_send(pg);
}

struct statement_name {
    char text[16];
};

static struct statement_name name_of(uint32_t statement) {
    struct statement_name name;
    snprintf(name.text, sizeof name.text, "s%" PRIu32, statement);
    return name;
}

/* The statement's number, which means nothing after an error. */
static uint32_t prepare(struct pg *pg, const char *sql, const unsigned *types, int count) {
    uint32_t at = table_get(&pg->statement_at, (uintptr_t)sql);
    if (at != TABLE_NONE) {
        return at;
    }
    at = pg->statement_at.count;
    if (!table_reserve(&pg->statement_at, at + 1) ||
        !buf_try_reserve(&pg->statements, sizeof(void *))) {
        pg_fail(pg, ERROR_NO_MEMORY, "out of memory");
        return at;
    }
    libpq.PQclear(
        await(pg, libpq.PQsendPrepare(pg->connection, name_of(at).text, sql, count, types)));
    if (!pg->error.code) {
        table_put(&pg->statement_at, (uintptr_t)sql, at);
        buf_put(&pg->statements, &(void *){NULL}, sizeof(void *));
    }
    return at;
}

struct pg_rows pg_prepared(struct pg *pg, const char *sql, const struct pg_value *values,
                           int count) {
    struct pg_rows rows = {.pg = pg, .row = -1};
    struct parameters given;
    uint32_t at = 0;
    if (encode(pg, values, count, &given)) {
        at = prepare(pg, sql, given.types, count);
    }
    if (!pg->error.code) {
        rows.result = await(pg, libpq.PQsendQueryPrepared(pg->connection, name_of(at).text, count,
                                                          given.values, given.lengths,
                                                          given.formats, BINARY));
        struct pg_result **latest = (struct pg_result **)pg->statements.data + at;
        libpq.PQclear(*latest);
        *latest = rows.result;
    }
    buf_free(&given.bytes);
    return rows;
}

struct pg_rows pg_unprepared(struct pg *pg, const char *sql, const struct pg_value *values,
                             int count) {
    struct pg_rows rows = {.pg = pg, .row = -1};
    struct parameters given;
    if (!buf_try_reserve(&pg->passing_results, sizeof(void *))) {
        pg_fail(pg, ERROR_NO_MEMORY, "out of memory");
    }
    if (encode(pg, values, count, &given)) {
        rows.result =
            await(pg, libpq.PQsendQueryParams(pg->connection, sql, count, given.types, given.values,
                                              given.lengths, given.formats, BINARY));
        buf_put(&pg->passing_results, (void *)&rows.result, sizeof(void *));
    }
    buf_free(&given.bytes);
    return rows;
}

int64_t pg_changed(struct pg_rows rows) {
    if (!rows.result) {
        return 0;
    }
    return strtoll(libpq.PQcmdTuples(rows.result), NULL, 10);
}

int64_t pg_only_integer(struct pg_rows rows) {
    if (!pg_next(&rows)) {
        return 0;
    }
    return pg_get_integer(&rows, 0);
}

const char *pg_only_text(struct pg_rows rows) {
    if (!pg_next(&rows)) {
        return NULL;
    }
    return pg_get_text(&rows, 0);
}

static void forget_result(struct buf *results, const struct pg_result *result) {
    struct pg_result **each = (struct pg_result **)results->data;
    for (size_t i = 0; i < results->size / sizeof(void *); i++) {
        if (each[i] == result) {
            each[i] = NULL;
        }
    }
}

size_t pg_hold(const struct pg_rows *rows) {
    if (!rows->result) {
        return 0;
    }
    forget_result(&rows->pg->statements, rows->result);
    forget_result(&rows->pg->passing_results, rows->result);
    return libpq.PQresultMemorySize(rows->result);
}

void pg_release(struct pg_rows *rows) {
    if (rows->result) {
        libpq.PQclear(rows->result);
    }
    rows->result = NULL;
}

int pg_count(const struct pg_rows *rows) {
    return rows->result ? libpq.PQntuples(rows->result) : 0;
}

bool pg_next(struct pg_rows *rows) {
    if (rows->pg->error.code || !rows->result) {
        return false;
    }
    return ++rows->row < libpq.PQntuples(rows->result);
}

bool pg_is_null(const struct pg_rows *rows, int column) {
    return libpq.PQgetisnull(rows->result, rows->row, column);
}

struct cursor pg_get_blob(const struct pg_rows *rows, int column) {
    return (struct cursor){.at = (uint8_t *)libpq.PQgetvalue(rows->result, rows->row, column),
                           .left = (size_t)libpq.PQgetlength(rows->result, rows->row, column)};
}

int64_t pg_get_integer(const struct pg_rows *rows, int column) {
    enum {
        SMALLINT = 21,
        INTEGER = 23
    };
    if (pg_is_null(rows, column)) {
        return 0;
    }
    const uint8_t *bytes = pg_get_blob(rows, column).at;
    switch (libpq.PQftype(rows->result, column)) {
    case PG_TYPE_BOOL:
        return bytes[0];
    case SMALLINT:
        return (int16_t)(bytes[0] << 8 | bytes[1]);
    case INTEGER:
        return (int32_t)be32toh(load_u32(bytes));
    case PG_TYPE_INT:
        return (int64_t)be64toh(load_u64(bytes));
    default:
        pg_fail(rows->pg, ERROR_STORE_FAILING, "PostgreSQL gave no integer in column %d", column);
        return 0;
    }
}

double pg_get_real(const struct pg_rows *rows, int column) {
    struct cursor in = pg_get_blob(rows, column);
    if (in.left != sizeof(double)) {
        return NAN;
    }
    uint64_t bits = be64toh(load_u64(in.at));
    return load_f64(&bits);
}

const char *pg_get_text(const struct pg_rows *rows, int column) {
    if (pg_is_null(rows, column)) {
        return NULL;
    }
    return libpq.PQgetvalue(rows->result, rows->row, column);
}

size_t pg_get_integers(const struct pg_rows *rows, int column, uint64_t *out, size_t capacity) {
    struct cursor in = pg_get_blob(rows, column);
    cursor_bytes(&in, ARRAY_HEAD_BYTES);
    size_t count = 0;
    while (count < capacity && be32toh(cursor_u32(&in)) == sizeof *out) {
        out[count++] = be64toh(cursor_u64(&in));
    }
    return count;
}
