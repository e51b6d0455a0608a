// Greatest common divisors, by Euclid's algorithm.
kernel void gcd(global const ulong2 *pair, global ulong *out)
{
  ulong a = pair[get_global_id(0)].x, b = pair[get_global_id(0)].y;
  do {
    ulong r = a % b; // expect: arith
    a = b;
    b = r;
  } while (b);
  out[get_global_id(0)] = a;
}
