/* Everything that describes the options, made from their tables. */
#pragma once

#include "cli/arguments.h"

/* `davit help [SECTION]`, or with --format one of the generated files. */
bool dv_help(dv_layers *layers, const dv_arguments *arguments, GString *out, dv_error *err);

typedef struct dv_usage {
    const char *form; /* NULL ends a table. */
    const char *help;
} dv_usage;

extern const dv_usage dv_command_usage[], dv_switch_usage[];

/* One option, as the manuals give it. */
typedef struct dv_described {
    const char *path;
    const char *heading; /* Of its section, on the first option there; else NULL. */
    const dv_option *option;
    const char *fallback; /* As HOCON. */
    const char *expects;
} dv_described;

/* Of dv_described, in the order of the manual. The caller frees the array. */
GArray *dv_describe_options(dv_layers *layers);
/* Appends the text in lines that start with `margin`. */
void dv_append_wrapped(GString *out, const char *margin, const char *text);

void dv_write_command_manual(dv_layers *layers, GString *out);
void dv_write_settings_manual(dv_layers *layers, GString *out);
void dv_write_markdown(dv_layers *layers, GString *out);
void dv_write_template(dv_layers *layers, GString *out);
void dv_write_schema(dv_layers *layers, GString *out);
void dv_write_bash_completion(dv_layers *layers, GString *out);
void dv_write_zsh_completion(dv_layers *layers, GString *out);
