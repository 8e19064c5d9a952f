/* One conversation with polycl's process. wire.py is the other end, and has the protocol. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { PROTOCOL = 1 };
enum topic { HELLO, BUILT, SAVED, LOADED, LAUNCHING, COPIED };

/* After any failure a wire is `broken`: nothing more is sent, and every number read is 0. */
struct wire {
    int socket;
    bool broken;
    size_t buffered;
    char buffer[1024];
};

/* Returns false if the environment names no server. */
bool wire_find_server(void);
void wire_open(struct wire *, enum topic);
void wire_close(struct wire *);

void put_number(struct wire *, uint64_t);
void put_bytes(struct wire *, const void *, size_t);
void put_text(struct wire *, const char *);

uint64_t get_number(struct wire *);
/* The caller frees the result, which has a NUL after its `size` bytes. NULL if broken. */
char *get_bytes(struct wire *, size_t *size);
int get_descriptor(struct wire *);
