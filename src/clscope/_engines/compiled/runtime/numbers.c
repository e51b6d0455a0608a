/* Fills the buffers of a launch file from its lists and ranges. _tools/launchfile/elements.py defines the syntax. */
#include <math.h>
#include <stdlib.h>

#include "runtime.h"
#include "text_structs.h"

double half_to_double(u64 half);
u64 double_to_half(double value);

enum { MOST_DIGITS = 40 };

static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
static bool ends_word(char c) { return is_space(c) || c == '<' || c == '>' || !c; }

static u64 digit_of(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  return (c | 32) >= 'a' && (c | 32) <= 'f' ? (c | 32) - 'a' + 10 : 16;
}

static void add_value(NumberList *list, u64 bits) {
  u8 *to = list->values + list->size * list->filled++;
  for (u64 byte = 0; byte < list->size; byte++) to[byte] = bits >> 8 * byte;
}

/* Rounds a number to the list's type, and says whether it fits. */
static bool round_float(const NumberList *list, double value, u64 *bits) {
  union { u64 bits; float single; double full; } as = {0};
  double rounded;
  if (list->size == 2) rounded = half_to_double(as.bits = double_to_half(value));
  else if (list->size == 4) rounded = as.single = value;
  else rounded = as.full = value;
  *bits = as.bits;
  return !isinf(rounded) || isinf(value);
}

/* These two return the end of what they have read, or NULL. */
static const char *read_float(const NumberList *list, const char *word, u64 *bits) {
  const char *digits = word + (*word == '-' || *word == '+');
  bool is_named = !strncmp(digits, "inf", 3) || !strncmp(digits, "nan", 3);
  bool is_decimal = *digits == '.' || (digit_of(*digits) < 10 && (digits[1] | 32) != 'x');
  if (is_named ? !ends_word(digits[3]) : !is_decimal) return NULL;
  char *end;
  double value = strtod(word, &end);
  return round_float(list, copysign(value, *word == '-' ? -1 : 1), bits) && end > word ? end : NULL;
}

static const char *read_integer(const NumberList *list, const char *word, u64 *bits) {
  bool is_negative = *word == '-';
  word += is_negative || *word == '+';
  if (list->base == 16 && word[0] == '0' && (word[1] | 32) == 'x') word += 2;
  const char *end = word;
  u64 value = 0;
  for (u64 digit; (digit = digit_of(*end)) < list->base; end++)
    if (__builtin_mul_overflow(value, list->base, &value) || __builtin_add_overflow(value, digit, &value)) return NULL;
  if (end == word || end - word > MOST_DIGITS || value > (is_negative ? list->most_negative : list->most_positive))
    return NULL;
  *bits = is_negative ? -value : value;
  return end;
}

/* Reads values until the list is full, or up to a word that Python must judge. */
EXPORT void read_numbers(NumberList *list) {
  while (list->filled < list->count) {
    const char *word = list->text + list->place;
    while (is_space(*word)) word++;
    u64 bits;
    const char *end = list->is_float ? read_float(list, word, &bits) : read_integer(list, word, &bits);
    if (!end || !ends_word(*end)) return;
    add_value(list, bits);
    list->place = end - list->text;
  }
}

EXPORT void fill_integer_range(NumberList *list, u64 value, u64 step) {
  for (; list->filled < list->count; value += step) add_value(list, value);
}

/* The steps of a `float` add up in single precision, as Oclgrind's do. */
EXPORT void fill_float_range(NumberList *list, const double *start_and_step) {
  double value = start_and_step[0], step = start_and_step[1];
  for (u64 bits; list->filled < list->count; value = list->size == 4 ? (float)value + (float)step : value + step) {
    round_float(list, value, &bits);
    add_value(list, bits);
  }
}
