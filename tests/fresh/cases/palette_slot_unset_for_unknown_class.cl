// Colours each cell by its class.
kernel void paint(global const int *class, constant uint *palette, global uint *colour)
{
  int slot;
  switch (class[get_global_id(0)]) {
  case 10: slot = 0; break;
  case 20:
  case 21: slot = 1; break;
  case 30: slot = 2; break;
  }
  colour[get_global_id(0)] = palette[slot]; // expect: uninit
}
