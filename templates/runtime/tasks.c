/* Fork and join. A range of tasks is halved again and again: the upper half waits in the deque
   while this thread does the lower, and is taken back unless a thief has started on it. */
#include "pool.h"

#include <time.h>

/* A join that runs a stolen job piles it on its own stack, which may be a small one. */
#define MAX_NESTED_STEALS 4
#define NAP_NANOSECONDS 30000

typedef struct {
    pb_task *task;
    const void *closure;
    pb_ctx ctx; /* as each task starts */
} loop;

typedef struct pb_job {
    const loop *loop;
    int64_t start, stop;
    atomic_bool done;
} job;

static _Thread_local int nested_steals;

static void join(pb_ctx *ctx, job *stolen) {
    int64_t bedtime = pb_nanoseconds() + PB_SPIN_NANOSECONDS;
    for (unsigned attempt = 0; !stolen->done; attempt++) {
        job *other = nested_steals < MAX_NESTED_STEALS ? pb_steal(ctx->slot, ctx->call->owner) : NULL;
        if (other) {
            nested_steals++;
            pb_run_stolen(ctx->slot, other);
            nested_steals--;
            bedtime = pb_nanoseconds() + PB_SPIN_NANOSECONDS;
        } else if (pb_nanoseconds() < bedtime) {
            pb_pause(attempt);
        } else { /* the thief may have lost its core, and can have this one */
            nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
            pb_checkpoint(ctx);
        }
    }
}

static void run_in_order(pb_ctx *ctx, pb_task *task, const void *closure, int64_t start, int64_t stop) {
    for (int64_t index = start; index < stop && !pb_stopped(ctx); index++) {
        task(ctx, closure, index);
        pb_checkpoint(ctx);
    }
}

static void run_halves(pb_ctx *ctx, const loop *loop, int64_t start, int64_t stop) {
    job upper = {loop, start + (stop - start) / 2, stop, false};
    if (stop - start < 2 || pb_stopped(ctx) || !pb_offer(ctx->slot, &upper)) {
        run_in_order(ctx, loop->task, loop->closure, start, stop);
        return;
    }
    run_halves(ctx, loop, start, upper.start);
    if (pb_deque_pop(&ctx->slot->deque))
        run_halves(ctx, loop, upper.start, stop);
    else
        join(ctx, &upper);
}

void pb_run_stolen(pb_slot *slot, job *job) {
    pb_ctx ctx = job->loop->ctx;
    ctx.slot = slot;
    ctx.arena = &slot->arena;
    run_halves(&ctx, job->loop, job->start, job->stop);
    job->done = true;
}

void pb_work_on(pb_slot *slot, job *job) {
    slot->serving = job->loop->ctx.call->owner;
    pb_run_stolen(slot, job);
}

void pb_parallel(pb_ctx *ctx, pb_task *task, const void *closure, int64_t count, bool fork) {
    if (count == 1) {
        task(ctx, closure, 0);
    } else if (count < 1 || !fork || pb_get_num_threads() == 1) {
        run_in_order(ctx, task, closure, 0, count);
    } else {
        loop loop = {task, closure, *ctx};
        loop.ctx.workers = (ctx->workers + count - 1) / count;
        pb_ctx own = loop.ctx;
        run_halves(&own, &loop, 0, count);
    }
}

void pb_uninterrupted(pb_ctx *ctx, pb_task *task, const void *closure, bool shield) {
    pb_call apart = {.owner = ctx->call->owner, .trace = ctx->call->trace};
    pb_ctx inner = *ctx;
    if (shield) inner.call = &apart;
    task(&inner, closure, 0);
    if (apart.error) pb_fail(ctx, apart.error);
}
