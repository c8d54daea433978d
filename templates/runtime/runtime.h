/* What generated code sees of the runtime: calls, tasks, scratch memory and status. */
#ifndef PB_RUNTIME_H
#define PB_RUNTIME_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PB_EXPORT __attribute__((visibility("default")))
#define PB_INLINE static inline __attribute__((always_inline, unused))
#define PB_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define PB_ALIGNMENT 64
#define PB_MAX_THREADS 1024

/* Why a call stopped: the name of a Python exception class, and its text. */
typedef struct {
    const char *kind, *message;
} pb_error;

/* How often one case of a selector was taken, and for which sizes. */
typedef struct {
    _Atomic int64_t calls, smallest, largest, depth;
} pb_tally;

/* One call from outside. The caller zeroes it, then may set `interrupted` and `trace`. */
typedef struct {
    _Atomic(const pb_error *) error; /* the first failure of any of its tasks */
    int (*interrupted)(void);        /* asked now and then, on the calling thread only */
    pb_tally *trace;
    struct pb_slot *owner;
    int64_t next_poll;
} pb_call;

/* The top of a thread's stack of scratch memory. */
typedef struct {
    struct pb_block *block;
    char *top, *end;
    struct pb_pin *pins; /* the cached records that its frames hold */
} pb_mark;

/* A small cached record that a thread keeps hold of, so as to find it again without a lock. */
typedef struct {
    struct pb_record *held;
    int64_t pins;
} pb_favourite;

#define PB_FAVOURITES 4

typedef struct {
    pb_mark mark;
    struct pb_block *spares;
    pb_favourite favourites[PB_FAVOURITES];
    unsigned next_favourite;
} pb_arena;

/* Where a task stands. Only the thread that runs the task touches it. */
typedef struct {
    pb_call *call;
    struct pb_slot *slot;
    pb_arena *arena;
    int64_t workers; /* this task's share of the threads */
    int64_t depth;   /* the transform calls around it */
} pb_ctx;

typedef void pb_entry(pb_ctx *ctx, int64_t *words);
typedef void pb_task(pb_ctx *ctx, const void *closure, int64_t index);

/* Calls */

PB_EXPORT const pb_error *pb_run(pb_call *call, pb_entry *entry, int64_t *words);
PB_EXPORT int pb_get_num_threads(void);
PB_EXPORT void pb_set_num_threads(int count);
int64_t pb_nanoseconds(void);

/* Status */

extern const pb_error pb_interrupt, pb_no_memory;
void pb_fail(pb_ctx *ctx, const pb_error *error);
void pb_checkpoint(pb_ctx *ctx);
void pb_tally_case(pb_ctx *ctx, int64_t id, int64_t size);

PB_INLINE bool pb_stopped(const pb_ctx *ctx) {
    return PB_UNLIKELY(atomic_load_explicit(&ctx->call->error, memory_order_relaxed));
}

PB_INLINE void pb_trace(pb_ctx *ctx, int64_t id, int64_t size) {
    if (PB_UNLIKELY(ctx->call->trace)) pb_tally_case(ctx, id, size);
}

/* Tasks */

/* Runs tasks 0 to count - 1 and returns when all have ended; on other threads too if `fork`. */
void pb_parallel(pb_ctx *ctx, pb_task *task, const void *closure, int64_t count, bool fork);

/* Runs one task; if `shield`, to its end, whatever happens to the rest of the call. */
void pb_uninterrupted(pb_ctx *ctx, pb_task *task, const void *closure, bool shield);

/* Cached results */

/* The most that they keep between calls, with the threads' favourites. */
#define PB_CACHE_KEPT ((size_t)128 << 20)

/* The words of the record with this key, held until the frame ends. If the first is zero the record
   is new: the caller fills in the results that follow it, and publishes it. */
int64_t *pb_recall(pb_ctx *ctx, const int64_t *key, int64_t length, int64_t results);
/* As pb_scratch, but the array belongs to a record that is not yet published. */
void *pb_lasting(pb_ctx *ctx, int64_t *words, int64_t rows, int64_t columns, int64_t itemsize);
void pb_publish(int64_t *words);
void pb_unpin(pb_arena *arena, struct pb_pin *bottom);
PB_EXPORT size_t pb_cache_kept(void);
PB_EXPORT size_t pb_cache_misses(void);

/* Scratch memory */

/* The most that all threads together keep between calls. */
#define PB_SCRATCH_KEPT ((size_t)128 << 20)

#define PB_HUGE_PAGE ((size_t)2 << 20)

void *pb_map_huge(size_t bytes);
void pb_unmap(void *start, size_t bytes);
void *pb_scratch_grow(pb_ctx *ctx, size_t bytes);
void pb_scratch_shrink(pb_arena *arena, struct pb_block *block);
PB_EXPORT size_t pb_scratch_kept(void);

typedef struct {
    pb_arena *arena;
    pb_mark mark;
} pb_frame;

PB_INLINE void pb_leave_frame(pb_frame *frame) {
    if (frame->arena->mark.pins != frame->mark.pins) pb_unpin(frame->arena, frame->mark.pins);
    if (frame->arena->mark.block != frame->mark.block)
        pb_scratch_shrink(frame->arena, frame->mark.block);
    frame->arena->mark = frame->mark;
}

/* Frees the scratch that the function takes from here on, however it returns. */
#define PB_FRAME(ctx) \
    pb_frame pb_this_frame __attribute__((cleanup(pb_leave_frame))) = {ctx->arena, ctx->arena->mark}

/* Never zero, unless there can be no such array. */
PB_INLINE size_t pb_padded_bytes(int64_t rows, int64_t columns, int64_t itemsize) {
    int64_t bytes;
    if (PB_UNLIKELY((rows | columns) < 0 || __builtin_mul_overflow(rows, columns, &bytes) ||
                    __builtin_mul_overflow(bytes, itemsize, &bytes)))
        return 0;
    return ((size_t)bytes + PB_ALIGNMENT) & -(size_t)PB_ALIGNMENT;
}

/* An aligned rows x columns array; stops the call if there is no such memory. */
PB_INLINE void *pb_scratch(pb_ctx *ctx, int64_t rows, int64_t columns, int64_t itemsize) {
    pb_mark *mark = &ctx->arena->mark;
    size_t padded = pb_padded_bytes(rows, columns, itemsize);
    if (PB_UNLIKELY(!padded)) {
        pb_fail(ctx, &pb_no_memory);
        return NULL;
    }
    if (padded > (uintptr_t)mark->end - (uintptr_t)mark->top) return pb_scratch_grow(ctx, padded);
    mark->top += padded;
    return mark->top - padded;
}

#endif
