/* appliance/training/neural/look_network.py is the same network. Rows are 20 ms up to the head, and 40 ms in it. */
#include "scorers/encoder.h"

#include "include/tables.h"
#include "memory.h"
#include "scorers/scorer.h"

enum { MOST_ROWS = 2 * TR_LOOK_FRAMES, KEY_COLUMNS = (MOST_ROWS + TR_SPAN - 1) / TR_SPAN * TR_SPAN };
enum { SMOOTH, HALVE, STEM_STAGES, PROJECT = 0, ATTEND, FEED, LAYER_STAGES };

static int width_of(const tr_encoding *self) { return self->encoder->spec->smooth.outputs; }
static int head_stage(const tr_encoder_spec *spec) { return STEM_STAGES + LAYER_STAGES * spec->layer_count; }

static size_t lay_out(const tr_encoder *encoder, tr_encoding *self) {
    const tr_encoder_spec *spec = encoder->spec;
    const size_t row = spec->smooth.outputs * sizeof(float), head_row = spec->join.outputs * sizeof(float);
    size_t widest = 3 * (size_t)spec->smooth.outputs + TR_MOST_CLASSES;
    for (int index = 0; index < spec->layer_count; index++)
        if ((size_t)spec->layers[index].up.outputs > widest) widest = spec->layers[index].up.outputs;
    /* Rows of zeros lie around those that are read with their neighbours. */
    const size_t sizes[] = {
        sizeof *self,
        (2 * MOST_ROWS + 2) * encoder->feature_count * sizeof(float),
        MOST_ROWS * row,
        TR_LOOK_FRAMES * encoder->phone_scores->outputs * sizeof(float),
        (2 * MOST_ROWS + 1) * row,
        KEY_COLUMNS * 3 * row,
        KEY_COLUMNS * row,
        TR_LOOK_FRAMES * head_row,
        (TR_LOOK_FRAMES + 2 * TR_MOST_BLOCKS) * head_row,
        (TR_LOOK_FRAMES + 2 * TR_MOST_BLOCKS) * head_row,
        TR_MOST_STEP_ROWS * widest * sizeof(float),
        2 * TR_MOST_STEP_ROWS * widest,
        2 * TR_MOST_STEP_ROWS * sizeof(tr_range),
    };
    void *parts[sizeof sizes / sizeof *sizes];
    const size_t used = tr_divide((char *)self, sizes, sizeof sizes / sizeof *sizes, parts);
    const size_t margin = TR_MOST_BLOCKS * (size_t)spec->join.outputs;
    if (self)
        *self = (tr_encoding){
            .encoder = encoder, .features = (float *)parts[1] + encoder->feature_count, .states = parts[2], .scores = parts[3],
            .smoothed = (float *)parts[4] + spec->smooth.outputs, .attention = parts[5], .keys = parts[6], .head_rows = parts[7],
            .head_normed = {(float *)parts[8] + margin, (float *)parts[9] + margin}, .hidden = parts[10],
            .products = {encoder->phone_scores->kernels, parts[11], parts[12]},
        };
    return used;
}

tr_encoding *tr_encoding_new(const tr_encoder *encoder) {
    tr_encoding *self = tr_allocate(lay_out(encoder, NULL));
    if (self) lay_out(encoder, self);
    return self;
}

void tr_encoding_begin(tr_encoding *self, int frames) {
    const tr_encoder_spec *spec = self->encoder->spec;
    const int size = self->encoder->feature_count, count = frames * TR_ENCODER_FRAME_ROWS * size, head_width = spec->join.outputs;
    const float shift = spec->peak - self->products.kernels->greatest(self->features, count), least = spec->peak - spec->range;
    for (float *value = self->features; value < self->features + count; value++) *value = *value + shift > least ? *value + shift : least;
    memset(self->features + count, 0, size * sizeof(float));
    for (int turn = 0; turn < 2; turn++)
        memset(self->head_normed[turn] + frames * head_width, 0, TR_MOST_BLOCKS * head_width * sizeof(float));
    self->frames = frames;
    self->stage = self->row = 0;
}

/* Each row of the result is made from the three around every `stride`th row of `in`. */
static void convolve(tr_encoding *self, const tr_matrix *matrix, const float *in, int stride, int first, int count, float *out) {
    const int size = matrix->inputs / 3;
    for (int row = 0; row < count; row++) tr_quantise_row(&self->products, row, in + ((first + row) * stride - 1) * size, 3 * size);
    tr_multiply(&self->products, matrix, count, TR_ACTIVATE, out + first * matrix->outputs);
}

static void add(const float *from, int count, float *to) {
    for (int at = 0; at < count; at++) to[at] += from[at];
}

static void attend(tr_encoding *self, int first, int count) {
    const tr_kernels *kernels = self->products.kernels;
    const int width = width_of(self), head_size = width / self->encoder->spec->heads, stride = 3 * width;
    const int rows = 2 * self->frames, columns = (int)tr_round_up(rows, TR_SPAN);
    _Alignas(64) float weights[TR_TILE_ROWS * KEY_COLUMNS], mask[KEY_COLUMNS] = {0};
    for (int column = 0; column < width; column += head_size)
        for (int tile = 0; tile < count; tile += TR_TILE_ROWS) {
            kernels->multiply_tile(self->attention + (first + tile) * stride + column, stride, self->keys + column * columns, columns,
                                   head_size, columns, weights, columns);
            for (float *row = weights; row < weights + TR_TILE_ROWS * columns; row += columns) {
                for (int key = rows; key < columns; key++) row[key] = -1e4f;
                kernels->softmax(row, mask, columns);
            }
            kernels->multiply_tile(weights, columns, self->attention + 2 * width + column, stride, rows, head_size,
                                   self->hidden + tile * width + column, width);
        }
}

static void layer_stage(tr_encoding *self, const tr_layer *layer, int stage, int first, int count) {
    const int width = width_of(self), columns = (int)tr_round_up(2 * self->frames, TR_SPAN);
    float *rows = self->states + first * width, *projected = self->attention + first * 3 * width;
    switch (stage) {
    case PROJECT:
        tr_apply(&self->products, &layer->attend, layer->attention_norm, rows, count, TR_STORE, projected);
        for (int at = 0; at < width; at++)
            for (int row = 0; row < count; row++) self->keys[at * columns + first + row] = projected[(3 * row + 1) * width + at];
        break;
    case ATTEND:
        attend(self, first, count);
        tr_apply(&self->products, &layer->out, NULL, self->hidden, count, TR_ADD, rows);
        break;
    default:
        tr_apply(&self->products, &layer->up, layer->feed_norm, rows, count, TR_ACTIVATE, self->hidden);
        tr_apply(&self->products, &layer->down, NULL, self->hidden, count, TR_ADD, rows);
    }
}

/* Stage 0 joins the rows of each frame, and stage n is block n; the last one also gives the scores. */
static void head_stage_step(tr_encoding *self, int stage, int first, int count) {
    const tr_encoder_spec *spec = self->encoder->spec;
    const tr_kernels *kernels = self->products.kernels;
    const int width = width_of(self), size = spec->join.outputs;
    float *rows = self->head_rows + first * size, *states = self->states + 2 * first * width;
    if (stage == 0) {
        for (float *row = states; row < states + 2 * count * width; row += width) kernels->normalise(row, spec->norm, width, row);
        tr_apply(&self->products, &spec->join, NULL, states, count, TR_STORE, rows);
    } else {
        for (int row = 0; row < count; row++) {
            for (int part = 0; part < 3; part++)
                memcpy(self->hidden + part * size, self->head_normed[stage % 2] + (first + row + (part - 1) * stage) * size, size * sizeof(float));
            tr_quantise_row(&self->products, row, self->hidden, 3 * size);
        }
        tr_multiply(&self->products, &spec->blocks[stage - 1], count, TR_ACTIVATE, self->hidden);
        add(self->hidden, count * size, rows);
    }
    float *normed = self->head_normed[(stage + 1) % 2] + first * size;
    for (int row = 0; row < count; row++) kernels->normalise(rows + row * size, spec->head_norm, size, normed + row * size);
    if (stage < spec->block_count) return;
    const tr_phone_scores *phone_scores = self->encoder->phone_scores;
    tr_apply(&self->products, &spec->classify, NULL, normed, count, TR_STORE, self->hidden);
    tr_score_frames(phone_scores, self->hidden, count, self->scores + first * phone_scores->outputs);
}

void tr_encoding_step(tr_encoding *self, int most_rows) {
    const tr_encoder_spec *spec = self->encoder->spec;
    const int stage = self->stage, first = self->row, width = width_of(self), in_layers = stage - STEM_STAGES;
    const int rows = stage < head_stage(spec) ? 2 * self->frames : self->frames;
    const int count = rows - first < most_rows ? rows - first : most_rows;
    if (stage == SMOOTH) {
        convolve(self, &spec->smooth, self->features, 1, 2 * first, 2 * count, self->smoothed);
    } else if (stage == HALVE) {
        convolve(self, &spec->halve, self->smoothed, 2, first, count, self->states);
        add(spec->positions + first * width, count * width, self->states + first * width);
    } else if (stage < head_stage(spec)) {
        layer_stage(self, &spec->layers[in_layers / LAYER_STAGES], in_layers % LAYER_STAGES, first, count);
    } else {
        head_stage_step(self, stage - head_stage(spec), first, count);
    }
    self->row = (first + count) % rows;
    self->stage += !self->row;
}

bool tr_encoding_done(const tr_encoding *self) { return self->stage > head_stage(self->encoder->spec) + self->encoder->spec->block_count; }

bool tr_scorer_encode(const tr_scorer *scorer, const float *features, int32_t windows, int32_t frames, float *scores) {
    const tr_encoder *encoder = scorer->encoder;
    tr_encoding *self = encoder && frames > 0 && frames <= TR_LOOK_FRAMES && frames % TR_TILE_ROWS == 0 ? tr_encoding_new(encoder) : NULL;
    if (!self) return false;
    const size_t in = (size_t)frames * TR_ENCODER_FRAME_ROWS * encoder->feature_count;
    const size_t out = (size_t)frames * scorer->outputs;
    for (int32_t window = 0; window < windows; window++) {
        memcpy(self->features, features + window * in, in * sizeof(float));
        for (tr_encoding_begin(self, frames); !tr_encoding_done(self);) tr_encoding_step(self, TR_MOST_STEP_ROWS);
        memcpy(scores + window * out, self->scores, out * sizeof(float));
    }
    free(self);
    return true;
}
