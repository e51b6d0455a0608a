// Negates each element.
kernel void negate(global int *data)
{
  data[get_global_id(0)] = -data[get_global_id(0)]; // expect: mem
}
