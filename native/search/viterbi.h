/* The one search: time-synchronous token passing with beam pruning and word links. */
#pragma once
#include "search/search.h"

typedef struct {
    int32_t state;
    float score;   /* against the best mumble path, so it stays in range on a line that never ends */
    int64_t start; /* when the path left the mumble model, or its start state */
    int32_t link;  /* its last link, or -1 */
    int32_t stay;  /* frames spent in this state; in a junction, whether it waits to be passed on */
    float peak;    /* the path's highest score so far; where forks are made, its score as it last left a junction */
    uint32_t way;  /* the number of the path among those to this state; kept only for spotting */
} tr_token;

/* A word that a path has ended or, in spotting, a phone that it has entered; `label` is then the phone's output.
 * With a label of -1 it is a fork: another path came to the same junction, `score` behind. */
typedef struct {
    int32_t label, previous;
    int64_t end;
    float score;         /* the path's: after the word, or before the phone */
    float weight, heard; /* of the arc to the phone, and its score in that frame, */
    float blank, doubt;  /* beside those of the two outputs that follow the phones */
    float began;         /* the path's score as the word began */
    int32_t rival;       /* a fork's other path */
    uint32_t history;    /* a hash of the labels so far, where forks are made */
    bool marked;
} tr_link;

/* Told of a token at the end of a labelled arc, which then goes no further. */
typedef void tr_label_sink(void *context, int32_t label, const tr_token *token);

typedef struct {
    const tr_network *network;
    int outputs;
    tr_token *tokens; /* after the last frame; those below `cutoff` are dead */
    int32_t count;
    float cutoff;
    float depth;                /* in spotting, how far behind the mumble model a path may fall; at first the beam */
    tr_token best, best_mumble; /* among the emitting states; `best.score` is -INFINITY where none is alive */
    tr_link *links;

    tr_token *earlier;
    int32_t earlier_count;
    int32_t *places; /* of each state's token in `tokens`; right only where that token names the state */
    int32_t *queue, queue_head, queue_size, junction_count;
    int32_t free_link, used_links, link_count; /* the count grows while most links are alive */
    int32_t linked_outputs;                    /* a path gets a link when it enters an output below this */
    bool makes_forks;
    int64_t now;
    tr_label_sink *sink;
    void *context;
} tr_viterbi;

/* With a sink (spotting), the beam counts from each path's own peak: no phrase prunes another, and a long phrase's good
 * start can't carry it past a wrong word. Without one (grammars), it counts from the best token outside the mumble
 * model, and labels become word links. */
bool tr_viterbi_init(tr_viterbi *viterbi, const tr_network *network, tr_label_sink *sink, void *context);
void tr_viterbi_release(tr_viterbi *viterbi); /* also after init has failed */
void tr_viterbi_restart(tr_viterbi *viterbi); /* at the next frame */
void tr_viterbi_advance(tr_viterbi *viterbi, const tr_frame *frame);
uint32_t tr_viterbi_history(const tr_viterbi *viterbi, int32_t link);
void tr_viterbi_shift(tr_viterbi *viterbi, float score); /* adds to every token outside the mumble model */
const tr_token *tr_viterbi_token(const tr_viterbi *viterbi, int32_t state); /* NULL where the state has none */
