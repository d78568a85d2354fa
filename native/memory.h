#pragma once
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

enum { TR_CACHE_LINE = 64 };

static inline size_t tr_round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

/* Zeroed, and aligned for any vector. */
static inline void *tr_allocate(size_t bytes) {
    bytes = tr_round_up(bytes + 1, TR_CACHE_LINE);
    void *block = aligned_alloc(TR_CACHE_LINE, bytes);
    return block ? memset(block, 0, bytes) : NULL;
}

/* Lays parts of these sizes out in a block, each aligned, and returns the size of the whole. `block` may be NULL. */
static inline size_t tr_divide(char *block, const size_t *sizes, int count, void **parts) {
    size_t used = 0;
    for (int part = 0; part < count; used += tr_round_up(sizes[part++], TR_CACHE_LINE)) parts[part] = block ? block + used : NULL;
    return used;
}
