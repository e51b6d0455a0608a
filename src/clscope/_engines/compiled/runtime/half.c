/* Conversions for `half`, which compiled code holds as 16 bits so that it needs no support from the processor. */
#include "runtime.h"

/* A half has 5 bits of exponent and 10 of fraction, and a double 11 and 52. */
enum { HALF_FRACTION_BITS = 10, HALF_BIAS = 15, HALF_TOP_EXPONENT = 31 };
enum { DOUBLE_FRACTION_BITS = 52, DOUBLE_BIAS = 1023, DOUBLE_TOP_EXPONENT = 2047 };
enum { EXTRA_FRACTION_BITS = DOUBLE_FRACTION_BITS - HALF_FRACTION_BITS, LEAST_NORMAL_EXPONENT = 1 - HALF_BIAS };
enum { HALF_INFINITY = 0x7C00, HALF_QUIET_NAN = 0x7E00 };

EXPORT double half_to_double(u64 half) {
  u64 exponent = half >> HALF_FRACTION_BITS & HALF_TOP_EXPONENT;
  u64 fraction = half & ((1 << HALF_FRACTION_BITS) - 1), bits;
  double value = fraction * 0x1p-24; /* right for zero and the subnormal halves, which are normal as doubles */
  memcpy(&bits, &value, sizeof bits);
  if (exponent) {
    u64 rebiased = exponent == HALF_TOP_EXPONENT ? DOUBLE_TOP_EXPONENT : exponent + DOUBLE_BIAS - HALF_BIAS;
    bits = rebiased << DOUBLE_FRACTION_BITS | fraction << EXTRA_FRACTION_BITS;
  }
  bits |= half >> 15 << 63; /* the sign */
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* Rounds to nearest even. */
EXPORT u64 double_to_half(double value) {
  u64 bits, leading_one = (u64)1 << DOUBLE_FRACTION_BITS;
  memcpy(&bits, &value, sizeof bits);
  u64 sign = bits >> 63 << 15, fraction = bits & (leading_one - 1);
  int exponent = (int)(bits >> DOUBLE_FRACTION_BITS & DOUBLE_TOP_EXPONENT) - DOUBLE_BIAS;
  if (exponent > DOUBLE_BIAS && fraction) return sign | HALF_QUIET_NAN | fraction >> EXTRA_FRACTION_BITS;
  if (exponent > HALF_BIAS) return sign | HALF_INFINITY;
  if (exponent < LEAST_NORMAL_EXPONENT - HALF_FRACTION_BITS - 1) return sign; /* under half of the least subnormal */
  bool is_subnormal = exponent < LEAST_NORMAL_EXPONENT;
  u64 whole = fraction | leading_one;
  u64 dropped = EXTRA_FRACTION_BITS + (is_subnormal ? LEAST_NORMAL_EXPONENT - exponent : 0);
  /* Adding just under a half, and the lowest bit that is kept, sends ties to even. */
  u64 rounded = (whole + ((u64)1 << (dropped - 1)) - 1 + (whole >> dropped & 1)) >> dropped;
  /* `rounded` still has its leading one, which adds the missing 1 to the exponent, or 2 if rounding carried. */
  return sign | (is_subnormal ? rounded : ((u64)(exponent - LEAST_NORMAL_EXPONENT) << HALF_FRACTION_BITS) + rounded);
}
