/* Rows of floats through an int8 matrix. Each row is quantised by itself, so its result depends on no other. */
#pragma once
#include <stddef.h>

#include "kernels/kernels.h"

enum { TR_MOST_WIDTH = 1024 };

typedef struct {
    const tr_kernels *kernels;
    uint8_t *codes;   /* [rows, padded to whole tiles][inputs] */
    tr_range *ranges; /* for each of those rows */
} tr_products;

static inline void tr_quantise_row(const tr_products *products, int index, const float *row, int size) {
    products->ranges[index] = products->kernels->quantise(row, size, products->codes + (size_t)index * size);
}

/* Of the rows that were quantised last. */
static inline void tr_multiply(const tr_products *products, const tr_matrix *matrix, int rows, tr_epilogue epilogue, float *out) {
    products->kernels->multiply(matrix, products->codes, products->ranges, rows, epilogue, out);
}

/* `norm` is NULL where the rows go in as they are. */
static inline void tr_apply(const tr_products *products, const tr_matrix *matrix, const float *norm, const float *in, int rows,
                            tr_epilogue epilogue, float *out) {
    _Alignas(64) float normed[TR_MOST_WIDTH];
    for (int index = 0; index < rows; index++, in += matrix->inputs) {
        if (norm) products->kernels->normalise(in, norm, matrix->inputs, normed);
        tr_quantise_row(products, index, norm ? normed : in, matrix->inputs);
    }
    tr_multiply(products, matrix, rows, epilogue, out);
}
