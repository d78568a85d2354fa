#include "looks.h"

#include "clock.h"
#include "memory.h"

enum {
    /* In samples. The audio after a hit has come by the time that the scorer's delay has let the hit out. */
    HEARD_BEFORE = 4800,
    HEARD_AFTER = 1600,
    SEARCHED_BEFORE = 3200,
    LONGEST_WAIT = 16000, /* under a deadline; after that, a hit goes out on its first logit, and counts as late */
    FRAMES_A_STEP = 6,
};

struct tr_looks {
    const tr_scorer *scorer;
    tr_results *results;
    tr_stream *first, *last; /* each has a doubtful hit at the head of those that it holds */
    bool begun;              /* on that of the first */
    int next_frame;          /* to be searched again */
    int64_t tile_cost, slowest_tile;

    /* The encoding's window stays, as the next hit may have the same. */
    tr_encoding *encoding;
    const tr_stream *heard;
    int64_t first_chunk, frame_ends[TR_LOOK_FRAMES];
};

tr_looks *tr_looks_new(const tr_scorer *scorer, tr_results *results) {
    tr_looks *looks = tr_allocate(sizeof *looks);
    if (looks) *looks = (tr_looks){scorer, results, .tile_cost = INT32_MAX, .encoding = tr_encoding_new(scorer->encoder)};
    if (looks && looks->encoding) return looks;
    free(looks);
    return NULL;
}

void tr_looks_free(tr_looks *looks) {
    if (looks) free(looks->encoding);
    free(looks);
}

bool tr_looks_pending(const tr_looks *looks) { return looks && looks->first; }

static void leave_queue(tr_looks *looks, tr_stream *stream) {
    tr_stream **link = &looks->first, *before = NULL;
    if (stream == looks->first) looks->begun = false;
    while (*link && *link != stream) link = &(before = *link)->next_looking;
    if (!*link) return;
    *link = stream->next_looking;
    if (looks->last == stream) looks->last = before;
}

/* Passes on a held result; a doubtful one, if its search still finds it likely enough. */
static void give(tr_looks *looks, tr_stream *stream, int32_t index) {
    tr_results *held = &stream->held;
    tr_result result = held->items[index];
    memmove(held->items + index, held->items + index + 1, (--held->count - index) * sizeof result);
    tr_search *search = stream->searches[result.slot];
    if (result.kind == TR_DOUBTFUL && !search->review(search, TR_CONCLUDE, &result, NULL)) return;
    looks->results->stamp = result;
    tr_results_add(looks->results, result);
}

/* For a stream that is not in the queue. */
static void give_or_queue(tr_looks *looks, tr_stream *stream) {
    while (stream->held.count && stream->held.items[0].kind != TR_DOUBTFUL) give(looks, stream, 0);
    if (!stream->held.count) return;
    stream->next_looking = NULL;
    *(looks->first ? &looks->last->next_looking : &looks->first) = stream;
    looks->last = stream;
}

static void conclude(tr_looks *looks, tr_stream *stream) {
    leave_queue(looks, stream);
    give(looks, stream, 0);
    give_or_queue(looks, stream);
}

void tr_looks_hold(tr_looks *looks, tr_stream *stream, int32_t first) {
    tr_results *results = looks->results, *held = &stream->held;
    const bool queued = held->count;
    int32_t kept = first;
    for (const tr_result *result = results->items + first; result < results->items + results->count; result++)
        if (result->kind == TR_HIT || result->kind == TR_DOUBTFUL || result->kind == TR_ENDED) {
            held->stamp = *result;
            tr_results_add(held, *result);
        } else {
            results->items[kept++] = *result;
        }
    results->count = kept;
    if (!queued) give_or_queue(looks, stream);
    while (stream->call && held->count && stream->searched_to - held->items[0].reported > LONGEST_WAIT) {
        stream->late_frames += looks->scorer->chunk_frames * looks->scorer->frame_rows;
        conclude(looks, stream);
    }
}

void tr_looks_abandon(tr_looks *looks, tr_stream *stream, int slot) {
    tr_results *held = &stream->held;
    const bool head_goes = held->count && (slot == TR_SLOTS || held->items[0].slot == slot);
    if (head_goes) leave_queue(looks, stream);
    if (slot == TR_SLOTS) held->count = 0;
    if (slot == TR_SLOTS && looks->heard == stream) looks->heard = NULL;
    for (int32_t index = 0; index < held->count;)
        if (held->items[index].slot == slot && held->items[index].kind != TR_ENDED) give(looks, stream, index);
        else index++;
    if (head_goes) give_or_queue(looks, stream);
}

/* Returns false where the hit is too long, or its audio is gone. */
static bool begin_window(tr_looks *looks, const tr_stream *stream, const tr_result *hit) {
    const tr_history *history = stream->history;
    const int chunk_frames = looks->scorer->chunk_frames;
    const int64_t first = tr_history_chunk_at(history, hit->start - HEARD_BEFORE);
    const int64_t chunks = tr_history_chunk_at(history, hit->end + HEARD_AFTER) - first + 1;
    if (first < 0 || chunks < 1 || chunks * chunk_frames > TR_LOOK_FRAMES) return false;
    if (looks->heard == stream && looks->first_chunk == first && looks->encoding->frames == chunks * chunk_frames) return true;
    tr_history_read(history, first, (int)chunks, looks->encoding->features, looks->frame_ends);
    tr_encoding_begin(looks->encoding, (int)chunks * chunk_frames);
    looks->heard = stream;
    looks->first_chunk = first;
    looks->slowest_tile = 0;
    return true;
}

static void encode(tr_looks *looks, int64_t budget) {
    const int64_t most = TR_MOST_STEP_ROWS / TR_TILE_ROWS, affordable = budget < 0 ? most : budget / (2 * looks->tile_cost + 1);
    const int64_t tiles = affordable < 1 ? 1 : affordable > most ? most : affordable, started = tr_now();
    tr_encoding_step(looks->encoding, (int)tiles * TR_TILE_ROWS);
    const int64_t cost = (tr_now() - started) / tiles;
    if (cost > looks->slowest_tile) looks->slowest_tile = cost;
    if (tr_encoding_done(looks->encoding)) looks->tile_cost = looks->slowest_tile;
}

static void search_again(tr_looks *looks, tr_search *search, tr_result *hit) {
    const tr_encoding *encoding = looks->encoding;
    const int frame_samples = looks->scorer->frame_rows * TR_HOP;
    for (int taken = 0; taken < FRAMES_A_STEP && looks->next_frame < encoding->frames; looks->next_frame++) {
        const int64_t end = looks->frame_ends[looks->next_frame];
        if (end <= hit->start - SEARCHED_BEFORE) continue;
        const tr_frame frame = {encoding->scores + looks->next_frame * looks->scorer->outputs, end - frame_samples, end};
        search->review(search, TR_HEAR, hit, &frame);
        taken++;
    }
}

void tr_looks_step(tr_looks *looks, int64_t budget) {
    tr_stream *stream = looks->first;
    tr_result *hit = &stream->held.items[0];
    tr_search *search = stream->searches[hit->slot];
    if (!looks->begun) {
        looks->next_frame = 0;
        if ((looks->begun = begin_window(looks, stream, hit))) search->review(search, TR_BEGIN, hit, NULL);
        else conclude(looks, stream);
    } else if (!tr_encoding_done(looks->encoding)) {
        encode(looks, budget);
    } else if (looks->next_frame < looks->encoding->frames) {
        search_again(looks, search, hit);
    } else {
        search->review(search, TR_WEIGH, hit, NULL);
        conclude(looks, stream);
    }
}
