/* Conversions for `half`, which compiled code holds as 16 bits so that it needs no support from the processor. */
#include "runtime.h"

EXPORT double half_to_double(u64 half) {
  u64 exponent = half >> 10 & 31, fraction = half & 1023, bits;
  double value = fraction * 0x1p-24;
  memcpy(&bits, &value, sizeof bits);
  if (exponent) bits = (exponent == 31 ? 2047 : exponent + 1008) << 52 | fraction << 42;
  bits |= half >> 15 << 63;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* Rounds to nearest even. */
EXPORT u64 double_to_half(double value) {
  u64 bits;
  memcpy(&bits, &value, sizeof bits);
  u64 sign = bits >> 63 << 15, fraction = bits & (((u64)1 << 52) - 1);
  int exponent = (int)(bits >> 52 & 2047) - 1023;
  if (exponent == 1024 && fraction) return sign | 0x7E00 | fraction >> 42;
  if (exponent > 15) return sign | 0x7C00;
  if (exponent < -25) return sign;
  u64 whole = fraction | (u64)1 << 52, dropped = exponent < -14 ? 28 - exponent : 42;
  u64 rounded = (whole + ((u64)1 << (dropped - 1)) - 1 + (whole >> dropped & 1)) >> dropped;
  return sign | (exponent < -14 ? rounded : ((u64)(exponent + 14) << 10) + rounded);
}
