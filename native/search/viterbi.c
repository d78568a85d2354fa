#include "search/viterbi.h"

#include <math.h>
#include <stdlib.h>

enum { FIRST_LINKS = 512, MOST_LINKS = 65536, HISTOGRAM_BINS = 128, MOST_FORKS = 12 /* in a row */ };
static const float FORK_BEAM = 12; /* a path that is further behind, at a junction or of the best token, makes no fork */
static const float BEAM_GROWTH = 0.05f; /* in a frame, as a share of the whole beam */

static bool is_junction_arc(const tr_arc *arc) { return arc->output < 0; }

/* Checks every index, and that each state is reached either as a junction or as an emitting state, never as both. */
static bool survey(tr_viterbi *self) {
    enum { UNSEEN, JUNCTION, EMITTING };
    const tr_network *network = self->network;
    int32_t *kinds = self->places;
    kinds[0] = JUNCTION;
    if (network->start >= 0) kinds[network->start] = JUNCTION;
    for (const tr_arc *arc = network->arcs; arc < network->arcs + network->arc_count; arc++) {
        int kind = is_junction_arc(arc) ? JUNCTION : EMITTING;
        if (arc->target < 0 || arc->target >= network->state_count || arc->label >= network->label_count ||
            !(fabsf(arc->weight) < 1e6f) || arc->output == INT32_MAX || (kinds[arc->target] && kinds[arc->target] != kind))
            return false;
        kinds[arc->target] = kind;
        if (arc->output >= self->outputs) self->outputs = arc->output + 1;
    }
    for (int32_t index = 0; index < network->state_count; index++) {
        const tr_state *state = &network->states[index];
        if (state->first_arc < 0 || state->first_arc > state->first_emitting_arc ||
            state->first_emitting_arc > state[1].first_arc || state[1].first_arc > network->arc_count)
            return false;
        self->junction_count += kinds[index] == JUNCTION;
        for (int32_t at = state->first_arc; at < state[1].first_arc; at++) {
            const tr_arc *arc = &network->arcs[at];
            if (is_junction_arc(arc) != (at < state->first_emitting_arc)) return false;
            if (is_junction_arc(arc) && kinds[index] == JUNCTION && arc->weight > 0) return false; /* could loop */
        }
    }
    return true;
}

bool tr_viterbi_init(tr_viterbi *self, const tr_network *network, tr_label_sink *sink, void *context) {
    *self = (tr_viterbi){.network = network, .depth = network->beam, .sink = sink, .context = context};
    if (network->mumble_states < 1 || network->mumble_states > network->state_count || network->arc_count < 0 ||
        network->start >= network->state_count || !(network->beam > 0 && network->beam < 1e6f) || network->most_active < 1)
        return false;
    self->places = calloc(network->state_count, sizeof *self->places);
    if (!self->places || !survey(self)) return false;
    /* Only the part that tokens reach is ever touched, and so resident. */
    self->tokens = malloc(network->state_count * sizeof(tr_token));
    self->earlier = malloc(network->state_count * sizeof(tr_token));
    self->queue = malloc(self->junction_count * sizeof *self->queue);
    self->links = malloc(FIRST_LINKS * sizeof(tr_link));
    tr_viterbi_restart(self);
    return self->tokens && self->earlier && self->queue && self->links;
}

void tr_viterbi_release(tr_viterbi *self) {
    free(self->places);
    free(self->tokens);
    free(self->earlier);
    free(self->queue);
    free(self->links);
}

void tr_viterbi_restart(tr_viterbi *self) {
    self->count = self->earlier_count = 0;
    self->free_link = -1;
    self->used_links = 0;
    self->link_count = FIRST_LINKS;
    self->best = self->best_mumble = (tr_token){.score = -INFINITY, .link = -1};
}

static tr_token *find(const tr_viterbi *self, int32_t state) {
    int32_t place = self->places[state];
    return place < self->count && self->tokens[place].state == state ? &self->tokens[place] : NULL;
}

const tr_token *tr_viterbi_token(const tr_viterbi *self, int32_t state) { return find(self, state); }

void tr_viterbi_shift(tr_viterbi *self, float score) {
    for (tr_token *token = self->tokens; token < self->tokens + self->count; token++)
        if (token->state >= self->network->mumble_states) token->score += score;
    self->best.score += score;
    self->cutoff += score;
}

uint32_t tr_viterbi_history(const tr_viterbi *self, int32_t link) { return link < 0 ? 0 : self->links[link].history; }

static uint32_t history_after(const tr_viterbi *self, int32_t link, int32_t label) {
    const uint32_t mixed = (tr_viterbi_history(self, link) + (uint32_t)label + 1) * 2654435761u;
    return label < 0 ? tr_viterbi_history(self, link) : mixed ^ mixed >> 15;
}

static void mark_path(tr_link *links, int32_t link) {
    for (; link >= 0 && !links[link].marked; link = links[link].previous) {
        links[link].marked = true;
        if (links[link].label < 0) mark_path(links, links[link].rival);
    }
}

static void mark_links(tr_link *links, const tr_token *tokens, int32_t count) {
    for (int32_t index = 0; index < count; index++) mark_path(links, tokens[index].link);
}

/* Frees the links that no token can reach. */
static void sweep_links(tr_viterbi *self) {
    int32_t freed = 0;
    self->free_link = -1;
    mark_links(self->links, self->tokens, self->count);
    mark_links(self->links, self->earlier, self->earlier_count);
    for (int32_t link = 0; link < self->used_links; self->links[link++].marked = false)
        if (!self->links[link].marked) {
            self->links[link].previous = self->free_link;
            self->free_link = link;
            freed++;
        }
    if (4 * freed >= 3 * self->link_count || self->link_count >= MOST_LINKS) return;
    tr_link *grown = realloc(self->links, 2 * (size_t)self->link_count * sizeof *grown);
    if (!grown) return;
    self->links = grown;
    self->link_count *= 2;
}

/* Makes `added` the token's last link. */
static bool add_link(tr_viterbi *self, tr_token *token, tr_link added) {
    if (self->free_link < 0 && self->used_links == self->link_count) sweep_links(self);
    int32_t link = self->free_link;
    if (link >= 0) self->free_link = self->links[link].previous;
    else if (self->used_links < self->link_count) link = self->used_links++;
    else return false;
    added.previous = token->link;
    added.end = self->now;
    added.began = token->peak;
    if (self->makes_forks) added.history = history_after(self, token->link, added.label);
    self->links[token->link = link] = added;
    return true;
}

/* A sweep between the two would take the first, which no token holds yet. The last half of the links is for words. */
static bool has_two_links_for_a_fork(tr_viterbi *self) {
    const bool two_free = self->free_link >= 0 && self->links[self->free_link].previous >= 0;
    if (self->link_count < MOST_LINKS && !two_free && self->used_links + 2 > self->link_count) sweep_links(self);
    return self->link_count < MOST_LINKS;
}

/* Whether the forks that end a path have that history already, or enough better ones. A rival waits in silence as the
 * winner does, and so comes again in every frame. */
static bool has_fork(const tr_viterbi *self, int32_t link, uint32_t history, float gap) {
    int better = 0;
    for (const tr_link *fork; link >= 0 && (fork = &self->links[link])->label < 0; link = fork->previous)
        if (fork->score <= gap + 0.01f && (tr_viterbi_history(self, fork->rival) == history || ++better == MOST_FORKS)) return true;
    return false;
}

/* Two paths meet at a junction. Where they have said different things, the winner gets a fork to the loser. Returns
 * the label that the offered token is still to be given. */
static int32_t note_rival(tr_viterbi *self, tr_token *held, tr_token *offered, int32_t label) {
    const bool wins = offered->score > held->score;
    tr_token *winner = wins ? offered : held, *loser = wins ? held : offered;
    const float gap = winner->score - loser->score;
    if (!(gap < FORK_BEAM) || winner->score < self->best.score - FORK_BEAM) return label;
    const uint32_t history = history_after(self, offered->link, label);
    if (history == tr_viterbi_history(self, held->link) || (!wins && has_fork(self, held->link, history, gap)) ||
        !has_two_links_for_a_fork(self))
        return label;
    if (label >= 0) add_link(self, offered, (tr_link){.label = label, .score = offered->score});
    add_link(self, winner, (tr_link){.label = -1, .rival = loser->link, .score = gap});
    return -1;
}

/* Returns the state's token if the offered one has become it. */
static inline tr_token *offer(tr_viterbi *self, tr_token token, int32_t label, bool takes_ties) {
    if (label >= 0 && self->sink) {
        self->sink(self->context, label, &token);
        return NULL;
    }
    tr_token *held = find(self, token.state);
    /* A junction passes its token on after the silence that waits there. On a tie, it is the one with the new forks. */
    if (held && !(token.score > held->score) && !(takes_ties && token.score == held->score)) return NULL;
    if (label >= 0 && !add_link(self, &token, (tr_link){.label = label, .score = token.score})) return NULL;
    if (!held) held = &self->tokens[self->places[token.state] = self->count++];
    *held = token;
    return held;
}

static void offer_to_junction(tr_viterbi *self, tr_token token, int32_t label) {
    tr_token *held = find(self, token.state);
    if (self->makes_forks && held && token.state >= self->network->mumble_states) label = note_rival(self, held, &token, label);
    bool waiting = held && held->stay;
    token.stay = 1;
    if (offer(self, token, label, false) && !waiting)
        self->queue[(self->queue_head + self->queue_size++) % self->junction_count] = self->places[token.state];
}

static bool is_alive(const tr_viterbi *self, const tr_token *token) {
    return token->score >= self->cutoff || token->state < self->network->mumble_states;
}

static uint32_t way_after(const tr_token *token, const tr_arc *arc) {
    return token->way + (arc->label < 0 ? (uint32_t)(-1 - arc->label) : 0);
}

static void pass_to_junctions(tr_viterbi *self, tr_token token) {
    const tr_state *state = &self->network->states[token.state];
    if (state->first_arc == state->first_emitting_arc || !is_alive(self, &token)) return;
    for (const tr_arc *arc = self->network->arcs + state->first_arc; arc < self->network->arcs + state->first_emitting_arc; arc++)
        offer_to_junction(self, (tr_token){arc->target, token.score + arc->weight, token.start, token.link, 0, token.peak, way_after(&token, arc)},
                          arc->label);
}

static void empty_queue(tr_viterbi *self) {
    while (self->queue_size) {
        tr_token *token = &self->tokens[self->queue[self->queue_head]];
        self->queue_head = (self->queue_head + 1) % self->junction_count;
        self->queue_size--;
        token->stay = 0;
        pass_to_junctions(self, *token);
    }
}

static bool may_take(const tr_viterbi *self, const tr_token *token, const tr_arc *arc) {
    return arc->target != token->state || token->stay < self->network->states[token->state].most_frames;
}

/* The best that the last frame's best token can do in this one. */
static float first_guess(const tr_viterbi *self, const float *scores) {
    const tr_state *state = &self->network->states[self->best.state];
    float guess = -INFINITY;
    for (const tr_arc *arc = self->network->arcs + state->first_emitting_arc; arc < self->network->arcs + state[1].first_arc; arc++)
        if (may_take(self, &self->best, arc)) guess = fmaxf(guess, self->best.score + arc->weight + scores[arc->output]);
    return guess;
}

static void link_phone(tr_viterbi *self, tr_token *token, float before, const tr_arc *arc, const float *scores) {
    const float *others = scores + self->linked_outputs;
    const tr_link link = {.label = arc->output, .score = before, .weight = arc->weight, .heard = scores[arc->output],
                          .blank = others[0], .doubt = others[1]};
    if (token->state >= self->network->mumble_states && !add_link(self, token, link)) token->score = -INFINITY;
}

static void pass_to_emitting_states(tr_viterbi *self, const float *scores) {
    const tr_network *network = self->network;
    const bool follows_best = !self->sink;
    /* Where most_active has narrowed the beam, it widens by degrees: tokens beyond that would only be made to be dropped. */
    const float beam = fminf(network->beam, self->best.score - self->cutoff + BEAM_GROWTH * network->beam);
    float floor = follows_best ? first_guess(self, scores) - beam : -INFINITY;
    for (const tr_token *token = self->earlier; token < self->earlier + self->earlier_count; token++) {
        if (!is_alive(self, token)) continue;
        if (!follows_best) floor = token->peak - network->beam > -self->depth ? token->peak - network->beam : -self->depth;
        const tr_state *state = &network->states[token->state];
        const float peak = self->makes_forks && !token->stay ? token->score : token->peak;
        for (const tr_arc *arc = network->arcs + state->first_emitting_arc; arc < network->arcs + state[1].first_arc; arc++) {
            float score = token->score + arc->weight + scores[arc->output];
            if (arc->target >= network->mumble_states) {
                if (!(score >= floor)) continue;
                if (follows_best && score - beam > floor) floor = score - beam;
            }
            if (!may_take(self, token, arc)) continue;
            int32_t stay = arc->target == token->state ? token->stay + (state->most_frames < INT32_MAX) : 1;
            tr_token *won = offer(self, (tr_token){arc->target, score, token->start, token->link, stay, peak, token->way},
                                  arc->label, self->makes_forks);
            if (won && arc->output < self->linked_outputs && stay == 1) link_phone(self, won, token->score, arc, scores);
        }
    }
}

/* Raises the cutoff until about most_active tokens are left. */
static void limit_active(tr_viterbi *self) {
    int32_t histogram[HISTOGRAM_BINS] = {0}, kept = 0, bin = 0;
    const float bin_size = (self->best.score - self->cutoff) / HISTOGRAM_BINS;
    if (self->count <= self->network->most_active || !(bin_size > 0)) return;
    for (const tr_token *token = self->tokens; token < self->tokens + self->count; token++) {
        float depth = (self->best.score - token->score) / bin_size;
        if (depth >= 0 && depth < HISTOGRAM_BINS) histogram[(int)depth]++;
    }
    while (bin < HISTOGRAM_BINS && kept <= self->network->most_active) kept += histogram[bin++];
    self->cutoff = self->best.score - bin * bin_size;
}

static void rebase_and_prune(tr_viterbi *self) {
    self->best = self->best_mumble = (tr_token){.score = -INFINITY, .link = -1};
    for (tr_token *token = self->tokens; token < self->tokens + self->count; token++) {
        tr_token *best = token->state < self->network->mumble_states ? &self->best_mumble : &self->best;
        if (best == &self->best_mumble) token->start = self->now;
        if (token->score > best->score) *best = *token;
    }
    const float base = isfinite(self->best_mumble.score) ? self->best_mumble.score : 0;
    for (tr_token *token = self->tokens; token < self->tokens + self->count; token++) {
        token->score -= base;
        if (!self->makes_forks && token->score > token->peak) token->peak = token->score;
    }
    self->best.score -= base;
    self->best_mumble.score -= base;
    self->cutoff = self->sink ? -self->depth : self->best.score - self->network->beam;
    limit_active(self);
}

void tr_viterbi_advance(tr_viterbi *self, const tr_frame *frame) {
    if (!self->count) {
        self->now = frame->start;
        self->cutoff = -INFINITY;
        offer_to_junction(self, (tr_token){.start = frame->start, .link = -1}, -1);
        if (self->network->start >= 0)
            offer_to_junction(self, (tr_token){.state = self->network->start, .start = frame->start, .link = -1}, -1);
        empty_queue(self);
    }
    tr_token *spare = self->earlier;
    self->earlier = self->tokens;
    self->earlier_count = self->count;
    self->tokens = spare;
    self->count = 0;
    self->now = frame->end;

    pass_to_emitting_states(self, frame->scores);
    self->earlier_count = 0;
    rebase_and_prune(self);
    for (int32_t index = 0, emitting = self->count; index < emitting; index++) pass_to_junctions(self, self->tokens[index]);
    empty_queue(self);
}
