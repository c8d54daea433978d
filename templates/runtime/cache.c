/* The results of @cached functions. A record is filled by the thread that missed it, and never
   changes once it is published. It is freed when neither the cache nor any frame holds it. */
#include "runtime.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define MOST_RECORDS 256 /* so that looking through them all stays quick */
#define LARGEST_FAVOURITE ((size_t)64 << 10)
#define FAVOURITES_KEPT ((size_t)8 << 20)
#define LISTED_KEPT (PB_CACHE_KEPT - FAVOURITES_KEPT)

typedef struct piece {
    _Alignas(PB_ALIGNMENT) struct piece *next;
    size_t bytes; /* this header included */
} piece;

typedef struct pb_record {
    struct pb_record *older;
    _Atomic int64_t holders;
    piece *pieces;
    size_t bytes;
    int64_t *key, key_length;
    int64_t words[]; /* whether it is complete, the results, and then the key */
} record;

typedef struct pb_pin {
    struct pb_pin *below;
    record *held;
    pb_favourite *through; /* if it is that which holds it */
} pin;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static record *newest;
static atomic_size_t listed_bytes, favourite_bytes, records_made;

size_t pb_cache_kept(void) { return listed_bytes + favourite_bytes; }
size_t pb_cache_misses(void) { return records_made; }

static record *record_of(int64_t *words) { return (record *)((char *)words - offsetof(record, words)); }

static void release(record *old) {
    if (--old->holders) return;
    for (piece *own = old->pieces, *next; own; own = next) {
        next = own->next;
        if (own->bytes < PB_HUGE_PAGE)
            free(own);
        else
            pb_unmap(own, own->bytes);
    }
    free(old);
}

static bool has_key(const record *own, const int64_t *key, int64_t length) {
    bool is_same = own && own->key_length == length;
    for (int64_t k = 0; is_same && k < length; k++) is_same = own->key[k] == key[k];
    return is_same;
}

/* Under the lock. What is found becomes the newest. */
static record *find(const int64_t *key, int64_t length) {
    for (record **link = &newest, *found; (found = *link); link = &found->older) {
        if (!has_key(found, key, length)) continue;
        *link = found->older;
        found->older = newest;
        return newest = found;
    }
    return NULL;
}

static void favour(pb_arena *arena, record *found) {
    pb_favourite *place = &arena->favourites[arena->next_favourite++ % PB_FAVOURITES];
    if (place->pins || found->bytes > LARGEST_FAVOURITE) return;
    if (place->held) {
        favourite_bytes -= place->held->bytes;
        release(place->held);
    }
    size_t total = atomic_fetch_add(&favourite_bytes, found->bytes) + found->bytes;
    place->held = total <= FAVOURITES_KEPT ? found : NULL;
    if (place->held)
        found->holders++;
    else
        favourite_bytes -= found->bytes;
}

static record *new_record(const int64_t *key, int64_t length, int64_t results) {
    size_t bytes = sizeof(record) + (1 + results + length) * sizeof *key;
    record *fresh = calloc(1, bytes);
    if (!fresh) return NULL;
    *fresh = (record){.holders = 1, .bytes = bytes, .key_length = length};
    fresh->key = memcpy(fresh->words + 1 + results, key, length * sizeof *key);
    records_made++;
    return fresh;
}

static pin hold(pb_arena *arena, const int64_t *key, int64_t length, int64_t results) {
    for (pb_favourite *own = arena->favourites; own < arena->favourites + PB_FAVOURITES; own++) {
        if (!has_key(own->held, key, length)) continue;
        own->pins++;
        return (pin){arena->mark.pins, own->held, own};
    }
    pthread_mutex_lock(&lock);
    record *found = find(key, length);
    if (found) found->holders++;
    pthread_mutex_unlock(&lock);
    if (found) favour(arena, found);
    return (pin){arena->mark.pins, found ? found : new_record(key, length, results), NULL};
}

int64_t *pb_recall(pb_ctx *ctx, const int64_t *key, int64_t length, int64_t results) {
    pin *top = pb_scratch(ctx, 1, 1, sizeof *top);
    if (!top) return NULL;
    *top = hold(ctx->arena, key, length, results);
    if (!top->held) {
        pb_fail(ctx, &pb_no_memory);
        return NULL;
    }
    ctx->arena->mark.pins = top;
    return top->held->words;
}

void *pb_lasting(pb_ctx *ctx, int64_t *words, int64_t rows, int64_t columns, int64_t itemsize) {
    record *owner = record_of(words);
    size_t bytes = pb_padded_bytes(rows, columns, itemsize);
    piece *own = NULL;
    if (bytes && (bytes += sizeof *own) < PB_HUGE_PAGE)
        own = aligned_alloc(PB_ALIGNMENT, bytes);
    else if (bytes)
        own = pb_map_huge(bytes = (bytes + PB_HUGE_PAGE - 1) & -PB_HUGE_PAGE);
    if (!own) {
        pb_fail(ctx, &pb_no_memory);
        return NULL;
    }
    *own = (piece){owner->pieces, bytes};
    owner->pieces = own;
    owner->bytes += bytes;
    return own + 1;
}

/* Under the lock. Takes out the oldest records, until the rest are within both limits. */
static record *take_surplus(void) {
    record **link = &newest;
    size_t bytes = 0;
    for (int count = 0; *link && count < MOST_RECORDS && bytes + (*link)->bytes <= LISTED_KEPT; count++) {
        bytes += (*link)->bytes;
        link = &(*link)->older;
    }
    record *surplus = *link;
    *link = NULL;
    listed_bytes = bytes;
    return surplus;
}

void pb_publish(int64_t *words) {
    record *fresh = record_of(words);
    words[0] = true;
    pthread_mutex_lock(&lock);
    if (fresh->bytes <= LISTED_KEPT && !find(fresh->key, fresh->key_length)) {
        fresh->holders++;
        fresh->older = newest;
        newest = fresh;
    }
    record *surplus = take_surplus();
    pthread_mutex_unlock(&lock);
    for (record *older; surplus; surplus = older) {
        older = surplus->older;
        release(surplus);
    }
}

void pb_unpin(pb_arena *arena, pin *bottom) {
    for (pin *top = arena->mark.pins; top != bottom; top = top->below) {
        if (top->through)
            top->through->pins--;
        else
            release(top->held);
    }
}

static void before_fork(void) { pthread_mutex_lock(&lock); }
static void after_fork(void) { pthread_mutex_unlock(&lock); }

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(before_fork, after_fork, after_fork);
}
