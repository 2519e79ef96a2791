/* The sources of a load, in a fixed order: located, opened, decompressed and, for text, decoded
 * to UTF-8 with no BOM. One thread uses it at a time. */
#pragma once

#include "config/settings.h"
#include "core/notes.h"
#include "io/output/manifest.h"
#include "io/stream.h"

typedef struct dv_input dv_input;

typedef struct dv_source {
    const char *name;  /* For people and progress: absolute, with its member and no secret. */
    const char *label; /* Its last part, less any compression suffix. */
    /* A manifest lists it, so an empty row is a row of nulls. */
    bool listed;
    bool is_table;      /* Or a collection: its values are a store's, not a file's. */
    const char *format; /* The connector that its manifest names, or NULL. */
    /* Names and values in turn, from name=value directories. A null value is NULL. */
    const char *const *partition;
    size_t partition_count; /* Of pairs. */
    /* What dv_input_read decodes; NULL for UTF-8 and for bytes. Set by dv_input_decode. */
    const char *encoding;
    dv_slice bom;  /* As it was in the source. */
    bool replaced; /* By dv_input_replace. */
} dv_source;

/* A file that has been located, before it is opened. */
typedef struct dv_located {
    const char *name; /* As in dv_input_files; lives as long as the input. */
    int64_t size;     /* As stored. Negative where unknown. */
    int64_t modified; /* Microseconds since 1970; 0 where unknown. */
    bool is_pipe;     /* Or standard input. */
    const struct dv_file *file;
} dv_located;

/* Clears *keep to leave the file out. */
typedef bool (*dv_file_predicate)(const dv_located *file, void *data, bool *keep, dv_error *err);

/* `connector.*`: the options that every format shares. */
extern const dv_section dv_input_section;
/* `s3.*`, which DSBulk jobs may have. */
extern const dv_section dv_s3_section;

/* Locates the sources. `settings` is the view at "connector" or "connector.NAME". In a directory
 * or archive, files end with one of `suffixes` (NULL-ended) unless a pattern is given. There
 * may be none: in an empty export, where all are younger than minAge, or with `may_be_empty`. */
dv_input *dv_input_open(const dv_settings *settings, const char *const *suffixes, bool may_be_empty,
                        dv_notes *notes, dv_error *err);
/* Accepts NULL. */
void dv_input_close(dv_input *input);

/* What was asked for, made absolute and free of secrets: part of a job's identity. */
const char *dv_input_identity(const dv_input *input);
/* The files that were located, NULL-ended. An archive is one. */
const char *const *dv_input_files(const dv_input *input);
/* How many files, and members of archives so far, were not picked or were too young. */
uint64_t dv_input_passed_over(const dv_input *input);
/* Before the first source: offers each file in order, and stops at the first failure. */
bool dv_input_keep_files(dv_input *input, dv_file_predicate predicate, void *data, dv_error *err);
/* Passes over the members of archives for whose names `leaves` is true. */
void dv_input_leave_members(dv_input *input, bool (*leaves)(const char *name, dv_notes *notes));
/* Within a predicate: reads the whole file, for the checksum of its stored bytes. */
bool dv_located_checksum(const dv_located *file, dv_checksum *checksum, dv_error *err);
/* The stored bytes of all the files; negative where unknown. */
int64_t dv_input_size(const dv_input *input);
/* The share of the stored bytes that has been read; negative where unknown. */
double dv_input_progress(const dv_input *input);

/* Opens the next source, leaving what is unread of the last. Sets *source to NULL after the last.
 * The source is valid until the next call. */
bool dv_input_next(dv_input *input, const dv_source **source, dv_error *err);
/* Which of dv_input_files the source is, or is in. */
size_t dv_input_file_index(const dv_input *input);
/* Before any read: the first bytes of the source, decompressed only, without consuming them. */
dv_slice dv_input_peek(const dv_input *input);
/* Before any read: decodes the source from `encoding`, or from what its BOM says. A byte that is
 * invalid comes out as invalid UTF-8 that dv_input_restore turns back. */
bool dv_input_decode(dv_input *input, const char *encoding, dv_error *err);
/* Returns how many bytes it read; 0 at the end of the source, once its checksums have passed;
 * DV_READ_IDLE when a pipe has had nothing for some 100 ms; or DV_READ_FAILED, with an error that
 * names the source and says whether what it gave is sound. */
ssize_t dv_input_read(dv_input *input, char *into, size_t room, dv_error *err);

/* A source that can be read at any offset. */
typedef struct dv_whole {
    int fd;            /* The caller's to close; negative for a remote file, */
    dv_stream *stream; /* which this reads instead. */
    int64_t size;
    _Atomic int64_t *progress; /* Where not NULL, the caller sets it to the bytes that are done. */
} dv_whole;

/* Before any read. A source that cannot seek is first copied to an unlinked file in `directory`. */
bool dv_input_whole(dv_input *input, const char *directory, dv_whole *whole, dv_error *err);
/* Takes a stream that is read in place of the source, and closed before it. */
void dv_input_replace(dv_input *input, dv_stream *stream);
/* What connectors keep from one source to the next, until the input is closed. */
GData **dv_input_belongings(dv_input *input);

typedef enum dv_soundness {
    DV_NOT_IN_QUESTION, /* It is sound, or has nothing to be checked against. */
    DV_UNCHECKED,
    DV_UNREADABLE,
} dv_soundness;

/* Once reading is given up. A checksum comes last, so damage can first show as something else:
 * this reads the open file again, to its end or to a monotonic deadline. Sets the error only for
 * DV_UNREADABLE. */
dv_soundness dv_input_check_open_file(dv_input *input, int64_t deadline, dv_error *err);

/* While on, what is read from pipes is also kept in an unlinked file in `directory`, so that it
 * can be read again. NULL turns it off; what is kept is still served first after a rewind. */
void dv_input_spool(dv_input *input, const char *directory);
/* Goes back to before the first source. Pipes must have been spooled. */
bool dv_input_rewind(dv_input *input, dv_error *err);

/* Appends decoded `text` as the bytes that it was in a source with this dv_source.encoding. */
void dv_input_restore(const char *encoding, dv_slice text, dv_buffer *out);
