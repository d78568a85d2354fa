#include "scorers/phone_scores.h"

#include <math.h>

#include "memory.h"

enum { FIRST = 1, LAST = 2, ALONE = 3 };              /* places in the word */
enum { BEST = 1, NEW_WORD, WORD_END, BETWEEN_WORDS }; /* the added outputs, counted from the blank */
static const float SURE_LOGIT = 20;                   /* about what a network gives the blank in silence */

/* A phone that stands alone is both first and last. */
static float best_in_places(const float *scores, int phones, int place) {
    float best = -INFINITY;
    for (int phone = 0; phone < phones; phone++) {
        float in_word = scores[place * phones + phone], alone = scores[ALONE * phones + phone];
        if (in_word > best) best = in_word;
        if (alone > best) best = alone;
    }
    return best;
}

/* The place in the word is harder to hear than the phone, so it is given less than its full weight. */
static void score_frame(const tr_phone_scores *self, float *logits, float *scores) {
    const int phones = self->spec->phones, blank = TR_PLACES * phones, size = self->spec->classify.outputs;
    const float place_weight = self->spec->place_weight, floor = 1e-20f;
    _Alignas(64) float any_place[TR_MOST_CLASSES / TR_PLACES] = {0};
    self->kernels->softmax(logits, self->class_mask, size);
    for (int place = 0; place < TR_PLACES; place++)
        for (int phone = 0; phone < phones; phone++) any_place[phone] += logits[place * phones + phone];
    self->kernels->logarithm(logits, floor, size);
    self->kernels->logarithm(any_place, floor, (int)tr_round_up(phones, TR_SPAN));
    for (int place = 0; place < TR_PLACES; place++)
        for (int phone = 0; phone < phones; phone++)
            scores[place * phones + phone] = place_weight * logits[place * phones + phone] + (1 - place_weight) * any_place[phone];
    float best = scores[blank] = logits[blank];
    for (int output = 0; output < blank; output++)
        if (scores[output] > best) best = scores[output];
    for (int output = 0; output <= blank; output++) scores[output] -= best;
    scores[blank + BEST] = -self->spec->doubt_weight * best; /* a match counts for less where the network is unsure */
    scores[blank + NEW_WORD] = self->spec->border_weight * best_in_places(scores, phones, FIRST);
    scores[blank + WORD_END] = self->spec->border_weight * best_in_places(scores, phones, LAST);
    scores[blank + BETWEEN_WORDS] = self->spec->border_weight * scores[blank];
}

void tr_score_frames(const tr_phone_scores *self, float *logits, int frames, float *scores) {
    for (int frame = 0; frame < frames; frame++)
        score_frame(self, logits + frame * self->spec->classify.outputs, scores + frame * self->outputs);
}

void tr_phone_scores_init(tr_phone_scores *self, const tr_neural_spec *spec, const tr_kernels *kernels) {
    const int blank = TR_PLACES * spec->phones;
    *self = (tr_phone_scores){.spec = spec, .kernels = kernels, .outputs = blank + 1 + TR_ADDED_OUTPUTS};
    for (int output = blank + 1; output < TR_MOST_CLASSES; output++) self->class_mask[output] = -1e4f;
    _Alignas(64) float logits[TR_MOST_CLASSES] = {0};
    logits[blank] = SURE_LOGIT;
    score_frame(self, logits, self->silence);
}
