/* `davit config show` and `davit config check`, which touch no database. */
#pragma once

#include "cli/arguments.h"

/* Appends what goes to standard output, also when it fails. */
bool dv_config_command(dv_layers *layers, const dv_arguments *arguments, GString *out,
                       dv_error *err);
