/* Compares every kernel set that this processor can run with the scalar twin, and prints the names of those that agree.
 * It is a program of its own so that it can run under an emulator. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/kernels.h"

enum { INPUTS = 1536, OUTPUTS = 128, ROWS = 18 };
typedef enum { RANDOM, HIGHEST, LOWEST, PATTERNS } pattern;

static int8_t plain[OUTPUTS][INPUTS], packed[OUTPUTS * INPUTS], signed_codes[ROWS * INPUTS];
static uint8_t codes[ROWS * INPUTS];
static int32_t weight_sums[OUTPUTS], sums[ROWS * OUTPUTS];
static float numbers[ROWS * INPUTS], results[2][ROWS * INPUTS];
static tr_range ranges[ROWS];

static void require(bool holds, const tr_kernels *kernels, const char *what) {
    if (holds) return;
    printf("%s differs in %s\n", kernels->name, what);
    exit(1);
}

/* Each pair of weights is at its limit, or each half of a run, where 16-bit sums come nearest to overflowing. */
static tr_matrix make_matrix(int inputs, pattern kind, bool narrow) {
    const int pair_limit = narrow ? 128 / (TR_RUN / 4) : 128;
    memset(weight_sums, 0, sizeof weight_sums);
    for (int output = 0; output < OUTPUTS; output++)
        for (int input = 0; input < inputs; input++) {
            int size = input % 2 ? pair_limit - abs(plain[output][input - 1]) : 1 + rand() % (pair_limit - 1);
            plain[output][input] = (int8_t)((kind == RANDOM ? rand() : output) % 2 ? size : -size);
            packed[output / 16 * 16 * inputs + input / 4 * 64 + output % 16 * 4 + input % 4] = plain[output][input];
            weight_sums[output] += plain[output][input];
        }
    return (tr_matrix){packed, weight_sums, numbers, numbers + OUTPUTS, inputs, OUTPUTS, narrow};
}

static void set_codes(const tr_kernels *kernels) {
    for (int at = 0; at < ROWS * INPUTS; at++) codes[at] = (uint8_t)(signed_codes[at] + kernels->code_offset);
}

static void check_sums(const tr_kernels *kernels, int inputs, int rows, pattern kind, bool narrow) {
    tr_matrix matrix = make_matrix(inputs, kind, narrow);
    for (int at = 0; at < ROWS * INPUTS; at++) signed_codes[at] = (int8_t)(kind == RANDOM ? rand() % 255 - 127 : kind == HIGHEST ? 127 : -127);
    set_codes(kernels);
    kernels->multiply(&matrix, codes, ranges, rows, TR_RAW_SUMS, sums);
    for (int row = 0; row < rows; row++)
        for (int output = 0; output < OUTPUTS; output++) {
            int32_t expected = 0;
            for (int input = 0; input < inputs; input++) expected += plain[output][input] * signed_codes[row * inputs + input];
            require(sums[row * OUTPUTS + output] == expected, kernels, "integer sums");
        }
}

static void check_quantising(const tr_kernels *kernels) {
    tr_range range = kernels->quantise(numbers, INPUTS, codes);
    for (int at = 0; at < INPUTS; at++) {
        int code = (int8_t)(codes[at] - kernels->code_offset);
        require(code >= -127 && fabsf(code * range.step + range.middle - numbers[at]) <= 0.501f * range.step, kernels, "quantising");
    }
}

static void run_float_kernels(const tr_kernels *kernels, const tr_matrix *matrix, float *out) {
    memcpy(out, numbers, sizeof numbers);
    set_codes(kernels);
    for (tr_epilogue epilogue = TR_STORE; epilogue <= TR_ADD; epilogue++, out += 6 * OUTPUTS)
        kernels->multiply(matrix, codes, ranges, 6, epilogue, out);
    kernels->multiply_tile(numbers, 100, numbers + 1000, 96, 51, 64, out, 64);
    kernels->multiply_row(numbers, numbers + 1000, 101, 96, out += 6 * 64);
    kernels->add_products(numbers, numbers + 1000, 96, out += 96);
    kernels->normalise(numbers, numbers + 1000, 96, out += 96);
    kernels->softmax(out += 96, numbers, 96);
    kernels->logarithm(out += 96, 4.1f, 96);
    kernels->gaussians(numbers, (const tr_gaussians *)(numbers + 1000), (int32_t[]){3, 0, 7}, 3, 5, out += 96);
    kernels->log_sum(numbers, 8, 96, out += 96);
    kernels->add_byte_rows((const uint8_t *[]){(uint8_t *)packed, (uint8_t *)packed + 101}, numbers, 2, 96, out += 96);
    out += 96;
    for (int size = 1; size < 40; size++) *out++ = kernels->greatest(numbers + size, size);
    *out = kernels->count_above(numbers, 96, numbers[5]);
}

static void check_floats(const tr_kernels *kernels) {
    tr_matrix matrix = make_matrix(96, RANDOM, false);
    for (int at = 0; at < ROWS * INPUTS; at++) signed_codes[at] = (int8_t)(rand() % 255 - 127);
    run_float_kernels(&tr_kernels_scalar, &matrix, results[0]);
    run_float_kernels(kernels, &matrix, results[1]);
    for (int at = 0; at < ROWS * INPUTS; at++)
        require(fabsf(results[0][at] - results[1][at]) <= 1e-4f * (1 + fabsf(results[0][at])), kernels, "floats");
}

int main(void) {
    for (int at = 0; at < ROWS * INPUTS; at++) numbers[at] = rand() % 8000 / 1000.0f - 4;
    for (int row = 0; row < ROWS; row++) ranges[row] = (tr_range){1e-5f * (row + 1), 1e-4f * row};
    for (int rank = 0; tr_kernels_at(rank); rank++) {
        for (pattern kind = RANDOM; kind < PATTERNS; kind++)
            for (int narrow = 0; narrow < 2; narrow++) {
                check_sums(tr_kernels_at(rank), 32, 1, kind, narrow);
                check_sums(tr_kernels_at(rank), 224, 17, kind, narrow);
                check_sums(tr_kernels_at(rank), INPUTS, 7, kind, narrow);
            }
        check_quantising(tr_kernels_at(rank));
        check_floats(tr_kernels_at(rank));
        puts(tr_kernels_name(tr_kernels_at(rank)));
    }
}
