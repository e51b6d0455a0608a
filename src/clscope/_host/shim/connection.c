/* The connections to the server: one for each thread that calls, and one that lasts as long as the process,
 * so that the server learns of its end however it comes. A forked child connects afresh. */
#define _GNU_SOURCE
#include "shim.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

struct connection {
    int socket;
    struct connection *next;
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t own_connection;
static _Atomic int lost;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the rest */
static struct connection *connections;
static char address[sizeof((struct sockaddr_un *)0)->sun_path];
static int process_socket = -1;
static int lifeline = -1; /* keeps alive a server that the shim has started */
static word process_key; /* unlike a process id, it changes at exec and is never used again */

static int connect_as(uint16_t role) {
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    size_t length = strlen(address);
    memcpy(name.sun_path, address, length);
    if (address[0] == '@') name.sun_path[0] = '\0'; /* an abstract address, which leaves no file behind */
#ifdef SOCK_CLOEXEC
    int result = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
#else
    int result = socket(AF_UNIX, SOCK_STREAM, 0);
    fcntl(result, F_SETFD, FD_CLOEXEC);
#endif
    if (result < 0) return -1;
    setsockopt(result, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER_BYTES}, sizeof(int));
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    if (connect(result, (struct sockaddr *)&name, size) == 0 && send_hello(result, role, process_key)) return result;
    close(result);
    return -1;
}

static int connect_process(void) {
    if (!address[0]) {
        const char *given = getenv(address_variable);
        if (given && given[0])
            snprintf(address, sizeof address, "%s", given);
        else if ((lifeline = spawn_server(address, sizeof address)) < 0)
            return -1;
    }
    struct timeval now;
    gettimeofday(&now, NULL);
    /* The id goes above the microseconds that change, so two processes that start together still differ. */
    process_key = (word)getpid() << 40 ^ ((word)now.tv_sec * 1000000 + (word)now.tv_usec);
    return connect_as(ROLE_PROCESS);
}

static void end_thread(void *ending) {
    struct connection *connection = ending, **link = &connections;
    give_up_promises(connection->socket);
    pthread_mutex_lock(&lock);
    while (*link != connection) link = &(*link)->next;
    *link = connection->next;
    close(connection->socket);
    pthread_mutex_unlock(&lock);
    free(connection);
}

static void before_fork(void) { pthread_mutex_lock(&lock); }

static void in_parent(void) { pthread_mutex_unlock(&lock); }

static void in_child(void) {
    for (struct connection *each = connections; each; each = each->next) close(each->socket);
    if (process_socket >= 0) close(process_socket);
    forget_promises_after_fork();
    connections = NULL;
    process_socket = -1;
    pthread_setspecific(own_connection, NULL);
    pthread_mutex_unlock(&lock);
}

static void set_up(void) {
    pthread_key_create(&own_connection, end_thread);
    pthread_atfork(before_fork, in_parent, in_child);
}

static int open_connection(uint16_t role) {
    struct connection *connection = malloc(sizeof *connection);
    if (!connection) return -1;
    pthread_mutex_lock(&lock);
    if (process_socket < 0 && !lost) process_socket = connect_process();
    if (process_socket < 0) lose_server();
    int socket = process_socket < 0 ? -1 : connect_as(role);
    if (socket >= 0) {
        *connection = (struct connection){socket, connections};
        connections = connection;
        pthread_setspecific(own_connection, connection);
    } else {
        free(connection);
    }
    pthread_mutex_unlock(&lock);
    return socket;
}

int thread_connection(void) {
    if (lost) return -1;
    pthread_once(&once, set_up);
    struct connection *connection = pthread_getspecific(own_connection);
    return connection ? connection->socket : open_connection(ROLE_CALLER);
}

void lose_server(void) {
    if (!__c11_atomic_exchange(&lost, 1, __ATOMIC_SEQ_CST))
        fputs("clscope: the clscope process has ended or cannot be reached; nothing is checked from here on\n",
              stderr);
}

static void *serve(void *unused) {
    word ignored;
    enter_driver();
    int socket = open_connection(ROLE_SERVICE);
    if (socket >= 0) obey(socket, &ignored);
    leave_driver();
    return unused;
}

void start_service_thread(void) {
    pthread_t thread;
    sigset_t all, before;
    sigfillset(&all); /* the host's signals are for its own threads */
    /* A fault must still reach its handler: Java and Go take them in the normal course of things. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&all, faults[i]);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, serve, NULL) == 0) pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* A server that the shim started gets to write its reports before the program is seen to end. */
__attribute__((destructor)) static void at_exit(void) {
    if (lifeline < 0 || process_socket < 0 || __c11_atomic_exchange(&lost, 1, __ATOMIC_SEQ_CST)) return;
    close(lifeline);
    send_goodbye(process_socket);
}
