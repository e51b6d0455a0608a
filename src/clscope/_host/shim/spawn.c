/* Starts the server, for a program that loads the library without the launcher. */
#define _GNU_SOURCE
#include "shim.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#endif

#ifndef BUILT_WITH
#define BUILT_WITH "" /* the Python of a checkout that was built in place */
#endif

enum { LIFELINE = 3 }; /* the server's descriptor for the socket whose closing tells it to end */

/* The first process exits at once, so that the host never has a child that it does not know of. */
static const char program[] =
    "import importlib, os, sys\n"
    "if os.fork(): os._exit(0)\n"
    "os.closerange(4, 65536)\n"
    "sys.path.append(sys.argv[1])\n"
    "importlib.import_module(sys.argv[2]).serve_alone(3)\n";

/* Cuts the last part off a path, and returns that part. */
static const char *cut(char *path) {
    char *slash = strrchr(path, '/');
    if (!slash) return "";
    *slash = '\0';
    return slash + 1;
}

/* Finds the Python that has the package in `packages`, which is PREFIX/lib/pythonX.Y/site-packages if it
 * was installed. */
static void find_python(const char *packages, char *python, size_t capacity) {
    char prefix[PATH_MAX];
    snprintf(prefix, sizeof prefix, "%s", packages);
    cut(prefix);
    const char *name = cut(prefix), *chosen = getenv("CLSCOPE_PYTHON");
    int installed = strncmp(name, "python3", 7) == 0;
    cut(prefix);
    snprintf(python, capacity, "%s/bin/%s", prefix, name);
    if (chosen && chosen[0])
        snprintf(python, capacity, "%s", chosen);
    else if (!installed || access(python, X_OK) != 0)
        snprintf(python, capacity, "%s", installed ? name : access(BUILT_WITH, X_OK) ? "python3" : BUILT_WITH);
}

static char **clean_environment(void) {
    static const char *const withheld[] = {"LD_PRELOAD=", "DYLD_INSERT_LIBRARIES=", "PYTHON"};
    size_t count = 0, kept = 0;
    while (environ[count]) count++;
    char **result = calloc(count + 1, sizeof *result);
    for (size_t i = 0; result && i < count; i++) {
        int keep = 1;
        for (size_t j = 0; j < sizeof withheld / sizeof *withheld; j++)
            keep &= strncmp(environ[i], withheld[j], strlen(withheld[j])) != 0;
        if (keep) result[kept++] = environ[i];
    }
    return result;
}

static int start(char *python, char *packages, int lifeline) {
    char *argv[] = {python, "-P", "-c", (char *)program, packages, (char *)server_module, NULL};
    char **environment = clean_environment();
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    pid_t child;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, lifeline, LIFELINE);
    int error = posix_spawnp(&child, python, &actions, &attributes, argv, environment);
    while (!error && waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    free(environment);
    return error;
}

/* Reads the line on which the server gives its address. */
static int read_address(int socket, char *address, size_t capacity) {
    for (size_t length = 0; length < capacity;) {
        ssize_t got = read(socket, address + length, 1);
        if (got < 0 && errno == EINTR) continue;
        if (got <= 0) break;
        if (address[length++] == '\n') {
            address[length - 1] = '\0';
            return 1;
        }
    }
    address[0] = '\0';
    return 0;
}

int spawn_server(char *address, size_t capacity) {
    char packages[PATH_MAX], python[PATH_MAX + 8];
    Dl_info library;
    int pair[2];
    if (!dladdr(program, &library) || !realpath(library.dli_fname, packages)) return -1;
    for (int i = 0; i < 3; i++) cut(packages); /* clscope/_shim/LIBRARY */
    find_python(packages, python, sizeof python);

    if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) != 0) return -1;
    int ours = fcntl(pair[0], F_DUPFD_CLOEXEC, LIFELINE + 1), theirs = fcntl(pair[1], F_DUPFD_CLOEXEC, LIFELINE + 1);
    close(pair[0]);
    close(pair[1]);
    int error = start(python, packages, theirs);
    close(theirs);
    if (error)
        fprintf(stderr, "clscope: cannot run %s: %s; set CLSCOPE_PYTHON to the Python that has clscope\n", python,
                strerror(error));
    if (!error && read_address(ours, address, capacity)) return ours;
    close(ours);
    return -1;
}
