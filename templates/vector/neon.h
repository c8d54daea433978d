/* NEON on AArch64. */
#define PB_VECTOR_BYTES 16
#include <arm_neon.h>

#include "common.h"

typedef pb_vi32 pb_m32;
typedef pb_vi64 pb_m64;

PB_INLINE unsigned pb_bits_m32(pb_m32 m) { return vaddvq_u32((uint32x4_t)(m & (pb_m32){1, 2, 4, 8})); }
PB_INLINE unsigned pb_bits_m64(pb_m64 m) { return (unsigned)vaddvq_u64((uint64x2_t)(m & (pb_m64){1, 2})); }
PB_EACH_TYPE(PB_COMPARE_AS_VECTORS)
PB_EACH_TYPE(PB_SELECT_BY_LOGIC)
PB_EACH_TYPE(PB_LOAD_BY_LANES)
PB_EACH_TYPE(PB_STORE_BY_LANES)

PB_ORDER_BY(vi32, int32x4_t, vminq_s32, vmaxq_s32)
PB_ORDER_BY(vu32, uint32x4_t, vminq_u32, vmaxq_u32)
PB_ORDER_BY_SELECT(vi64, int64_t, 64)
PB_ORDER_BY_SELECT(vu64, uint64_t, 64)
PB_EACH_FLOAT(PB_ORDER_BY_SELECT) /* FMIN and FMAX would spread a NaN over both results */

PB_INLINE pb_vi32 pb_partition32(pb_vi32 x, pb_m32 m) {
    return (pb_vi32)vqtbl1q_u8((uint8x16_t)x, vld1q_u8(pb_partition_4_lanes_in_bytes[pb_bits_m32(m)]));
}
PB_INLINE pb_vi64 pb_partition64(pb_vi64 x, pb_m64 m) {
    return (pb_vi64)vqtbl1q_u8((uint8x16_t)x, vld1q_u8(pb_partition_2_lanes_in_bytes[pb_bits_m64(m)]));
}
PB_INLINE pb_vi32 pb_rotate32(pb_vi32 x, int32_t by) {
    uint8x16_t bytes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (pb_vi32)vqtbl1q_u8((uint8x16_t)x, (bytes - vdupq_n_u8((uint8_t)(4 * by))) & vdupq_n_u8(15));
}
PB_INLINE pb_vi64 pb_rotate64(pb_vi64 x, int32_t by) { return (pb_vi64)pb_rotate32((pb_vi32)x, 2 * by); }
PB_EACH_TYPE(PB_PERMUTATIONS)
PB_EACH_TYPE(PB_STORE_WHERE_BY_PARTITION)

#define PB_NEON_FMA32(a, b, c) vfmaq_f32(c, a, b)
#define PB_NEON_FMA64(a, b, c) vfmaq_f64(c, a, b)
PB_FLOAT_MATH(vf32, float32x4_t, PB_NEON_FMA32, vsqrtq_f32)
PB_FLOAT_MATH(vf64, float64x2_t, PB_NEON_FMA64, vsqrtq_f64)
