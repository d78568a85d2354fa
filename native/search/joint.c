/* Several searches in one slot. */
#include "memory.h"
#include "search/search.h"

typedef struct {
    tr_search base;
    tr_search *const *parts;
    int32_t count;
} joint;

static void mark(tr_results *results, int32_t first, int32_t part) {
    for (int32_t index = first; index < results->count; index++) results->items[index].part = part;
}

static void take_frame(tr_search *search, const tr_frame *frame, tr_results *results) {
    const joint *self = (joint *)search;
    for (int32_t part = 0; part < self->count; part++) {
        const int32_t first = results->count;
        self->parts[part]->take_frame(self->parts[part], frame, results);
        mark(results, first, part);
    }
}

static void interrupt(tr_search *search, tr_interruption cause, tr_results *results) {
    const joint *self = (joint *)search;
    for (int32_t part = 0; part < self->count; part++) {
        const int32_t first = results->count;
        self->parts[part]->interrupt(self->parts[part], cause, results);
        mark(results, first, part);
    }
}

static bool review(tr_search *search, tr_review_step step, tr_result *hit, const tr_frame *frame) {
    tr_search *part = ((joint *)search)->parts[hit->part];
    return part->review(part, step, hit, frame);
}

tr_search *tr_joint_new(tr_search *const *parts, int32_t count) {
    joint *self = tr_allocate(sizeof *self);
    if (!self) return NULL;
    *self = (joint){{0, take_frame, interrupt, NULL, review}, parts, count};
    for (int32_t part = 0; part < count; part++)
        if (parts[part]->outputs > self->base.outputs) self->base.outputs = parts[part]->outputs;
    return &self->base;
}
