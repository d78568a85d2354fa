#pragma once
#include "scorers/encoder.h"

enum { TR_MOST_LAYERS = 24, TR_MOST_WINDOW = 128 };

/* Whether the sizes fit each other and the scorer's limits, and the weights are as the kernels need them. */
bool tr_neural_check(const tr_neural_spec *spec);
