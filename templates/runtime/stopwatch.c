/* Times calls with no interpreter between them. Probes and trials link this; wheels do not. */
#include "runtime.h"

static int64_t deadline;

static int overdue(void) { return pb_nanoseconds() > deadline; }

/* Makes `count` calls, whose arguments are the rows of `words`, and interrupts them once
   `*nanoseconds` have passed. Leaves the time taken there. */
PB_EXPORT const pb_error *pb_time(pb_entry *entry, int64_t *words, int64_t count, int64_t width,
                                  pb_tally *trace, int64_t *nanoseconds) {
    const pb_error *error = NULL;
    int64_t start = pb_nanoseconds();
    deadline = start + *nanoseconds;
    for (int64_t row = 0; row < count && !error; row++) {
        pb_call call = {.interrupted = overdue, .trace = trace};
        error = pb_run(&call, entry, words + row * width);
    }
    *nanoseconds = pb_nanoseconds() - start;
    return error;
}
