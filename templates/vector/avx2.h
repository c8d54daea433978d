/* AVX2 with FMA. */
#define PB_VECTOR_BYTES 32
#include <immintrin.h>

#include "common.h"

typedef pb_vi32 pb_m32;
typedef pb_vi64 pb_m64;
#define PB_LANE_NUMBERS ((pb_vi32){0, 1, 2, 3, 4, 5, 6, 7})

PB_INLINE unsigned pb_bits_m32(pb_m32 m) { return (unsigned)_mm256_movemask_ps((__m256)m); }
PB_INLINE unsigned pb_bits_m64(pb_m64 m) { return (unsigned)_mm256_movemask_pd((__m256d)m); }
PB_EACH_TYPE(PB_COMPARE_AS_VECTORS)

PB_INLINE pb_vi32 pb_blend32(pb_m32 m, pb_vi32 a, pb_vi32 b) {
    return (pb_vi32)_mm256_blendv_ps((__m256)b, (__m256)a, (__m256)m);
}
PB_INLINE pb_vi64 pb_blend64(pb_m64 m, pb_vi64 a, pb_vi64 b) {
    return (pb_vi64)_mm256_blendv_pd((__m256d)b, (__m256d)a, (__m256d)m);
}

#define PB_AVX2_MASKED(v, type, bits)                                                         \
    PB_INLINE pb_##v pb_select_##v(pb_m##bits m, pb_##v a, pb_##v b) {                        \
        return (pb_##v)pb_blend##bits(m, (pb_vi##bits)a, (pb_vi##bits)b);                     \
    }                                                                                         \
    PB_INLINE pb_m32 pb_first_##v(int64_t count) {                                            \
        return PB_LANE_NUMBERS < (int32_t)pb_min_i64(pb_max_i64(count, 0), 8) * (bits / 32);  \
    }                                                                                         \
    PB_INLINE pb_##v pb_load_first_##v(const type *p, int64_t count, pb_##v fill) {           \
        pb_m32 m = pb_first_##v(count);                                                       \
        return pb_select_##v((pb_m##bits)m, (pb_##v)_mm256_maskload_ps((const float *)p, (__m256i)m), fill); \
    }                                                                                         \
    PB_INLINE void pb_store_first_##v(type *p, int64_t count, pb_##v x) {                     \
        _mm256_maskstore_ps((float *)p, (__m256i)pb_first_##v(count), (__m256)x);             \
    }
PB_EACH_TYPE(PB_AVX2_MASKED)

PB_ORDER_BY(vi32, __m256i, _mm256_min_epi32, _mm256_max_epi32)
PB_ORDER_BY(vu32, __m256i, _mm256_min_epu32, _mm256_max_epu32)
PB_ORDER_BY(vf32, __m256, _mm256_min_ps, _mm256_max_ps)
PB_ORDER_BY(vf64, __m256d, _mm256_min_pd, _mm256_max_pd)
PB_ORDER_BY_SELECT(vi64, int64_t, 64)
PB_ORDER_BY_SELECT(vu64, uint64_t, 64)

PB_INLINE pb_vi32 pb_permute(pb_vi32 x, pb_vi32 index) {
    return (pb_vi32)_mm256_permutevar8x32_epi32((__m256i)x, (__m256i)index);
}
PB_INLINE pb_vi32 pb_partition32(pb_vi32 x, pb_m32 m) {
    __m128i index = _mm_loadl_epi64((const __m128i *)pb_partition_8_lanes[pb_bits_m32(m)]);
    return pb_permute(x, (pb_vi32)_mm256_cvtepu8_epi32(index));
}
PB_INLINE pb_vi64 pb_partition64(pb_vi64 x, pb_m64 m) {
    return (pb_vi64)pb_permute((pb_vi32)x, PB_LOAD(pb_vi32, pb_partition_4_lanes_in_halves[pb_bits_m64(m)]));
}
PB_INLINE pb_vi32 pb_rotate32(pb_vi32 x, int32_t by) { return pb_permute(x, PB_LANE_NUMBERS - by); }
PB_INLINE pb_vi64 pb_rotate64(pb_vi64 x, int32_t by) { return (pb_vi64)pb_rotate32((pb_vi32)x, 2 * by); }
PB_EACH_TYPE(PB_PERMUTATIONS)
PB_EACH_TYPE(PB_STORE_WHERE_BY_PARTITION)

PB_FLOAT_MATH(vf32, __m256, _mm256_fmadd_ps, _mm256_sqrt_ps)
PB_FLOAT_MATH(vf64, __m256d, _mm256_fmadd_pd, _mm256_sqrt_pd)
PB_ALTERNATING_FMA(vf32, __m256, _mm256_fmaddsub_ps)
PB_ALTERNATING_FMA(vf64, __m256d, _mm256_fmaddsub_pd)
