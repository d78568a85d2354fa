#include "include/tables.h"
#include "memory.h"
#include "search/search.h"

typedef struct {
    tr_search base;
    float *table;
    int32_t most_frames, *frames;
} recorder;

static void take_frame(tr_search *search, const tr_frame *frame, tr_results *results) {
    (void)results;
    recorder *self = (recorder *)search;
    if (*self->frames < self->most_frames)
        memcpy(self->table + (size_t)(*self->frames)++ * search->outputs, frame->scores, search->outputs * sizeof(float));
}

static void interrupt(tr_search *search, tr_interruption cause, tr_results *results) {
    (void)search, (void)cause, (void)results;
}

tr_search *tr_recorder_new(float *table, int32_t outputs, int32_t most_frames, int32_t *frames) {
    recorder *self = outputs > 0 ? tr_allocate(sizeof *self) : NULL;
    if (self) *self = (recorder){{outputs, take_frame, interrupt, NULL, NULL}, table, most_frames, frames};
    *frames = 0;
    return (tr_search *)self;
}
