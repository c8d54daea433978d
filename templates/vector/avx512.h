/* AVX-512 F, DQ, BW and VL. */
#define PB_VECTOR_BYTES 64
#include <immintrin.h>

#include "common.h"

typedef __mmask16 pb_m32;
typedef __mmask8 pb_m64;

PB_INLINE unsigned pb_bits_m32(pb_m32 m) { return m; }
PB_INLINE unsigned pb_bits_m64(pb_m64 m) { return m; }

PB_INLINE unsigned pb_first(int64_t count) { return (1u << pb_min_i64(pb_max_i64(count, 0), 16)) - 1; }

#define PB_AVX512_COMPARE(name, v, bits, native, suffix, predicate)        \
    PB_INLINE pb_m##bits pb_##name##_##v(pb_##v a, pb_##v b) {             \
        return _mm512_cmp_##suffix##_mask((native)a, (native)b, predicate); \
    }
#define PB_AVX512_ORDERED(v, bits, native, suffix, LT, LE, EQ, NE) \
    PB_AVX512_COMPARE(lt, v, bits, native, suffix, LT)             \
    PB_AVX512_COMPARE(le, v, bits, native, suffix, LE)             \
    PB_AVX512_COMPARE(eq, v, bits, native, suffix, EQ)             \
    PB_AVX512_COMPARE(ne, v, bits, native, suffix, NE)             \
    PB_ORDER_BY(v, native, _mm512_min_##suffix, _mm512_max_##suffix)
#define PB_AVX512_INTEGER(v, bits, suffix) \
    PB_AVX512_ORDERED(v, bits, __m512i, suffix, _MM_CMPINT_LT, _MM_CMPINT_LE, _MM_CMPINT_EQ, _MM_CMPINT_NE)
#define PB_AVX512_FLOAT(v, bits, native, suffix)                                                \
    PB_AVX512_ORDERED(v, bits, native, suffix, _CMP_LT_OQ, _CMP_LE_OQ, _CMP_EQ_OQ, _CMP_NEQ_UQ) \
    PB_ALTERNATING_FMA(v, native, _mm512_fmaddsub_##suffix)                                     \
    PB_FLOAT_MATH(v, native, _mm512_fmadd_##suffix, _mm512_sqrt_##suffix)

PB_AVX512_INTEGER(vi32, 32, epi32)
PB_AVX512_INTEGER(vu32, 32, epu32)
PB_AVX512_INTEGER(vi64, 64, epi64)
PB_AVX512_INTEGER(vu64, 64, epu64)
PB_AVX512_FLOAT(vf32, 32, __m512, ps)
PB_AVX512_FLOAT(vf64, 64, __m512d, pd)

#define PB_AVX512_MASKED(v, type, bits)                                                              \
    PB_INLINE pb_##v pb_select_##v(pb_m##bits m, pb_##v a, pb_##v b) {                               \
        return (pb_##v)_mm512_mask_blend_epi##bits(m, (__m512i)b, (__m512i)a);                       \
    }                                                                                                \
    PB_INLINE pb_##v pb_load_first_##v(const type *p, int64_t count, pb_##v fill) {                  \
        return (pb_##v)_mm512_mask_loadu_epi##bits((__m512i)fill, (pb_m##bits)pb_first(count), p);   \
    }                                                                                                \
    PB_INLINE void pb_store_first_##v(type *p, int64_t count, pb_##v x) {                            \
        _mm512_mask_storeu_epi##bits(p, (pb_m##bits)pb_first(count), (__m512i)x);                    \
    }                                                                                                \
    PB_INLINE void pb_store_where_##v(type *p, pb_##v x, pb_m##bits m) {                             \
        _mm512_mask_compressstoreu_epi##bits(p, m, (__m512i)x);                                      \
    }
PB_EACH_TYPE(PB_AVX512_MASKED)

/* Sixteen lanes are too many for a table. The others go to the top by being reversed. */
PB_INLINE pb_vi32 pb_partition32(pb_vi32 x, pb_m32 m) {
    __m512i others = _mm512_maskz_compress_epi32((pb_m32)~m, (__m512i)x);
    pb_vi32 backwards = {15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
    return (pb_vi32)_mm512_mask_compress_epi32(_mm512_permutexvar_epi32((__m512i)backwards, others), m, (__m512i)x);
}
PB_INLINE pb_vi64 pb_partition64(pb_vi64 x, pb_m64 m) {
    __m128i index = _mm_loadl_epi64((const __m128i *)pb_partition_8_lanes[m]);
    return (pb_vi64)_mm512_permutexvar_epi64(_mm512_cvtepu8_epi64(index), (__m512i)x);
}
PB_INLINE pb_vi32 pb_rotate32(pb_vi32 x, int32_t by) {
    pb_vi32 index = (pb_vi32){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} - by;
    return (pb_vi32)_mm512_permutexvar_epi32((__m512i)index, (__m512i)x);
}
PB_INLINE pb_vi64 pb_rotate64(pb_vi64 x, int32_t by) { return (pb_vi64)pb_rotate32((pb_vi32)x, 2 * by); }
PB_EACH_TYPE(PB_PERMUTATIONS)
