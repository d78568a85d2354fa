#include "front_ends/gate.h"

/* Of the way to each frame's level. The background sinks to a pause at once, but takes seconds to rise into a vowel. */
static const float SINKING = 0.3f, RISING = 0.02f;

static bool stands_out(tr_gate *gate, const tr_gate_spec *spec, const float *frame, int rows, int size) {
    const int band_size = size / TR_GATE_BANDS;
    bool event = false;
    for (int band = 0; band < TR_GATE_BANDS; band++) {
        float sums[4] = {0}, *background = &gate->background[band];
        for (int row = 0; row < rows; row++)
            for (int at = 0; at < band_size; at += 4)
                for (int lane = 0; lane < 4; lane++) sums[lane] += frame[row * size + band * band_size + at + lane];
        float level = (sums[0] + sums[1] + sums[2] + sums[3]) / (float)(rows * band_size);
        if (level < spec->least_level) level = spec->least_level;
        if (!gate->started) *background = level;
        event |= level - *background > spec->rise;
        *background += (level - *background) * (level < *background ? SINKING : RISING);
    }
    gate->started = true;
    return event;
}

bool tr_gate_take(tr_gate *gate, const tr_gate_spec *spec, const float *features, int frames, int rows, int size) {
    bool event = false;
    for (int frame = 0; frame < frames; frame++) event |= stands_out(gate, spec, features + frame * rows * size, rows, size);
    if (event) gate->quiet_chunks = 0;
    else if (gate->quiet_chunks <= spec->open_chunks) gate->quiet_chunks++;
    return gate->quiet_chunks <= spec->open_chunks;
}
