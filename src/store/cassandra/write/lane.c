/* One thread's writes: it cuts a window's spans into requests, keeps as many in flight as the
 * cluster takes, and returns when each row has an outcome. */
#include "core/stop.h"
#include "store/cassandra/write/clock.h"
#include "store/cassandra/write/pace.h"
#include "store/cassandra/write/parcel.h"
#include "store/cassandra/write/verdict.h"
#include "store/cassandra/write/window.h"

/* Above these, a server with its usual settings warns of a batch that has several partitions. */
enum {
    MIXED_PARTITIONS = 10,
    MIXED_WEIGHT = 5 * 1024
};
enum {
    CLOCK_LAG_US = 50000,
    KEPT_BYTES = 32 * 1024,
    MOST_BINS = 256
};

typedef struct lane lane;

typedef struct flight {
    dv_cql_request request;
    lane *lane;
    dv_buffer places; /* Of size_t. */
    bool mixed;
    dv_cql_span rest; /* What waits for this request. */
} flight;

/* Small partitions that have the same replicas, while they gather. */
typedef struct bin {
    dv_cql_parcel parcel;
    const dv_cql_replicas *replicas;
} bin;

struct lane {
    const dv_cql_writer *writer;
    dv_cql_pool *pool;
    dv_cql_pace pace;
    dv_cql_clock clock;
    dv_cql_window window;
    dv_buffer write_times; /* Of each place, so that a row that is sent singly keeps its own. */
    GArray *spans;         /* Those that have been begun, or must be gone over again. */

    dv_cql_parcel parcel;
    bin *bins;
    size_t bin_count, bins_flushed;
    bool mixes;
    dv_arena scratch;
    dv_buffer key;

    GPtrArray *idle; /* Flights. */
    size_t in_flight, bytes_in_flight;
    dv_error halt; /* Why the rest of this window is not sent. */
};

static void free_flight(void *pointer)
{
    flight *flight = pointer;
    dv_cql_request_clear(&flight->request);
    dv_buffer_clear(&flight->places);
    g_free(flight);
}

static int64_t *write_time_at(const lane *lane, size_t place)
{
    return (int64_t *)lane->write_times.data + place;
}

static void mark_places(lane *lane, const dv_buffer *places, const dv_cql_verdict *verdict)
{
    for (size_t i = 0; i < places->size / sizeof(size_t); i++)
        dv_cql_window_mark(&lane->window, ((const size_t *)places->data)[i], verdict->outcome,
                           verdict->cause, verdict->detail);
}

static void put_off(lane *lane, dv_cql_span span, const char *cause)
{
    for (size_t place = span.first; place < span.end; place++)
        dv_cql_window_mark(&lane->window, place, DV_ROW_RETRY, cause, NULL);
}

static void push_span(lane *lane, dv_cql_span span)
{
    if (span.first < span.end)
        g_array_append_val(lane->spans, span);
}

/* The server applies nothing of a batch that it refuses, and does not say which row it minds. */
static void send_singly(lane *lane, const flight *flight)
{
    const size_t *places = (const size_t *)flight->places.data;
    size_t count = flight->places.size / sizeof *places;
    if (lane->writer->in_turn) {
        push_span(lane, (dv_cql_span){places[0], flight->rest.end, flight->rest.first});
        return;
    }
    for (size_t i = 0; i < count; i++)
        push_span(lane, (dv_cql_span){places[i], places[i] + 1, places[i] + 1});
}

static void settle(lane *lane, const flight *flight, const dv_cql_verdict *verdict)
{
    if (verdict->outcome == DV_ROW_REFUSED && flight->places.size > sizeof(size_t)) {
        send_singly(lane, flight);
        return;
    }
    if (verdict->outcome != DV_ROW_DONE)
        mark_places(lane, &flight->places, verdict);
    if (verdict->outcome == DV_ROW_RETRY ||
        (verdict->outcome == DV_ROW_UNKNOWN && lane->writer->repeatable))
        put_off(lane, flight->rest, verdict->cause);
    else
        push_span(lane, flight->rest);
    if ((verdict->fatal || verdict->unreachable) && lane->halt.fault != DV_FATAL)
        dv_fail_as(&lane->halt, verdict->fatal ? DV_FATAL : DV_TRANSIENT, "%s", verdict->cause);
}

static void on_ended(dv_cql_request *request)
{
    flight *flight = (struct flight *)request;
    lane *lane = flight->lane;
    dv_cql_verdict verdict = dv_cql_judge(lane->writer, request, &lane->scratch);
    if (verdict.overloaded)
        dv_cql_pace_overloaded(&lane->pace, lane->in_flight);
    else if (request->status == DV_CQL_OK)
        dv_cql_pace_answered(&lane->pace, lane->in_flight,
                             g_get_monotonic_time() - request->submitted_at);
    /* This server has tighter limits than usual. */
    if (flight->mixed &&
        (request->status == DV_CQL_OK ? request->warned
                                      : g_str_has_prefix(request->message, "Batch too large")))
        lane->mixes = false;
    settle(lane, flight, &verdict);

    lane->in_flight--;
    lane->bytes_in_flight -= request->body.size;
    if (request->body.capacity > KEPT_BYTES)
        dv_buffer_clear(&request->body);
    g_ptr_array_add(lane->idle, flight);
    dv_arena_reset(&lane->scratch);
}

/* Empties the parcel. */
static void launch(lane *lane, dv_cql_parcel *parcel, const dv_cql_replicas *replicas,
                   dv_cql_span rest)
{
    static const dv_cql_replicas any;
    const dv_cql_writer *writer = lane->writer;
    flight *flight = lane->idle->len ? g_ptr_array_steal_index_fast(lane->idle, lane->idle->len - 1)
                                     : g_new0(struct flight, 1);
    flight->lane = lane;
    flight->mixed = parcel->partitions > 1;
    flight->rest = rest;
    flight->places.size = 0;
    dv_buffer_add(&flight->places, parcel->rows.data, parcel->rows.size);

    dv_cql_parameters parameters = writer->session->parameters;
    if (writer->recipe.is_batch)
        parameters.write_time = *write_time_at(lane, *(const size_t *)parcel->rows.data);
    dv_cql_parcel_pack(parcel, &writer->recipe, parameters, &flight->request);
    dv_cql_parcel_reset(parcel);
    flight->request.replicas = replicas ? replicas : &any;
    flight->request.ended = on_ended;
    lane->in_flight++;
    lane->bytes_in_flight += flight->request.body.size;
    dv_cql_pool_submit(lane->pool, &flight->request);
}

static bool within_limits(const dv_cql_writer *writer, size_t statements, size_t bytes)
{
    return statements <= writer->max_statements && bytes <= writer->max_bytes;
}

static void refuse_misfit(lane *lane, size_t place)
{
    dv_cql_window_mark(&lane->window, place, DV_ROW_REFUSED,
                       "a value is outside the range of its Cassandra type", NULL);
}

/* Puts the first rows of the span in the lane's parcel, and moves the span past them. */
static void fill(lane *lane, dv_cql_span *span)
{
    const dv_cql_writer *writer = lane->writer;
    dv_cql_parcel *parcel = &lane->parcel;
    size_t end = writer->batches && span->first >= span->alone_until ? span->end : span->first + 1;
    for (; span->first < end; span->first++) {
        int64_t *write_time = write_time_at(lane, span->first);
        if (!*write_time && writer->uses_clock)
            *write_time = dv_cql_clock_next(&lane->clock);
        const dv_cql_parcel before = *parcel;
        if (!dv_cql_parcel_add(parcel, &writer->recipe,
                               dv_cql_window_cells(&lane->window, span->first), span->first,
                               *write_time, &lane->scratch)) {
            refuse_misfit(lane, span->first);
            end = span->first + 1;
        } else if (before.statements > 0 &&
                   !within_limits(writer, parcel->statements, parcel->entries.size)) {
            dv_cql_parcel_rewind(parcel, &before);
            break;
        }
    }
    parcel->partitions = 1;
    dv_arena_reset(&lane->scratch);
}

static void mix(lane *lane, const dv_cql_replicas *replicas)
{
    dv_cql_parcel *parcel = &lane->parcel;
    bin *bin = &lane->bins[replicas->number % lane->bin_count];
    dv_cql_parcel *gathered = &bin->parcel;
    bool fits = bin->replicas == replicas && gathered->partitions < MIXED_PARTITIONS &&
                gathered->weight + parcel->weight <= MIXED_WEIGHT &&
                within_limits(lane->writer, gathered->statements + parcel->statements,
                              gathered->entries.size + parcel->entries.size);
    if (!fits && gathered->statements > 0)
        launch(lane, gathered, bin->replicas, (dv_cql_span){0});
    bin->replicas = replicas;
    dv_cql_parcel_move(gathered, parcel);
    lane->bins_flushed = 0;
}

/* Makes at most one request. */
static void advance(lane *lane, dv_cql_span span)
{
    const dv_cql_writer *writer = lane->writer;
    bool alone = span.first < span.alone_until;
    fill(lane, &span);
    if (lane->parcel.statements == 0 || !writer->in_turn) {
        push_span(lane, span);
        span = (dv_cql_span){0};
    }
    if (lane->parcel.statements == 0)
        return;
    const dv_cql_replicas *replicas = NULL;
    if (writer->routes)
        replicas = dv_cql_parcel_replicas(&lane->parcel, &writer->recipe, &writer->session->ring,
                                          &lane->key);
    if (replicas && lane->mixes && !alone && lane->parcel.weight <= MIXED_WEIGHT / 2)
        mix(lane, replicas);
    else
        launch(lane, &lane->parcel, replicas, span);
}

static void flush(lane *lane, bin *bin)
{
    if (lane->halt.fault) {
        mark_places(lane, &bin->parcel.rows,
                    &(dv_cql_verdict){.outcome = DV_ROW_RETRY, .cause = lane->halt.text});
        dv_cql_parcel_reset(&bin->parcel);
    } else if (bin->parcel.statements > 0) {
        launch(lane, &bin->parcel, bin->replicas, (dv_cql_span){0});
    }
}

/* Returns false if there is nothing to send for now. */
static bool step(lane *lane)
{
    dv_cql_span span;
    if (lane->spans->len > 0) {
        span = g_array_index(lane->spans, dv_cql_span, lane->spans->len - 1);
        g_array_set_size(lane->spans, lane->spans->len - 1);
    } else if (lane->window.next < lane->window.write->count) {
        span = dv_cql_window_take(&lane->window);
    } else if (lane->bins_flushed < lane->bin_count) {
        flush(lane, &lane->bins[lane->bins_flushed++]);
        return true;
    } else {
        return false;
    }
    if (lane->halt.fault)
        put_off(lane, span, lane->halt.text);
    else
        advance(lane, span);
    return true;
}

static bool has_room(const lane *lane)
{
    return lane->in_flight < lane->pace.limit && lane->bytes_in_flight < DV_CQL_LANE_BYTES;
}

bool dv_cql_write(dv_lane *handle, dv_write *write, dv_error *err)
{
    lane *lane = (struct lane *)handle;
    size_t bytes = write->count * sizeof(int64_t);
    memset(dv_buffer_reserve(&lane->write_times, bytes), 0, bytes);
    lane->halt.fault = DV_NO_FAULT;
    dv_cql_window_open(&lane->window, write);
    dv_cql_clock_catch_up(&lane->clock, 0);
    for (;;) {
        while (has_room(lane) && step(lane))
            continue;
        if (lane->in_flight == 0)
            break;
        dv_cql_pool_turn(lane->pool, true);
        dv_cql_clock_catch_up(&lane->clock, CLOCK_LAG_US);
        /* A window that cannot be sent again is better finished. */
        if (lane->writer->repeatable && !lane->halt.fault)
            dv_keep_going(&lane->halt);
    }
    dv_cql_window_close(&lane->window);
    return lane->halt.fault != DV_FATAL ||
           dv_fail(err, "cannot write to %s.%s: %s", lane->writer->recipe.table->table.keyspace,
                   lane->writer->recipe.table->table.name, lane->halt.text);
}

dv_lane *dv_cql_open_lane(dv_writer *writer, size_t index, dv_error *err)
{
    (void)index;
    const dv_cql_writer *own = (const dv_cql_writer *)writer;
    dv_cql_pool *pool = dv_cql_session_pool(own->session, err);
    if (!pool)
        return NULL;
    lane *lane = g_new0(struct lane, 1);
    lane->writer = lane->window.writer = own;
    lane->pool = pool;
    lane->pace = dv_cql_pace_start(own->max_requests);
    lane->spans = g_array_new(FALSE, FALSE, sizeof(dv_cql_span));
    lane->mixes = own->mixes;
    lane->bin_count = MIN(own->recipe.table->placement.set_count, MOST_BINS);
    lane->bins = g_new0(bin, lane->bin_count);
    lane->idle = g_ptr_array_new_with_free_func(free_flight);
    return (dv_lane *)lane;
}

void dv_cql_close_lane(dv_lane *handle)
{
    lane *lane = (struct lane *)handle;
    dv_cql_pool_free(lane->pool);
    for (size_t i = 0; i < lane->bin_count; i++)
        dv_cql_parcel_clear(&lane->bins[i].parcel);
    g_free(lane->bins);
    dv_cql_parcel_clear(&lane->parcel);
    dv_buffer_clear(&lane->window.order);
    dv_buffer_clear(&lane->write_times);
    dv_buffer_clear(&lane->key);
    dv_arena_clear(&lane->scratch);
    g_array_unref(lane->spans);
    g_ptr_array_unref(lane->idle);
    g_free(lane);
}
