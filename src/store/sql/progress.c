#include "store/sql/progress.h"

static GString *about_job(const char *start, const char *job)
{
    GString *sql = g_string_new(start);
    g_string_append(sql, " WHERE job = ");
    dv_sql_add_string(sql, dv_slice_of(job));
    return sql;
}

char *dv_sql_read_marks(const char *job)
{
    return g_string_free(about_job("SELECT mark, lane FROM " DV_SQL_PROGRESS_TABLE, job), FALSE);
}

char *dv_sql_delete_marks(const char *job)
{
    return g_string_free(about_job("DELETE FROM " DV_SQL_PROGRESS_TABLE, job), FALSE);
}

char *dv_sql_move_mark(const char *job, size_t lane, const char *previous, const char *mark)
{
    g_autoptr(GString) this_lane = about_job("", job);
    g_string_append_printf(this_lane, " AND lane = %zu", lane);

    GString *sql =
        g_string_new(previous ? "UPDATE " DV_SQL_PROGRESS_TABLE " SET mark = "
                              : "INSERT INTO " DV_SQL_PROGRESS_TABLE " (mark, job, lane) SELECT ");
    dv_sql_add_string(sql, dv_slice_of(mark));
    if (previous) {
        g_string_append_printf(sql, "%s AND mark = ", this_lane->str);
        dv_sql_add_string(sql, dv_slice_of(previous));
    } else {
        g_string_append(sql, ", ");
        dv_sql_add_string(sql, dv_slice_of(job));
        g_string_append_printf(sql, ", %zu WHERE NOT EXISTS (SELECT 1 FROM %s%s)", lane,
                               DV_SQL_PROGRESS_TABLE, this_lane->str);
    }
    return g_string_free(sql, FALSE);
}
