/* Bit masks over blocks of 64 bytes, for scanners that are written once and run on AVX2, SSE2,
 * NEON or plain C. Bit i of a mask stands for byte i of its block.
 *
 * A scanner is a DV_SIMD_INLINE function NAME_on whose first parameter is a dv_isa, which it hands
 * to the primitives. DV_SIMD_FUNCTION then defines NAME, which runs the best copy for the machine.
 * Compiling with DV_SIMD_NO_AVX2 or DV_SIMD_PORTABLE leaves only the plainer copies. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__) && !defined(DV_SIMD_PORTABLE)
#define DV_SIMD_X86 1
#include <immintrin.h>
#elif defined(__aarch64__) && defined(__AARCH64EL__) && !defined(DV_SIMD_PORTABLE)
#define DV_SIMD_NEON 1
#include <arm_neon.h>
#endif

#define DV_BLOCK 64
#define DV_SIMD_INLINE static inline __attribute__((always_inline))

typedef enum dv_isa {
    DV_ISA_BASE, /* What every machine of this architecture has. */
    DV_ISA_AVX2,
} dv_isa;

typedef enum dv_comparison {
    DV_BYTE_EQUAL,
    DV_BYTE_AT_MOST, /* Unsigned. */
} dv_comparison;

#define DV_SIMD_SPREAD(...) __VA_ARGS__

#if defined(DV_SIMD_X86) && !defined(DV_SIMD_NO_AVX2)
#define DV_SIMD_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt,pclmul")))

static inline bool dv_simd_has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
           __builtin_cpu_supports("pclmul");
}

/* `parameters` and `arguments` are in parentheses, without the dv_isa. `type` is not void. */
#define DV_SIMD_FUNCTION(type, name, parameters, arguments)                  \
    DV_SIMD_AVX2 __attribute__((flatten)) static type name##_avx2 parameters \
    {                                                                        \
        return name##_on(DV_ISA_AVX2, DV_SIMD_SPREAD arguments);             \
    }                                                                        \
    static type name parameters                                              \
    {                                                                        \
        if (dv_simd_has_avx2())                                              \
            return name##_avx2 arguments;                                    \
        return name##_on(DV_ISA_BASE, DV_SIMD_SPREAD arguments);             \
    }

DV_SIMD_AVX2 static inline uint64_t dv_compare_avx2(const char *block, dv_comparison how, char byte)
{
    __m256i wanted = _mm256_set1_epi8(byte);
    __m256i low = _mm256_loadu_si256((const __m256i *)block);
    __m256i high = _mm256_loadu_si256((const __m256i *)block + 1);
    if (how == DV_BYTE_AT_MOST) {
        low = _mm256_max_epu8(low, wanted);
        high = _mm256_max_epu8(high, wanted);
    }
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(low, wanted)) |
           (uint64_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(high, wanted)) << 32;
}

DV_SIMD_AVX2 static inline uint64_t dv_prefix_xor_avx2(uint64_t mask)
{
    __m128i product = _mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)mask), _mm_set1_epi8(-1), 0);
    return (uint64_t)_mm_cvtsi128_si64(product);
}
#else
#define DV_SIMD_FUNCTION(type, name, parameters, arguments)      \
    static type name parameters                                  \
    {                                                            \
        return name##_on(DV_ISA_BASE, DV_SIMD_SPREAD arguments); \
    }
#endif

/* Reads all DV_BLOCK bytes, which DV_PADDING allows from any byte of a buffer or arena. */
DV_SIMD_INLINE uint64_t dv_compare(dv_isa isa, const char *block, dv_comparison how, char byte)
{
    (void)isa;
#ifdef DV_SIMD_AVX2
    if (isa == DV_ISA_AVX2)
        return dv_compare_avx2(block, how, byte);
#endif
    uint64_t mask = 0;
#if defined(DV_SIMD_X86)
    __m128i wanted = _mm_set1_epi8(byte);
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        __m128i part = _mm_loadu_si128((const __m128i *)block + i);
        if (how == DV_BYTE_AT_MOST)
            part = _mm_max_epu8(part, wanted);
        mask |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(part, wanted)) << (16 * i);
    }
#elif defined(DV_SIMD_NEON)
    uint8x16_t wanted = vdupq_n_u8((uint8_t)byte);
    uint8x16_t weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201));
    uint8x16_t bits[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        uint8x16_t part = vld1q_u8((const uint8_t *)block + 16 * i);
        part = how == DV_BYTE_AT_MOST ? vcleq_u8(part, wanted) : vceqq_u8(part, wanted);
        bits[i] = vandq_u8(part, weights);
    }
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(bits[0], bits[1]), vpaddq_u8(bits[2], bits[3]));
    mask = vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
#else
    for (int i = 0; i < DV_BLOCK; i++) {
        bool hit = how == DV_BYTE_AT_MOST ? (uint8_t)block[i] <= (uint8_t)byte : block[i] == byte;
        mask |= (uint64_t)hit << i;
    }
#endif
    return mask;
}

DV_SIMD_INLINE uint64_t dv_match(dv_isa isa, const char *block, char byte)
{
    return dv_compare(isa, block, DV_BYTE_EQUAL, byte);
}

/* Each bit becomes the parity of the bits up to it: from quotes, what is inside them, with the
 * opening quote and without the closing one. */
DV_SIMD_INLINE uint64_t dv_prefix_xor(dv_isa isa, uint64_t mask)
{
    (void)isa;
#ifdef DV_SIMD_AVX2
    if (isa == DV_ISA_AVX2)
        return dv_prefix_xor_avx2(mask);
#endif
#pragma GCC unroll 6
    for (int shift = 1; shift < DV_BLOCK; shift *= 2)
        mask ^= mask << shift;
    return mask;
}

/* The bytes that follow an escape which is not itself escaped. `carry` is 1 where that holds for
 * the block's first byte, and is set for the next block. */
DV_SIMD_INLINE uint64_t dv_escaped(uint64_t escapes, uint64_t *carry)
{
    const uint64_t odd_bits = 0xAAAAAAAAAAAAAAAA;
    /* The borrow runs through each run of escapes, and leaves them alternating from its start. */
    uint64_t runs = escapes & ~*carry;
    uint64_t alternating = ((runs << 1 | odd_bits) - runs) ^ odd_bits;
    uint64_t escaped = alternating ^ (escapes | *carry);
    *carry = (alternating & escapes) >> 63;
    return escaped;
}

/* The lowest bit that is set. `mask` is not 0. */
DV_SIMD_INLINE unsigned dv_first_bit(uint64_t mask)
{
    return (unsigned)__builtin_ctzll(mask);
}

/* The highest bit that is set. `mask` is not 0. */
DV_SIMD_INLINE unsigned dv_last_bit(uint64_t mask)
{
    return 63 - (unsigned)__builtin_clzll(mask);
}

DV_SIMD_INLINE unsigned dv_bit_count(uint64_t mask)
{
    return (unsigned)__builtin_popcountll(mask);
}

/* The bits below the lowest that is set; all of them for 0. */
DV_SIMD_INLINE uint64_t dv_bits_before(uint64_t mask)
{
    return ~mask & (mask - 1);
}

/* The lowest `count` bits; all of them from DV_BLOCK on. */
DV_SIMD_INLINE uint64_t dv_low_bits(uint64_t count)
{
    return count >= DV_BLOCK ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}
