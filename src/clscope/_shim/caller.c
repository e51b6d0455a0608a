/* Finds the place in the host program that made the current call. */
#define _GNU_SOURCE
#include "shim.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <string.h>

enum { FRAMES = 24, ELF_TYPE = 16, FIXED_EXECUTABLE = 2 };

/* Writes "ADDRESS FILE" for the first frame outside the shim and the ICD loader. The address is the one that
 * the file's own debug information uses. */
void describe_caller(char *text, size_t capacity) {
    void *frames[FRAMES];
    Dl_info shim, frame;
    if (!dladdr((void *)describe_caller, &shim)) return;
    for (int i = 0, count = backtrace(frames, FRAMES); i < count; i++) {
        if (!dladdr(frames[i], &frame) || frame.dli_fbase == shim.dli_fbase) continue;
        if (strstr(frame.dli_fname, "libOpenCL") || strstr(frame.dli_fname, "libclscope")) continue;
        const unsigned char *base = frame.dli_fbase;
        int fixed = memcmp(base, "\177ELF", 4) == 0 && base[ELF_TYPE] == FIXED_EXECUTABLE;
        size_t address = (size_t)frames[i] - 1 - (fixed ? 0 : (size_t)base);
        snprintf(text, capacity, "%#zx %s", address, frame.dli_fname);
        return;
    }
}
