/* The work-stealing deque of Chase and Lev, at a fixed capacity. The owner pushes and pops at the
   bottom, and thieves take the oldest, hence largest, job from the top. The accesses are
   sequentially consistent instead of fenced, which ThreadSanitizer can follow. */
#ifndef PB_DEQUE_H
#define PB_DEQUE_H

#include "runtime.h"

#define PB_DEQUE_CAPACITY 256

typedef struct {
    _Alignas(PB_ALIGNMENT) _Atomic int64_t top;
    _Alignas(PB_ALIGNMENT) _Atomic int64_t bottom;
    _Atomic(struct pb_job *) jobs[PB_DEQUE_CAPACITY];
} pb_deque;

PB_INLINE bool pb_deque_empty(pb_deque *deque) { return deque->top >= deque->bottom; }

PB_INLINE bool pb_deque_push(pb_deque *deque, struct pb_job *job) {
    int64_t bottom = deque->bottom;
    if (bottom - deque->top >= PB_DEQUE_CAPACITY) return false;
    deque->jobs[bottom % PB_DEQUE_CAPACITY] = job;
    deque->bottom = bottom + 1;
    return true;
}

/* Takes back the job pushed last. False if a thief has it. */
PB_INLINE bool pb_deque_pop(pb_deque *deque) {
    int64_t last = --deque->bottom, top = deque->top;
    if (top < last) return true;
    bool won = top == last && atomic_compare_exchange_strong(&deque->top, &top, top + 1);
    deque->bottom = last + 1;
    return won;
}

PB_INLINE struct pb_job *pb_deque_steal(pb_deque *deque) {
    int64_t top = deque->top;
    if (top >= deque->bottom) return NULL;
    struct pb_job *job = deque->jobs[top % PB_DEQUE_CAPACITY];
    return atomic_compare_exchange_strong(&deque->top, &top, top + 1) ? job : NULL;
}

#endif
