/* Second looks. A doubtful hit is held back, with those behind it, until the scorer's larger encoder has heard the audio
 * around it and the hit's search has judged it again. Chunks go first, so a look costs no frame its deadline. */
#pragma once
#include "stream.h"

typedef struct tr_looks tr_looks;

tr_looks *tr_looks_new(const tr_scorer *scorer, tr_results *results);
void tr_looks_free(tr_looks *looks);
/* Takes over the stream's hits, and its end, among the results from `first` on. */
void tr_looks_hold(tr_looks *looks, tr_stream *stream, int32_t first);
/* Gives the held hits of a slot as they stand, or with TR_SLOTS forgets all that the stream has held. */
void tr_looks_abandon(tr_looks *looks, tr_stream *stream, int slot);
bool tr_looks_pending(const tr_looks *looks);
/* One step, of about half the budget at the most. A negative budget is no limit. */
void tr_looks_step(tr_looks *looks, int64_t budget);
