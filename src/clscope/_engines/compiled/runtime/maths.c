/* The functions on floats that the IR defines as the C library's on doubles, rounded.
 *
 * Each is first estimated in double, with no branch, so that a loop of estimates becomes vector instructions. An
 * estimate is right to 40 bits. It therefore rounds to the same float as the library's result, unless it lies very near
 * the midpoint between two floats. For those few, and for unusual arguments, it is a NaN, and the library is asked. */
#include "runtime.h"

#include <math.h>

#define PI_HIGH 0x1.921fb544p+1 /* short enough for its products with small whole numbers to be exact */
#define PI_LOW 0x1.0b4611a626331p-33
#define ROUNDER 0x1.8p52 /* adding this rounds to a whole number, which is then the sum's low bits */
#define LARGEST_ANGLE 0x1p15f
#define LARGEST_POWER 126.0 /* of two, for a result that is a normal float */

enum { DROPPED_BITS = 29, DOUBT = 1 << 14 }; /* what a double loses as a float, and how far the estimate may be off */

INLINE u64 bits_of(double value) { return __builtin_bit_cast(u64, value); }
INLINE double with_bits(u64 bits) { return __builtin_bit_cast(double, bits); }

INLINE float rounded_if_sure(double estimate, bool is_in_range) {
  u32 past_doubt = (u32)bits_of(estimate) - (1u << (DROPPED_BITS - 1)) + DOUBT;
  bool is_sure = is_in_range & ((past_doubt & ((1u << DROPPED_BITS) - 1)) > 2 * DOUBT);
  return is_sure ? (float)estimate : NAN;
}

/* Sums an even number of terms. The even and the odd powers are summed apart, so that a processor overlaps the two. */
INLINE double polynomial(double x, const double *factors, int terms) {
  double square = x * x, even = factors[terms - 2], odd = factors[terms - 1];
#pragma unroll
  for (int power = terms - 4; power >= 0; power -= 2) {
    even = even * square + factors[power];
    odd = odd * square + factors[power + 1];
  }
  return odd * x + even;
}

#define POLYNOMIAL(x, factors) polynomial(x, factors, sizeof factors / sizeof *factors)

/* The power series of exp(x), and, in powers of x * x, those of sin(x) / x and atanh(x) / x. */
static const double EXP_SERIES[] = {1,         1,          1.0 / 2,     1.0 / 6,      1.0 / 24,      1.0 / 120,
                                    1.0 / 720, 1.0 / 5040, 1.0 / 40320, 1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800};
static const double SIN_SERIES[] = {1, -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880, -1.0 / 39916800,
                                    1.0 / 6227020800, -1.0 / 1307674368000, 1.0 / 355687428096000,
                                    -1.0 / 121645100408832000.0};
static const double ATANH_SERIES[] = {1,        1.0 / 3,  1.0 / 5,  1.0 / 7,  1.0 / 9,
                                      1.0 / 11, 1.0 / 13, 1.0 / 15, 1.0 / 17, 1.0 / 19};

/* Returns sin(x + shift * pi), for a shift of 0 or a half. */
INLINE float shifted_sine(float x, double shift) {
  double rounded = x * M_1_PI + shift + ROUNDER, half_turns = rounded - ROUNDER - shift;
  double rest = x - half_turns * PI_HIGH - half_turns * PI_LOW, sine = rest * POLYNOMIAL(rest * rest, SIN_SERIES);
  return rounded_if_sure(with_bits(bits_of(sine) ^ bits_of(rounded) << 63), fabsf(x) < LARGEST_ANGLE);
}

INLINE float power_of_two(double power, bool is_in_range) {
  double rounded = power + ROUNDER, rest = (power - (rounded - ROUNDER)) * M_LN2;
  double scaled = with_bits(bits_of(POLYNOMIAL(rest, EXP_SERIES)) + (bits_of(rounded) << 52));
  return rounded_if_sure(scaled, is_in_range & (fabs(power) < LARGEST_POWER));
}

INLINE bool is_positive_normal(float x) { return (x >= 0x1p-126f) & (x < INFINITY); }

/* Splits x into a power of two and a fraction near 1, whose logarithm is the series of 2 atanh((f - 1) / (f + 1)). */
INLINE double binary_logarithm(float x) {
  u32 bits = __builtin_bit_cast(u32, x);
  int32_t exponent = (int32_t)(bits - __builtin_bit_cast(u32, (float)M_SQRT1_2)) >> 23;
  double fraction = __builtin_bit_cast(float, bits - ((u32)exponent << 23));
  double ratio = (fraction - 1) / (fraction + 1);
  return exponent + ratio * (2 * M_LOG2E) * POLYNOMIAL(ratio * ratio, ATANH_SERIES);
}

INLINE float logarithm(float x, double of_two) {
  return rounded_if_sure(binary_logarithm(x) * of_two, is_positive_normal(x));
}

#define PRAGMA(words) _Pragma(#words)

/* Defines a gang's estimates. Python picks the version that the processor can run. The results are stored as whole
 * vectors, since the caller loads them so, and would wait long for two halves. */
#define ESTIMATES(name, estimate, attributes)                                                                \
  EXPORT attributes void name(float *restrict results, const float *restrict xs, const float *restrict ys) { \
    PRAGMA(clang loop vectorize_width(USUAL_MEMBERS)) for (int i = 0; i < USUAL_MEMBERS; i++) {              \
      __attribute__((unused)) float x = xs[i], y = ys[i];                                                    \
      results[i] = estimate;                                                                                 \
    }                                                                                                        \
  }

#ifdef __x86_64__
#define WIDER_ESTIMATES(name, estimate)                                            \
  ESTIMATES(estimate_##name##_avx2, estimate, __attribute__((target("avx2,fma")))) \
  ESTIMATES(estimate_##name##_avx512, estimate, __attribute__((target("avx512f,avx512dq,avx512vl,avx512bw"))))
#else
#define WIDER_ESTIMATES(name, estimate)
#endif

#define FUNCTION(name, parameters, estimate, exact)    \
  EXPORT float rounded_##name parameters {             \
    float result = estimate;                           \
    if (UNLIKELY(isnan(result))) result = exact;       \
    return isnan(result) ? NAN : result;               \
  }                                                    \
  ESTIMATES(estimate_##name##_baseline, estimate, )    \
  WIDER_ESTIMATES(name, estimate)

FUNCTION(sinf, (float x), shifted_sine(x, 0), sin(x))
FUNCTION(cosf, (float x), shifted_sine(x, 0.5), cos(x))
FUNCTION(expf, (float x), power_of_two(x * M_LOG2E, true), exp(x))
FUNCTION(exp2f, (float x), power_of_two(x, true), exp2(x))
FUNCTION(logf, (float x), logarithm(x, M_LN2), log(x))
FUNCTION(log2f, (float x), logarithm(x, 1), log2(x))
FUNCTION(log10f, (float x), logarithm(x, M_LN2 / M_LN10), log10(x))
FUNCTION(powf, (float x, float y), power_of_two(y * binary_logarithm(x), is_positive_normal(x)), pow(x, y))
