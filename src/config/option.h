/* Option tables: the one source of parsing, validation, help, manuals, schema and completion. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum dv_option_type {
    DV_OPTION_TEXT,
    DV_OPTION_PATH, /* Text in which a leading ~ is expanded. */
    DV_OPTION_BOOL,
    DV_OPTION_INTEGER,
    DV_OPTION_SIZE,     /* Bytes, or a HOCON size. */
    DV_OPTION_DURATION, /* A HOCON duration. */
    DV_OPTION_CORES,    /* A positive integer, NC for N times the cores, or AUTO. */
    DV_OPTION_CHOICE,   /* One of `choices`, in any letter case. */
    DV_OPTION_LIST,     /* Of scalars; of `choices`, where there are any. */
    DV_OPTION_TEXTS,    /* One text or a list of them; read as a list. */
    DV_OPTION_MAP,      /* Of scalars; its keys are `choices`, where there are any. */
    DV_OPTION_TREE,     /* Any structure; its owner checks it. */
} dv_option_type;

typedef enum dv_option_flag {
    DV_OPTION_SECRET = 1 << 0,
    /* Changes which rows are written or what they hold, so a job cannot resume across it. */
    DV_OPTION_SHAPES_ROWS = 1 << 1,
    /* Accepted for other tools' jobs; `help` says why it has no meaning here. */
    DV_OPTION_NO_EFFECT = 1 << 2,
    /* Cannot be set again in a section that inherits this one. */
    DV_OPTION_NOT_INHERITED = 1 << 3,
} dv_option_flag;

typedef struct dv_option {
    const char *name;     /* Below the section's prefix; may have dots. NULL ends the table. */
    const char *shortcut; /* Without the dash. */
    dv_option_type type;
    unsigned flags;
    /* The default: literal for text, paths and choices, HOCON for the rest. NULL: null. */
    const char *fallback;
    const char *const *choices; /* Ends with NULL. */
    int64_t min, max;           /* Of a number. Both 0: any. max < min: no maximum. */
    /* Refuses a bad value with no database at hand. Returns NULL, or a message to be freed. */
    char *(*check)(const char *text);
    const char *help; /* Whole sentences. */
} dv_option;

#define DV_CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A table mounted at a prefix. */
typedef struct dv_section {
    /* Such as "connector.csv". "driver" is the root datastax-java-driver, and an element "*" is
     * any name that the user picks. */
    const char *prefix;
    const char *title;
    const dv_option *options;
    /* A prefix whose options can be set again here, and are looked up there when they are not. */
    const char *inherits;
    /* Paths whose options are mounted again below this prefix, where they inherit no value; but not
     * those that shape rows. A view at the prefix has the job's settings for all other paths. */
    const char *const *mirrors;
} dv_section;
