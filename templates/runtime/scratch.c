/* Scratch memory: each thread bumps a pointer through a stack of blocks. A block is kept for later
   calls if it fits under PB_SCRATCH_KEPT, since fresh pages cost more than most kernels. */
#include "runtime.h"

#include <sys/mman.h>

#define SMALLEST_BLOCK ((size_t)256 << 10)

typedef struct pb_block {
    _Alignas(PB_ALIGNMENT) struct pb_block *next;
    size_t bytes; /* this header included */
    bool kept;
} block;

static atomic_size_t kept_bytes;

size_t pb_scratch_kept(void) { return kept_bytes; }

static void *map(size_t bytes) {
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

/* A buffer in a huge page covers a cache's sets evenly, and needs one entry of the TLB. */
void *pb_map_huge(size_t bytes) {
    char *start = map(bytes + PB_HUGE_PAGE);
    if (!start) return NULL;
    size_t before = -(uintptr_t)start % PB_HUGE_PAGE;
    if (before) munmap(start, before);
    munmap(start + before + bytes, PB_HUGE_PAGE - before);
#ifdef MADV_HUGEPAGE
    madvise(start + before, bytes, MADV_HUGEPAGE);
#endif
    return start + before;
}

void pb_unmap(void *start, size_t bytes) { munmap(start, bytes); }

static block *map_block(size_t bytes) {
    size_t unit = bytes > SMALLEST_BLOCK ? PB_HUGE_PAGE : SMALLEST_BLOCK;
    bytes = (bytes + unit - 1) / unit * unit;
    block *fresh = unit == PB_HUGE_PAGE ? pb_map_huge(bytes) : map(bytes);
    if (!fresh) return NULL;
    size_t kept = kept_bytes;
    while (kept + bytes <= PB_SCRATCH_KEPT &&
           !atomic_compare_exchange_weak(&kept_bytes, &kept, kept + bytes)) {}
    *fresh = (block){.bytes = bytes, .kept = kept + bytes <= PB_SCRATCH_KEPT};
    return fresh;
}

static void unmap_block(block *old) {
    if (old->kept) kept_bytes -= old->bytes;
    munmap(old, old->bytes);
}

/* The smallest spare that is large enough. If none is, they all go, to make room for a larger. */
static block *take_spare(pb_arena *arena, size_t bytes) {
    block **best = NULL, *spare;
    for (block **link = &arena->spares; *link; link = &(*link)->next)
        if ((*link)->bytes >= bytes && (!best || (*link)->bytes < (*best)->bytes)) best = link;
    if (best) {
        spare = *best;
        *best = spare->next;
        return spare;
    }
    while ((spare = arena->spares)) {
        arena->spares = spare->next;
        unmap_block(spare);
    }
    return NULL;
}

void *pb_scratch_grow(pb_ctx *ctx, size_t bytes) {
    pb_arena *arena = ctx->arena;
    block *top = take_spare(arena, bytes + sizeof *top);
    if (!top && !(top = map_block(bytes + sizeof *top))) {
        pb_fail(ctx, &pb_no_memory);
        return NULL;
    }
    top->next = arena->mark.block;
    arena->mark = (pb_mark){top, (char *)(top + 1) + bytes, (char *)top + top->bytes, arena->mark.pins};
    return top + 1;
}

void pb_scratch_shrink(pb_arena *arena, block *bottom) {
    for (block *top = arena->mark.block, *below; top != bottom; top = below) {
        below = top->next;
        if (top->kept) {
            top->next = arena->spares;
            arena->spares = top;
        } else {
            unmap_block(top);
        }
    }
}
