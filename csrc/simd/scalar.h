/* The operations of integers.h lane by lane, for CPUs that are neither x86-64 nor 64-bit ARM. */

#define LANEWISE(type, name, operand, count, lane)            \
    INLINE type name(operand a, operand b) {                  \
        type result = {0};                                    \
        for (int i = 0; i < (count); i++) result[i] = (lane); \
        return result;                                        \
    }

INLINE uint8_t to_byte(int x) { return (uint8_t)(x > 127 ? 127 : x < -128 ? -128 : x); }

LANEWISE(shorts, add_saturating, shorts, 8, ev_saturate(a[i] + b[i]))
LANEWISE(shorts, mul_q15, shorts, 8, (int16_t)((a[i] * b[i] + Q15_ONE / 2) >> 15))
LANEWISE(uvec, short_products, shorts, 4,
         (uint32_t)(a[2 * i] * b[2 * i]) + (uint32_t)(a[2 * i + 1] * b[2 * i + 1]))
LANEWISE(bytes, narrow_shorts, shorts, 16, to_byte(i < 8 ? a[i] : b[i - 8]))
LANEWISE(shorts, narrow_integers, ivec, 8, ev_saturate(i < 4 ? a[i] : b[i - 4]))
LANEWISE(bytes, zip_first, bytes, 16, i % 2 ? b[i / 2] : a[i / 2])
LANEWISE(bytes, zip_second, bytes, 16, i % 2 ? b[8 + i / 2] : a[8 + i / 2])
ZIP(zip_bytes, zip_first(a, b), zip_second(a, b))
