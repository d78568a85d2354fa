/* Scores tied states. All get a guess, from the cells nearest to the frame and from how wrong the guess was a moment
 * ago; only the states with the best guesses have their Gaussians evaluated. */
#include <math.h>

#include "front_ends/rasta_mfcc.h"
#include "memory.h"

enum { MOST_STATES = 32768, TRANSFORM_COLUMNS = 64, HALVINGS = 14 };
static const float DEEPEST_CHOICE = 128; /* nats below the best */

typedef struct {
    tr_mfcc mfcc;
    tr_gaussian_spec spec;
    const tr_kernels *kernels;
    int padded_states, widest;
} gaussian;

typedef struct {
    tr_mfcc_state mfcc;
    float recent[2 * TR_REACH + 1][TR_FEATURES]; /* the oldest first */
    _Alignas(64) float errors[]; /* [padded_states]: of the guesses, when they were last checked, and fading since */
} stream_state;

typedef struct {
    _Alignas(64) float spread[TR_FEATURES + 1][TR_COMPONENTS]; /* each feature, once for each Gaussian of a block */
    float *densities;                                          /* [TR_COMPONENTS][widest] */
    float *exact, *guesses;                                    /* [widest] */
    int32_t *chosen;                                           /* [widest] */
} frame;

static void choose_all(int32_t *chosen, int count) {
    for (int index = 0; index < count; index++) chosen[index] = index;
}

/* Lists at most `most` of the greatest values, and returns how many. `*bar` parts them from the rest. */
static int choose_greatest(const tr_kernels *kernels, const float *values, int size, int most, int32_t *chosen, float *bar) {
    float high = kernels->greatest(values, size), low = high - DEEPEST_CHOICE;
    for (int halving = 0; halving < HALVINGS; halving++) {
        const float middle = (high + low) / 2;
        const int above = kernels->count_above(values, size, middle);
        *(above > most ? &low : &high) = middle;
        if (above == most) break;
    }
    int count = 0;
    for (int index = 0; index < size; index++) {
        chosen[count] = index;
        count += values[index] >= high;
    }
    *bar = high;
    return count < most ? count : most;
}

static void guess(const gaussian *model, const frame *work, float *errors) {
    const tr_shortlist *shortlist = &model->spec.shortlist;
    const int blocks = shortlist->cell_count / TR_COMPONENTS;
    const uint8_t *rows[TR_MOST_NEIGHBOURS];
    float weights[TR_MOST_NEIGHBOURS], bar, total = 0;
    choose_all(work->chosen, blocks);
    model->kernels->gaussians(work->spread[0], shortlist->cells, work->chosen, blocks, blocks, work->densities);
    const int count = choose_greatest(model->kernels, work->densities, shortlist->cell_count, shortlist->neighbours, work->chosen, &bar);
    for (int index = 0; index < count; index++) {
        rows[index] = shortlist->losses + (size_t)work->chosen[index] * model->padded_states;
        total += weights[index] = work->densities[work->chosen[index]] - bar + 1e-3f;
    }
    for (int index = 0; index < count; index++) weights[index] *= -shortlist->loss_step / total;
    for (int state = 0; state < model->padded_states; state++) {
        errors[state] = errors[state] * shortlist->memory + 1e-10f; /* never denormal, which is slow */
        work->guesses[state] = errors[state] - shortlist->least_loss;
    }
    model->kernels->add_byte_rows(rows, weights, count, model->padded_states, work->guesses);
    for (int state = model->spec.state_count; state < model->padded_states; state++) work->guesses[state] = -INFINITY;
}

/* The states of a group sound alike, so where the guess was wrong for some, it is about as wrong for the rest. */
static void share_errors(const gaussian *model, const frame *work, int count, float best, float *restrict errors) {
    float *restrict guesses = work->guesses;
    for (int group = 0, first = 0, index = 0; index < count && group < model->spec.group_count; first = model->spec.group_ends[group++]) {
        const int end = model->spec.group_ends[group];
        float sum = 0, weight = 0.5f;
        if (work->chosen[index] >= end) continue;
        for (; index < count && work->chosen[index] < end; index++, weight++) sum += work->exact[index] - best - guesses[work->chosen[index]];
        const float shared = sum / weight;
        for (int state = first; state < end; state++) {
            errors[state] += shared;
            guesses[state] += shared;
        }
    }
}

static void transform(const gaussian *model, frame *work, const float *features, stream_state *state) {
    _Alignas(64) float stacked[3][TR_FEATURES], transformed[TRANSFORM_COLUMNS];
    memmove(state->recent[0], state->recent[1], 2 * TR_REACH * sizeof stacked[0]);
    memcpy(state->recent[2 * TR_REACH], features, sizeof stacked[0]);
    for (int row = 0; row < 3; row++) memcpy(stacked[row], state->recent[row * TR_REACH], sizeof stacked[0]);
    model->kernels->multiply_row((const float *)stacked, model->spec.transform, 3 * TR_FEATURES, TRANSFORM_COLUMNS, transformed);
    for (int at = 0; at < TR_FEATURES; at++)
        for (int copy = 0; copy < TR_COMPONENTS; copy++) work->spread[at][copy] = transformed[at];
}

static void score_frame(const gaussian *model, const frame *work, float *errors, float *scores) {
    const tr_gaussian_spec *spec = &model->spec;
    const tr_kernels *kernels = model->kernels;
    int count = spec->state_count;
    float bar = 0;
    if (spec->shortlist.size) {
        guess(model, work, errors);
        count = choose_greatest(kernels, work->guesses, model->padded_states, spec->shortlist.size, work->chosen, &bar);
        while (count && work->chosen[count - 1] >= spec->state_count) count--; /* a damaged model may guess as low as the padding */
    } else {
        choose_all(work->chosen, count);
    }
    const int stride = (int)tr_round_up(count, TR_SPAN);
    kernels->gaussians(work->spread[0], spec->mixtures, work->chosen, count, stride, work->densities);
    kernels->log_sum(work->densities, TR_COMPONENTS, stride, work->exact);
    const float best = kernels->greatest(work->exact, count), scale = spec->scale, floor = spec->floor;
    if (spec->shortlist.size) share_errors(model, work, count, best, errors);
    for (int index = 0; index < count; index++) {
        const int state = work->chosen[index];
        errors[state] += work->exact[index] - best - work->guesses[state];
        work->guesses[state] = work->exact[index] - best;
    }
    for (int state = 0; state < spec->state_count; state++) {
        const float score = work->guesses[state] * scale, above_floor = score > floor ? score : floor;
        scores[state] = above_floor < 0 ? above_floor : 0;
    }
    for (int group = 0, first = 0; group < spec->group_count; first = spec->group_ends[group++]) {
        const float score = kernels->greatest(work->guesses + first, spec->group_ends[group] - first) * scale;
        scores[spec->state_count + group] = score > 0 ? 0 : score > floor ? score : floor;
    }
}

static void take_step(const tr_scorer *scorer, int step, const tr_pass *pass) {
    (void)step;
    const gaussian *model = (const gaussian *)scorer;
    frame work = {.densities = pass->workspace};
    work.exact = work.densities + TR_COMPONENTS * model->widest;
    work.guesses = work.exact + model->widest;
    work.chosen = (int32_t *)(work.guesses + model->widest);
    float *scores = pass->scores;
    for (const tr_chunk *chunk = pass->chunks; chunk < pass->chunks + pass->count; chunk++)
        for (int row = 0; row < scorer->chunk_frames; row++, scores += scorer->outputs) {
            stream_state *state = chunk->state;
            transform(model, &work, chunk->features + row * TR_FEATURES, state);
            score_frame(model, &work, state->errors, scores);
        }
}

static bool is_sound(const tr_gaussian_spec *spec) {
    const tr_shortlist *list = &spec->shortlist;
    int end = 0;
    for (int group = 0; group < spec->group_count; end = spec->group_ends[group++])
        if (spec->group_ends[group] <= end) return false;
    if (end < 1 || end != spec->state_count || end > MOST_STATES || !(spec->scale > 0 && spec->floor < 0 && spec->floor > -1e6f)) return false;
    return !list->size || (list->size > 0 && list->size <= end && list->cell_count > 0 && list->cell_count <= end &&
                           list->cell_count % TR_SPAN == 0 && list->neighbours > 0 && list->neighbours <= TR_MOST_NEIGHBOURS &&
                           list->memory >= 0 && list->memory < 1 && fabsf(list->least_loss) + fabsf(list->loss_step) < 1e3f);
}

tr_scorer *tr_gaussian_new(const tr_gaussian_spec *spec, const tr_kernels *kernels) {
    gaussian *model = is_sound(spec) ? tr_allocate(sizeof *model) : NULL;
    if (!model || !tr_mfcc_init(&model->mfcc, &spec->front_end, kernels)) {
        free(model);
        return NULL;
    }
    model->spec = *spec;
    model->kernels = kernels;
    model->padded_states = (int)tr_round_up(spec->state_count, TR_SPAN);
    model->widest = model->padded_states + TR_SPAN;
    tr_scorer *base = &model->mfcc.base;
    base->outputs = spec->state_count + spec->group_count;
    base->state_bytes = sizeof(stream_state) + model->padded_states * sizeof(float);
    base->workspace_bytes = (TR_COMPONENTS + 3) * model->widest * sizeof(float);
    base->delay_frames += TR_REACH;
    base->step = take_step;
    return base;
}
