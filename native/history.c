#include "history.h"

#include "memory.h"

/* A whole window, the longest that a hit waits for a rival, and the backlog that the stream may have by then. */
enum { KEPT_CHUNKS = 48 };

struct tr_history {
    int chunk_frames;
    size_t chunk_floats;
    int64_t count, frame_ends[KEPT_CHUNKS][TR_MOST_CHUNK_FRAMES];
    float features[];
};

tr_history *tr_history_new(const tr_scorer *scorer) {
    const size_t chunk_floats = (size_t)scorer->chunk_frames * scorer->frame_rows * scorer->feature_count;
    tr_history *self = tr_allocate(sizeof *self + KEPT_CHUNKS * chunk_floats * sizeof(float));
    if (!self) return NULL;
    self->chunk_frames = scorer->chunk_frames;
    self->chunk_floats = chunk_floats;
    return self;
}

void tr_history_add(tr_history *self, const float *features, const int64_t *frame_ends) {
    const int64_t slot = self->count++ % KEPT_CHUNKS;
    memcpy(self->features + slot * self->chunk_floats, features, self->chunk_floats * sizeof(float));
    memcpy(self->frame_ends[slot], frame_ends, self->chunk_frames * sizeof *frame_ends);
}

int64_t tr_history_chunk_at(const tr_history *self, int64_t time) {
    for (int64_t chunk = self->count - 1; chunk > self->count - KEPT_CHUNKS; chunk--)
        if (chunk <= 0 || self->frame_ends[(chunk - 1) % KEPT_CHUNKS][self->chunk_frames - 1] <= time) return chunk;
    return -1;
}

void tr_history_read(const tr_history *self, int64_t first, int chunks, float *features, int64_t *frame_ends) {
    for (int index = 0; index < chunks; index++) {
        const int64_t slot = (first + index) % KEPT_CHUNKS;
        memcpy(features + index * self->chunk_floats, self->features + slot * self->chunk_floats, self->chunk_floats * sizeof(float));
        memcpy(frame_ends + index * self->chunk_frames, self->frame_ends[slot], self->chunk_frames * sizeof *frame_ends);
    }
}
