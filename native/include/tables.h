/* The two halves of the decoder on their own, joined by tables of scores: for training, calibration and tests. */
#pragma once
#include "tipring.h"

int32_t tr_scorer_outputs(const tr_scorer *scorer);
int32_t tr_scorer_frame_samples(const tr_scorer *scorer);

/* The scorer's larger encoder on features[windows][4 * frames][count]. It fills scores[windows][frames][outputs], or
 * returns false. */
bool tr_scorer_encode(const tr_scorer *scorer, const float *features, int32_t windows, int32_t frames, float *scores);

/* A "search" that copies each frame's scores into table[most_frames][outputs], and counts them in *frames. */
tr_search *tr_recorder_new(float *table, int32_t outputs, int32_t most_frames, int32_t *frames);

/* Runs a search over table[frames][outputs] to its end, as if on a stream of id 0. The decoder only collects. */
bool tr_decoder_search_table(tr_decoder *decoder, tr_search *search, const float *table, int32_t frames,
                             int32_t outputs);
