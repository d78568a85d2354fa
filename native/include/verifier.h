/* A small recurrent network that judges a candidate phone by phone, so that a good whole cannot hide a bad part. */
#pragma once
#include "tipring.h"

enum { TR_VERIFIER_WIDTH = 24, TR_PHONE_CLUES = 6, TR_PATH_CLUES = 4, TR_TRACE_WIDTH = 7 };

/* For training: a row {label, score, phones, the path's clues}, then for each phone, the last first, {output, clues}. */
typedef struct {
    float *rows;
    int32_t count, capacity;
} tr_trace;

typedef struct {
    const float *by_output; /* [outputs][width]: what each phone adds to the recurrent layer */
    const float *recurrent; /* [phone clues + width][width] */
    const float *pooled;    /* [2 * width + path clues + 1][width]: on that layer's means and peaks; the biases last */
    const float *verdict;   /* [width + 1] */
    int32_t outputs;        /* the scorer's outputs below this are phones; then come the blank and the doubt */
    float least_logit;      /* a candidate whose score alone gives less is not worth judging */
    tr_trace *trace;        /* if there is one, candidates are only written to it, and keep their logits */
} tr_verifier;
