/* Forwards calls to the server and obeys its requests. protocol.py describes the messages.
 *
 * Host memory is only ever handed to send and recv, so a bad pointer is EFAULT and not a signal. */
#define _GNU_SOURCE
#include "shim.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/syscall.h>
#endif

enum { SCRATCH = 4096, CALLERS_AHEAD = 255 };
enum direction { RECEIVE, SEND, SEND_UNSEEN };

/* The platform and the device: the same in a forked child. A handle points to its dispatch table. */
static const void *const fixed_handles[2] = {dispatch_table, dispatch_table};

/* For each function, how many more of this thread's calls are to bring their place unasked. */
static _Thread_local struct {
    int slot; /* of the latest call */
    u8 left[SLOT_COUNT];
} callers;

/* A sanitizer checks what `send` is given, but not this. The server reads past a string's end to find it. */
static ssize_t send_unseen(int socket, const void *memory, size_t size, int flags) {
#ifdef __linux__
    return syscall(SYS_sendto, socket, memory, size, flags, NULL, 0);
#else
    return send(socket, memory, size, flags);
#endif
}

/* Sends or receives `size` bytes, and returns 0 if the connection is broken. After a bad address it sets *fault
 * and goes on with dummy bytes, so that the two sides stay in step. */
static int move_bytes(int socket, enum direction direction, char *memory, size_t size, word *fault) {
    static const char zeros[SCRATCH];
    char discarded[SCRATCH];
    int faulted = 0;
    for (size_t done = 0; done < size;) {
        size_t limit = faulted ? SCRATCH : 1u << 30, part = size - done < limit ? size - done : limit;
        ssize_t moved = direction == RECEIVE
                            ? recv(socket, faulted ? discarded : memory + done, part, 0)
                            : (direction == SEND ? send : send_unseen)(socket, faulted ? zeros : memory + done, part,
                                                                       MSG_NOSIGNAL);
        if (moved > 0) {
            done += (size_t)moved;
        } else if (moved < 0 && errno == EFAULT && fault && !faulted) {
            faulted = 1;
            *fault = (word)memory | (memory == NULL); /* 0 means no fault, so NULL is given as 1 */
        } else if (moved == 0 || errno != EINTR) {
            return 0;
        }
    }
    return 1;
}

static int send_bytes(int socket, const void *memory, size_t size) {
    return move_bytes(socket, SEND, (char *)memory, size, NULL);
}

static int receive_bytes(int socket, void *memory, size_t size) {
    return move_bytes(socket, RECEIVE, memory, size, NULL);
}

static int send_word(int socket, uint16_t message, word value) {
    struct {
        MessageHeader header;
        word value;
    } whole = {{message, 0, sizeof value}, value};
    return send_bytes(socket, &whole, sizeof whole);
}

int send_hello(int socket, uint16_t role, word process_key) {
    struct {
        MessageHeader header;
        Greeting greeting;
    } whole = {{MESSAGE_HELLO, role, sizeof whole.greeting},
               {.process_key = process_key,
                .pid = (word)getpid(),
                .platform = (word)&fixed_handles[0],
                .device = (word)&fixed_handles[1],
                .has_sanitizer = (word)has_sanitizer()}};
#ifdef __linux__
    whole.greeting.thread_id = (word)syscall(SYS_gettid);
#endif
    return send_bytes(socket, &whole, sizeof whole);
}

void send_goodbye(int socket) {
    word ignored;
    enter_driver();
    if (send_word(socket, MESSAGE_GOODBYE, 0)) obey(socket, &ignored);
    leave_driver();
}

void report_trap(word address) {
    word ignored;
    enter_driver();
    int socket = thread_connection();
    if (socket >= 0) give_up_promises(socket);
    if (socket >= 0 && send_word(socket, MESSAGE_TRAP, address)) obey(socket, &ignored);
    leave_driver();
}

static word allocate(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? 0 : (word)memory;
}

static word make_handles(size_t count) {
    const void **handles = (const void **)allocate(count * sizeof *handles);
    for (size_t i = 0; handles && i < count; i++) handles[i] = dispatch_table;
    return (word)handles;
}

/* A function ignores any arguments beyond its own, in every calling convention that the shim is built for. */
static int invoke(int socket, word function, size_t count) {
    typedef word (*callee)(word, word, word, word, word, word, word, word, word, word, word, word, word, word);
    word a[MAX_ARGS] = {0};
    if (count > MAX_ARGS || !receive_bytes(socket, a, count * sizeof *a)) return 0;
    leave_driver();
    word result = ((callee)function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11],
                                     a[12], a[13]);
    enter_driver();
    give_up_promises(socket);
    return send_word(socket, MESSAGE_REPLY, result);
}

static int print(int socket, size_t size) {
    char text[SCRATCH];
    for (size_t part; size > 0; size -= part) {
        part = size < sizeof text ? size : sizeof text;
        if (!receive_bytes(socket, text, part)) return 0;
        fwrite(text, 1, part, stdout);
    }
    fflush(stdout);
    return 1;
}

static int send_text(int socket, word request) {
    char text[TEXT_REPLY_BYTES] = "";
    if (request == REQUEST_CALLER)
        describe_caller(text, sizeof text);
    else if (!getcwd(text, sizeof text))
        text[0] = '\0';
    return send_bytes(socket, text, sizeof text);
}

static int receive_promises(int socket, size_t size) {
    CallPromise promises[MOST_BRIEF_PROMISES];
    if (size > sizeof promises || !receive_bytes(socket, promises, size)) return 0;
    keep_promises(promises, size / sizeof *promises);
    return 1;
}

/* Obeys requests until one says to return. */
int obey(int socket, word *result) {
    word unwritable = 0;
    for (int alive = 1; alive;) {
        RequestHeader next;
        word unreadable = 0, detail = 0;
        if (!receive_bytes(socket, &next, sizeof next)) return 0;
        switch (next.kind) {
        case REQUEST_RETURN:
            *result = next.address;
            if (next.size && !receive_promises(socket, next.size)) return 0;
            if (!unwritable) return 1;
            alive = send_word(socket, MESSAGE_FAULT, unwritable);
            unwritable = 0;
            break;
        case REQUEST_READ:
        case REQUEST_PEEK:
            if (next.kind == REQUEST_READ) check_addressable(next.address, next.size);
            alive = move_bytes(socket, next.kind == REQUEST_READ ? SEND : SEND_UNSEEN, (char *)next.address, next.size,
                               &unreadable) &&
                    send_bytes(socket, &unreadable, sizeof unreadable);
            break;
        case REQUEST_WRITE:
            check_addressable(next.address, next.size);
            alive = move_bytes(socket, RECEIVE, (char *)next.address, next.size, &unwritable);
            break;
        case REQUEST_CONFIRM:
            alive = send_word(socket, MESSAGE_REPLY, unwritable);
            unwritable = 0;
            break;
        case REQUEST_ALLOCATE: alive = send_word(socket, MESSAGE_REPLY, allocate(next.size)); break;
        case REQUEST_FREE: free_pages(next.address, next.size); break;
        case REQUEST_GUARD: alive = send_word(socket, MESSAGE_REPLY, reserve_guarded(next.size)); break;
        case REQUEST_PROTECT:
            alive = receive_bytes(socket, &detail, sizeof detail) &&
                    send_word(socket, MESSAGE_REPLY, protect(next.address, next.size, detail));
            break;
        case REQUEST_MARK:
            if ((alive = receive_bytes(socket, &detail, sizeof detail))) mark_memory(next.address, next.size, detail);
            break;
        case REQUEST_HANDLES: alive = send_word(socket, MESSAGE_REPLY, make_handles(next.size)); break;
        case REQUEST_INVOKE: alive = invoke(socket, next.address, next.size); break;
        case REQUEST_PRINT: alive = print(socket, next.size); break;
        case REQUEST_SERVICE: start_service_thread(); break;
        case REQUEST_REVOKE: revoke_promises(next.address); break;
        case REQUEST_CALLER:
        case REQUEST_DIRECTORY:
            if (next.address) callers.left[callers.slot] = CALLERS_AHEAD;
            alive = send_text(socket, next.kind);
            break;
        default: alive = 0;
        }
    }
    return 0;
}

void deliver_held_calls(int socket, const struct held_calls *held) {
    MessageHeader header = {MESSAGE_BATCH, 0, (u32)held->size};
    RequestHeader answer;
    if (send_bytes(socket, &header, sizeof header) && send_bytes(socket, held->bytes, held->size))
        receive_bytes(socket, &answer, sizeof answer);
}

/* A call, with what goes along with it. `caller` is empty unless the server is expected to ask for it. */
struct outgoing_call {
    int slot;
    const word *args;
    struct held_calls held;
    char caller[MAX_ATTACHED];
};

static size_t add_attachment(struct msghdr *message, AttachmentHeader *label, const void *content) {
    message->msg_iov[message->msg_iovlen++] = (struct iovec){label, sizeof *label};
    message->msg_iov[message->msg_iovlen++] = (struct iovec){(void *)content, label->size};
    return sizeof *label + label->size;
}

/* Sends a call with the small arrays that it reads. A message this short goes whole or not at all, so if one
 * of them is unreadable the call is sent again without any. */
static int send_call(int socket, const struct outgoing_call *call, int attach) {
    const struct signature *signature = &signatures[call->slot];
    const word *args = call->args;
    MessageHeader batch = {MESSAGE_BATCH};
    MessageHeader header = {MESSAGE_CALL, (uint16_t)call->slot, (uint32_t)signature->parameters * sizeof *args};
    struct iovec parts[6 + 2 * MAX_ARRAYS] = {{&batch, call->held.size ? sizeof batch : 0},
                                              {(void *)call->held.bytes, call->held.size},
                                              {&header, sizeof header},
                                              {(void *)args, header.size}};
    struct msghdr whole = {.msg_iov = parts, .msg_iovlen = 4};
    AttachmentHeader labels[MAX_ARRAYS], caller = {CALLER_ADDRESS, strlen(call->caller)};
    for (int i = 0; attach && signature->arrays[i].size; i++) {
        const struct array *array = &signature->arrays[i];
        word address = args[array->parameter], count = array->count < 0 ? 1 : args[array->count];
        if (!address || !count || count > MAX_ATTACHED / array->size) continue;
        labels[i] = (AttachmentHeader){.address = address, .size = count * array->size};
        header.size += add_attachment(&whole, &labels[i], (void *)address);
    }
    if (caller.size) header.size += add_attachment(&whole, &caller, call->caller);
    batch.size = call->held.size + sizeof header + header.size;
    ssize_t sent;
    do sent = sendmsg(socket, &whole, MSG_NOSIGNAL);
    while (sent < 0 && errno == EINTR);
    if (sent < 0 && errno == EFAULT && attach) return send_call(socket, call, 0);
    return sent == (ssize_t)(parts[0].iov_len + batch.size);
}

static int ask_server(int socket, int slot, const word *args, word *result) {
    struct outgoing_call call;
    call.slot = slot, call.args = args, call.caller[0] = '\0';
    if (callers.left[slot]) {
        callers.left[slot]--;
        describe_caller(call.caller, sizeof call.caller);
        if (strlen(call.caller) == sizeof call.caller - 1) call.caller[0] = '\0'; /* it may have been cut short */
    }
    callers.slot = slot;
    begin_call(socket, &call.held);
    int is_sent = send_call(socket, &call, 1);
    if (is_sent) await_answer(socket, slot);
    int answered = is_sent && obey(socket, result);
    end_call();
    return answered;
}

int forward(int slot, const word *args, word *result) {
    int saved_errno = errno;
    enter_driver();
    int socket = thread_connection();
    *result = 0;
    int answered = socket >= 0 && (hold_call(socket, slot, args) || ask_server(socket, slot, args, result));
    if (!answered) lose_server();
    leave_driver();
    errno = saved_errno;
    return answered;
}
