#include "stream.h"

#include "memory.h"

enum {
    BACKLOG_SAMPLES = 16000,
    FIRST_HELD = 64,
    TAIL_SAMPLES = 1280, /* searched past the end, so that a last word is heard to stop */
    BRIDGED_GAP = 1600, /* a phrase may span a shorter loss */
};

static int frame_samples(const tr_stream *stream) { return stream->scorer->frame_rows * TR_HOP; }
static int chunk_rows(const tr_stream *stream) { return stream->scorer->chunk_frames * stream->scorer->frame_rows; }
static int padding(const tr_stream *stream) { return stream->scorer->delay_frames * frame_samples(stream) + TAIL_SAMPLES; }
static int64_t earlier_of(int64_t one, int64_t other) { return one < other ? one : other; }

static tr_queued_chunk *chunk_at(const tr_stream *stream, int index) {
    return &stream->chunks[(stream->head + index) % stream->capacity];
}

static int64_t chunk_end(const tr_stream *stream, const tr_queued_chunk *chunk) {
    return chunk->frame_ends[stream->scorer->chunk_frames - 1];
}

tr_stream *tr_stream_create(const tr_scorer *scorer, tr_results *results, int32_t id) {
    tr_stream *stream = tr_allocate(sizeof *stream);
    if (!stream) return NULL;
    *stream = (tr_stream){.scorer = scorer, .results = results, .id = id, .length = INT64_MAX};
    const int chunk_samples = chunk_rows(stream) * TR_HOP;
    stream->most_queued = BACKLOG_SAMPLES / chunk_samples + 1;
    if (stream->most_queued <= TR_PASS_CHUNKS) stream->most_queued = TR_PASS_CHUNKS + 1;
    stream->capacity = stream->most_queued + padding(stream) / chunk_samples + 5; /* with two lead-ins */
    const size_t state_bytes = tr_round_up(scorer->state_bytes, TR_CACHE_LINE);
    const size_t chunk_floats = (size_t)chunk_rows(stream) * scorer->feature_count;
    stream->state = tr_allocate(state_bytes + (stream->capacity + 1) * chunk_floats * sizeof(float));
    stream->chunks = tr_allocate(stream->capacity * sizeof *stream->chunks);
    if (scorer->encoder) {
        stream->history = tr_history_new(scorer);
        stream->held = (tr_results){.items = tr_allocate(FIRST_HELD * sizeof(tr_result)), .capacity = FIRST_HELD};
    }
    if (!stream->state || !stream->chunks || (scorer->encoder && !(stream->history && stream->held.items))) {
        tr_stream_destroy(stream);
        return NULL;
    }
    stream->lead_in = (float *)((char *)stream->state + state_bytes);
    for (int index = 0; index < stream->capacity; index++) stream->chunks[index].features = stream->lead_in + (index + 1) * chunk_floats;
    return stream;
}

void tr_stream_destroy(tr_stream *stream) {
    free(stream->state);
    free(stream->chunks);
    free(stream->history);
    free(stream->held.items);
    free(stream);
}

static void swap_features(float **one, float **other) {
    float *kept = *one;
    *one = *other;
    *other = kept;
}

/* Scores lag by the scorer's delay, so a lead-in that is scored only now is still in time for its own frames. */
static void queue_chunk(tr_stream *stream) {
    const tr_scorer *scorer = stream->scorer;
    tr_queued_chunk *chunk = chunk_at(stream, stream->queued++);
    if (stream->history) tr_history_add(stream->history, chunk->features, chunk->frame_ends);
    const bool silent = scorer->gate && !tr_gate_take(&stream->gate, scorer->gate, chunk->features, scorer->chunk_frames,
                                                      scorer->frame_rows, scorer->feature_count);
    chunk->kind = silent ? TR_SILENT : TR_HEARD;
    if (!silent && stream->resting) {
        tr_queued_chunk *next = chunk_at(stream, stream->queued++);
        float *spare = next->features;
        *next = *chunk;
        chunk->features = spare;
        chunk->kind = TR_LEAD_IN;
    }
    if (chunk->kind != TR_HEARD) swap_features(&chunk->features, &stream->lead_in);
    stream->resting = silent;
}

static void finish_hop(tr_stream *stream) {
    const tr_scorer *scorer = stream->scorer;
    tr_queued_chunk *chunk = chunk_at(stream, stream->queued);
    scorer->front_end(scorer, stream->state, stream->window, chunk->features + stream->row_fill * scorer->feature_count);
    memmove(stream->window, stream->window + TR_HOP, (TR_WINDOW - TR_HOP) * sizeof(float));
    stream->hop_fill = 0;
    chunk->frame_ends[stream->row_fill / scorer->frame_rows] = stream->position;
    if (++stream->row_fill < chunk_rows(stream)) return;
    /* Chunks that arrive together, from a peer that sends ahead, are not late for each other. */
    if (stream->queued && stream->call && chunk_at(stream, stream->queued - 1)->filled_in_call != stream->call)
        stream->late_frames += chunk_rows(stream);
    chunk->filled_in_call = stream->call;
    stream->row_fill = 0;
    queue_chunk(stream);
}

/* Returns how many of the samples fitted in the current hop. */
static int32_t fill_hop(tr_stream *stream, const char *audio, int32_t samples) {
    int16_t taken[TR_HOP];
    const int32_t count = (int32_t)earlier_of(samples, TR_HOP - stream->hop_fill);
    memcpy(taken, audio, count * sizeof *taken);
    float *to = stream->window + TR_WINDOW - TR_HOP + stream->hop_fill;
    for (int32_t at = 0; at < count; at++) to[at] = taken[at] * (1.0f / 32768);
    stream->position += count;
    if ((stream->hop_fill += count) == TR_HOP) finish_hop(stream);
    return count;
}

int32_t tr_stream_write(tr_stream *stream, const char *audio, int32_t samples) {
    if (stream->length != INT64_MAX) return samples;
    int32_t done = 0;
    while (done < samples && stream->queued < stream->most_queued)
        done += fill_hop(stream, audio + done * sizeof(int16_t), samples - done);
    return done;
}

void tr_stream_pad(tr_stream *stream) {
    static const int16_t silence[TR_HOP];
    if (stream->length != INT64_MAX) return;
    stream->length = stream->position;
    stream->call = 0;
    while (stream->position < stream->length + padding(stream) || stream->row_fill || stream->hop_fill)
        fill_hop(stream, (const char *)silence, TR_HOP);
    chunk_at(stream, stream->queued - 1)->last = true;
}

void tr_stream_skip(tr_stream *stream, int64_t samples) {
    if (samples > 0 && stream->length == INT64_MAX && samples < INT64_MAX / 2 - stream->position) stream->position += samples;
}

int64_t tr_stream_late_frames(const tr_stream *stream) { return stream->late_frames; }

/* The whole backlog goes at once: that leaves long unbroken stretches, in which phrases can still be heard. */
void tr_stream_shed(tr_stream *stream) {
    const int64_t start = chunk_at(stream, stream->claimed)->frame_ends[0] - frame_samples(stream);
    const int64_t end = chunk_end(stream, chunk_at(stream, stream->queued - 1));
    stream->results->stamp = (tr_result){.stream = stream->id, .reported = end};
    tr_results_add(stream->results, (tr_result){.kind = TR_SHED, .start = start, .end = end});
    stream->queued = stream->claimed;
}

void tr_stream_claim(tr_stream *stream, tr_pass *pass) {
    const tr_queued_chunk *chunk = chunk_at(stream, stream->claimed++);
    if (chunk->kind != TR_SILENT) pass->chunks[pass->count++] = (tr_chunk){stream->state, chunk->features};
}

static void interrupt(tr_stream *stream, int slot, tr_interruption cause) {
    stream->results->stamp.slot = slot;
    if (stream->searches[slot]) stream->searches[slot]->interrupt(stream->searches[slot], cause, stream->results);
}

void tr_stream_replace(tr_stream *stream, int slot, tr_search *search, bool fresh) {
    stream->results->stamp = (tr_result){.stream = stream->id, .reported = earlier_of(stream->position, stream->length)};
    stream->results->second_looks = false;
    interrupt(stream, slot, TR_REPLACED);
    stream->searches[slot] = search;
    stream->listening_from[slot] = fresh ? stream->position : 0;
}

static void search_frame(tr_stream *stream, const tr_frame *frame) {
    for (int slot = 0; slot < TR_SLOTS; slot++) {
        tr_search *search = stream->searches[slot];
        if (!search || frame->end <= stream->listening_from[slot]) continue;
        stream->results->stamp.slot = slot;
        if (frame->start - stream->searched_to > BRIDGED_GAP) interrupt(stream, slot, TR_AUDIO_LOST);
        search->take_frame(search, frame, stream->results);
    }
    stream->searched_to = frame->end;
}

static void search_chunk(tr_stream *stream, const tr_queued_chunk *chunk, const float *scores, int stride) {
    const tr_scorer *scorer = stream->scorer;
    const int ring = scorer->delay_frames + 1;
    stream->results->stamp = (tr_result){.stream = stream->id, .reported = earlier_of(chunk_end(stream, chunk), stream->length)};
    for (int index = 0; index < scorer->chunk_frames; index++, scores += stride) {
        stream->delayed_ends[stream->frames_scored++ % ring] = chunk->frame_ends[index];
        const int64_t end = stream->delayed_ends[stream->frames_scored % ring]; /* 0 until the delay has passed */
        if (end && end - TAIL_SAMPLES <= stream->length) search_frame(stream, &(tr_frame){scores, end - frame_samples(stream), end});
    }
}

bool tr_stream_search(tr_stream *stream, const float *scores) {
    const tr_queued_chunk *chunk = chunk_at(stream, 0);
    stream->results->second_looks = stream->history;
    if (chunk->kind == TR_HEARD) search_chunk(stream, chunk, scores, stream->scorer->outputs);
    if (chunk->kind == TR_SILENT) search_chunk(stream, chunk, stream->scorer->silence, 0);
    if (chunk->last && !stream->closed) {
        for (int slot = 0; slot < TR_SLOTS; slot++) interrupt(stream, slot, TR_STREAM_ENDED);
        tr_results_add(stream->results, (tr_result){.kind = TR_ENDED, .start = stream->length, .end = stream->length});
    }
    stream->head = (stream->head + 1) % stream->capacity;
    stream->claimed--;
    stream->queued--;
    return chunk->kind != TR_SILENT;
}
