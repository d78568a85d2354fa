/* Follows one utterance at a time through a grammar, beside the mumble model. */
#include "include/recogniser.h"

#include <math.h>

#include "memory.h"
#include "search/viterbi.h"

enum {
    IDLE_SAMPLES = 40000, /* until somebody speaks, the search starts afresh this often */
    NEAR_SAMPLES = 3200,  /* silence within this of the last speech is evidence too */
    MOST_RIVALS = 16,
};
static const float COMPLETE_SLACK = 2;   /* how far behind the best token a sentence may be and count as complete */
static const float RIVAL_BEAM = 12;      /* and to count as a rival */
static const float DEAD_GRAMMAR_LOSS = 5; /* what D gains in each frame once no token is left in the grammar */

typedef struct {
    int64_t frames, samples;
    int64_t speech_samples, speech_start, speech_end;
    int32_t lag_count;
    bool announced;
    float leads[TR_LAG_HISTORY]; /* D, as a ring; 0 before the first frame */
} utterance;

typedef struct {
    tr_search base;
    const tr_recogniser_spec *spec;
    tr_viterbi viterbi;
    utterance heard;
} recogniser;

typedef struct {
    int32_t link, labels_after;
    float gap;
} rival;

static void restart(recogniser *self) {
    memset(&self->heard, 0, sizeof self->heard);
    tr_viterbi_restart(&self->viterbi);
}

static float *lead_at(utterance *heard, int64_t frame) { return &heard->leads[(frame + TR_LAG_HISTORY) % TR_LAG_HISTORY]; }

/* The mumble model follows background noise better than silence does. That is no evidence against a sentence, and must
 * not add up over a long pause; a loss in a path that is moving on comes from a phone that is missing, and stays. */
static void discount_background(recogniser *self) {
    const float margin = self->spec->speech_margin;
    const float lead = self->viterbi.best_mumble.score - self->viterbi.best.score;
    if (isfinite(lead))
        tr_viterbi_shift(&self->viterbi, fminf(fmaxf(lead - *lead_at(&self->heard, self->heard.frames - 1), -margin), margin));
}

static void test_lags(recogniser *self) {
    const tr_recogniser_spec *spec = self->spec;
    utterance *heard = &self->heard;
    float lead = self->viterbi.best_mumble.score - self->viterbi.best.score;
    if (!isfinite(lead)) lead = *lead_at(heard, heard->frames - 1) + DEAD_GRAMMAR_LOSS;
    for (int lag = 0; lag < TR_LAGS; lag++)
        if (lead - *lead_at(heard, heard->frames - spec->lags[lag]) > spec->thresholds[lag] && heard->lag_count < INT32_MAX)
            heard->lag_count++;
    if (heard->frames < spec->trace_frames) spec->trace[heard->frames] = lead;
    *lead_at(heard, heard->frames++) = lead;
}

static bool is_speech(const tr_recogniser_spec *spec, const tr_frame *frame) {
    for (int32_t index = 0; index < spec->silence_count; index++)
        if (frame->scores[spec->silence[index]] >= -spec->speech_margin) return false;
    return true;
}

static void note_speech(recogniser *self, const tr_frame *frame, tr_results *results) {
    utterance *heard = &self->heard;
    if (!heard->speech_samples) heard->speech_start = frame->start;
    heard->speech_end = frame->end;
    heard->speech_samples += frame->end - frame->start;
    if (heard->announced || heard->speech_samples < self->spec->least_speech) return;
    heard->announced = true;
    tr_results_add(results, (tr_result){.kind = TR_SPEECH, .start = heard->speech_start, .end = frame->end});
}

static bool is_closed(const recogniser *self) {
    const tr_link *links = self->viterbi.links;
    const tr_token *sentence = tr_viterbi_token(&self->viterbi, self->spec->final);
    if (!sentence || sentence->score < self->viterbi.best.score - COMPLETE_SLACK) return false;
    int32_t link = sentence->link;
    while (link >= 0 && (links[link].label < 0 || self->spec->endings[links[link].label] == TR_UNSPOKEN)) link = links[link].previous;
    return link >= 0 && self->spec->endings[links[link].label] == TR_CLOSED;
}

static bool has_ended(const recogniser *self, int64_t now) {
    const tr_recogniser_spec *spec = self->spec;
    return now - self->heard.speech_end >= (is_closed(self) ? spec->closed_wait : spec->open_wait) ||
           now - self->heard.speech_start >= spec->longest;
}

static void give_words(const tr_link *links, int32_t last, tr_results *results) {
    for (int32_t at = last; at >= 0; at = links[at].previous)
        if (links[at].label >= 0)
            tr_results_add(results, (tr_result){.kind = TR_WORD, .label = links[at].label, .end = links[at].end, .score = links[at].score,
                                                .logit = links[at].began});
}

/* Keeps the nearest of the rivals that the forks from `link` back lead to. Returns the link before those forks. */
static int32_t gather_rivals(const tr_viterbi *viterbi, int32_t link, rival via, rival nearest[MOST_RIVALS]) {
    for (const tr_link *fork; link >= 0 && (fork = &viterbi->links[link])->label < 0; link = fork->previous) {
        const rival found = {fork->rival, via.labels_after, via.gap + fork->score};
        rival *place = nearest;
        for (rival *each = nearest; each < nearest + MOST_RIVALS; each++) {
            if (each->labels_after == found.labels_after &&
                tr_viterbi_history(viterbi, each->link) == tr_viterbi_history(viterbi, found.link)) {
                place = each;
                break;
            }
            if (each->gap > place->gap) place = each;
        }
        if (!(found.gap < place->gap)) continue;
        *place = found;
        gather_rivals(viterbi, found.link, found, nearest);
    }
    return link;
}

static void give_rivals(const tr_viterbi *viterbi, int32_t link, tr_results *results) {
    rival nearest[MOST_RIVALS];
    for (int index = 0; index < MOST_RIVALS; index++) nearest[index] = (rival){-1, -1, RIVAL_BEAM};
    for (rival via = {0}; (link = gather_rivals(viterbi, link, via, nearest)) >= 0; via.labels_after++)
        link = viterbi->links[link].previous;
    for (const rival *each = nearest; each < nearest + MOST_RIVALS; each++) {
        if (each->labels_after < 0) continue;
        give_words(viterbi->links, each->link, results);
        tr_results_add(results, (tr_result){.kind = TR_RIVAL, .label = each->labels_after, .score = each->gap});
    }
}

static void conclude(recogniser *self, tr_results *results) {
    const utterance *heard = &self->heard;
    const tr_token *sentence = heard->speech_samples ? tr_viterbi_token(&self->viterbi, self->spec->final) : NULL;
    if (sentence) give_rivals(&self->viterbi, sentence->link, results);
    if (sentence) give_words(self->viterbi.links, sentence->link, results);
    tr_results_add(results, (tr_result){.kind = TR_UTTERANCE, .label = heard->lag_count, .start = heard->speech_start,
                                        .end = heard->speech_end, .score = sentence ? sentence->score : -INFINITY});
    restart(self);
}

static void take_frame(tr_search *search, const tr_frame *frame, tr_results *results) {
    recogniser *self = (recogniser *)search;
    const int32_t best_before = self->viterbi.best.state;
    tr_viterbi_advance(&self->viterbi, frame);
    self->heard.samples += frame->end - frame->start;
    if (is_speech(self->spec, frame))
        note_speech(self, frame, results);
    else if (self->viterbi.best.state == best_before &&
             (!self->heard.speech_samples || frame->end - self->heard.speech_end > NEAR_SAMPLES))
        discount_background(self);
    test_lags(self);
    if (!self->heard.speech_samples) {
        if (self->heard.samples >= IDLE_SAMPLES) restart(self);
    } else if (self->spec->longest && has_ended(self, frame->end)) {
        conclude(self, results);
    }
}

static void interrupt(tr_search *search, tr_interruption cause, tr_results *results) {
    recogniser *self = (recogniser *)search;
    /* Words on both sides of lost audio are one utterance, which is then likely to be rejected. Each half on its own
     * might pass for a whole answer. */
    if (cause == TR_AUDIO_LOST) return;
    if (cause == TR_STREAM_ENDED && (self->heard.speech_samples || !self->spec->longest))
        conclude(self, results);
    else
        restart(self);
}

static void release(tr_search *search) { tr_viterbi_release(&((recogniser *)search)->viterbi); }

static bool check_spec(const tr_recogniser_spec *spec, int *outputs) {
    for (int lag = 0; lag < TR_LAGS; lag++)
        if (spec->lags[lag] < 1 || spec->lags[lag] >= TR_LAG_HISTORY) return false;
    for (int32_t index = 0; index < spec->silence_count; index++) {
        if (spec->silence[index] < 0 || spec->silence[index] == INT32_MAX) return false;
        if (spec->silence[index] >= *outputs) *outputs = spec->silence[index] + 1;
    }
    return spec->final >= 0 && spec->final < spec->network.state_count;
}

tr_search *tr_recogniser_new(const tr_recogniser_spec *spec) {
    recogniser *self = tr_allocate(sizeof *self);
    if (!self) return NULL;
    bool ready = tr_viterbi_init(&self->viterbi, &spec->network, NULL, NULL);
    self->base = (tr_search){self->viterbi.outputs, take_frame, interrupt, release, NULL};
    self->spec = spec;
    self->viterbi.makes_forks = true;
    if (ready && check_spec(spec, &self->base.outputs)) return &self->base;
    tr_search_free(&self->base);
    return NULL;
}
