#include "scorers/neural_check.h"

#include <stdlib.h>

#include "scorers/scorer.h"

enum { MOST_SIZE = 8192, PANEL = 16, GROUP_BYTES = 4 * PANEL };

static bool within(int value, int least, int most) { return value >= least && value <= most; }

static bool panel_is_sound(const int8_t *weights, int inputs, const int32_t *sums) {
    int32_t totals[GROUP_BYTES / 2] = {0};
    int16_t largest = 0;
    for (int group = 0; group < inputs / 4; group++, weights += GROUP_BYTES)
        for (int pair = 0; pair < GROUP_BYTES / 2; pair++) {
            int16_t first = weights[2 * pair], second = weights[2 * pair + 1], size = (int16_t)(abs(first) + abs(second));
            largest = size > largest ? size : largest;
            totals[pair] += first + second;
        }
    for (int output = 0; output < PANEL; output++)
        if (totals[2 * output] + totals[2 * output + 1] != sums[output]) return false;
    return largest <= 128;
}

bool tr_weights_are_narrow(const int8_t *weights, int64_t count) {
    int16_t largest = 0;
    for (; count >= TR_RUN * PANEL; count -= TR_RUN * PANEL) {
        int16_t sizes[GROUP_BYTES / 2] = {0}, totals[GROUP_BYTES / 2] = {0};
        for (int group = 0; group < TR_RUN / 4; group++, weights += GROUP_BYTES)
            for (int half = 0; half < GROUP_BYTES / 2; half++) {
                sizes[half] += abs(weights[2 * half]) + abs(weights[2 * half + 1]);
                totals[half] += weights[2 * half] + weights[2 * half + 1];
            }
        for (int half = 0; half < GROUP_BYTES / 2; half++) {
            const int16_t of_one_sign = (int16_t)(sizes[half] + abs(totals[half])) / 2;
            largest = of_one_sign > largest ? of_one_sign : largest;
        }
    }
    return largest <= 128;
}

static bool matrix_is(const tr_matrix *matrix, int inputs, int outputs) {
    if (matrix->inputs != inputs || matrix->outputs != outputs) return false;
    if (!within(inputs, 1, MOST_SIZE) || !within(outputs, 1, MOST_SIZE) || inputs % TR_SPAN || outputs % 64) return false;
    for (int column = 0; column < outputs; column += PANEL)
        if (!panel_is_sound(matrix->weights + (size_t)column * inputs, inputs, matrix->sums + column)) return false;
    return true;
}

static bool layer_is_sound(const tr_layer *layer, int width) {
    return matrix_is(&layer->attend, width, 3 * width) && matrix_is(&layer->out, width, width) &&
           matrix_is(&layer->up, width, layer->up.outputs) && matrix_is(&layer->down, layer->up.outputs, width);
}

static bool heads_fit(int heads, int width) {
    return within(width, 1, TR_MOST_WIDTH) && within(heads, 1, width) && width % (heads * TR_SPAN) == 0;
}

static bool encoder_is_sound(const tr_neural_spec *network) {
    const tr_encoder_spec *spec = network->encoder;
    const int width = spec->smooth.outputs, head_width = spec->join.outputs;
    bool sound = network->chunk % TR_TILE_ROWS == 0 && network->stack.inputs == TR_ENCODER_FRAME_ROWS * network->smooth.outputs &&
                 within(spec->layer_count, 1, TR_MOST_LAYERS) && within(spec->block_count, 1, TR_MOST_BLOCKS) &&
                 heads_fit(spec->heads, width) && within(head_width, 1, width) && spec->peak > -10 && spec->peak < 10 &&
                 spec->range > 0 && matrix_is(&spec->smooth, 3 * network->filterbank.count, width) &&
                 matrix_is(&spec->halve, 3 * width, width) && matrix_is(&spec->join, 2 * width, head_width) &&
                 matrix_is(&spec->classify, head_width, network->classify.outputs);
    for (int index = 0; sound && index < spec->layer_count; index++) sound = layer_is_sound(&spec->layers[index], width);
    for (int index = 0; sound && index < spec->block_count; index++) sound = matrix_is(&spec->blocks[index], 3 * head_width, head_width);
    return sound;
}

bool tr_neural_check(const tr_neural_spec *spec) {
    int width = spec->stack.outputs, smoothed = spec->smooth.outputs, delay = 0;
    bool sound = within(spec->layer_count, 1, TR_MOST_LAYERS) && heads_fit(spec->heads, width) &&
                 within(spec->chunk, 1, TR_MOST_CHUNK_FRAMES) && within(spec->window, spec->chunk, TR_MOST_WINDOW) &&
                 spec->window % TR_SPAN == 0 && within(spec->taps, 0, spec->window - spec->chunk + 1) &&
                 within(spec->phones, 0, TR_MOST_CLASSES / TR_PLACES - 1) &&
                 within(spec->classify.outputs, TR_PLACES * spec->phones + 1, TR_MOST_CLASSES) &&
                 spec->place_weight >= 0 && spec->place_weight <= 1 && spec->doubt_weight >= 0 && spec->doubt_weight <= 1 &&
                 spec->border_weight >= 0 && spec->border_weight <= 10 &&
                 within(spec->gate.open_chunks, 0, MOST_SIZE) && spec->gate.rise >= 0 && spec->gate.rise < 1 &&
                 spec->gate.least_level <= 0 &&
                 within(spec->filterbank.count, 1, TR_MOST_FILTERS) &&
                 matrix_is(&spec->smooth, 3 * spec->filterbank.count, smoothed) && spec->stack.inputs % smoothed == 0 &&
                 within(spec->stack.inputs / smoothed, 1, 8) && matrix_is(&spec->stack, spec->stack.inputs, width) &&
                 matrix_is(&spec->classify, width, spec->classify.outputs);
    for (int index = 0; sound && index < spec->layer_count; index++) {
        const tr_layer *layer = &spec->layers[index];
        sound = within(layer->delay, 0, TR_MOST_DELAY_FRAMES - delay) && layer_is_sound(layer, width);
        if (sound) delay += layer->delay;
    }
    return sound && (!spec->encoder || encoder_is_sound(spec));
}
