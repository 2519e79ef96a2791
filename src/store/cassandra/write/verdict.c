#include "store/cassandra/write/verdict.h"

static dv_cql_verdict judge_condition(const dv_cql_writer *writer, const dv_cql_request *request,
                                      dv_arena *scratch)
{
    dv_cql_rows rows;
    dv_slice applied = {0};
    if (dv_cql_read_rows(dv_buffer_slice(&request->reply), scratch, &rows) && rows.count > 0)
        applied = dv_wire_bytes(&rows.values);
    if (applied.size != 1)
        return (dv_cql_verdict){.outcome = DV_ROW_UNKNOWN,
                                .cause = "Cassandra did not say whether the condition held"};
    if (applied.data[0])
        return (dv_cql_verdict){.outcome = DV_ROW_DONE};
    if (writer->mode == DV_INSERT)
        return (dv_cql_verdict){.outcome = DV_ROW_REFUSED,
                                .cause = "a row with this key exists; see schema.mode"};
    return (dv_cql_verdict){.outcome =
                                writer->mode == DV_UPSERT ? DV_ROW_NOT_APPLIED : DV_ROW_SKIPPED,
                            .cause = "the write's condition did not hold"};
}

/* Made before anything is written. An error that we do not know may have come afterwards. */
static bool is_lasting_refusal(dv_cql_status status)
{
    return status == DV_CQL_STALE || status == DV_CQL_PROTOCOL_ERROR ||
           status == DV_CQL_BAD_CREDENTIALS ||
           (status >= DV_CQL_SYNTAX_ERROR && status <= DV_CQL_UNPREPARED);
}

/* The server's words about a timeout or a missing replica quote no values. */
dv_cql_verdict dv_cql_judge(const dv_cql_writer *writer, const dv_cql_request *request,
                            dv_arena *scratch)
{
    const char *message = request->message;
    switch (request->status) {
    case DV_CQL_OK:
        return writer->recipe.effects.conditional ? judge_condition(writer, request, scratch)
                                                  : (dv_cql_verdict){.outcome = DV_ROW_DONE};
    case DV_CQL_INVALID:
    case DV_CQL_FUNCTION_FAILURE:
        return (dv_cql_verdict){
            .outcome = DV_ROW_REFUSED, .cause = "Cassandra refused the row", .detail = message};
    case DV_CQL_UNSENT:
        return (dv_cql_verdict){.outcome = DV_ROW_RETRY, .cause = message, .unreachable = true};
    case DV_CQL_UNAVAILABLE:
    case DV_CQL_BOOTSTRAPPING:
    case DV_CQL_UNPREPARED:
        return (dv_cql_verdict){.outcome = DV_ROW_RETRY, .cause = message};
    case DV_CQL_OVERLOADED:
        /* Only the limit on hints is met after a replica may have written. */
        return (dv_cql_verdict){.outcome = strstr(message, "hints") ? DV_ROW_UNKNOWN : DV_ROW_RETRY,
                                .cause = "Cassandra is overloaded",
                                .detail = message,
                                .overloaded = true};
    case DV_CQL_LOST:
        return (dv_cql_verdict){.outcome = DV_ROW_UNKNOWN, .cause = message};
    case DV_CQL_WRITE_TIMEOUT:
    case DV_CQL_READ_TIMEOUT:
    case DV_CQL_CAS_UNKNOWN:
        return (dv_cql_verdict){.outcome = DV_ROW_UNKNOWN,
                                .cause = "Cassandra timed out waiting for its replicas",
                                .detail = message,
                                .overloaded = true};
    default:
        if (is_lasting_refusal(request->status))
            return (dv_cql_verdict){.outcome = DV_ROW_RETRY, .cause = message, .fatal = true};
        return (dv_cql_verdict){.outcome = DV_ROW_UNKNOWN,
                                .cause = "Cassandra failed to write; its log says why",
                                .detail = message};
    }
}
