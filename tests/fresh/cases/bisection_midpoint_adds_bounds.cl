// The last timestamp whose hour is no later than the given one, by bisection.
kernel void last_second(global const int *hour, global int *second)
{
  int low = 1500000000, high = 2000000000;
  for (int step = 0; step < 2; step++) {
    int middle = (low + high) / 2; // expect: overflow
    if (middle / 3600 <= hour[get_global_id(0)])
      low = middle;
    else
      high = middle;
  }
  second[get_global_id(0)] = low;
}
