/* Finds the place in the host program that made the current call. */
#define _GNU_SOURCE
#include "shim.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Thread_local void *faulting_instruction;

enum { FRAMES = 24, ELF_TYPE = 16, FIXED_EXECUTABLE = 2 };

/* The functions of CPython's stable interface that are used, if the host is a Python program. */
static struct {
    int (*initialized)(void), (*lock)(void), (*line)(void *);
    void (*unlock)(int), (*release)(void *), (*clear_error)(void);
    void *(*thread)(void), *(*frame)(void), *(*error)(void), *(*attribute)(void *, const char *);
    const char *(*utf8)(void *, size_t *);
    void (*retain)(void *);
} python;
static int has_python;
static int (*stop_collector)(void), (*start_collector)(void); /* from Python 3.10 */

static void find_python(void) {
    static const char *const names[] = {
        "Py_IsInitialized", "PyGILState_Ensure", "PyFrame_GetLineNumber", "PyGILState_Release", "Py_DecRef",
        "PyErr_Clear", "PyGILState_GetThisThreadState", "PyEval_GetFrame", "PyErr_Occurred",
        "PyObject_GetAttrString", "PyUnicode_AsUTF8AndSize", "Py_IncRef",
    };
    void *found[sizeof names / sizeof *names];
    _Static_assert(sizeof found == sizeof python, "each function has its name");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (!(found[i] = dlsym(RTLD_DEFAULT, names[i]))) return;
    memcpy(&python, found, sizeof python);
    stop_collector = (int (*)(void))dlsym(RTLD_DEFAULT, "PyGC_Disable");
    start_collector = (int (*)(void))dlsym(RTLD_DEFAULT, "PyGC_Enable");
    has_python = 1;
}

/* Describes the innermost Python frame that is not pyopencl's own, and returns whether there is one. */
static int describe_script(char *text, size_t capacity) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_python);
    if (!has_python || !python.initialized() || !python.thread()) return 0;
    int state = python.lock();
    /* A collection could release OpenCL objects, and no call may come while the server awaits this text. */
    int was_collecting = stop_collector && stop_collector();
    void *frame = python.error() ? NULL : python.frame();
    python.retain(frame);
    while (frame && !text[0]) {
        void *code = python.attribute(frame, "f_code"), *name = code ? python.attribute(code, "co_filename") : NULL;
        const char *file = name ? python.utf8(name, NULL) : NULL;
        if (file && !strstr(file, "/pyopencl/") && !strstr(file, "pyopencl invoker"))
            snprintf(text, capacity, "0 %d %s", python.line(frame), file);
        void *outer = file ? python.attribute(frame, "f_back") : NULL; /* None has no `f_code`, which ends it */
        python.clear_error();
        python.release(name);
        python.release(code);
        python.release(frame);
        frame = outer;
    }
    python.release(frame);
    if (was_collecting) start_collector();
    python.unlock(state);
    return text[0];
}

/* Says whether a file is one whose lines the host's author does not want to see. */
static int is_plumbing(const char *file) {
    static const char *const names[] = {"libOpenCL", "libclscope", "/libc.so", "/libc-", "/libasan", "linux-vdso"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strstr(file, names[i])) return 1;
    return 0;
}

static char executable[PATH_MAX];

static void find_executable(void) {
    if (!realpath("/proc/self/exe", executable)) executable[0] = '\0';
}

/* Writes "ADDRESS LINE FILE". For native code that is the first frame outside the shim, the ICD loader and the C
 * library, by the address that the file's own debug information uses. */
void describe_caller(char *text, size_t capacity) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    void *frames[FRAMES];
    char path[PATH_MAX];
    Dl_info shim, frame;
    if (describe_script(text, capacity) || !dladdr((void *)describe_caller, &shim)) return;
    for (int i = 0, count = backtrace(frames, FRAMES), is_past_shim = 0; i < count; i++) {
        if (!dladdr(frames[i], &frame)) continue;
        is_past_shim |= frame.dli_fbase == shim.dli_fbase; /* a sanitizer's own `backtrace` comes before it */
        if (!is_past_shim || frame.dli_fbase == shim.dli_fbase || is_plumbing(frame.dli_fname)) continue;
        const unsigned char *base = frame.dli_fbase;
        int fixed = memcmp(base, "\177ELF", 4) == 0 && base[ELF_TYPE] == FIXED_EXECUTABLE;
        /* A return address is just past its call, and may be on the next line. A fault's is exact. */
        size_t address = (size_t)frames[i] - (frames[i] != faulting_instruction) - (fixed ? 0 : (size_t)base);
        /* The executable goes by the name that it was started with. */
        const char *file = frame.dli_fname;
        if (file[0] != '/' && strstr(file, ".so")) {
            if (realpath(file, path)) file = path;
        } else if (file[0] != '/' && !pthread_once(&once, find_executable) && executable[0]) {
            file = executable;
        }
        snprintf(text, capacity, "%#zx 0 %s", address, file);
        return;
    }
}
