#include "store/cassandra/read/census.h"

#include "codec/codec.h"
#include "core/text.h"
#include "store/cassandra/value/value.h"

typedef struct printer {
    const dv_cql_census *census;
    GString *lines;
    dv_codec *codec;
    dv_arena arena;
} printer;

bool dv_cql_counts_by(const dv_settings *settings, const char *mode)
{
    return g_strv_contains(dv_setting_list(settings, "stats.modes"), mode);
}

static void end_line(const printer *printer, uint64_t rows)
{
    uint64_t total = printer->census->total;
    g_string_append_printf(printer->lines, " %" G_GUINT64_FORMAT, rows);
    if (total == 0) {
        g_string_append(printer->lines, " NaN\n");
        return;
    }
    unsigned hundredths = (unsigned)(((unsigned __int128)rows * 20000 / total + 1) / 2);
    g_string_append_printf(printer->lines, " %u.%02u\n", hundredths / 100, hundredths % 100);
}

static void print_total(printer *printer)
{
    g_string_append_printf(printer->lines, "%" G_GUINT64_FORMAT "\n", printer->census->total);
}

typedef struct host {
    const char *name;
    uint64_t rows;
} host;

static int compare_hosts(const void *a, const void *b)
{
    return strcmp(((const host *)a)->name, ((const host *)b)->name);
}

static void print_hosts(printer *printer)
{
    const dv_cql_scan *scan = printer->census->scan;
    const dv_cql_ring *ring = &scan->session->ring;
    host *hosts = dv_arena_new(&printer->arena, host, ring->node_count);
    for (size_t i = 0; i < ring->node_count; i++) {
        const dv_cql_endpoint *endpoint = &ring->nodes[i].endpoint;
        const char *name = g_hostname_is_ip_address(endpoint->host) ? "" : endpoint->host;
        dv_cql_endpoint bare = dv_cql_endpoint_at(dv_cql_endpoint_address(endpoint),
                                                  dv_cql_endpoint_port(endpoint), &printer->arena);
        hosts[i].name = dv_arena_printf(&printer->arena, "%s/%s%s%s", name, bare.label,
                                        endpoint->server_name ? ":" : "",
                                        endpoint->server_name ? endpoint->server_name : "");
    }
    for (size_t range = 0; range < ring->mark_count; range++) {
        const dv_cql_replicas *replicas = scan->table->placement.of_range[range];
        for (size_t i = 0; i < replicas->count; i++)
            hosts[replicas->nodes[i]].rows += printer->census->of_range[range];
    }
    qsort(hosts, ring->node_count, sizeof *hosts, compare_hosts);
    for (size_t i = 0; i < ring->node_count; i++) {
        g_string_append(printer->lines, hosts[i].name);
        end_line(printer, hosts[i].rows);
    }
}

static void print_ranges(printer *printer)
{
    const dv_cql_ring *ring = &printer->census->scan->session->ring;
    for (size_t i = 0; i < ring->mark_count; i++) {
        size_t range = (i + 1) % ring->mark_count;
        char start[DV_CQL_TOKEN_TEXT], end[DV_CQL_TOKEN_TEXT];
        g_string_append_printf(printer->lines, "%s %s",
                               dv_cql_token_text(ring->marks[i].token, start),
                               dv_cql_token_text(ring->marks[range].token, end));
        end_line(printer, printer->census->of_range[range]);
    }
}

static void put_scalar(printer *printer, const dv_type *type, const dv_cell *cell, GString *out)
{
    const dv_formatter *formatter = dv_codec_formatter(printer->codec, "", type, DV_SYNTAX_FIELD);
    bool quoted = cell->tag == DV_TEXT || cell->tag == DV_INET ||
                  (cell->tag >= DV_DATE && cell->tag <= DV_TIMESTAMP);
    dv_buffer text = {0};
    dv_error ignored;
    if (!formatter->format(formatter, cell, &text, &ignored))
        g_string_append_c(out, '?');
    else if (quoted)
        g_string_append(out, dv_cql_string(dv_buffer_slice(&text), &printer->arena));
    else
        g_string_append_len(out, text.data, (gssize)text.size);
    dv_buffer_clear(&text);
}

static void put_literal(printer *printer, const dv_type *type, const dv_cell *cell, GString *out)
{
    if (dv_cell_is_absent(cell)) {
        g_string_append(out, "NULL");
    } else if (cell->tag == DV_BOOL) {
        g_string_append(out, cell->integer ? "true" : "false");
    } else if (cell->tag == DV_BLOB) {
        g_string_append(out, "0x");
        for (size_t i = 0; i < cell->size; i++)
            g_string_append_printf(out, "%02x", (unsigned char)cell->bytes[i]);
    } else if (!dv_type_is_nested(type)) {
        put_scalar(printer, type, cell, out);
    } else {
        bool ordered = type->kind == DV_KIND_LIST || type->kind == DV_KIND_VECTOR;
        const char *brackets = ordered ? "[]" : type->kind == DV_KIND_TUPLE ? "()" : "{}";
        g_string_append_c(out, brackets[0]);
        for (size_t i = 0; i < cell->size; i++) {
            if (i > 0)
                g_string_append_c(out, cell->tag == DV_PAIRS && i % 2 ? ':' : ',');
            if (type->part_names)
                g_string_append_printf(out, "%s:", type->part_names[i]);
            put_literal(printer, type->parts[i % type->part_count], &cell->items[i], out);
        }
        g_string_append_c(out, brackets[1]);
    }
}

static void print_partitions(printer *printer)
{
    const dv_cql_table *table = printer->census->scan->table;
    const GArray *largest = printer->census->largest;
    for (size_t i = 0; i < largest->len; i++) {
        const dv_cql_partition *partition = &g_array_index(largest, dv_cql_partition, i);
        dv_wire key = {0};
        key.rest.data = g_bytes_get_data(partition->key, &key.rest.size);
        g_autoptr(GString) text = g_string_new(NULL);
        for (size_t part = 0; part < table->partition_key_count; part++) {
            const dv_type *type = table->table.columns[part].type;
            dv_cell cell;
            if (!dv_cql_decode(&(dv_cql_decoder){.arena = &printer->arena}, type,
                               dv_wire_bytes(&key), &cell))
                cell.tag = DV_NULL;
            g_string_append(text, part ? "|" : "");
            put_literal(printer, type, &cell, text);
        }
        g_autofree char *shown = dv_printable((dv_slice){text->str, text->len}, false);
        g_string_append(printer->lines, g_strdelimit(shown, " ", '_'));
        end_line(printer, partition->rows);
    }
}

bool dv_cql_print_census(const dv_cql_census *census, GString *lines, dv_error *err)
{
    static const struct {
        const char *mode, *heading;
        void (*print)(printer *printer);
    } sections[] = {
        {"global", "Total rows:\n", print_total},
        {"hosts", "Total rows per node:\n", print_hosts},
        {"ranges", "Total rows per token range:\n", print_ranges},
        {"partitions", "Total rows per partition:\n", print_partitions},
    };
    const dv_settings *settings = census->scan->session->settings;
    printer printer = {.census = census, .lines = lines, .codec = dv_codec_new(settings, err)};
    if (!printer.codec)
        return false;
    size_t wanted = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        wanted += dv_cql_counts_by(settings, sections[i].mode);
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        if (!dv_cql_counts_by(settings, sections[i].mode))
            continue;
        g_string_append(lines, wanted > 1 ? sections[i].heading : "");
        sections[i].print(&printer);
    }
    dv_codec_free(printer.codec);
    dv_arena_clear(&printer.arena);
    return true;
}
