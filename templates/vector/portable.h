/* Any CPU: 16-byte vectors, which the C compiler maps to whatever the baseline has. */
#define PB_VECTOR_BYTES 16
#include "common.h"

typedef pb_vi32 pb_m32;
typedef pb_vi64 pb_m64;

#define PB_PORTABLE_WIDTH(bits, table)                                                  \
    PB_INLINE unsigned pb_bits_m##bits(pb_m##bits m) {                                  \
        unsigned set = 0;                                                               \
        PB_EACH_LANE(int##bits##_t) set |= (unsigned)m[i] & 1u << i;                    \
        return set;                                                                     \
    }                                                                                   \
    PB_INLINE pb_vi##bits pb_partition##bits(pb_vi##bits x, pb_m##bits m) {             \
        const uint8_t *bytes = table[pb_bits_m##bits(m)];                               \
        pb_vi##bits y = x;                                                              \
        PB_EACH_LANE(int##bits##_t) y[i] = x[bytes[i * bits / 8] / (bits / 8)];         \
        return y;                                                                       \
    }                                                                                   \
    PB_INLINE pb_vi##bits pb_rotate##bits(pb_vi##bits x, int32_t by) {                  \
        pb_vi##bits y = x;                                                              \
        PB_EACH_LANE(int##bits##_t) y[i] = x[(i - by) & (PB_LANES(int##bits##_t) - 1)]; \
        return y;                                                                       \
    }
PB_PORTABLE_WIDTH(32, pb_partition_4_lanes_in_bytes)
PB_PORTABLE_WIDTH(64, pb_partition_2_lanes_in_bytes)

#define PB_PORTABLE_MATH(v, type, bits)                             \
    PB_INLINE pb_##v pb_fma_##v(pb_##v a, pb_##v b, pb_##v c) {     \
        PB_EACH_LANE(type) c[i] = pb_fma_f##bits(a[i], b[i], c[i]); \
        return c;                                                   \
    }                                                               \
    PB_INLINE pb_##v pb_sqrt_##v(pb_##v a) {                        \
        PB_EACH_LANE(type) a[i] = pb_sqrt_f##bits(a[i]);            \
        return a;                                                   \
    }
PB_EACH_FLOAT(PB_PORTABLE_MATH)

PB_EACH_TYPE(PB_COMPARE_AS_VECTORS)
PB_EACH_TYPE(PB_SELECT_BY_LOGIC)
PB_EACH_TYPE(PB_ORDER_BY_SELECT)
PB_EACH_TYPE(PB_LOAD_BY_LANES)
PB_EACH_TYPE(PB_STORE_BY_LANES)
PB_EACH_TYPE(PB_PERMUTATIONS)
PB_EACH_TYPE(PB_STORE_WHERE_BY_PARTITION)
