/* What the decoder needs of a search. An implementation starts its own struct with this one. */
#pragma once
#include "include/tipring.h"

/* Where results collect. The decoder sets the stamp's stream, slot and `reported` before it calls a search. */
typedef struct {
    tr_result *items;
    int32_t count, capacity;
    tr_result stamp;
    bool second_looks; /* a search may give a hit as TR_DOUBTFUL, to review it later */
} tr_results;

void tr_results_add(tr_results *results, tr_result result);

typedef struct {
    const float *scores;
    int64_t start, end;
} tr_frame;

typedef enum { TR_STREAM_ENDED, TR_AUDIO_LOST, TR_REPLACED } tr_interruption;

/* BEGIN, a HEAR for each frame as the larger encoder scored it, and WEIGH give a doubtful hit a new logit. CONCLUDE, after
 * these or without them, makes it a hit, and returns whether it is to be reported. */
typedef enum { TR_BEGIN, TR_HEAR, TR_WEIGH, TR_CONCLUDE } tr_review_step;

struct tr_search {
    int outputs; /* how many scores it reads from a frame */
    void (*take_frame)(tr_search *search, const tr_frame *frame, tr_results *results);
    /* Gives the results that it was holding back, and starts afresh. */
    void (*interrupt)(tr_search *search, tr_interruption cause, tr_results *results);
    void (*release)(tr_search *search); /* what it owns besides itself; may be NULL */
    bool (*review)(tr_search *search, tr_review_step step, tr_result *hit, const tr_frame *frame); /* NULL if it never doubts */
};
