/* The scalar operations whose meaning in the language is not that of a C operator. */
#ifndef PB_SCALAR_H
#define PB_SCALAR_H

#include "../runtime/runtime.h"

#define PB_BITCAST(to, from, x) (((union { from before; to after; }){x}).after)

/* As in Python: the first operand wins a tie, and a comparison with NaN. */
#define PB_SCALAR_ORDER(name, type)                                          \
    PB_INLINE type pb_min_##name(type a, type b) { return b < a ? b : a; } \
    PB_INLINE type pb_max_##name(type a, type b) { return b > a ? b : a; }

/* Rounds down, as Python does. Dividing the smallest integer by -1 wraps, where C would trap. */
#define PB_SCALAR_SIGNED(name, type)                                                     \
    PB_SCALAR_ORDER(name, type)                                                          \
    PB_INLINE type pb_floordiv_##name(type a, type b) {                                  \
        return (type)(b == -1 ? -a : a / b - (a % b != 0 && (a ^ b) < 0));               \
    }                                                                                    \
    PB_INLINE type pb_mod_##name(type a, type b) { return (type)(a - pb_floordiv_##name(a, b) * b); }

#define PB_SCALAR_UNSIGNED(name, type)                                    \
    PB_SCALAR_ORDER(name, type)                                           \
    PB_INLINE type pb_floordiv_##name(type a, type b) { return a / b; } \
    PB_INLINE type pb_mod_##name(type a, type b) { return a % b; }

#define PB_SCALAR_FLOAT(name, type, suffix)                                                    \
    PB_SCALAR_ORDER(name, type)                                                                \
    PB_INLINE type pb_sqrt_##name(type a) { return __builtin_sqrt##suffix(a); }                \
    PB_INLINE type pb_fma_##name(type a, type b, type c) { return __builtin_fma##suffix(a, b, c); }

PB_SCALAR_SIGNED(i8, int8_t)
PB_SCALAR_SIGNED(i16, int16_t)
PB_SCALAR_SIGNED(i32, int32_t)
PB_SCALAR_SIGNED(i64, int64_t)
PB_SCALAR_UNSIGNED(u8, uint8_t)
PB_SCALAR_UNSIGNED(u16, uint16_t)
PB_SCALAR_UNSIGNED(u32, uint32_t)
PB_SCALAR_UNSIGNED(u64, uint64_t)
PB_SCALAR_FLOAT(f32, float, f)
PB_SCALAR_FLOAT(f64, double, )

PB_INLINE int64_t pb_bit_length(uint64_t x) { return x ? 64 - __builtin_clzll(x) : 0; }

#endif
