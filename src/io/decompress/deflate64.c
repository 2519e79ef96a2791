/* Raw Deflate64, for which no library is packaged. It is RFC 1951 with a window of 64 KiB, two more
 * distance codes, and 16 extra bits for the last length code. */
#include <stdint.h>

#include "io/decompress/decoder.h"

#define WINDOW_BYTES 65536
#define MAX_CODE_BITS 15
#define LITERAL_CODES 288
#define DISTANCE_CODES 32
#define LENGTH_CODES 19
#define END_OF_BLOCK 256
#define LAST_LENGTH 285

/* A canonical Huffman code: how many codes have each length, and their symbols in order. */
typedef struct code {
    uint16_t counts[MAX_CODE_BITS + 1];
    uint16_t symbols[LITERAL_CODES];
} code;

/* Input is taken a whole header or symbol at a time: one that runs out is read again later. */
typedef struct bits {
    dv_slice in;
    uint32_t held;
    unsigned count;
    bool starved;
} bits;

typedef struct inflater {
    bits bits;
    enum {
        AT_HEADER,
        IN_STORED,
        IN_CODED
    } place;
    bool last_block;
    size_t stored;           /* Bytes left in a stored block. */
    size_t length, distance; /* What is left of a match. */
    uint64_t total;
    code literals, distances;
    char window[WINDOW_BYTES];
} inflater;

static unsigned take(bits *b, unsigned count)
{
    for (; b->count < count; b->count += 8) {
        b->starved |= b->in.size == 0;
        if (b->starved)
            return 0;
        b->held |= (uint32_t)(unsigned char)b->in.data[0] << b->count;
        b->in = dv_slice_from(b->in, 1);
    }
    unsigned value = b->held & ((1U << count) - 1);
    b->held >>= count;
    b->count -= count;
    return value;
}

/* Negative where no code matches. */
static int take_symbol(bits *b, const code *c)
{
    unsigned rank = 0;
    unsigned shorter = 0;
    for (unsigned length = 1; length <= MAX_CODE_BITS; length++) {
        rank = rank * 2 + take(b, 1);
        if (rank < c->counts[length])
            return c->symbols[shorter + rank];
        rank -= c->counts[length];
        shorter += c->counts[length];
    }
    return -1;
}

/* False where there are more codes than their lengths allow. */
static bool build(code *c, const uint8_t *lengths, unsigned count)
{
    unsigned placed = 0;
    int unused = 1;
    for (unsigned length = 1; length <= MAX_CODE_BITS && unused >= 0; length++) {
        unsigned first = placed;
        for (unsigned symbol = 0; symbol < count; symbol++)
            if (lengths[symbol] == length)
                c->symbols[placed++] = (uint16_t)symbol;
        c->counts[length] = (uint16_t)(placed - first);
        unused = unused * 2 - c->counts[length];
    }
    return unused >= 0;
}

static bool use_fixed_codes(inflater *state)
{
    uint8_t lengths[LITERAL_CODES + DISTANCE_CODES];
    for (unsigned i = 0; i < sizeof lengths; i++)
        lengths[i] = i < 144 ? 8 : i < 256 ? 9 : i < 280 ? 7 : i < LITERAL_CODES ? 8 : 5;
    return build(&state->literals, lengths, LITERAL_CODES) &&
           build(&state->distances, lengths + LITERAL_CODES, DISTANCE_CODES);
}

static bool read_codes(inflater *state, bits *b)
{
    static const uint8_t order[LENGTH_CODES] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                11, 4,  12, 3, 13, 2, 14, 1, 15};
    unsigned literals = 257 + take(b, 5);
    unsigned total = literals + 1 + take(b, 5);
    unsigned given = 4 + take(b, 4);
    uint8_t lengths[LITERAL_CODES + DISTANCE_CODES] = {0};
    for (unsigned i = 0; i < given; i++)
        lengths[order[i]] = (uint8_t)take(b, 3);
    code of_lengths;
    if (!build(&of_lengths, lengths, LENGTH_CODES))
        return false;
    for (unsigned i = 0; i < total;) {
        int symbol = take_symbol(b, &of_lengths);
        unsigned repeats = symbol == 18   ? 11 + take(b, 7)
                           : symbol >= 16 ? 3 + take(b, (unsigned)symbol - 14)
                                          : 1;
        if (symbol < 0 || (symbol == 16 && i == 0) || i + repeats > total)
            return false;
        memset(lengths + i, symbol < 16 ? symbol : symbol == 16 ? lengths[i - 1] : 0, repeats);
        i += repeats;
    }
    return build(&state->literals, lengths, literals) &&
           build(&state->distances, lengths + literals, total - literals);
}

static bool read_header(inflater *state, bits *b)
{
    bool last = take(b, 1);
    unsigned type = take(b, 2);
    bool valid;
    if (type == 0) {
        take(b, b->count);
        state->stored = take(b, 16);
        valid = (state->stored ^ take(b, 16)) == UINT16_MAX;
    } else {
        valid = type == 1 ? use_fixed_codes(state) : type == 2 && read_codes(state, b);
    }
    if (!b->starved) {
        state->last_block = last;
        state->place = type == 0 ? IN_STORED : IN_CODED;
    }
    return valid;
}

static void put(inflater *state, dv_flow *flow, char byte)
{
    state->window[state->total++ % WINDOW_BYTES] = byte;
    *flow->out++ = byte;
    flow->room--;
}

static bool read_stored(inflater *state, bits *b, dv_flow *flow)
{
    if (state->stored == 0) {
        state->place = AT_HEADER;
        return true;
    }
    char byte = (char)take(b, 8);
    if (!b->starved) {
        put(state, flow, byte);
        state->stored--;
    }
    return true;
}

/* Codes for lengths and distances come in groups, each with one more extra bit than the last. */
static size_t take_ranged(bits *b, unsigned index, unsigned group)
{
    if (index < 2 * group)
        return index;
    unsigned extra = index / group - 1;
    return ((size_t)(group + index % group) << extra) + take(b, extra);
}

static bool read_coded(inflater *state, bits *b, dv_flow *flow)
{
    int symbol = take_symbol(b, &state->literals);
    if (b->starved || symbol < 0 || symbol > LAST_LENGTH)
        return false;
    if (symbol < END_OF_BLOCK) {
        put(state, flow, (char)symbol);
    } else if (symbol == END_OF_BLOCK) {
        state->place = AT_HEADER;
    } else {
        size_t length =
            3 + (symbol == LAST_LENGTH ? take(b, 16)
                                       : take_ranged(b, (unsigned)symbol - END_OF_BLOCK - 1, 4));
        symbol = take_symbol(b, &state->distances);
        state->distance = symbol < 0 ? SIZE_MAX : 1 + take_ranged(b, (unsigned)symbol, 2);
        if (b->starved || state->distance > state->total)
            return false;
        state->length = length;
    }
    return true;
}

static dv_step deflate64_step(void *data, dv_flow *flow)
{
    inflater *state = data;
    while (flow->room > 0) {
        if (state->length > 0) {
            put(state, flow, state->window[(state->total - state->distance) % WINDOW_BYTES]);
            state->length--;
            continue;
        }
        if (state->place == AT_HEADER && state->last_block)
            return DV_STEP_END;
        bits b = state->bits;
        b.in = flow->in;
        bool valid = state->place == AT_HEADER   ? read_header(state, &b)
                     : state->place == IN_STORED ? read_stored(state, &b, flow)
                                                 : read_coded(state, &b, flow);
        if (b.starved)
            break;
        if (!valid)
            return dv_flow_damaged(flow, "a block is not valid");
        state->bits = b;
        flow->in = b.in;
    }
    return DV_STEP_MORE;
}

static void *deflate64_start(void)
{
    return g_new0(inflater, 1);
}

const dv_decompressor dv_deflate64_decompressor = {
    .start = deflate64_start,
    .step = deflate64_step,
    .free = g_free,
};
