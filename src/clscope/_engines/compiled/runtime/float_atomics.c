/* Arithmetic on the bits of halves, floats and doubles, for atomics and for collective functions. */
#include "runtime.h"

#include <math.h>

static double to_number(u64 bits, u64 size) {
  union { u64 bits; double wide; float narrow; } value = {bits};
  return size == 2 ? half_to_double(bits) : size == 4 ? value.narrow : value.wide;
}

/* A double has over twice the digits of a float, so a sum that is rounded to it first is still correctly rounded. */
static u64 to_bits(double number, u64 size) {
  union { u64 bits; double wide; float narrow; } value = {0};
  if (size == 2) return double_to_half(number);
  if (size == 4) value.narrow = number;
  else value.wide = number;
  return value.bits;
}

u64 float_product(u64 x, u64 y, u64 size) { return to_bits(to_number(x, size) * to_number(y, size), size); }

u64 float_after(u64 operation, u64 old, u64 operand, u64 size) {
  double x = to_number(old, size), y = to_number(operand, size);
  if (operation == ATOMIC_FADD || operation == ATOMIC_FSUB)
    return to_bits(operation == ATOMIC_FADD ? x + y : x - y, size);
  if (isnan(x) || isnan(y)) return isnan(y) ? old : operand;
  bool is_old_less = x < y || (x == y && signbit(x));
  return is_old_less == (operation == ATOMIC_FMIN) ? old : operand;
}

/* Updates the number of `size` bytes at an address, and returns the bits that were there. */
EXPORT u64 update_float(void *address, u64 size, u64 operation, u64 operand) {
#define UPDATE(type)                                                                                           \
  for (type old = __atomic_load_n((type *)address, __ATOMIC_RELAXED);;)                                        \
    if (__atomic_compare_exchange_n((type *)address, &old, float_after(operation, old, operand, size), true,   \
                                    __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))                                       \
      return old;
  if (size == 2) UPDATE(u16)
  if (size == 4) UPDATE(u32)
  UPDATE(u64)
}
