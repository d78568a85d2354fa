/* One line's audio on its way through the decoder: front end, a queue of chunks, and the searches that listen. */
#pragma once
#include "history.h"
#include "search/search.h"

typedef enum {
    TR_HEARD,
    TR_SILENT,  /* shut out by the gate: searched as silence, and not scored */
    TR_LEAD_IN, /* the last silent chunk once more, now scored and not searched, as it may hold a soft first sound */
} tr_chunk_kind;

typedef struct {
    tr_chunk_kind kind;
    float *features;
    int64_t frame_ends[TR_MOST_CHUNK_FRAMES]; /* they jump where audio was lost */
    uint64_t filled_in_call;
    bool last;
} tr_queued_chunk;

struct tr_stream {
    const tr_scorer *scorer;
    tr_results *results;
    int32_t id;
    void *state;

    float window[TR_WINDOW];
    int hop_fill, row_fill;
    int64_t position, length; /* `length` is INT64_MAX until the stream is finished */

    tr_gate gate;
    bool resting;   /* the last chunk was silent, */
    float *lead_in; /* and these were its features */

    /* A ring: `claimed` chunks in the current pass, then those that wait, `queued` in all, then the one being filled. */
    tr_queued_chunk *chunks;
    int capacity, most_queued, head, claimed, queued;
    uint64_t call; /* the number of the decoder's current call; 0 where it has no deadline */
    int64_t late_frames;

    int64_t delayed_ends[TR_MOST_DELAY_FRAMES + 1], frames_scored, searched_to;
    tr_search *searches[TR_SLOTS];
    int64_t listening_from[TR_SLOTS];

    /* Only where the scorer has an encoder for second looks. */
    tr_history *history;
    tr_results held;
    tr_stream *next_looking;

    /* The decoder's own. */
    tr_decoder *decoder;
    tr_stream *next_waiting;
    bool waiting, closed;
};

tr_stream *tr_stream_create(const tr_scorer *scorer, tr_results *results, int32_t id);
void tr_stream_destroy(tr_stream *stream);
/* Takes samples until the queue is full; returns how many. */
int32_t tr_stream_write(tr_stream *stream, const char *audio, int32_t samples);
/* Follows the audio with enough silence to bring its last frame out of the scorer. */
void tr_stream_pad(tr_stream *stream);
void tr_stream_replace(tr_stream *stream, int slot, tr_search *search, bool fresh);
void tr_stream_shed(tr_stream *stream);
/* Claims the next chunk, and adds it to the pass unless it is silent. */
void tr_stream_claim(tr_stream *stream, tr_pass *pass);
/* Searches the oldest claimed chunk, and retires it. Returns whether it was in the pass, and so used `scores`. */
bool tr_stream_search(tr_stream *stream, const float *scores);
