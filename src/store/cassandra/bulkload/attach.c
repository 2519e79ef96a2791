#include "store/cassandra/bulkload/attach.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/stop.h"
#include "store/cassandra/bulkload/secrets.h"
#include "store/cassandra/bulkload/witness.h"

/* The script of nodetool splits its arguments at these, or takes them for a pattern. */
#define MISREAD_BY_NODETOOL " \t\n*?[\\"

enum {
    POLL_MICROSECONDS = 5000
};

static const char *program_setting(dv_sst_attach attach)
{
    return attach == DV_SST_IMPORT ? "store.bulkload.nodetool" : "store.bulkload.sstableloader";
}

/* Only an address of this machine can be bound. Nothing is sent. */
static bool is_on_this_machine(dv_cql_endpoint node)
{
    int fd = socket(node.address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    node.address.v4.sin_port = 0;
    bool local = fd >= 0 && bind(fd, &node.address.any, sizeof node.address) == 0;
    if (fd >= 0)
        close(fd);
    return local;
}

static const char *why_not_import(const dv_cql_session *session, const dv_sst_layout *layout)
{
    if (layout->properties.has_views)
        return "it would leave the table's materialized views stale";
    if (session->ring.node_count > 1)
        return "it gives the files to one node, and the cluster has more";
    if (!dv_setting_given(session->settings, program_setting(DV_SST_IMPORT)) &&
        !is_on_this_machine(session->ring.nodes[0].endpoint))
        return "the node is on another machine, and store.bulkload.nodetool is not set to reach it";
    g_autofree char *directory =
        g_canonicalize_filename(dv_setting_text(session->settings, "store.bulkload.dir"), NULL);
    if (strpbrk(directory, MISREAD_BY_NODETOOL))
        return "it misreads the space, wildcard or backslash in the path of store.bulkload.dir";
    return NULL;
}

bool dv_sst_choose_attach(const dv_cql_session *session, const dv_sst_layout *layout,
                          dv_sst_attach *attach, dv_error *err)
{
    const dv_settings *settings = session->settings;
    *attach = (dv_sst_attach)dv_setting_choice(settings, "store.bulkload.attach");
    if (*attach == DV_SST_KEEP || session->ring.node_count == 0) {
        if (layout->properties.has_views)
            dv_note(session->notes, DV_WARNING,
                    "The table has materialized views. Attach the files with sstableloader, since "
                    "nodetool import would leave those stale.");
        *attach = DV_SST_KEEP;
        return true;
    }
    if (session->contact.is_cloud)
        return dv_fail(err, "the nodes behind a secure connect bundle take no files; set "
                            "store.writeMode = api, or store.bulkload.attach = none");
    const char *obstacle = why_not_import(session, layout);
    if (*attach == DV_SST_ATTACH_AUTO)
        *attach = obstacle ? DV_SST_STREAM : DV_SST_IMPORT;
    if (*attach == DV_SST_IMPORT && obstacle)
        return dv_fail(err,
                       "nodetool import cannot be used: %s; set store.bulkload.attach = stream",
                       obstacle);
    if (*attach == DV_SST_STREAM && !dv_sst_check_secrets(session, err))
        return false;
    const char *program = *dv_setting_list(settings, program_setting(*attach));
    g_autofree char *found = program ? g_find_program_in_path(program) : NULL;
    return found ||
           dv_fail(err, "cannot find the program %s; set %s, or store.bulkload.attach = none",
                   program ? program : "\"\"", program_setting(*attach));
}

static GStrv command_for(const dv_cql_session *session, const dv_table *table, dv_sst_attach attach,
                         const dv_sst_fileset *set)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_addv(words,
                        (const char **)dv_setting_list(session->settings, program_setting(attach)));
    if (attach == DV_SST_IMPORT) {
        /* The files stay as and where they are, so that a killed run can import them again. The one
         * node has every token. */
        g_strv_builder_add_many(words, "import", "--copy-data", "--keep-level", "--keep-repaired",
                                "--no-tokens", "--", table->keyspace, table->name, NULL);
    } else {
        const dv_cql_endpoint *node = &session->ring.nodes[0].endpoint;
        char address[INET6_ADDRSTRLEN];
        inet_ntop(node->address.any.sa_family, dv_cql_endpoint_address(node).data, address,
                  sizeof address);
        g_autofree char *place = g_strdup_printf(strchr(address, ':') ? "[%s]:%u" : "%s:%u",
                                                 address, dv_cql_endpoint_port(node));
        g_strv_builder_add_many(words, "--no-progress", "--nodes", place, NULL);
    }
    g_strv_builder_add(words, set->directory);
    return g_strv_builder_end(words);
}

static bool wait_for(GPid child, int *status, dv_error *err)
{
    pid_t ended;
    while ((ended = waitpid(child, status, WNOHANG)) == 0) {
        if (!dv_pause(POLL_MICROSECONDS, err)) {
            kill(child, SIGTERM);
            return false;
        }
    }
    return ended == child || dv_fail_errno(err, "cannot wait for the hand-over");
}

/* Its words may quote rows, so they go to a file and not to the log. */
static bool run(char **command, char **environment, int input, const char *output, dv_error *err)
{
    int fd = open(output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), status;
    if (fd < 0)
        return dv_fail_errno(err, "cannot write %s", output);
    GPid child;
    g_autoptr(GError) failure = NULL;
    GSpawnFlags flags = G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD;
    bool started = g_spawn_async_with_fds(NULL, command, environment, flags, NULL, NULL, &child,
                                          input, fd, fd, &failure);
    close(fd);
    if (started && !wait_for(child, &status, err))
        return false;
    if (started && g_spawn_check_wait_status(status, &failure))
        return true;
    /* Ctrl-C reaches it too. */
    return dv_keep_going(err) &&
           dv_fail(err, "%s failed (%s); its output is in %s", *command, failure->message, output);
}

static bool run_program(const dv_cql_session *session, dv_sst_attach attach, char **command,
                        const char *output, dv_error *err)
{
    g_auto(GStrv) environment = g_get_environ();
    /* nodetool is over before an optimising compiler would pay. */
    if (attach == DV_SST_IMPORT)
        environment = g_environ_setenv(environment, "JVM_OPTS", "-XX:TieredStopAtLevel=1", FALSE);
    dv_sst_secrets secrets = {.input = -1};
    bool ok =
        (attach == DV_SST_IMPORT || dv_sst_pass_secrets(session, &secrets, &environment, err)) &&
        run(command, environment, secrets.input, output, err);
    dv_sst_clear_secrets(&secrets);
    if (!ok && attach == DV_SST_IMPORT && err->fault == DV_FATAL)
        return dv_fail(err,
                       "%s. The node's user must be able to read and write store.bulkload.dir, "
                       "which store.bulkload.attach = stream does not need",
                       err->text);
    /* sstableloader ends well after it has passed over a file that it cannot read. */
    g_autofree char *words = NULL;
    return ok &&
           (!g_file_get_contents(output, &words, NULL, NULL) || !strstr(words, "Skipping file ") ||
            dv_fail(err, "%s skipped a file; its output is in %s", *command, output));
}

/* Counts the files by what is found, or with no `counts` looks before the hand-over. */
static bool look(dv_cql_session *session, const dv_sst_layout *layout, const dv_sst_fileset *set,
                 size_t *counts, dv_error *err)
{
    g_autoptr(GArray) numbers = dv_sst_numbers(set, err);
    if (!numbers)
        return false;
    for (size_t i = 0; i < numbers->len; i++) {
        g_autofree char *path = dv_sst_witness_path(set, g_array_index(numbers, uint64_t, i));
        dv_sst_finding finding;
        if (counts ? !dv_sst_look_after(session, layout, path, &finding, err)
                   : !dv_sst_look_before(session, layout, path, err))
            return false;
        if (counts)
            counts[finding]++;
    }
    return numbers->len > 0 || dv_fail(err, "the files in %s are gone", set->directory);
}

bool dv_sst_attach_files(dv_cql_session *session, const dv_sst_layout *layout, dv_sst_attach attach,
                         const dv_sst_fileset *set, dv_error *err)
{
    g_auto(GStrv) command = command_for(session, &layout->table->table, attach, set);
    g_autofree char *output = g_build_filename(set->root, "attach.log", NULL);
    dv_note(session->notes, DV_INFO, "%s the files with %s",
            attach == DV_SST_IMPORT ? "Importing" : "Streaming", *command);
    size_t counts[DV_SST_FINDINGS] = {0};
    if (!look(session, layout, set, NULL, err) ||
        !run_program(session, attach, command, output, err) ||
        !look(session, layout, set, counts, err))
        return false;
    size_t lacking = counts[DV_SST_LACKING];
    size_t all = lacking + counts[DV_SST_AGREES] + counts[DV_SST_SHOWN];
    if (lacking == 0)
        return true;
    /* Either program takes all the files or says otherwise, once it has taken one. */
    if (layout->has_own_times && counts[DV_SST_SHOWN] > 0) {
        dv_note(session->notes, DV_WARNING,
                "Deletes that are later than their write times hide rows in %zu of the %zu files.",
                lacking, all);
        return true;
    }
    return dv_fail(err,
                   "%s ended well, but the table does not show the rows of %zu of the %zu files in "
                   "%s. See the node's log and %s; %s",
                   *command, lacking, all, set->directory, output,
                   layout->has_own_times
                       ? "a delete that is later than the rows' write times would hide them too"
                       : "check that it reaches this cluster");
}
