/* The network of appliance/training/neural/student.py, a chunk at a time. Each step is one matrix product over all
 * the rows of a pass; whatever joins the rows of a stream goes chunk by chunk, through that stream's state. */
#include "memory.h"
#include "scorers/neural_check.h"
#include "scorers/scorer.h"

enum { STEM_STEPS = 2, LAYER_STEPS = 4, SMOOTHED_ROWS = 3 };

typedef struct {
    tr_scorer base;
    tr_filterbank filterbank;
    tr_neural_spec spec;
    const tr_kernels *kernels;
    int width;
    size_t padded_rows, widest;
    size_t layer_floats; /* of one layer in a stream's state */
    tr_phone_scores phone_scores;
    tr_encoder encoder;
} neural;

typedef struct {
    uint64_t frames[TR_MOST_LAYERS]; /* that each layer has taken */
    float earlier_rows[(SMOOTHED_ROWS - 1) * TR_MOST_FILTERS];
    /* For each layer, three rings: keys[width][window], values[window][width], delayed[delay][2][width]. */
    _Alignas(64) float layers[];
} stream_state;

typedef struct {
    float *rows;     /* [padded_rows][width]: the residual stream */
    float *products; /* [padded_rows][widest] */
    float *attended; /* [padded chunk][width] */
    tr_products codes;
} workspace;

static size_t lay_out(const neural *model, char *block, workspace *space) {
    size_t sizes[] = {
        model->padded_rows * model->width * sizeof(float),
        model->padded_rows * model->widest * sizeof(float),
        model->padded_rows * model->widest,
        (TR_MOST_CHUNK_FRAMES + TR_TILE_ROWS) * model->width * sizeof(float),
        model->padded_rows * model->base.frame_rows * sizeof(tr_range),
    };
    void *parts[5];
    const size_t used = tr_divide(block, sizes, 5, parts);
    *space = (workspace){parts[0], parts[1], parts[3], {model->kernels, parts[2], parts[4]}};
    return used;
}

static void front_end(const tr_scorer *scorer, void *state, const float samples[TR_WINDOW], float *row) {
    (void)state;
    tr_filterbank_logs(&((const neural *)scorer)->filterbank, samples, row);
    for (int at = 0; at < scorer->feature_count; at++) row[at] = row[at] * (0.25f / 2.30258509f) + 1; /* Whisper's scale */
}

static void smooth(const neural *model, const workspace *space, const tr_pass *pass) {
    const int size = model->base.feature_count, chunk_rows = model->spec.chunk * model->base.frame_rows;
    const size_t row_bytes = size * sizeof(float);
    for (int chunk = 0; chunk < pass->count; chunk++) {
        float *earlier = ((stream_state *)pass->chunks[chunk].state)->earlier_rows;
        for (int row = 0; row < chunk_rows; row++) {
            _Alignas(64) float joined[SMOOTHED_ROWS * TR_MOST_FILTERS];
            memcpy(joined, earlier, (SMOOTHED_ROWS - 1) * row_bytes);
            memcpy(joined + (SMOOTHED_ROWS - 1) * size, pass->chunks[chunk].features + row * size, row_bytes);
            memcpy(earlier, joined + size, (SMOOTHED_ROWS - 1) * row_bytes);
            tr_quantise_row(&space->codes, chunk * chunk_rows + row, joined, SMOOTHED_ROWS * size);
        }
    }
    tr_multiply(&space->codes, &model->spec.smooth, pass->count * chunk_rows, TR_ACTIVATE, space->products);
}

static void exchange(float *first, float *second, int size) {
    float kept[TR_MOST_WIDTH];
    memcpy(kept, first, size * sizeof(float));
    memcpy(first, second, size * sizeof(float));
    memcpy(second, kept, size * sizeof(float));
}

/* Stores a chunk's keys and values, puts its rows and queries through the delay, and fills space->attended. */
static void attend(const neural *model, const workspace *space, int layer_index, stream_state *state, float *rows,
                   float *products) {
    const tr_layer *layer = &model->spec.layers[layer_index];
    const tr_kernels *kernels = model->kernels;
    const int width = model->width, window = model->spec.window, chunk = model->spec.chunk;
    const int head_size = width / model->spec.heads, stride = 3 * width;
    float *keys = state->layers + layer_index * model->layer_floats, *values = keys + window * width;
    const uint64_t first = state->frames[layer_index];
    const int first_slot = (int)(first % window), oldest_slot = (first_slot + chunk) % window;
    state->frames[layer_index] += chunk;

    for (int row = 0; row < chunk; row++) {
        float *query = products + row * stride;
        int slot = (first_slot + row) % window;
        for (int at = 0; at < width; at++) keys[at * window + slot] = query[width + at];
        memcpy(values + slot * width, query + 2 * width, width * sizeof(float));
        if (layer->delay) {
            float *delayed = values + window * width + (first + row) % layer->delay * 2 * width;
            exchange(delayed, rows + row * width, width);
            exchange(delayed + width, query, width);
        }
    }
    for (int head = 0; head < model->spec.heads; head++)
        for (int tile = 0; tile < chunk; tile += TR_TILE_ROWS) {
            _Alignas(64) float weights[TR_TILE_ROWS * TR_MOST_WINDOW], bias[TR_MOST_WINDOW];
            const int column = head * head_size;
            kernels->multiply_tile(products + tile * stride + column, stride, keys + column * window, window, head_size,
                                   window, weights, window);
            for (int row = tile; row < tile + TR_TILE_ROWS && row < chunk; row++) {
                const float *by_age = layer->bias + (head * chunk + row) * window;
                memcpy(bias + oldest_slot, by_age, (window - oldest_slot) * sizeof(float));
                memcpy(bias, by_age + window - oldest_slot, oldest_slot * sizeof(float));
                kernels->softmax(weights + (row - tile) * window, bias, window);
            }
            kernels->multiply_tile(weights, window, values + column, width, window, head_size,
                                   space->attended + tile * width + column, width);
        }
    for (int row = 0; row < chunk; row++)
        for (int age = 0; age < model->spec.taps; age++)
            kernels->add_products(layer->taps + age * width, values + (first_slot + row + window - age) % window * width,
                                  width, space->attended + row * width);
}

static void layer_step(const neural *model, const workspace *space, const tr_pass *pass, int index, int step) {
    const tr_layer *layer = &model->spec.layers[index];
    const int chunk = model->spec.chunk, rows = pass->count * chunk, width = model->width;
    switch (step) {
    case 0: tr_apply(&space->codes, &layer->attend, layer->attention_norm, space->rows, rows, TR_STORE, space->products); break;
    case 1:
        for (int first = 0; first < rows; first += chunk) {
            attend(model, space, index, pass->chunks[first / chunk].state, space->rows + first * width,
                   space->products + first * 3 * width);
            for (int row = 0; row < chunk; row++) tr_quantise_row(&space->codes, first + row, space->attended + row * width, width);
        }
        tr_multiply(&space->codes, &layer->out, rows, TR_ADD, space->rows);
        break;
    case 2: tr_apply(&space->codes, &layer->up, layer->feed_norm, space->rows, rows, TR_ACTIVATE, space->products); break;
    default: tr_apply(&space->codes, &layer->down, NULL, space->products, rows, TR_ADD, space->rows);
    }
}

static void take_step(const tr_scorer *scorer, int step, const tr_pass *pass) {
    const neural *model = (const neural *)scorer;
    const tr_neural_spec *spec = &model->spec;
    const int rows = pass->count * spec->chunk;
    workspace space;
    lay_out(model, pass->workspace, &space);
    if (step == 0) {
        smooth(model, &space, pass);
    } else if (step == 1) {
        tr_apply(&space.codes, &spec->stack, NULL, space.products, rows, TR_ACTIVATE, space.rows);
    } else if (step < scorer->steps - 1) {
        layer_step(model, &space, pass, (step - STEM_STEPS) / LAYER_STEPS, (step - STEM_STEPS) % LAYER_STEPS);
    } else {
        tr_apply(&space.codes, &spec->classify, spec->norm, space.rows, rows, TR_STORE, space.products);
        if (spec->phones) tr_score_frames(&model->phone_scores, space.products, rows, pass->scores);
        else memcpy(pass->scores, space.products, (size_t)rows * scorer->outputs * sizeof(float));
    }
}

static int larger(int first, int second) { return first > second ? first : second; }

tr_scorer *tr_neural_new(const tr_neural_spec *spec, const tr_kernels *kernels) {
    neural *model = tr_neural_check(spec) ? tr_allocate(sizeof *model) : NULL;
    if (!model || !tr_filterbank_init(&model->filterbank, &spec->filterbank, kernels)) {
        free(model);
        return NULL;
    }
    const int width = spec->stack.outputs, frame_rows = spec->stack.inputs / spec->smooth.outputs;
    int widest = larger(larger(3 * width, spec->classify.outputs), larger(spec->stack.inputs, frame_rows * spec->smooth.inputs));
    int delay = 0, longest_delay = 0;
    for (int index = 0; index < spec->layer_count; index++) {
        widest = larger(widest, spec->layers[index].up.outputs);
        longest_delay = larger(longest_delay, spec->layers[index].delay);
        delay += spec->layers[index].delay;
    }
    model->spec = *spec;
    model->kernels = kernels;
    model->width = width;
    model->widest = widest;
    model->padded_rows = TR_PASS_CHUNKS * spec->chunk + TR_TILE_ROWS;
    model->layer_floats = 2 * (spec->window + longest_delay) * width;
    model->base = (tr_scorer){
        .feature_count = spec->filterbank.count,
        .frame_rows = frame_rows,
        .chunk_frames = spec->chunk,
        .delay_frames = delay,
        .outputs = spec->classify.outputs,
        .steps = STEM_STEPS + LAYER_STEPS * spec->layer_count + 1,
        .state_bytes = sizeof(stream_state) + spec->layer_count * model->layer_floats * sizeof(float),
        .front_end = front_end,
        .step = take_step,
    };
    if (spec->phones) {
        tr_phone_scores_init(&model->phone_scores, &model->spec, kernels);
        model->base.outputs = model->phone_scores.outputs;
        model->base.silence = model->phone_scores.silence;
        model->base.gate = spec->gate.open_chunks ? &model->spec.gate : NULL;
        model->encoder = (tr_encoder){spec->encoder, &model->phone_scores, spec->filterbank.count};
        model->base.encoder = spec->encoder ? &model->encoder : NULL;
    }
    model->base.workspace_bytes = lay_out(model, NULL, &(workspace){0});
    return &model->base;
}
