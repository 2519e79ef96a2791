#include "store/cassandra/net/connection.h"

#include "build_config.h"

enum {
    OWN_STREAM = 0,
    KEEPALIVE_SECONDS = 60,
    READ_BYTES = 256 * 1024
};

#define CHECK_PORT \
    "check the port, and whether it expects TLS (driver.advanced.ssl-engine-factory.class)"

typedef enum phase {
    CONNECTING,
    GREETING,
    READY,
} phase;

struct dv_cql_connection {
    uv_tcp_t socket;
    uv_connect_t connecting;
    uv_write_t writing;
    dv_cql_network *network;
    const dv_cql_endpoint *endpoint;
    dv_cql_tls *tls;
    dv_cql_framing framing;
    phase phase;
    dv_error failure;
    bool refused_version;

    /* Output passes through these in turn. */
    dv_buffer envelopes, framed, encrypted, in_transit;
    dv_buffer ciphertext; /* Room for reading. */

    GQueue waiting, sent;
    dv_cql_request **streams;
    int *free_streams;
    size_t free_count;
    int64_t heard_at;
    bool probing;
};

static bool has_failed(const dv_cql_connection *connection)
{
    return connection->failure.fault != DV_NO_FAULT;
}

static void fail(dv_cql_connection *connection, const char *reason)
{
    if (!has_failed(connection))
        dv_fail(&connection->failure, "%s", reason);
}

static void send_own(dv_cql_connection *connection, dv_cql_opcode opcode, dv_buffer *body)
{
    dv_cql_put_envelope(&connection->framing, OWN_STREAM, (int)opcode, dv_buffer_slice(body),
                        &connection->envelopes);
    dv_buffer_clear(body);
}

static void send_startup(dv_cql_connection *connection)
{
    dv_cql_compression compression = connection->network->access->compression;
    const char *const options[] = {
        "CQL_VERSION",    "3.0.0",
        "DRIVER_NAME",    "davit",
        "DRIVER_VERSION", PACKAGE_VERSION,
        "COMPRESSION",    compression == DV_CQL_SNAPPY ? "snappy" : "lz4"};
    size_t count = G_N_ELEMENTS(options) - (compression ? 0 : 2);
    dv_buffer body = {0};
    dv_wire_put(&body, count / 2, 2);
    for (size_t i = 0; i < count; i++)
        dv_wire_put_string(&body, dv_slice_of(options[i]));
    send_own(connection, DV_CQL_STARTUP, &body);
    /* In version 4 the answer to it is compressed already. */
    if (connection->framing.version < 5)
        dv_cql_framing_start(&connection->framing, compression);
}

/* SASL PLAIN. DataStax Enterprise wants the mechanism named first. */
static void send_credentials(dv_cql_connection *connection, bool name_mechanism)
{
    const dv_cql_access *access = connection->network->access;
    if (!access->username) {
        fail(connection, "it requires a user name and password; give -u and -p");
        return;
    }
    dv_buffer body = {0};
    size_t start = dv_wire_open(&body);
    if (name_mechanism) {
        dv_buffer_add_text(&body, "PLAIN");
    } else {
        dv_buffer_add_text(&body, access->authorization_id ? access->authorization_id : "");
        dv_buffer_add_byte(&body, '\0');
        dv_buffer_add(&body, access->username, strlen(access->username) + 1);
        dv_buffer_add_text(&body, access->password);
    }
    dv_wire_close(&body, start);
    send_own(connection, DV_CQL_AUTH_RESPONSE, &body);
}

static void take_own_error(dv_cql_connection *connection, dv_wire *wire)
{
    dv_cql_status status = (dv_cql_status)dv_wire_number(wire, 4);
    dv_slice message = dv_wire_string(wire);
    connection->refused_version = status == DV_CQL_PROTOCOL_ERROR && connection->phase != READY;
    dv_fail(&connection->failure, "%.*s%s", (int)message.size, message.data,
            status == DV_CQL_BAD_CREDENTIALS ? "; check -u and -p" : "");
}

static void take_own(dv_cql_connection *connection, const dv_cql_envelope *envelope)
{
    dv_wire wire = {.rest = envelope->body};
    dv_cql_framing *framing = &connection->framing;
    connection->probing = false;
    if (envelope->opcode == DV_CQL_ERROR) {
        take_own_error(connection, &wire);
        return;
    }
    if (connection->phase == READY)
        return;
    if (envelope->opcode == DV_CQL_AUTHENTICATE) {
        bool dse =
            dv_slice_is(dv_wire_string(&wire), "com.datastax.bdp.cassandra.auth.DseAuthenticator");
        dv_cql_framing_start(framing, connection->network->access->compression);
        send_credentials(connection, dse);
    } else if (envelope->opcode == DV_CQL_AUTH_CHALLENGE &&
               dv_slice_is(dv_wire_bytes(&wire), "PLAIN-START")) {
        send_credentials(connection, false);
    } else if (envelope->opcode == DV_CQL_READY || envelope->opcode == DV_CQL_AUTH_SUCCESS) {
        dv_cql_framing_start(framing, connection->network->access->compression);
        connection->phase = READY;
    } else {
        fail(connection, "it asks for a way of signing in other than a password");
    }
}

/* Anything else says nothing of what became of the request. */
static bool is_answer(const dv_cql_envelope *envelope)
{
    dv_wire wire = {.rest = envelope->body};
    int32_t code = (int32_t)dv_wire_number(&wire, 4);
    if (envelope->opcode == DV_CQL_ERROR)
        dv_wire_string(&wire);
    return !wire.broken && code >= 0 &&
           (envelope->opcode == DV_CQL_ERROR || envelope->opcode == DV_CQL_RESULT);
}

static void take_reply(dv_cql_connection *connection, const dv_cql_envelope *envelope)
{
    size_t stream = (size_t)envelope->stream;
    if (stream > connection->network->access->max_streams || !connection->streams[stream]) {
        fail(connection, "it answered a request that was not made");
        return;
    }
    if (!is_answer(envelope)) {
        fail(connection, "its reply is damaged");
        return;
    }
    dv_cql_request *request = g_steal_pointer(&connection->streams[stream]);
    connection->free_streams[connection->free_count++] = envelope->stream;
    g_queue_unlink(&connection->sent, &request->link);

    dv_wire wire = {.rest = envelope->body};
    request->status = DV_CQL_OK;
    if (envelope->opcode != DV_CQL_RESULT) {
        request->status = (dv_cql_status)dv_wire_number(&wire, 4);
        dv_slice message = dv_wire_string(&wire);
        g_snprintf(request->message, sizeof request->message, "%.*s", (int)message.size,
                   message.data);
    }
    request->warned = envelope->warned;
    request->reply.size = 0;
    dv_buffer_add(&request->reply, wire.rest.data, wire.rest.size);
    dv_cql_enqueue(&connection->network->ended, request);
}

static void on_room_wanted(uv_handle_t *socket, size_t suggested, uv_buf_t *room)
{
    (void)suggested;
    dv_cql_connection *connection = socket->data;
    dv_buffer *buffer = connection->tls ? &connection->ciphertext : &connection->framing.received;
    *room = uv_buf_init(dv_buffer_reserve(buffer, READ_BYTES), READ_BYTES);
}

static void on_read(uv_stream_t *socket, ssize_t size, const uv_buf_t *room)
{
    dv_cql_connection *connection = socket->data;
    if (size < 0 && connection->phase == GREETING)
        fail(connection, "it closed the connection at once; " CHECK_PORT);
    else if (size < 0)
        fail(connection, size == UV_EOF ? "it closed the connection" : uv_strerror((int)size));
    if (size <= 0 || has_failed(connection))
        return;
    connection->heard_at = connection->network->clock;
    if (connection->tls)
        dv_cql_tls_receive(connection->tls, (dv_slice){room->base, (size_t)size},
                           &connection->framing.received, &connection->failure);
    else
        connection->framing.received.size += (size_t)size;
    if (connection->phase == GREETING && !dv_cql_may_be_reply(&connection->framing))
        fail(connection, "it does not answer as Cassandra does; " CHECK_PORT);
    dv_cql_envelope envelope;
    while (!has_failed(connection) &&
           dv_cql_next_envelope(&connection->framing, &envelope, &connection->failure)) {
        if (envelope.stream == OWN_STREAM)
            take_own(connection, &envelope);
        else if (envelope.stream > 0)
            take_reply(connection, &envelope);
    }
}

static void on_connected(uv_connect_t *connecting, int status)
{
    dv_cql_connection *connection = connecting->handle->data;
    if (status == 0)
        status = uv_read_start(connecting->handle, on_room_wanted, on_read);
    if (status < 0) {
        fail(connection, uv_strerror(status));
        return;
    }
    /* A firewall that forgot an idle connection would leave its next write in doubt. */
    uv_tcp_keepalive(&connection->socket, true, KEEPALIVE_SECONDS);
    connection->phase = GREETING;
    connection->heard_at = connection->network->clock;
    send_startup(connection);
}

dv_cql_connection *dv_cql_connect(dv_cql_network *network, const dv_cql_endpoint *endpoint)
{
    const dv_cql_access *access = network->access;
    dv_cql_connection *connection = g_new0(dv_cql_connection, 1);
    connection->network = network;
    connection->endpoint = endpoint;
    connection->framing.version = access->version;
    connection->heard_at = network->clock;
    connection->streams = g_new0(dv_cql_request *, access->max_streams + 1);
    connection->free_streams = g_new(int, access->max_streams);
    for (size_t stream = access->max_streams; stream > OWN_STREAM; stream--)
        connection->free_streams[connection->free_count++] = (int)stream;
    if (access->trust)
        connection->tls = dv_cql_tls_new(access->trust, endpoint, &connection->failure);

    uv_tcp_init(&network->loop, &connection->socket);
    connection->socket.data = connection;
    uv_tcp_nodelay(&connection->socket, true);
    int status = uv_tcp_connect(&connection->connecting, &connection->socket,
                                &endpoint->address.any, on_connected);
    if (status < 0)
        fail(connection, uv_strerror(status));
    return connection;
}

static void on_closed(uv_handle_t *socket)
{
    dv_cql_connection *connection = socket->data;
    dv_cql_tls_free(connection->tls);
    dv_cql_framing_clear(&connection->framing);
    dv_buffer_clear(&connection->envelopes);
    dv_buffer_clear(&connection->framed);
    dv_buffer_clear(&connection->encrypted);
    dv_buffer_clear(&connection->in_transit);
    dv_buffer_clear(&connection->ciphertext);
    g_free((void *)connection->streams);
    g_free(connection->free_streams);
    g_free(connection);
}

static void abandon(dv_cql_connection *connection, GQueue *requests, dv_cql_status status)
{
    for (dv_cql_request *request; (request = dv_cql_dequeue(requests));) {
        request->status = status;
        g_snprintf(request->message, sizeof request->message, "no answer from %s: %s",
                   connection->endpoint->label, connection->failure.text);
        dv_cql_enqueue(&connection->network->ended, request);
    }
}

void dv_cql_disconnect(dv_cql_connection *connection)
{
    fail(connection, "the connection is no longer wanted");
    abandon(connection, &connection->sent, DV_CQL_LOST);
    abandon(connection, &connection->waiting, DV_CQL_UNSENT);
    uv_close((uv_handle_t *)&connection->socket, on_closed);
}

void dv_cql_connection_send(dv_cql_connection *connection, dv_cql_request *request)
{
    dv_cql_enqueue(&connection->waiting, request);
}

static void admit_waiting(dv_cql_connection *connection)
{
    while (connection->free_count > 0 && connection->waiting.length > 0) {
        dv_cql_request *request = dv_cql_dequeue(&connection->waiting);
        int stream = connection->free_streams[--connection->free_count];
        connection->streams[stream] = request;
        request->sent_at = connection->network->clock;
        if (connection->sent.length == 0 && !connection->probing)
            connection->heard_at = request->sent_at;
        dv_cql_enqueue(&connection->sent, request);
        dv_cql_put_envelope(&connection->framing, stream,
                            request->preparing ? DV_CQL_PREPARE : (int)request->opcode,
                            dv_buffer_slice(request->preparing ? &request->detour : &request->body),
                            &connection->envelopes);
    }
}

static void on_written(uv_write_t *writing, int status)
{
    dv_cql_connection *connection = writing->handle->data;
    connection->in_transit.size = 0;
    if (status < 0)
        fail(connection, uv_strerror(status));
}

static void transmit(dv_cql_connection *connection)
{
    dv_buffer *due = &connection->framed;
    dv_cql_frame(&connection->framing, dv_buffer_slice(&connection->envelopes), due);
    connection->envelopes.size = 0;
    if (connection->tls) {
        due = &connection->encrypted;
        if (!dv_cql_tls_send(connection->tls, &connection->framed, due, &connection->failure))
            return;
    }
    if (due->size == 0)
        return;
    dv_buffer spare = connection->in_transit;
    connection->in_transit = *due;
    *due = spare;
    uv_buf_t bytes = {.base = connection->in_transit.data, .len = connection->in_transit.size};
    int status =
        uv_write(&connection->writing, (uv_stream_t *)&connection->socket, &bytes, 1, on_written);
    if (status < 0)
        fail(connection, uv_strerror(status));
}

static void expire(dv_cql_connection *connection, int64_t waited, int64_t limit, const char *name)
{
    if (limit > 0 && waited > limit && !has_failed(connection))
        dv_fail(&connection->failure, "it did not answer within driver.%s", name);
}

static void watch(dv_cql_connection *connection)
{
    const dv_cql_access *access = connection->network->access;
    int64_t now = connection->network->clock, silence = now - connection->heard_at;
    const dv_cql_request *oldest = g_queue_peek_head(&connection->sent);
    if (connection->phase == CONNECTING) {
        expire(connection, silence, access->connect_timeout, "advanced.connection.connect-timeout");
    } else if (connection->phase == GREETING) {
        expire(connection, silence, access->handshake_timeout,
               "advanced.connection.init-query-timeout");
    } else if (oldest) {
        expire(connection, now - oldest->sent_at, access->request_timeout, "basic.request.timeout");
        if (connection->probing) {
            expire(connection, silence - access->heartbeat_interval, access->heartbeat_timeout,
                   "advanced.heartbeat.timeout");
        } else if (access->heartbeat_interval > 0 && silence > access->heartbeat_interval) {
            connection->probing = true;
            send_own(connection, DV_CQL_OPTIONS, &(dv_buffer){0});
        }
    }
}

void dv_cql_connection_tend(dv_cql_connection *connection)
{
    watch(connection);
    if (has_failed(connection) || connection->phase == CONNECTING ||
        connection->in_transit.size > 0)
        return;
    if (connection->phase == READY)
        admit_waiting(connection);
    transmit(connection);
}

bool dv_cql_connection_is_ready(const dv_cql_connection *connection)
{
    return connection->phase == READY;
}

size_t dv_cql_connection_load(const dv_cql_connection *connection)
{
    return connection->waiting.length + connection->sent.length;
}

const char *dv_cql_connection_failure(const dv_cql_connection *connection)
{
    return has_failed(connection) ? connection->failure.text : NULL;
}

bool dv_cql_connection_refused_version(const dv_cql_connection *connection)
{
    return connection->refused_version;
}
