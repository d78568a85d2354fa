/* The neural scorer: a log-mel front end and a streaming transformer with int8 weights. */
#pragma once
#include "tipring.h"

typedef struct {
    /* [outputs / 16][inputs / 4][16][4]. The sizes of two neighbours along the inputs sum to at most 128, so that
     * AVX2 and plain NEON can add products in 16 bits. */
    const int8_t *weights;
    const int32_t *sums; /* [outputs]: of each output's weights */
    const float *scales; /* [outputs] */
    const float *biases; /* [outputs] */
    int32_t inputs;      /* a multiple of 32 */
    int32_t outputs;     /* a multiple of 64 */
    bool narrow;         /* whether tr_weights_are_narrow */
} tr_matrix;

/* A run is so many inputs. Its halves are the first two of each four inputs, and the last two. Weights are narrow if
 * those of one sign sum to at most 128 in each half of each run. AVX2 then keeps a whole run's sum in 16 bits, which
 * is faster and gives the same result. Plain NEON would gain nothing, as it waits for its multiplier. */
enum { TR_RUN = 16 };
bool tr_weights_are_narrow(const int8_t *weights, int64_t count);

typedef struct {
    const float *attention_norm, *feed_norm; /* [2][width]: gains, then shifts */
    tr_matrix attend, out, up, down;         /* `attend` gives queries, keys and values side by side */
    const float *bias;                       /* [heads][chunk][window], the oldest key first */
    const float *taps;                       /* [taps][width], the newest value first */
    int32_t delay;                           /* frames of look-ahead */
} tr_layer;

/* A larger network that hears a few seconds of the same features at once: Whisper's encoder, and a head for phones. */
typedef struct {
    tr_matrix smooth, halve; /* over three rows each; the second takes every other one */
    const float *positions;  /* [2 * TR_LOOK_FRAMES][width] */
    const tr_layer *layers;  /* without bias, taps and delay */
    const float *norm;
    tr_matrix join;          /* over the two rows of a frame */
    const tr_matrix *blocks; /* block n, from 1, adds what it makes of a frame and those n before and after it */
    const float *head_norm;  /* before each block, and before `classify` */
    tr_matrix classify;
    int32_t layer_count, heads, block_count;
    float peak, range; /* features are shifted so that the greatest is `peak`, and none is more than `range` below it */
} tr_encoder_spec;

enum { TR_LOOK_FRAMES = 120 }; /* the most that it hears at once */

/* When the network may rest. Levels are in the units of its features, which are 40 dB. */
typedef struct {
    float rise;          /* over a band's background, that counts as an event */
    float least_level;   /* whatever is fainter counts as this */
    int32_t open_chunks; /* that are still scored after an event; with 0, the network never rests */
} tr_gate_spec;

typedef struct {
    tr_filterbank_spec filterbank;
    tr_gate_spec gate;
    const tr_encoder_spec *encoder; /* may be NULL */
    tr_matrix smooth; /* over three rows of the filter bank */
    tr_matrix stack;  /* over the smoothed rows of one frame */
    const tr_layer *layers;
    const float *norm;
    tr_matrix classify; /* logits: [4 places in the word][phones], then the blank */
    int32_t layer_count, heads, chunk, window, taps, phones;
    float place_weight; /* how much a phone's place in the word counts beside the phone itself, from 0 to 1 */
    float doubt_weight; /* the mumble's score: 0 for the best output alone, 1 for about the sum over all of them */
    float border_weight; /* multiplies the scores that tell where a word begins and ends */
} tr_neural_spec;

/* Its outputs are the logits' classes, scored against the frame's best; then the mumble model's score; then, for the
 * borders of words, the best phone that begins one, the best that ends one, and the blank. With no phones, they are the
 * outputs of `classify` as they stand: features for another scorer. */
tr_scorer *tr_neural_new(const tr_neural_spec *spec, const tr_kernels *kernels);
