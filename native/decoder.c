/* Schedules the chunks of many streams: first come, first served, several to a pass, a step at a time. */
#include "clock.h"
#include "include/tables.h"
#include "looks.h"
#include "memory.h"

enum { FIRST_RESULTS = 1024, MOST_CLAIMS = 4 * TR_PASS_CHUNKS };

struct tr_decoder {
    const tr_scorer *scorer;
    tr_results results;
    tr_stream *first_waiting, *last_waiting;
    tr_looks *looks; /* NULL where the scorer has no encoder for them */

    tr_pass pass;
    tr_stream *owners[MOST_CLAIMS]; /* of the pass's chunks, and of the silent ones between them */
    int claims, searched_chunks;    /* how many owners there are; how many of the pass's chunks have been searched */
    int next_step;                  /* the scorer's steps, then one search step for each owner */

    uint64_t calls;
    int64_t budget, deadline;
    int64_t step_cost, slowest_step; /* for one chunk: of the slowest step in the last pass, and in this one so far */
};

static size_t chunk_scores(const tr_scorer *scorer) { return (size_t)scorer->chunk_frames * scorer->outputs; }

tr_decoder *tr_decoder_new(const tr_scorer *scorer) {
    tr_decoder *decoder = tr_allocate(sizeof *decoder);
    if (!decoder) return NULL;
    decoder->scorer = scorer;
    decoder->step_cost = INT32_MAX; /* unknown, so the first pass under a deadline takes one chunk */
    decoder->results = (tr_results){.items = tr_allocate(FIRST_RESULTS * sizeof(tr_result)), .capacity = FIRST_RESULTS};
    decoder->pass.workspace = tr_allocate(scorer->workspace_bytes);
    decoder->pass.scores = tr_allocate(TR_PASS_CHUNKS * chunk_scores(scorer) * sizeof(float));
    if (scorer->encoder) decoder->looks = tr_looks_new(scorer, &decoder->results);
    if (decoder->results.items && decoder->pass.workspace && decoder->pass.scores && (decoder->looks || !scorer->encoder)) return decoder;
    tr_decoder_free(decoder);
    return NULL;
}

static void join_queue(tr_decoder *decoder, tr_stream *stream) {
    if (stream->waiting || stream->queued == stream->claimed) return;
    stream->waiting = true;
    stream->next_waiting = NULL;
    *(decoder->first_waiting ? &decoder->last_waiting->next_waiting : &decoder->first_waiting) = stream;
    decoder->last_waiting = stream;
}

/* A closed stream stays until the scheduler has no more use for it. */
static void destroy_if_done(tr_stream *stream) {
    if (stream->closed && !stream->waiting && !stream->claimed) tr_stream_destroy(stream);
}

static bool has_room(const tr_decoder *decoder, int64_t most_chunks) {
    return decoder->pass.count < most_chunks && decoder->claims < MOST_CLAIMS;
}

static void begin_pass(tr_decoder *decoder) {
    /* No step may take more than half the budget, or it could not be fitted around the deadline. */
    int64_t most = decoder->budget < 0 ? TR_PASS_CHUNKS : decoder->budget / (2 * decoder->step_cost + 1);
    most = most < 1 ? 1 : most > TR_PASS_CHUNKS ? TR_PASS_CHUNKS : most;
    decoder->pass.count = decoder->searched_chunks = 0;
    while (decoder->first_waiting && has_room(decoder, most)) {
        tr_stream *stream = decoder->first_waiting;
        while (stream->claimed < stream->queued && has_room(decoder, most)) {
            decoder->owners[decoder->claims++] = stream;
            tr_stream_claim(stream, &decoder->pass);
        }
        decoder->first_waiting = stream->next_waiting;
        stream->waiting = false;
        join_queue(decoder, stream);
        destroy_if_done(stream);
    }
    decoder->next_step = decoder->pass.count ? 0 : decoder->scorer->steps;
    decoder->slowest_step = 0;
}

static bool has_chunks(const tr_decoder *decoder) { return decoder->claims || decoder->first_waiting; }
static bool has_work(const tr_decoder *decoder) { return has_chunks(decoder) || tr_looks_pending(decoder->looks); }

static void take_step(tr_decoder *decoder) {
    const tr_scorer *scorer = decoder->scorer;
    tr_pass *pass = &decoder->pass;
    /* With no deadline, chunks could run on until a look's audio is gone. */
    if (tr_looks_pending(decoder->looks) && (decoder->budget < 0 || !has_chunks(decoder))) {
        tr_looks_step(decoder->looks, decoder->budget);
        return;
    }
    if (!decoder->claims) begin_pass(decoder);
    if (!decoder->claims) return;
    const int step = decoder->next_step++, claim = step - scorer->steps;
    if (claim < 0) {
        int64_t started = tr_now();
        scorer->step(scorer, step, pass);
        int64_t cost = (tr_now() - started) / pass->count;
        if (cost > decoder->slowest_step) decoder->slowest_step = cost;
        return;
    }
    tr_stream *stream = decoder->owners[claim];
    const int32_t first_result = decoder->results.count;
    decoder->searched_chunks += tr_stream_search(stream, pass->scores + decoder->searched_chunks * chunk_scores(scorer));
    if (decoder->looks) tr_looks_hold(decoder->looks, stream, first_result);
    destroy_if_done(stream);
    if (claim == decoder->claims - 1) {
        decoder->claims = 0;
        if (pass->count) decoder->step_cost = decoder->slowest_step;
    }
}

static bool has_time(const tr_decoder *decoder) { return decoder->budget < 0 || tr_now() < decoder->deadline; }

static void feed(tr_decoder *decoder, tr_stream *stream, const char *audio, int32_t samples) {
    stream->call = decoder->budget < 0 ? 0 : decoder->calls;
    for (int32_t done = 0; done < samples;) {
        while (stream->queued >= stream->most_queued && stream->length == INT64_MAX) {
            if (has_time(decoder))
                take_step(decoder);
            else
                tr_stream_shed(stream);
        }
        done += tr_stream_write(stream, audio + done * sizeof(int16_t), samples - done);
        join_queue(decoder, stream);
    }
}

bool tr_decoder_step(tr_decoder *decoder, tr_stream *const *streams, const int32_t *sizes, int32_t count,
                     const char *audio, int64_t budget_ns) {
    decoder->calls++;
    decoder->budget = budget_ns > INT32_MAX ? INT32_MAX : budget_ns;
    decoder->deadline = tr_now() + decoder->budget;
    for (int32_t index = 0; index < count; audio += sizes[index++]) feed(decoder, streams[index], audio, sizes[index] / 2);
    do take_step(decoder); /* at least one, so that any budget makes progress */
    while (has_work(decoder) && has_time(decoder));
    return has_work(decoder);
}

int32_t tr_decoder_results(tr_decoder *decoder, const tr_result **results) {
    int32_t count = decoder->results.count;
    decoder->results.count = 0;
    *results = decoder->results.items;
    return count;
}

bool tr_decoder_search_table(tr_decoder *decoder, tr_search *search, const float *table, int32_t frames, int32_t outputs) {
    const int64_t frame_samples = tr_scorer_frame_samples(decoder->scorer);
    if (search->outputs > outputs) return false;
    decoder->results.second_looks = false;
    for (int64_t index = 0; index < frames; index++) {
        tr_frame frame = {table + index * outputs, index * frame_samples, (index + 1) * frame_samples};
        decoder->results.stamp = (tr_result){.reported = frame.end};
        search->take_frame(search, &frame, &decoder->results);
    }
    search->interrupt(search, TR_STREAM_ENDED, &decoder->results);
    return true;
}

tr_stream *tr_stream_new(tr_decoder *decoder, int32_t id) {
    tr_stream *stream = tr_stream_create(decoder->scorer, &decoder->results, id);
    if (stream) stream->decoder = decoder;
    return stream;
}

bool tr_stream_listen(tr_stream *stream, int slot, tr_search *search, bool fresh) {
    if (slot < 0 || slot >= TR_SLOTS || (search && search->outputs > stream->scorer->outputs)) return false;
    if (stream->decoder->looks) tr_looks_abandon(stream->decoder->looks, stream, slot);
    tr_stream_replace(stream, slot, search, fresh);
    return true;
}

void tr_stream_finish(tr_stream *stream) {
    tr_stream_pad(stream);
    join_queue(stream->decoder, stream);
}

void tr_stream_free(tr_stream *stream) {
    if (stream->decoder->looks) tr_looks_abandon(stream->decoder->looks, stream, TR_SLOTS);
    stream->closed = true;
    stream->queued = stream->claimed;
    memset(stream->searches, 0, sizeof stream->searches);
    destroy_if_done(stream);
}

void tr_decoder_free(tr_decoder *decoder) {
    while (has_work(decoder)) take_step(decoder); /* lets go of closed streams */
    tr_looks_free(decoder->looks);
    free(decoder->results.items);
    free(decoder->pass.workspace);
    free(decoder->pass.scores);
    free(decoder);
}
