/* What a file format provides. */
#pragma once

#include "codec/codec.h"
#include "core/batch.h"
#include "core/notes.h"
#include "core/table.h"
#include "io/input.h"
#include "io/output/sink.h"

/* Each connector defines these for itself, and casts. */
typedef struct dv_parser dv_parser;   /* One source's dialect and header, and its framing state. */
typedef struct dv_decoder dv_decoder; /* Immutable, and shared between threads. */
typedef struct dv_encoder dv_encoder; /* Immutable, and shared between threads. */

/* The start of a source, from which its dialect and header are settled. */
typedef struct dv_opening {
    const dv_settings *settings; /* The view at "connector.NAME". */
    const dv_source *source;
    dv_slice bytes;
    bool at_end; /* The source has no more. */
    bool final;  /* No more comes soon: settle on this if it holds the header at all. */
    /* Names that the job looks for, NULL-ended, which show a header below title lines. */
    const char *const *expected;
    dv_notes *notes;
} dv_opening;

/* Whole records at the start of some bytes. */
typedef struct dv_frame {
    size_t size;
    size_t records;
    size_t blanks; /* Empty rows and others that are passed over; they count as skipped. */
    size_t lines;  /* Line endings, where CRLF is one. */
} dv_frame;

/* What is known of fields that are a table's columns. */
typedef struct dv_typing {
    const dv_type *const *types;
    dv_codec *codec;
    /* Fields from here on are a write time and a moment of expiry in turn, and pass as they are. */
    size_t first_time;
    bool loose;         /* A value need not have its column's type. */
    bool checks_values; /* A narrower column is no reason to refuse. */
    bool only_compares; /* Nothing is converted. */
} dv_typing;

typedef struct dv_fields {
    const dv_slice *names; /* NULL where fields only have indexes. */
    size_t count;
    bool fixed;              /* Every record of the source has just these. */
    const dv_typing *typing; /* NULL for a file. */
    /* The types that a file gives its fields, some perhaps NULL; or NULL. */
    const dv_type *const *declared;
} dv_fields;

/* Whether each record is a document, with names of its own. */
static inline bool dv_fields_vary(const dv_fields *fields)
{
    return fields->names && !fields->fixed;
}

typedef enum dv_field_kind {
    DV_FIELD_NONE,  /* The slot is left unset. */
    DV_FIELD_INDEX, /* Used wherever dv_fields is fixed or has no names. */
    DV_FIELD_NAME,  /* A key; or, where no key has that name, a dotted path. */
    DV_FIELD_WHOLE, /* The record as one DV_BSON cell. */
} dv_field_kind;

typedef struct dv_field {
    dv_field_kind kind;
    size_t index;
    dv_slice name;
    bool as_json; /* It fills JSON columns only, so a format that has JSON gives it as DV_JSON. */
} dv_field;

/* Which field fills each cell of a row. No field is named twice. */
typedef struct dv_projection {
    const dv_field *fields;
    size_t width;
    /* Where set, a record with a field that is neither here nor in `ignored` is rejected at
     * DV_STAGE_MAPPING, with this as the fix. */
    const char *extra_field_fix;
    const dv_slice *ignored;
    size_t ignored_count;
} dv_projection;

/* Whether it rejects the records that have this field, given that no slot takes it. */
static inline bool dv_projection_refuses(const dv_projection *projection, dv_slice name)
{
    bool refuses = projection->extra_field_fix && dv_slice_trim(name).size > 0;
    for (size_t i = 0; refuses && i < projection->ignored_count; i++)
        refuses = !dv_slice_equal(projection->ignored[i], name);
    return refuses;
}

typedef struct dv_unfolding dv_unfolding; /* In connector/unfolding.h. */

/* What an output file has besides rows. */
typedef struct dv_envelope {
    dv_slice head, separator, tail;
} dv_envelope;

typedef struct dv_connector {
    const char *name;
    const char *const *suffixes; /* With the dot, NULL-ended; the first names output files. */
    const dv_section *section;
    bool textual; /* Its sources are decoded, and the executor rejects records not in UTF-8. */
    bool writes_documents; /* Its encoder takes whole documents, and keeps BSON's types. */
    bool untyped;          /* Every value is text, so "12" may be meant as a number. */
    bool declares_types;   /* Its files say what types their fields have. */
    /* Whether a source that starts so is surely in this format. May be NULL. */
    bool (*recognises)(dv_slice start);
    /* For a format that is stored by column, else NULL: has the input give the open source as a
     * sequence of records, which is what the functions below then see. */
    bool (*unfold)(const dv_unfolding *unfolding, dv_error *err);

    /* Sets *parser, and `preamble` to the title, header or bracket before the first record. Leaves
     * *parser NULL to ask for more bytes, which it never does at the end. */
    bool (*begin)(const dv_opening *opening, dv_parser **parser, dv_frame *preamble, dv_error *err);
    /* Cuts at most `limit` records, on the reading thread. The next call's bytes start where this
     * frame ends. A size of 0 asks for more bytes; at the end, all that is left must be taken.
     * Where the bytes are cut must not change the records. Fails where no next record can be
     * found, having first returned the records before that place. */
    bool (*frame)(dv_parser *parser, dv_slice bytes, bool at_end, size_t limit, dv_frame *frame,
                  dv_error *err);
    /* The header's names, or those that the framed `bytes` use, in order of first use. Like
     * `decoder` and `envelope`, it uses only what `begin` settled, so any thread may call it. */
    dv_fields (*fields)(const dv_parser *parser, dv_slice bytes, dv_arena *arena);
    /* Lives in the arena, and borrows both arguments. */
    const dv_decoder *(*decoder)(const dv_parser *parser, const dv_projection *projection,
                                 dv_arena *arena);
    /* Fills the records and every cell of a batch that is shaped for its frame. An absent field
     * is DV_UNSET; a malformed record is rejected. */
    void (*decode)(const dv_decoder *decoder, dv_batch *batch);
    /* What makes records of this source a valid file again, for reject files. */
    dv_envelope (*envelope)(const dv_parser *parser);
    void (*free_parser)(dv_parser *parser);

    /* `settings` is the view at "connector.NAME". Columns give the names and types of fields. */
    dv_encoder *(*new_encoder)(const dv_settings *settings, dv_codec *codec,
                               const dv_column *columns, size_t count, dv_envelope *envelope,
                               dv_error *err);
    /* Appends every row, each after the envelope's separator, and sets each record to its bytes in
     * `out`, less that separator. A row that cannot be written is rejected, and takes no bytes. */
    void (*encode)(const dv_encoder *encoder, dv_batch *batch, dv_buffer *out);
    /* The reverse of `unfold`: a sink that takes the encoded rows of one file, and writes that
     * file to `file`, which it borrows. */
    dv_sink *(*fold)(const dv_encoder *encoder, dv_sink *file);
    void (*free_encoder)(dv_encoder *encoder);
} dv_connector;
