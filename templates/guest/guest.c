/* Makes calls for `pbgen check` in a process without Python, which a sanitizer or an emulator can
   hold. Each array gets an allocation of its exact size. build/guest.py is the other end. */
#include "runtime/runtime.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TABLE, THREADS, CALL };
enum { WORDS, TRACE, MOST_BUFFERS = 1 << 16 };

extern pb_entry *const pb_entries[];
const pb_error *pb_time(pb_entry *, int64_t *, int64_t, int64_t, pb_tally *, int64_t *);

static void *take(void *place, int64_t bytes) {
    if (bytes && (!place || fread(place, bytes, 1, stdin) != 1)) _exit(0);
    return place;
}

static int64_t take_number(void) { return *(int64_t *)take(&(int64_t){0}, 8); }

static void give_number(int64_t number) { fwrite(&number, 8, 1, stdout); }

static void give(const void *place, int64_t bytes) {
    give_number(bytes);
    fwrite(place, 1, bytes, stdout);
}

static void fill_table(void) {
    int64_t length = take_number();
    char *name = take(calloc(length + 1, 1), length);
    take(dlsym(RTLD_DEFAULT, name), take_number());
    free(name);
}

static void call(void) {
    static char *buffers[MOST_BUFFERS];
    static int64_t sizes[MOST_BUFFERS];
    struct {
        int64_t entry, rows, width, nanoseconds, buffers, pointers;
    } request;
    take(&request, sizeof request);
    for (int64_t k = 0; k < request.buffers; k++) {
        sizes[k] = take_number();
        buffers[k] = take(malloc(sizes[k]), sizes[k]);
    }
    int64_t *words = (int64_t *)buffers[WORDS];
    for (int64_t k = 0; k < request.pointers; k++) {
        int64_t word = take_number();
        words[word] += (intptr_t)buffers[take_number()];
    }
    pb_tally *trace = sizes[TRACE] ? (pb_tally *)buffers[TRACE] : NULL;
    const pb_error *error = pb_time(pb_entries[request.entry], words, request.rows, request.width,
                                    trace, &request.nanoseconds);
    const pb_error outcome = error ? *error : (pb_error){"", ""};
    give_number(request.nanoseconds);
    give(outcome.kind, strlen(outcome.kind));
    give(outcome.message, strlen(outcome.message));
    for (int64_t k = 0; k < request.buffers; k++) {
        give(buffers[k], sizes[k]);
        free(buffers[k]);
    }
    fflush(stdout);
}

int main(void) {
    for (;;) switch (take_number()) {
        case TABLE: fill_table(); break;
        case THREADS: pb_set_num_threads(take_number()); break;
        case CALL: call(); break;
        }
}
