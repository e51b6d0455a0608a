/* Finds the next driver. An ICD loader with layers hands it over; when preloaded, the layer looks for it. */
#define _GNU_SOURCE
#include "layer.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

enum { CL_LAYER_API_VERSION = 0x4240, CL_LAYER_NAME = 0x4241, CL_LAYER_API_VERSION_100 = 100 };

void *next_table[SLOT_COUNT];
static enum { NOT_YET, FROM_LOADER, FROM_SYMBOLS } found;

EXPORTED int32_t clGetLayerInfo(uint32_t name, size_t capacity, void *value, size_t *size_ret) {
    static const uint32_t version = CL_LAYER_API_VERSION_100;
    static const char title[] = "clscope trace";
    if (name != CL_LAYER_API_VERSION && name != CL_LAYER_NAME) return CL_INVALID_VALUE;
    size_t size = name == CL_LAYER_NAME ? sizeof title : sizeof version;
    if (value && capacity < size) return CL_INVALID_VALUE;
    if (value) memcpy(value, name == CL_LAYER_NAME ? (const void *)title : &version, size);
    if (size_ret) *size_ret = size;
    return 0;
}

EXPORTED int32_t clInitLayer(uint32_t count, void *const *target, uint32_t *count_ret, void *const **table_ret) {
    if (found == FROM_SYMBOLS) return CL_INVALID_OPERATION; /* or each call would come by twice */
    if (count > ICD_SLOT_COUNT) count = ICD_SLOT_COUNT;
    if (!found) memcpy(next_table, target, count * sizeof *target);
    found = FROM_LOADER;
    *count_ret = count;
    *table_ret = dispatch_table;
    return 0;
}

EXPORTED int32_t clInitLayerWithProperties(uint32_t count, void *const *target, uint32_t *count_ret,
                                           void *const **table_ret, const void *properties) {
    return clInitLayer(count, target, count_ret, table_ret);
}

#ifdef __linux__
#include <link.h>

static int note_loader(struct dl_phdr_info *library, size_t size, void *path) {
    if (!strstr(library->dlpi_name, "/libOpenCL")) return 0;
    *(const char **)path = library->dlpi_name;
    return 1;
}
#endif

/* RTLD_NEXT does not see a loader that came with a plugin, such as a Python extension. */
static void *open_loader(void) {
    const char *path = "libOpenCL.so.1";
#ifdef __linux__
    dl_iterate_phdr(note_loader, &path);
#endif
    return dlopen(path, RTLD_LAZY);
}

static void look_up_symbols(void) {
    if (found) return;
    void *library = dlsym(RTLD_NEXT, "clGetPlatformIDs") ? RTLD_NEXT : open_loader();
    for (int slot = 0; library && slot < SLOT_COUNT; slot++) next_table[slot] = dlsym(library, signatures[slot].name);
    found = FROM_SYMBOLS;
}

void find_next(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, look_up_symbols);
}

word call_next(int slot, const word *a) {
    typedef word (*callee)(word, word, word, word, word, word, word, word, word, word, word, word, word, word);
    const struct signature *signature = &signatures[slot];
    if (next_table[slot])
        return ((callee)next_table[slot])(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11],
                                          a[12], a[13]);
    if (signature->errcode_parameter >= 0 && a[signature->errcode_parameter])
        *(int32_t *)a[signature->errcode_parameter] = CL_INVALID_OPERATION;
    return signature->returns_status ? (word)CL_INVALID_OPERATION : 0;
}
