#include "job/registry.h"

#include "build_config.h"
#include "connector/bson/bson.h"
#include "connector/columnar/columnar.h"
#include "connector/csv/csv.h"
#include "connector/json/json.h"
#include "executor/state.h"
#include "executor/unload/losses.h"
#include "io/output/options.h"
#include "job/commands.h"
#include "job/copy/ends.h"
#include "job/dse.h"
#include "job/endpoints.h"
#include "job/lindorm/lindorm.h"
#include "job/load/bucket.h"
#include "job/part.h"
#include "mapping/mapping.h"
#include "report/report.h"
#include "report/results.h"
#include "report/watch.h"
#include "store/cassandra/bulkload/options.h"
#include "store/cassandra/cassandra.h"
#include "store/cassandra/options.h"
#include "store/maxcompute/maxcompute.h"
#include "store/mongodb/mongodb.h"
#include "store/mysql/mysql.h"
#include "store/postgres/postgres.h"
#include "store/scalardb/scalardb.h"
#include "store/sqlite/sqlite.h"

/* The first is taken where nothing says otherwise. */
const dv_connector *const dv_connectors[] = {
    &dv_csv_connector,     &dv_json_connector, &dv_bson_connector,
    &dv_parquet_connector, &dv_orc_connector,  NULL,
};

const dv_store_driver *const dv_stores[] = {
    &dv_sqlite_store,
#ifdef WITH_CASSANDRA
    &dv_cassandra_store,
#endif
#ifdef WITH_POSTGRES
    &dv_postgres_store,
#endif
#ifdef WITH_MYSQL
    &dv_mysql_store,
#endif
#ifdef WITH_MONGODB
    &dv_mongodb_store,
#endif
#ifdef WITH_MAXCOMPUTE
    &dv_maxcompute_store,
#endif
    &dv_scalardb_store,   NULL,
};

const dv_store_driver *const *const dv_scalardb_backends = dv_stores;

const char *dv_optional_store_title(const char *scheme)
{
    static const char *const stores[][2] = {
        {"cassandra", "Cassandra"}, {"postgresql", "PostgreSQL"}, {"postgres", "PostgreSQL"},
        {"mysql", "MySQL"},         {"mariadb", "MySQL"},         {"mongodb", "MongoDB"},
        {"mongodb+srv", "MongoDB"}, {"maxcompute", "MaxCompute"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(stores); i++)
        if (g_strcmp0(scheme, stores[i][0]) == 0)
            return stores[i][1];
    return NULL;
}

static void add(GPtrArray *all, const dv_section *const *sections)
{
    for (; sections && *sections; sections++)
        g_ptr_array_add(all, (dv_section *)*sections);
}

#define ADD(all, ...) add(all, (const dv_section *const[]){__VA_ARGS__, NULL})

GPtrArray *dv_all_sections(void)
{
    GPtrArray *all = g_ptr_array_new();
    ADD(all, &dv_state_section, &dv_load_job_section, &dv_timeout_section);
    ADD(all, &dv_format_section, &dv_input_section, &dv_output_section);
    for (const dv_connector *const *connector = dv_connectors; *connector; connector++)
        ADD(all, (*connector)->section);
    ADD(all, &dv_s3_section);
    ADD(all, &dv_table_section, &dv_mapping_section, &dv_load_schema_section);
    ADD(all, &dv_bucket_section, &dv_part_section);
    ADD(all, &dv_expressions_section);
    ADD(all, &dv_codec_section, &dv_codec_columns_section);
    ADD(all, &dv_engine_section, &dv_executor_section, &dv_unload_section);
    ADD(all, &dv_log_section, &dv_load_log_section, &dv_results_section, &dv_monitoring_section);
    ADD(all, &dv_store_section);
    for (const dv_store_driver *const *driver = dv_stores; *driver; driver++)
        add(all, (*driver)->sections);
#ifndef WITH_CASSANDRA
    /* A job can choose Cassandra by these alone, and must be read to be told that it is absent. */
    ADD(all, &dv_cql_driver_section, &dv_cql_batch_section, &dv_cql_schema_section);
    ADD(all, &dv_cql_stats_section, &dv_cql_store_section, &dv_sst_section);
#endif
    ADD(all, &dv_continuous_paging_section, &dv_graph_section);
    ADD(all, &dv_copy_section, &dv_target_section);
    ADD(all, &dv_lindorm_section);
    return all;
}
