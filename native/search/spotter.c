/* Turns the ends of phrases into hits: each gets a confidence, overlapping ones compete, and the winner is reported as
 * soon as nothing that is still under way could take its place. */
#include "include/spotter.h"

#include <math.h>

#include "memory.h"
#include "search/verifier.h"

enum { MOST_PENDING = 32, REMEMBERED = 8, SHORT_PHONES = 3 };
/* Of a logit. The verifier forgives phones where the network is unsure, as in an accent, but music is unsure throughout. */
static const float MOST_LIFT = 2.5f;
/* In nats. The network hears a border inside many compounds, which costs the decoy; one that is further behind its part
 * lacks some sounds. In held-out speech this stops four in five halves that would fire, and 2% of short words that should. */
static const float DECOY_SLACK = 2;

typedef struct spotter {
    tr_search base;
    const tr_spotter_spec *spec;
    const struct spotter *exceptions;
    tr_viterbi viterbi;
    tr_result pending[MOST_PENDING]; /* in order of their ends */
    int pending_count;
    tr_result settled[REMEMBERED];
    int next_settled;

    tr_viterbi again; /* for second looks */
    tr_result reviewed, second_opinion, confirmed;
} spotter;

static int64_t duration(const tr_result *hit) { return hit->end - hit->start; }

/* Neighbours may share a sound at their border, as in "iced tea". */
static bool overlap(const spotter *self, const tr_result *one, const tr_result *other) {
    int64_t shared = (one->end < other->end ? one->end : other->end) - (one->start > other->start ? one->start : other->start);
    int64_t shorter = duration(one) < duration(other) ? duration(one) : duration(other);
    return shared == shorter ? shared > 0 : 3 * (shared - self->spec->border) > shorter - self->spec->border;
}

static bool same_words(const tr_result *one, const tr_result *other) { return one->label == other->label && one->way == other->way; }

static bool is_decoy(const tr_spotter_spec *spec, const tr_result *hit) { return spec->places[hit->label].phrase >= spec->first_decoy; }

static bool hides(const tr_result *decoy, const tr_result *part) {
    return decoy->logit >= 0 && decoy->score > part->score - DECOY_SLACK;
}

/* Where both are likely, the one that explains more of the audio is what was said: "calling card", not "card".
 * A wording that two patterns have goes to the first. */
static bool beats(const tr_spotter_spec *spec, const tr_result *one, const tr_result *other) {
    if (is_decoy(spec, one) != is_decoy(spec, other)) return is_decoy(spec, one) ? hides(one, other) : !hides(other, one);
    if (one->score == other->score && one->logit == other->logit) return one->label < other->label;
    return same_words(one, other) || (one->logit >= 0 && other->logit >= 0) ? one->score > other->score : one->logit > other->logit;
}

/* The likeliest pronunciation of the words on a path, as one step. */
static tr_step path_of(const tr_spotter_spec *spec, int32_t place, uint32_t way) {
    tr_step path = {0};
    while (place >= 0) {
        const tr_step *step = &spec->steps[spec->places[place].last_step];
        while (step->first_way > way) step--;
        path.phones += step->phones;
        path.perfect_score += step->perfect_score;
        way -= step->first_way;
        place = step->source;
    }
    return path;
}

/* A word of two or three common sounds is never sure enough by the odds, yet said clearly it must fire. */
static float clear_logit(const tr_spotter_spec *spec, tr_step path, float score) {
    const float slope = spec->calibrations[path.phones].slope;
    return slope * score - slope * spec->clear_share * path.perfect_score;
}

static float logit_of(const tr_spotter_spec *spec, tr_step path, float score) {
    const tr_calibration calibration = spec->calibrations[path.phones];
    return fmaxf(calibration.slope * score + calibration.offset, clear_logit(spec, path, score));
}

/* The decoy "cardholder" is there to stop "card", and must not stop "card holder". */
static bool compete(const spotter *self, const tr_result *one, const tr_result *other) {
    const tr_spotter_spec *spec = self->spec;
    if (!overlap(self, one, other)) return false;
    if (is_decoy(spec, one) == is_decoy(spec, other)) return true;
    const int longer_by = path_of(spec, one->label, one->way).phones - path_of(spec, other->label, other->way).phones;
    return (is_decoy(spec, one) ? longer_by : -longer_by) >= SHORT_PHONES;
}

static bool same_phrase(const spotter *self, const tr_result *one, const tr_result *other) {
    return self->spec->places[one->label].phrase == self->spec->places[other->label].phrase;
}

static tr_result candidate_of(const tr_spotter_spec *spec, const tr_viterbi *viterbi, int32_t label, const tr_token *token) {
    return (tr_result){.kind = TR_HIT, .label = label, .way = token->way, .start = token->start, .end = viterbi->now,
                       .score = token->score, .logit = logit_of(spec, path_of(spec, label, token->way), token->score)};
}

static void verify(const tr_spotter_spec *spec, const tr_viterbi *viterbi, const tr_token *token, tr_result *candidate) {
    if (!spec->verifier.outputs || candidate->logit < spec->verifier.least_logit) return;
    const tr_step path = path_of(spec, candidate->label, candidate->way);
    const float least = path.phones <= SHORT_PHONES ? clear_logit(spec, path, candidate->score) : -INFINITY;
    const float verdict = fminf(tr_verify(&spec->verifier, viterbi->links, token->link, candidate), candidate->logit + MOST_LIFT);
    candidate->logit = fmaxf(verdict, fmaxf(least, spec->weakest));
}

static void consider(void *context, int32_t label, const tr_token *token) {
    spotter *self = context;
    tr_result candidate = candidate_of(self->spec, &self->viterbi, label, token);
    if (!(candidate.logit >= self->spec->weakest)) return;
    for (const tr_result *pending = self->pending; pending < self->pending + self->pending_count; pending++)
        if (same_words(pending, &candidate) && overlap(self, pending, &candidate) && beats(self->spec, pending, &candidate)) return;
    verify(self->spec, &self->viterbi, token, &candidate);
    for (const tr_result *settled = self->settled; settled < self->settled + REMEMBERED; settled++)
        if (compete(self, settled, &candidate) && (!beats(self->spec, &candidate, settled) || (same_phrase(self, settled, &candidate) && settled->logit >= 0)))
            return;
    for (int index = 0; index < self->pending_count; index++)
        if (compete(self, &self->pending[index], &candidate) && beats(self->spec, &self->pending[index], &candidate)) return;
    int kept = 0;
    for (int index = 0; index < self->pending_count; index++)
        if (!compete(self, &self->pending[index], &candidate)) self->pending[kept++] = self->pending[index];
    if (kept < MOST_PENDING) self->pending[kept++] = candidate;
    self->pending_count = kept;
}

/* How far behind a candidate the token may be and still delay it. */
static float slack_of(const spotter *self, const tr_token *token, const tr_result *candidate) {
    const bool has_gone_on = token->link >= 0 && self->viterbi.links[token->link].end >= candidate->end;
    return has_gone_on ? fmaxf(self->spec->rival_slack, self->spec->onward_slack) : self->spec->rival_slack;
}

static bool has_rival(const spotter *self, const tr_result *candidate, int64_t waited) {
    const tr_viterbi *viterbi = &self->viterbi;
    for (const tr_token *token = viterbi->tokens; token < viterbi->tokens + viterbi->count; token++)
        if (token->score >= candidate->score - slack_of(self, token, candidate) && token->score >= viterbi->cutoff &&
            token->start <= candidate->start + duration(candidate) / 2 &&
            (self->spec->owners[token->state] != candidate->label ||
             (waited < self->spec->own_wait && token->score > candidate->score)))
            return true;
    return false;
}

static float weighed(const tr_doubt *doubt, float first, float second) {
    return doubt->offset + doubt->first_weight * first + doubt->second_weight * fminf(fmaxf(second, doubt->least_second), doubt->most_second);
}

/* One that no second opinion could lift to the threshold, or make likely, needs none. */
static bool is_doubtful(const tr_spotter_spec *spec, const tr_result *candidate) {
    return candidate->logit > spec->doubt.least && candidate->logit < spec->doubt.most &&
           fmaxf(candidate->logit, weighed(&spec->doubt, candidate->logit, INFINITY)) >= fminf(spec->threshold, 0);
}

static bool repeats(const spotter *self, const tr_result *earlier, const tr_result *candidate) {
    return overlap(self, earlier, candidate) && same_phrase(self, earlier, candidate);
}

/* A sure one too, if it repeats an unlikely one that a second look may yet have made likely. */
static bool needs_review(const spotter *self, const tr_result *candidate) {
    for (const tr_result *settled = self->settled; settled < self->settled + REMEMBERED; settled++)
        if (repeats(self, settled, candidate) && is_doubtful(self->spec, settled)) return true;
    return is_doubtful(self->spec, candidate);
}

/* Whether a phrase that began before the candidate ended is still undecided, or going well. */
static bool may_yet_overlap(const spotter *self, const tr_result *candidate) {
    const int64_t latest_start = candidate->end - self->spec->border;
    for (const tr_result *other = self->pending; other < self->pending + self->pending_count; other++)
        if (other->start < latest_start && !is_decoy(self->spec, other) && (other->logit >= self->spec->threshold || is_doubtful(self->spec, other))) return true;
    const tr_viterbi *viterbi = &self->viterbi;
    for (const tr_token *token = viterbi->tokens; token < viterbi->tokens + viterbi->count; token++)
        if (token->start < latest_start && token->score > 0) return true;
    return false;
}

static bool must_wait(const spotter *self, const tr_result *candidate, int64_t waited) {
    return waited < self->spec->longest_wait && (waited < self->spec->hold || has_rival(self, candidate, waited) ||
                                                 (self->exceptions && may_yet_overlap(self->exceptions, candidate)));
}

static void settle(spotter *self, tr_result candidate, tr_results *results) {
    const bool wanted = !is_decoy(self->spec, &candidate);
    if (wanted && results->second_looks && needs_review(self, &candidate)) candidate.kind = TR_DOUBTFUL;
    self->settled[self->next_settled] = candidate;
    self->next_settled = (self->next_settled + 1) % REMEMBERED;
    if (candidate.kind == TR_DOUBTFUL || (wanted && candidate.logit >= self->spec->threshold)) tr_results_add(results, candidate);
}

static void take_frame(tr_search *search, const tr_frame *frame, tr_results *results) {
    spotter *self = (spotter *)search;
    tr_viterbi_advance(&self->viterbi, frame);
    int kept = 0;
    for (const tr_result *candidate = self->pending; candidate < self->pending + self->pending_count; candidate++) {
        if (must_wait(self, candidate, frame->end - candidate->end))
            self->pending[kept++] = *candidate;
        else
            settle(self, *candidate, results);
    }
    self->pending_count = kept;
}

static void interrupt(tr_search *search, tr_interruption cause, tr_results *results) {
    (void)cause;
    spotter *self = (spotter *)search;
    for (int index = 0; index < self->pending_count; index++) settle(self, self->pending[index], results);
    self->pending_count = 0;
    memset(self->settled, 0, sizeof self->settled);
    tr_viterbi_restart(&self->viterbi);
}

static void consider_again(void *context, int32_t label, const tr_token *token) {
    spotter *self = context;
    tr_result candidate = candidate_of(self->spec, &self->again, label, token);
    if (!repeats(self, &self->reviewed, &candidate) || candidate.score <= self->second_opinion.score) return;
    verify(self->spec, &self->again, token, &candidate);
    self->second_opinion = candidate;
}

static bool review(tr_search *search, tr_review_step step, tr_result *hit, const tr_frame *frame) {
    spotter *self = (spotter *)search;
    switch (step) {
    case TR_BEGIN:
        tr_viterbi_restart(&self->again);
        self->reviewed = *hit;
        self->second_opinion = (tr_result){.score = -INFINITY, .logit = -INFINITY};
        break;
    case TR_HEAR: tr_viterbi_advance(&self->again, frame); break;
    case TR_WEIGH:
        if (is_doubtful(self->spec, hit)) hit->logit = weighed(&self->spec->doubt, hit->logit, self->second_opinion.logit);
        break;
    case TR_CONCLUDE:
        if (repeats(self, &self->confirmed, hit)) return false;
        hit->kind = TR_HIT;
        if (hit->logit >= 0) self->confirmed = *hit;
    }
    return hit->logit >= self->spec->threshold;
}

static void release(tr_search *search) {
    tr_viterbi_release(&((spotter *)search)->viterbi);
    tr_viterbi_release(&((spotter *)search)->again);
}

tr_search *tr_spotter_new(const tr_spotter_spec *spec, const tr_search *exceptions) {
    spotter *self = tr_allocate(sizeof *self);
    if (!self) return NULL;
    bool ready = tr_viterbi_init(&self->viterbi, &spec->network, consider, self);
    if (ready && spec->doubt.least < spec->doubt.most) ready = tr_viterbi_init(&self->again, &spec->network, consider_again, self);
    self->viterbi.linked_outputs = self->again.linked_outputs = spec->verifier.outputs;
    self->viterbi.depth = self->again.depth = fminf(spec->depth, spec->network.beam);
    const int clue_outputs = spec->verifier.outputs ? spec->verifier.outputs + 2 : 0;
    self->base = (tr_search){clue_outputs > self->viterbi.outputs ? clue_outputs : self->viterbi.outputs, take_frame, interrupt, release, review};
    self->spec = spec;
    self->exceptions = (const spotter *)exceptions;
    if (ready) return &self->base;
    tr_search_free(&self->base);
    return NULL;
}
