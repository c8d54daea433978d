/* A call from outside: its start and end, its status, and its interruption. */
#include "pool.h"

#include <time.h>

#define POLL_NANOSECONDS 50000000

const pb_error pb_interrupt = {"KeyboardInterrupt", ""};
const pb_error pb_no_memory = {"MemoryError", "cannot allocate scratch memory"};

/* Other libraries switch on flush-to-zero for the whole thread, and then subnormals are lost. */
#if defined(__x86_64__)
#define FLUSH_TO_ZERO 0x8040u
static uint64_t float_mode(void) { return __builtin_ia32_stmxcsr(); }
static void set_float_mode(uint64_t mode) { __builtin_ia32_ldmxcsr((unsigned)mode); }
#elif defined(__aarch64__)
#define FLUSH_TO_ZERO (1u << 24)
static uint64_t float_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
static void set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#else
#define FLUSH_TO_ZERO 0u
static uint64_t float_mode(void) { return 0; }
static void set_float_mode(uint64_t mode) { (void)mode; }
#endif

int64_t pb_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

const pb_error *pb_run(pb_call *call, pb_entry *entry, int64_t *words) {
    pb_slot *slot = call->owner = pb_take_slot();
    if (!slot) return &pb_no_memory;
    atomic_store_explicit(&slot->serving, slot, memory_order_relaxed);
    pb_ctx ctx = {call, slot, &slot->arena, pb_get_num_threads(), 0};
    uint64_t mode = float_mode();
    if (mode & FLUSH_TO_ZERO) set_float_mode(mode & ~(uint64_t)FLUSH_TO_ZERO);
    entry(&ctx, words);
    if (mode & FLUSH_TO_ZERO) set_float_mode(mode);
    pb_return_slot(slot);
    return call->error;
}

void pb_fail(pb_ctx *ctx, const pb_error *error) {
    const pb_error *none = NULL;
    atomic_compare_exchange_strong(&ctx->call->error, &none, error);
}

void pb_checkpoint(pb_ctx *ctx) {
    pb_call *call = ctx->call;
    if (!call->interrupted || ctx->slot != call->owner || pb_stopped(ctx)) return;
    int64_t now = pb_nanoseconds();
    if (now < call->next_poll) return;
    /* The first checkpoint only starts the clock, so a short call never asks. */
    if (call->next_poll && call->interrupted()) call->error = &pb_interrupt;
    call->next_poll = now + POLL_NANOSECONDS;
}

static void lower_to(_Atomic int64_t *bound, int64_t value) {
    for (int64_t seen = *bound; value < seen && !atomic_compare_exchange_weak(bound, &seen, value);) {}
}

static void raise_to(_Atomic int64_t *bound, int64_t value) {
    for (int64_t seen = *bound; value > seen && !atomic_compare_exchange_weak(bound, &seen, value);) {}
}

void pb_tally_case(pb_ctx *ctx, int64_t id, int64_t size) {
    pb_tally *tally = &ctx->call->trace[id];
    tally->calls++;
    lower_to(&tally->smallest, size);
    raise_to(&tally->largest, size);
    lower_to(&tally->depth, ctx->depth);
}
