/* Recognition against a grammar: the best sentence, the evidence for rejecting it, and where an utterance ends.
 *
 * An utterance gives a TR_WORD for each label on its best path, the last first, with the path's score up to there
 * and, in place of a logit, its score as the word began; and then a TR_UTTERANCE. That has the span of the speech, the whole path's score (-INFINITY where no sentence fits) and, as its
 * label, the count of the three-lag test. TR_SPEECH comes first, as soon as it is clear that somebody is speaking.
 *
 * Before the best path come those that nearly beat it, each as far as where it joins that: its TR_WORDs, then a
 * TR_RIVAL. The score of that is how far it was behind, and the label how many of the best path's labels follow. */
#pragma once
#include "tipring.h"

enum { TR_LAGS = 3, TR_LAG_HISTORY = 256 };

/* Whether more words may follow a label. One that is not spoken, such as a tag, leaves that to the label before it. */
typedef enum { TR_CLOSED, TR_OPEN, TR_UNSPOKEN } tr_ending;

typedef struct {
    tr_network network;
    int32_t final;          /* the junction where sentences end */
    const uint8_t *endings; /* [label_count]: a tr_ending */

    /* With D the mumble model's lead over the grammar's best token, the test counts each frame t and lag i for which
     * D[t] - D[t - lags[i]] > thresholds[i]. Lags are in frames, below TR_LAG_HISTORY. */
    int32_t lags[TR_LAGS];
    float thresholds[TR_LAGS];
    float *trace; /* [trace_frames]: gets D, to fit those constants on */
    int32_t trace_frames;

    const int32_t *silence; /* [silence_count]: the scorer's outputs that stand for no speech */
    int32_t silence_count;
    float speech_margin;  /* a frame is speech if all of those are so far below its best */
    int32_t least_speech; /* samples of speech before TR_SPEECH */

    /* On a live line, an utterance ends after so many samples of silence: the first where a sentence is complete and
     * cannot go on, else the second. With a `longest` utterance of 0, only the stream's end ends it. */
    int32_t closed_wait, open_wait, longest;
} tr_recogniser_spec;

tr_search *tr_recogniser_new(const tr_recogniser_spec *spec);
