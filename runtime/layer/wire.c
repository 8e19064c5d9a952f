#define _GNU_SOURCE
#include "wire.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_un server = {.sun_family = AF_UNIX};
static socklen_t server_size;

bool wire_find_server(void) {
    const char *name = secure_getenv("POLYCL_SERVER");
    if (!name || !*name || strlen(name) >= sizeof server.sun_path)
        return false;
    memcpy(server.sun_path + 1, name, strlen(name)); /* An abstract name starts with a NUL. */
    server_size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
    return true;
}

/* The server sends code. Once it has gone, any user may take its name. */
static bool is_ours(int socket) {
    struct ucred peer;
    socklen_t size = sizeof peer;
    return !getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid();
}

/* No descriptor is kept between conversations, so threads, forks and hosts that close every
 * descriptor need no care. */
void wire_open(struct wire *wire, enum topic topic) {
    int status;
    wire->buffered = 0;
    wire->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    do
        status = connect(wire->socket, (struct sockaddr *)&server, server_size);
    while (status && errno == EINTR);
    wire->broken = status || !is_ours(wire->socket);
    put_number(wire, topic);
}

static void send_all(struct wire *wire, const char *data, size_t size) {
    while (size && !wire->broken) {
        ssize_t sent = send(wire->socket, data, size, MSG_NOSIGNAL);
        if (sent > 0)
            data += sent, size -= (size_t)sent;
        else
            wire->broken = errno != EINTR;
    }
}

static void flush(struct wire *wire) {
    send_all(wire, wire->buffer, wire->buffered);
    wire->buffered = 0;
}

void wire_close(struct wire *wire) {
    flush(wire);
    if (wire->socket >= 0)
        close(wire->socket);
}

static void put(struct wire *wire, const void *data, size_t size) {
    if (size > sizeof wire->buffer - wire->buffered) {
        flush(wire);
        send_all(wire, data, size);
    } else if (size) {
        memcpy(wire->buffer + wire->buffered, data, size);
        wire->buffered += size;
    }
}

void put_number(struct wire *wire, uint64_t number) { put(wire, &number, sizeof number); }

void put_bytes(struct wire *wire, const void *data, size_t size) {
    put_number(wire, size);
    put(wire, data, size);
}

void put_text(struct wire *wire, const char *text) {
    put_bytes(wire, text, text ? strlen(text) : 0);
}

static bool get(struct wire *wire, char *data, size_t size) {
    flush(wire);
    while (size && !wire->broken) {
        ssize_t got = recv(wire->socket, data, size, 0);
        if (got > 0)
            data += got, size -= (size_t)got;
        else
            wire->broken = got == 0 || errno != EINTR;
    }
    return !wire->broken;
}

uint64_t get_number(struct wire *wire) {
    uint64_t number;
    return get(wire, (char *)&number, sizeof number) ? number : 0;
}

char *get_bytes(struct wire *wire, size_t *size) {
    *size = get_number(wire);
    char *data = *size < SIZE_MAX ? calloc(*size + 1, 1) : NULL;
    if (data && get(wire, data, *size))
        return data;
    free(data);
    wire->broken = true;
    return NULL;
}

int get_descriptor(struct wire *wire) {
    int descriptor = -1;
    char byte;
    _Alignas(struct cmsghdr) char room[CMSG_SPACE(sizeof descriptor)];
    struct iovec part = {&byte, 1};
    struct msghdr message = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = room, .msg_controllen = sizeof room};
    flush(wire);
    if (!wire->broken &&
        TEMP_FAILURE_RETRY(recvmsg(wire->socket, &message, MSG_CMSG_CLOEXEC)) == 1 &&
        CMSG_FIRSTHDR(&message))
        memcpy(&descriptor, CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof descriptor);
    wire->broken = descriptor < 0;
    return descriptor;
}
