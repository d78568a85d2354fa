/* From a network's logits to the scores that include/neural.h describes. */
#pragma once
#include "kernels/kernels.h"

enum { TR_MOST_CLASSES = 512, TR_PLACES = 4, TR_ADDED_OUTPUTS = 4 };

typedef struct {
    const tr_neural_spec *spec;
    const tr_kernels *kernels;
    int outputs;
    float class_mask[TR_MOST_CLASSES]; /* keeps the padding out of the softmax */
    float silence[TR_MOST_CLASSES + TR_ADDED_OUTPUTS];
} tr_phone_scores;

void tr_phone_scores_init(tr_phone_scores *self, const tr_neural_spec *spec, const tr_kernels *kernels);
/* It spoils the logits, of which a frame has as many as the spec's `classify` has outputs. */
void tr_score_frames(const tr_phone_scores *self, float *logits, int frames, float *scores);
