/* Key-phrase spotting: phrases run beside the mumble model, and their candidates compete. */
#pragma once
#include "verifier.h"

/* The logit of a candidate's confidence is slope * score + offset. */
typedef struct {
    float slope, offset;
} tr_calibration;

/* A phrase is a graph of steps between places, with a single step if it offers no choice. The paths to a place are
 * numbered from 0, those of each step in a row, so that a place and a way tell every step that was taken. */
typedef struct {
    int32_t source;      /* a place, or -1 where the phrase starts */
    uint32_t first_way;  /* the steps to one place stand in the order of this */
    int32_t phones;      /* of its likeliest pronunciation */
    float perfect_score; /* the most that those can score */
} tr_step;

typedef struct {
    int32_t phrase;
    int32_t last_step; /* of those that lead to it */
} tr_place;

/* Which hits get a second look, where the scorer has an encoder for one, and what comes of it. */
typedef struct {
    float least, most;               /* a first logit between these is doubtful */
    float least_second, most_second; /* the second logit is kept between these */
    float first_weight, second_weight, offset;
} tr_doubt;

typedef struct {
    tr_network network;     /* a labelled arc ends a phrase, at the place of that number */
    const tr_place *places; /* [label_count] */
    int32_t first_decoy;    /* phrases from this one on are never reported, and compete only with shorter ones */
    const tr_step *steps;
    const tr_calibration *calibrations; /* by the number of phones, up to that of the longest path */
    float clear_share;                  /* a path with this much of its perfect score has a logit of at least 0 */
    tr_verifier verifier;               /* with no outputs, there is none */
    tr_doubt doubt;
    const int32_t *owners;              /* [state_count]: the only label that a state leads to, or -1 */
    float depth;                        /* how far behind the mumble model a path may fall, if less than the beam */
    float weakest;                      /* the logit below which a phrase is no candidate */
    float threshold;                    /* the logit below which a winner is not reported */
    float rival_slack;                  /* how far behind a candidate an unfinished phrase may be and still delay it */
    float onward_slack;                 /* the same, for one that has heard a phone since the candidate ended */
    int32_t hold, longest_wait;         /* samples from a candidate's end to its report: the least and the most */
    int32_t own_wait;                   /* the most that a better path through the same phrase may delay it */
    int32_t border;                     /* samples between two neighbours that belong to the paths of both */
} tr_spotter_spec;

/* `exceptions` is NULL, or another spotter that takes each frame first: a hit waits for those of its hits that it overlaps. */
tr_search *tr_spotter_new(const tr_spotter_spec *spec, const tr_search *exceptions);
