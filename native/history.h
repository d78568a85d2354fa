/* The features of a stream's last chunks, for a second look. Chunks are numbered from the stream's first. */
#pragma once
#include "scorers/scorer.h"

typedef struct tr_history tr_history; /* a single allocation */

tr_history *tr_history_new(const tr_scorer *scorer);
void tr_history_add(tr_history *self, const float *features, const int64_t *frame_ends);
/* The first chunk that ends after this time, or else the newest; -1 where it is no longer kept. */
int64_t tr_history_chunk_at(const tr_history *self, int64_t time);
void tr_history_read(const tr_history *self, int64_t first, int chunks, float *features, int64_t *frame_ends);
