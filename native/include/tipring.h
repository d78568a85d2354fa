/* The decoder: 8 kHz samples in, results out. No I/O and no threads; one thread at a time for each decoder.
 *
 * Time is counted in samples from the start of a stream, and scores in nats. Every *_new returns NULL where its
 * arguments are out of range or memory is short. Arrays and objects that are passed in are borrowed, never copied:
 * the caller keeps them alive for as long as the object that was given them. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct tr_kernels tr_kernels;
typedef struct tr_scorer tr_scorer; /* a front end and an acoustic model; read-only, shared by all streams */
typedef struct tr_search tr_search; /* one stream's progress through one network */
typedef struct tr_decoder tr_decoder;
typedef struct tr_stream tr_stream;

/* The kernels that this processor can run, fastest first; NULL past the last. */
const tr_kernels *tr_kernels_at(int rank);
const char *tr_kernels_name(const tr_kernels *kernels);

void tr_scorer_free(tr_scorer *scorer);

/* A filter bank over the power spectrum of the last 25 ms. */
typedef struct {
    const float *window;  /* [200] */
    const float *filters; /* [101 bins][count] */
    int32_t count;        /* a multiple of 32, at most 128 */
    float floor;          /* added before the logarithm */
} tr_filterbank_spec;

/* A state is either emitting, and takes one frame, or a junction, and takes none. */
typedef struct {
    int32_t first_arc;          /* its arcs to junctions start here, */
    int32_t first_emitting_arc; /* and the others here; they end where the next state's start */
    int32_t most_frames;        /* how long a path may stay by the state's own loop */
} tr_state;

typedef struct {
    int32_t target;
    int32_t output; /* the scorer's output for the target; -1 for a junction */
    float weight;   /* at most 0 from one junction to another */
    int32_t label;  /* what the path has said by now, or -1. In spotting, -1 - n on an arc to a junction adds n to its way */
} tr_arc;

typedef struct {
    const tr_state *states; /* [state_count + 1]; the last only closes the arcs */
    const tr_arc *arcs;
    int32_t state_count, arc_count, label_count;
    int32_t mumble_states; /* states below this are the mumble model, which is never pruned; state 0 is its junction */
    int32_t start;         /* a junction where paths start besides state 0, or -1 */
    float beam;
    int32_t most_active;
} tr_network;

typedef enum { TR_HIT, TR_SPEECH, TR_WORD, TR_RIVAL, TR_UTTERANCE, TR_SHED, TR_ENDED, TR_DOUBTFUL /* never handed over */ } tr_result_kind;

typedef struct {
    tr_result_kind kind;
    int32_t stream; /* the id that the stream was given */
    int32_t slot;   /* of the search that found it */
    int32_t part;   /* of a joint search */
    int32_t label;
    uint32_t way; /* which of the paths to that label it took */
    int64_t start, end;
    int64_t reported; /* how much audio the decoder needed */
    float score;      /* against the mumble model */
    float logit;      /* of the confidence */
} tr_result;

/* Gives each frame to the parts, in order. */
tr_search *tr_joint_new(tr_search *const *parts, int32_t count);
void tr_search_free(tr_search *search);

enum { TR_SLOTS = 2 }; /* searches that can listen to one stream */

tr_decoder *tr_decoder_new(const tr_scorer *scorer);
void tr_decoder_free(tr_decoder *decoder); /* after its streams */

tr_stream *tr_stream_new(tr_decoder *decoder, int32_t id);
void tr_stream_free(tr_stream *stream);
/* Replaces the search in a slot (NULL for none), after the old one has given its results. A fresh search hears only
 * what is fed from now on; any other also hears what was fed and is not yet scored. */
bool tr_stream_listen(tr_stream *stream, int slot, tr_search *search, bool fresh);
/* Audio was lost before the decoder: later times count it. */
void tr_stream_skip(tr_stream *stream, int64_t samples);
/* No more audio will come. Later steps give the last results, then TR_ENDED. */
void tr_stream_finish(tr_stream *stream);
/* 10 ms frames whose chunk was still unscored when the next one filled. */
int64_t tr_stream_late_frames(const tr_stream *stream);

/* Takes sizes[i] bytes of 16-bit samples for streams[i], all end to end in `audio`, then scores waiting chunks, oldest
 * first, until the budget is spent; the rest waits for the next call. A negative budget is no limit. A stream that is
 * two seconds behind when the budget is spent sheds its backlog, as TR_SHED. Returns whether work is left. */
bool tr_decoder_step(tr_decoder *decoder, tr_stream *const *streams, const int32_t *sizes, int32_t count,
                     const char *audio, int64_t budget_ns);
/* Hands over the results so far; they are valid until the next call on the decoder or its streams. */
int32_t tr_decoder_results(tr_decoder *decoder, const tr_result **results);
