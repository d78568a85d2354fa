/* Tells the chunks in which something happens from those of silence, or of steady hiss, hum or a tone at any level. */
#pragma once
#include "include/neural.h"

enum { TR_GATE_BANDS = 8 };

typedef struct {
    float background[TR_GATE_BANDS];
    bool started;
    int32_t quiet_chunks; /* since the last event; it stops counting once the gate has shut */
} tr_gate;

/* Takes the next chunk: `frames` of `rows` rows, each of `size` log powers. Returns whether it has to be scored. */
bool tr_gate_take(tr_gate *gate, const tr_gate_spec *spec, const float *features, int frames, int rows, int size);
