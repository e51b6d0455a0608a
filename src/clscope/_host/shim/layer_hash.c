/* The hash in the names of dumped programs. It is the Intercept Layer's, so that its Inject/ files match.
 * The tracer calls it too for whole buffers, which is why it is not Python. */
#include "layer.h"

#include <string.h>

/* Folds each little-endian word into the state, with Bob Jenkins's 96-bit mix of 1996. */
EXPORTED uint64_t clscope_hash(const char *content, size_t size) {
    static const int shifts[3][3] = {{13, 8, 13}, {12, 16, 5}, {3, 10, 15}};
    uint32_t a = 0x428A2F98, b = 0x71374491, c = 0xB5C0FBCF;
    for (size_t done = 0; done < size; done += 4) {
        uint32_t next = 0;
        memcpy(&next, content + done, size - done < 4 ? size - done : 4);
        a ^= next;
        for (int round = 0; round < 3; round++) {
            a = (a - b - c) ^ c >> shifts[round][0];
            b = (b - c - a) ^ a << shifts[round][1];
            c = (c - a - b) ^ b >> shifts[round][2];
        }
    }
    return (uint64_t)b << 32 | c;
}
