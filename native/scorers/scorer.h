/* What the decoder needs of an acoustic model. An implementation starts its own struct with this one, and keeps all
 * that it owns in that single allocation. */
#pragma once
#include <stddef.h>

#include "front_ends/filterbank.h"
#include "front_ends/gate.h"
#include "scorers/encoder.h"

enum { TR_PASS_CHUNKS = 8, TR_MOST_CHUNK_FRAMES = 32, TR_MOST_DELAY_FRAMES = 64 };

typedef struct {
    void *state;           /* its stream's; zeroed at the stream's start */
    const float *features; /* a row for each 10 ms */
} tr_chunk;

/* Chunks that are scored together. Those of one stream stand in order of time. */
typedef struct {
    tr_chunk chunks[TR_PASS_CHUNKS];
    int count;
    void *workspace;
    float *scores; /* [count][chunk_frames][outputs], each against its frame's best */
} tr_pass;

struct tr_scorer {
    int feature_count; /* values in a row */
    int frame_rows;    /* rows in a scored frame */
    int chunk_frames;
    int delay_frames; /* how far a chunk's scores lag behind its features */
    int outputs;
    int steps;
    size_t state_bytes, workspace_bytes;
    const tr_gate_spec *gate; /* NULL where every chunk is scored */
    const float *silence;     /* [outputs]: for each frame of a chunk that the gate shuts out */
    const tr_encoder *encoder; /* for a second look at doubtful hits, or NULL */
    /* Runs as the audio arrives, so perhaps ahead of, or in the middle of, a pass over the same stream. */
    void (*front_end)(const tr_scorer *scorer, void *state, const float samples[TR_WINDOW], float *row);
    /* The decoder may pause after any step. A chunk's scores must not depend on what else is in the pass. */
    void (*step)(const tr_scorer *scorer, int step, const tr_pass *pass);
};
