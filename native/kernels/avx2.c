#ifdef __x86_64__
#include <immintrin.h>

#define KERNELS tr_kernels_avx2
#define NAME "avx2"
#define TARGET __attribute__((target("avx2,fma")))
#define LANES 8
#define TILE_VECTORS 2
#define GROUPS 1
#define CODE_OFFSET 128
#include "kernels/vectors.h"

#define ADDS_IN_16_BITS
typedef __m256i run_sums;
INLINE run_sums run_begin(ints weights, const uint8_t *codes) {
    return _mm256_maddubs_epi16(_mm256_set1_epi32(*(const loose_int *)codes), (__m256i)weights);
}
INLINE run_sums run_add(run_sums sums, ints weights, const uint8_t *codes) {
    /* With the intrinsic, GCC makes all of a run's products first, and runs out of registers. */
    __asm__ volatile("vpaddw %1, %0, %0" : "+x"(sums) : "x"(run_begin(weights, codes)));
    return sums;
}
INLINE ints run_end(ints sums, run_sums run) { return sums + (ints)_mm256_madd_epi16(run, _mm256_set1_epi16(1)); }
INLINE ints dot(ints sums, const ints *weights, const uint8_t *codes) { return run_end(sums, run_begin(weights[0], codes)); }

INLINE floats lesser(floats a, floats b) { return _mm256_min_ps(a, b); }
INLINE floats greater(floats a, floats b) { return _mm256_max_ps(a, b); }
INLINE ints load_bytes(const uint8_t *from) { return (ints)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from)); }
INLINE void store_codes(uint8_t *to, ints values) {
    __m256i low_bytes = _mm256_shuffle_epi8((__m256i)values, _mm256_set1_epi32(0x0c080400));
    __m128i joined = _mm_unpacklo_epi32(_mm256_castsi256_si128(low_bytes), _mm256_extracti128_si256(low_bytes, 1));
    _mm_storel_epi64((__m128i *)to, joined);
}

#include "kernels/template.h"
#endif
