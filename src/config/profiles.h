/* The files of conf/profiles, which are compiled in. */
#pragma once

typedef struct dv_profile {
    const char *name; /* NULL ends the table. */
    const char *text;
} dv_profile;

extern const dv_profile dv_profiles[];
