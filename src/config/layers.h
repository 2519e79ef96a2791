/* A job's configuration as it was written: profile, files and command line. It owns every
 * dv_settings that is made from it. */
#pragma once

#include <pthread.h>

#include "config/catalog.h"
#include "config/files.h"
#include "config/settings.h"

enum {
    DV_LAYER_DEFAULT,
    DV_LAYER_PROFILE,
    DV_LAYER_FIRST_FILE,
    DV_LAYER_STEP = 1 << 24,
    DV_LAYER_COMMAND_LINE,
};

#define DV_MAX_FINDINGS 100

/* Messages, each kept once. */
typedef struct dv_findings {
    GPtrArray *problems; /* A job with any must not run. */
    GPtrArray *warnings;
    GPtrArray *absent_includes;
    GPtrArray *stand_ins; /* The variables and secret files that were not at hand. */
} dv_findings;

typedef struct dv_layers {
    dv_catalog *catalog;
    dv_pool pool;
    dv_files files;
    dv_findings findings;
    bool stand_in_for_missing; /* An unset variable or absent secret file is no problem. */
    bool may_prompt;

    dv_value *written;   /* The profile and files. May be NULL. */
    dv_value *arguments; /* The command line. */
    int file_count;
    bool has_job_file;   /* The user named one; application.conf does not count. */
    GHashTable *secrets; /* A set of texts. */
    GHashTable *fetched; /* What each secret file and prompt gave, so that it is asked once. */
    GHashTable *recipes; /* For each secret that was fetched, the object that says how. */
    GPtrArray *views;
    pthread_mutex_t lock; /* Over the pool and views, once threads read settings. */
} dv_layers;

/* What varies between the settings that are made from the same layers. */
typedef struct dv_occasion {
    dv_value *step;     /* An object that overlays the root, or NULL. */
    bool outside_steps; /* A setting that the root refers to may be left to the steps. */
    const char *run_id, *run_date;
    bool *uses_run;       /* Set where either of those was asked for. May be NULL. */
    const char *job_name; /* Replaces job.name. */
} dv_occasion;

/* Takes the array of dv_section. */
dv_layers *dv_layers_new(GPtrArray *sections);
void dv_layers_free(dv_layers *layers);

/* Each is stronger than those added before. */
bool dv_layers_add_file(dv_layers *layers, const char *path, dv_error *err);
bool dv_layers_add_text(dv_layers *layers, const char *name, const char *text, dv_error *err);
/* Puts the profile under the rest: the one that `profile` names, else `fallback`, else none. */
bool dv_layers_add_profile(dv_layers *layers, const char *fallback, dv_error *err);

/* The value at a path of the root, with its objects unresolved; NULL in *found if there is none. */
bool dv_layers_outline(dv_layers *layers, const char *path, dv_value **found, dv_error *err);
/* Fails where the layers cannot be resolved. A bad setting is left out and added to the findings.
 */
const dv_settings *dv_layers_settings(dv_layers *layers, const dv_occasion *occasion,
                                      dv_error *err);
/* Fails with every problem that was found, if there is any. */
bool dv_layers_are_sound(const dv_layers *layers, dv_error *err);

/* Adds a copy, unless it is there already or there are very many. */
void dv_add_finding(GPtrArray *findings, const char *text);
/* The same, with the place and its line as dv_fail_at gives them. */
void dv_add_finding_at(GPtrArray *findings, dv_origin origin, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* `profile` and `runner.*`. */
extern const dv_section dv_profile_section;
