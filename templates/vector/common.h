/* What every target shares. A target's header sets PB_VECTOR_BYTES, includes this, and supplies

     pb_m32, pb_m64          masks, with pb_bits_m32 and pb_bits_m64: lane i in bit i
     lt, le, eq, ne, select, min, max, load_first, store_first, store_where      for PB_EACH_TYPE
     partition, rotate       for PB_EACH_TYPE, through PB_PERMUTATIONS
     fma, sqrt               for floats

   either from its own instructions or from the lane-by-lane definitions below. Arithmetic,
   conversions and constant shuffles are the C compiler's vector extensions. */
#ifndef PB_COMMON_H
#define PB_COMMON_H

#include "scalar.h"
#include "tables.h"

#define PB_VECTOR(type, lanes) type __attribute__((vector_size(sizeof(type) * (lanes))))
#define PB_LANES(type) ((int)(PB_VECTOR_BYTES / sizeof(type)))
#define PB_EACH_LANE(type) for (int i = 0; i < PB_LANES(type); i++)

#if defined(__clang__) || __GNUC__ >= 12
#define PB_SHUFFLE(indices, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define PB_SHUFFLE(indices, a, b, ...) __builtin_shuffle(a, b, (indices){__VA_ARGS__})
#endif

/* Neither access needs alignment. */
#define PB_LOAD(vector, p) \
    (((const struct __attribute__((packed, may_alias)) { vector v; } *)(p))->v)
#define PB_STORE(vector, p, x) \
    (((struct __attribute__((packed, may_alias)) { vector v; } *)(p))->v = (x))

/* GCC would load a vector again for each of its uses, where x86 can take an operand from memory. */
#if defined(__x86_64__)
#define PB_HELD(vector, x) ({ vector held = (x); __asm__("" : "+v"(held)); held; })
#else
#define PB_HELD(vector, x) (x)
#endif

#define PB_EACH_INTEGER(X) \
    X(vi32, int32_t, 32) X(vu32, uint32_t, 32) X(vi64, int64_t, 64) X(vu64, uint64_t, 64)
#define PB_EACH_FLOAT(X) X(vf32, float, 32) X(vf64, double, 64)
#define PB_EACH_TYPE(X) PB_EACH_INTEGER(X) PB_EACH_FLOAT(X)

#define PB_TYPEDEF(v, type, bits) typedef PB_VECTOR(type, PB_LANES(type)) pb_##v;
PB_EACH_TYPE(PB_TYPEDEF)

#define PB_GATHER(v, type, bits)                                       \
    PB_INLINE pb_##v pb_gather_##v(const type *p, pb_vi##bits index) { \
        pb_##v x = {0};                                                \
        PB_EACH_LANE(type) x[i] = p[index[i]];                         \
        return x;                                                      \
    }
PB_EACH_TYPE(PB_GATHER)

/* Masks as vectors whose lanes are all ones or all zeros. */
#define PB_COMPARE_AS_VECTORS(v, type, bits)                                              \
    PB_INLINE pb_m##bits pb_lt_##v(pb_##v a, pb_##v b) { return (pb_m##bits)(a < b); }  \
    PB_INLINE pb_m##bits pb_le_##v(pb_##v a, pb_##v b) { return (pb_m##bits)(a <= b); } \
    PB_INLINE pb_m##bits pb_eq_##v(pb_##v a, pb_##v b) { return (pb_m##bits)(a == b); } \
    PB_INLINE pb_m##bits pb_ne_##v(pb_##v a, pb_##v b) { return (pb_m##bits)(a != b); }

#define PB_SELECT_BY_LOGIC(v, type, bits)                                 \
    PB_INLINE pb_##v pb_select_##v(pb_m##bits m, pb_##v a, pb_##v b) {    \
        return (pb_##v)((m & (pb_m##bits)a) | (~m & (pb_m##bits)b));      \
    }

#define PB_ORDER_BY_SELECT(v, type, bits)                                                           \
    PB_INLINE pb_##v pb_min_##v(pb_##v a, pb_##v b) { return pb_select_##v(pb_lt_##v(b, a), b, a); } \
    PB_INLINE pb_##v pb_max_##v(pb_##v a, pb_##v b) { return pb_select_##v(pb_lt_##v(a, b), b, a); }

/* Operands swapped: where x86 finds no order it returns the second, and we promise the first. */
#define PB_ORDER_BY(v, native, min, max)                                                         \
    PB_INLINE pb_##v pb_min_##v(pb_##v a, pb_##v b) { return (pb_##v)min((native)b, (native)a); } \
    PB_INLINE pb_##v pb_max_##v(pb_##v a, pb_##v b) { return (pb_##v)max((native)b, (native)a); }

/* A count below zero or above the lanes means none or all, here and in PB_STORE_BY_LANES. */
#define PB_LOAD_BY_LANES(v, type, bits)                                               \
    PB_INLINE pb_##v pb_load_first_##v(const type *p, int64_t count, pb_##v fill) {   \
        if (count >= PB_LANES(type)) return PB_LOAD(pb_##v, p);                       \
        PB_EACH_LANE(type) if (i < count) fill[i] = p[i];                             \
        return fill;                                                                  \
    }

#define PB_STORE_BY_LANES(v, type, bits)                                    \
    PB_INLINE void pb_store_first_##v(type *p, int64_t count, pb_##v x) {   \
        PB_EACH_LANE(type) if (i < count) p[i] = x[i];                      \
    }

/* Gives every type the permutations that the target wrote for integers of its width. */
#define PB_PERMUTATIONS(v, type, bits)                                \
    PB_INLINE pb_##v pb_partition_##v(pb_##v x, pb_m##bits m) {       \
        return (pb_##v)pb_partition##bits((pb_vi##bits)x, m);         \
    }                                                                 \
    PB_INLINE pb_##v pb_rotate_##v(pb_##v x, int64_t by) {            \
        return (pb_##v)pb_rotate##bits((pb_vi##bits)x, (int32_t)by);  \
    }

#define PB_STORE_WHERE_BY_PARTITION(v, type, bits)                                           \
    PB_INLINE void pb_store_where_##v(type *p, pb_##v x, pb_m##bits m) {                     \
        pb_store_first_##v(p, __builtin_popcount(pb_bits_m##bits(m)), pb_partition_##v(x, m)); \
    }

/* a * b - c in the even lanes, and a * b + c in the odd ones; for the targets that have it. */
#define PB_ALTERNATING_FMA(v, native, instruction)                        \
    PB_INLINE pb_##v pb_alternating_fma_##v(pb_##v a, pb_##v b, pb_##v c) { \
        return (pb_##v)instruction((native)a, (native)b, (native)c);      \
    }

#define PB_FLOAT_MATH(v, native, fma, sqrt)                                       \
    PB_INLINE pb_##v pb_fma_##v(pb_##v a, pb_##v b, pb_##v c) {                   \
        return (pb_##v)fma((native)a, (native)b, (native)c);                      \
    }                                                                             \
    PB_INLINE pb_##v pb_sqrt_##v(pb_##v a) { return (pb_##v)sqrt((native)a); }

#endif
