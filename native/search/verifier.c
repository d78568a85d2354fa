/* appliance/training/neural/verifier.py trains the same network. */
#include "search/verifier.h"

#include <math.h>
#include <string.h>

enum { WIDTH = TR_VERIFIER_WIDTH, LONGEST_KNOWN = 32 /* phones in the phrases that it was trained on */ };
static const float NATS = 0.25f, SAMPLES = 1.0f / 1600; /* bring the clues to about 1 */

static void add_layer(const float *matrix, const float *inputs, int count, float sums[WIDTH]) {
    for (int input = 0; input < count; input++)
        for (int unit = 0; unit < WIDTH; unit++) sums[unit] += inputs[input] * matrix[input * WIDTH + unit];
}

static float within(float value, float least, float most) { return value < least ? least : value > most ? most : value; }

static void write_row(tr_trace *trace, int32_t row, const float values[TR_TRACE_WIDTH]) {
    if (row < trace->capacity) memcpy(trace->rows + (size_t)row * TR_TRACE_WIDTH, values, TR_TRACE_WIDTH * sizeof(float));
}

float tr_verify(const tr_verifier *verifier, const tr_link *links, int32_t link, const tr_result *candidate) {
    float inputs[TR_PHONE_CLUES + WIDTH] = {0}, pooled[2 * WIDTH + TR_PATH_CLUES + 1] = {0}, sums[WIDTH];
    float *state = inputs + TR_PHONE_CLUES, *means = pooled, *peaks = pooled + WIDTH, *path = pooled + 2 * WIDTH;
    tr_trace *trace = verifier->trace;
    tr_link after = {.end = candidate->end, .score = candidate->score};
    int32_t phones = 0;
    for (; link >= 0; after = links[link], link = after.previous) {
        const tr_link *phone = &links[link];
        inputs[0] = NATS * phone->heard;
        inputs[1] = NATS * phone->weight;
        inputs[2] = NATS * (after.score - phone->score - phone->heard - phone->weight); /* what is unexplained until the next */
        inputs[3] = within(SAMPLES * (float)(after.end - phone->end), 0, 3);
        inputs[4] = NATS * phone->blank;
        inputs[5] = 2 * phone->doubt;
        phones++;
        if (trace) {
            write_row(trace, trace->count + phones, (float[]){phone->label, inputs[0], inputs[1], inputs[2], inputs[3], inputs[4], inputs[5]});
            continue;
        }
        memcpy(sums, verifier->by_output + phone->label * WIDTH, sizeof sums);
        add_layer(verifier->recurrent, inputs, TR_PHONE_CLUES + WIDTH, sums);
        for (int unit = 0; unit < WIDTH; unit++) {
            state[unit] = within(sums[unit], 0, 6);
            means[unit] += state[unit];
            peaks[unit] = state[unit] > peaks[unit] ? state[unit] : peaks[unit];
        }
    }
    if (!phones) return candidate->logit;
    const float known = within(phones, 1, LONGEST_KNOWN);
    path[0] = NATS * after.score; /* of the border before the phrase */
    path[1] = candidate->score / phones;
    path[2] = path[1] * known / 16;
    path[3] = logf(known) - 2;
    path[TR_PATH_CLUES] = 1;
    if (trace) {
        write_row(trace, trace->count, (float[]){candidate->label, candidate->score, phones, path[0], path[1], path[2], path[3]});
        trace->count += phones + 1;
        return candidate->logit;
    }
    for (int unit = 0; unit < WIDTH; unit++) means[unit] /= phones;
    memset(sums, 0, sizeof sums);
    add_layer(verifier->pooled, pooled, 2 * WIDTH + TR_PATH_CLUES + 1, sums);
    float logit = verifier->verdict[WIDTH];
    for (int unit = 0; unit < WIDTH; unit++) logit += verifier->verdict[unit] * (sums[unit] > 0 ? sums[unit] : 0);
    return logit;
}
