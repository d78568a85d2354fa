/* Runs a tr_encoder_spec over a window of features, a few rows of one stage at a time. */
#pragma once
#include "scorers/phone_scores.h"
#include "scorers/products.h"

enum { TR_ENCODER_FRAME_ROWS = 4, TR_MOST_BLOCKS = 8, TR_MOST_STEP_ROWS = 8 * TR_TILE_ROWS };

typedef struct {
    const tr_encoder_spec *spec;
    const tr_phone_scores *phone_scores;
    int feature_count;
} tr_encoder;

/* One window on its way. It is a single allocation. */
typedef struct {
    const tr_encoder *encoder;
    int frames, stage, row;
    float *features; /* [frames * TR_ENCODER_FRAME_ROWS][feature_count], for the caller to fill */
    float *states;   /* [frames * 2][width]: what the head reads */
    float *scores;   /* [frames][outputs] */
    float *smoothed, *attention, *keys, *head_rows, *head_normed[2], *hidden;
    tr_products products;
} tr_encoding;

tr_encoding *tr_encoding_new(const tr_encoder *encoder);
/* Once the features are in place. `frames` and a step's `most_rows` are multiples of TR_TILE_ROWS. */
void tr_encoding_begin(tr_encoding *self, int frames);
void tr_encoding_step(tr_encoding *self, int most_rows);
bool tr_encoding_done(const tr_encoding *self);
