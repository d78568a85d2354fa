/* Decodes CHUNKS chunks of one line with a model of en's sizes. The scorer's instructions don't depend on the weights. */
#include <stdlib.h>

#include "include/neural.h"

enum { WIDTH = 384, SMOOTHED = 384, HIDDEN = 1536, LAYERS = 4, CHUNK_BYTES = 2 * 1920 };

static float zeros[32 * WIDTH];
static int8_t weights[WIDTH * HIDDEN];
static const char silence[8 * CHUNK_BYTES];

static tr_matrix matrix(int inputs, int outputs) {
    return (tr_matrix){weights, (const int32_t *)zeros, zeros, zeros, inputs, outputs, true};
}

int main(int count, char **arguments) {
    tr_layer layers[LAYERS];
    for (int index = 0; index < LAYERS; index++)
        layers[index] = (tr_layer){zeros, zeros, matrix(WIDTH, 3 * WIDTH), matrix(WIDTH, WIDTH), matrix(WIDTH, HIDDEN),
                                   matrix(HIDDEN, WIDTH), zeros, zeros, .delay = 2};
    const tr_neural_spec spec = {{zeros, zeros, 64, 1e-8f}, .smooth = matrix(192, SMOOTHED), matrix(4 * SMOOTHED, WIDTH), layers,
                                 zeros, matrix(WIDTH, 192), LAYERS, .heads = 6, .chunk = 6, .window = 32, .taps = 7, .phones = 39};
    tr_decoder *decoder = tr_decoder_new(tr_neural_new(&spec, tr_kernels_at(0)));
    tr_stream *stream = tr_stream_new(decoder, 0);
    return tr_decoder_step(decoder, &stream, &(int32_t){atoi(arguments[count - 1]) * CHUNK_BYTES}, 1, silence, -1);
}
