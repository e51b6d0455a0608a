// A four-bit CRC of each eight-byte record.
constant uint NIBBLE[16] = {0x0, 0x3, 0x6, 0x5, 0xc, 0xf, 0xa, 0x9, 0xb, 0x8, 0xd, 0xe, 0x7, 0x4, 0x1, 0x2};

kernel void crc4(global const char *text, global uint *crc)
{
  uint state = 0;
  for (int i = 0; i < 8; i++) {
    char c = text[get_global_id(0) * 8 + i];
    state = NIBBLE[state ^ (c & 15)];
    state ^= NIBBLE[c >> 4]; // expect: mem
  }
  crc[get_global_id(0)] = state;
}
