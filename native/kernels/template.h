/* The kernels, for whichever instruction set includes this file. That file defines:
 *   KERNELS, NAME     the table to define, and its name
 *   TARGET            the attributes that let a function use the instructions
 *   TILE_VECTORS      vectors of sums for each row of a tile
 *   GROUPS            groups of four inputs that dot() takes at once
 *   CODE_OFFSET       see tr_kernels.code_offset
 *   dot(sums, weights, codes), lesser(a, b), greater(a, b), store_codes(to, values), load_bytes(from),
 *                     on the types of vectors.h
 * Where it is faster, it also defines ADDS_IN_16_BITS, and for narrow weights:
 *   run_sums, run_begin(weights, codes), run_add(run, weights, codes), run_end(sums, run) */

#define KERNEL static TARGET
#define UNROLLED _Pragma("GCC unroll 16")

enum { PANEL = 16, TILE_COLUMNS = TILE_VECTORS * LANES, FLOAT_VECTORS = 2 };

INLINE floats all(float value) { return value - (floats){0}; }
INLINE floats load(const float *from) { return *(const loose_floats *)from; }
INLINE void store(float *to, floats values) { *(loose_floats *)to = values; }
INLINE floats to_floats(ints values) { return __builtin_convertvector(values, floats); }
INLINE floats plus(floats a, floats b) { return a + b; }

INLINE ints lane_numbers(void) {
    ints lane;
    UNROLLED for (int index = 0; index < LANES; index++) lane[index] = index;
    return lane;
}

/* Folds the lanes by halves, so that each holds the result. */
#define DEFINE_ACROSS(name, combine)                                            \
    INLINE float name(floats values) {                                          \
        ints lane = lane_numbers();                                             \
        UNROLLED for (int half = LANES / 2; half; half /= 2)                    \
            values = combine(values, __builtin_shuffle(values, lane ^ half));   \
        return values[0];                                                       \
    }
DEFINE_ACROSS(sum_of, plus)
DEFINE_ACROSS(least_of, lesser)
DEFINE_ACROSS(greatest_of, greater)

/* Adding this leaves the nearest integer in the low bits of a float. */
static const float ROUNDER = 12582912.0f;

INLINE floats soft_relu(floats values) {
    floats ramp = lesser(greater(values * 0.4f, all(-1)), all(1)), square = ramp * ramp;
    return values * (0.5f + ramp * (0.9375f + square * (-0.625f + square * 0.1875f)));
}

/* For arguments of at most 0; right to a part in 100,000. */
INLINE floats exponential(floats values) {
    floats twos = greater(values, all(-60)) * 1.44269504f, rounded = twos + ROUNDER, rest = twos - (rounded - ROUNDER);
    floats power = 1 + rest * (0.693147f + rest * (0.240222f + rest * (0.0555073f + rest * (0.00967151f + rest * 0.00132647f))));
    return (floats)((words)power + ((words)rounded << 23));
}

INLINE floats natural_log(floats values) {
    ints twos = (ints)((words)values - 0x3f3504f3) >> 23; /* leaves a rest between the roots of a half and of two */
    floats rest = (floats)((words)values - ((words)twos << 23)), ratio = (rest - 1) / (rest + 1), square = ratio * ratio;
    return to_floats(twos) * 0.693147181f + ratio * (2 + square * (0.666666667f + square * (0.4f + square * 0.2957f)));
}

KERNEL tr_range quantise(const float *row, int size, uint8_t *codes) {
    floats low[2] = {load(row), load(row)}, high[2] = {low[0], low[0]};
    for (int at = 0; at < size; at += 2 * LANES)
        UNROLLED for (int half = 0; half < 2; half++) {
            low[half] = lesser(low[half], load(row + at + half * LANES));
            high[half] = greater(high[half], load(row + at + half * LANES));
        }
    float least = least_of(lesser(low[0], low[1])), greatest = greatest_of(greater(high[0], high[1]));
    tr_range range = {(greatest - least + 1e-3f) / 254, (greatest + least) / 2};
    float inverse = 1 / range.step;
    for (int at = 0; at < size; at += LANES)
        store_codes(codes + at, (ints)((load(row + at) - range.middle) * inverse + (ROUNDER + CODE_OFFSET)));
    return range;
}

typedef ints tile[TR_TILE_ROWS][TILE_VECTORS];

/* Those of four inputs, for one of a tile's vectors. `panel` has its first column's. */
INLINE ints weights_at(const int8_t *panel, size_t inputs, size_t vector, size_t input) {
    return *(const loose_ints *)(panel + vector * LANES / PANEL * PANEL * inputs + vector * LANES % PANEL * 4 + input * PANEL);
}

INLINE void add_groups(const int8_t *panel, const uint8_t *codes, size_t inputs, size_t first, tile sums) {
    ints weights[TILE_VECTORS][GROUPS];
    UNROLLED for (int vector = 0; vector < TILE_VECTORS; vector++)
        UNROLLED for (int group = 0; group < GROUPS; group++) weights[vector][group] = weights_at(panel, inputs, vector, first + 4 * group);
    UNROLLED for (size_t row = 0; row < TR_TILE_ROWS; row++)
        UNROLLED for (int vector = 0; vector < TILE_VECTORS; vector++)
            sums[row][vector] = dot(sums[row][vector], weights[vector], codes + row * inputs + first);
}

#ifdef ADDS_IN_16_BITS
INLINE void add_run(const int8_t *panel, const uint8_t *codes, size_t inputs, size_t first, tile sums) {
    run_sums runs[TR_TILE_ROWS][TILE_VECTORS];
    UNROLLED for (size_t step = 0; step < TR_RUN; step += 4)
        UNROLLED for (size_t row = 0; row < TR_TILE_ROWS; row++)
            UNROLLED for (int vector = 0; vector < TILE_VECTORS; vector++) {
                const ints weights = weights_at(panel, inputs, vector, first + step);
                const uint8_t *own = codes + row * inputs + first + step;
                runs[row][vector] = step ? run_add(runs[row][vector], weights, own) : run_begin(weights, own);
            }
    UNROLLED for (int row = 0; row < TR_TILE_ROWS; row++)
        UNROLLED for (int vector = 0; vector < TILE_VECTORS; vector++) sums[row][vector] = run_end(sums[row][vector], runs[row][vector]);
}
#endif

/* Not inlined, so that the inner loop has every register to itself. */
KERNEL __attribute__((noinline)) void sum_tile(const tr_matrix *matrix, const uint8_t *codes, int column, tile out) {
    const size_t inputs = (size_t)matrix->inputs;
    const int8_t *panel = matrix->weights + (size_t)(column / PANEL) * PANEL * inputs + column % PANEL * 4;
    size_t first = 0;
    tile sums;
    UNROLLED for (int vector = 0; vector < TILE_VECTORS; vector++) {
        ints cancelled = *(const loose_ints *)(matrix->sums + column + vector * LANES) * -CODE_OFFSET;
        UNROLLED for (int row = 0; row < TR_TILE_ROWS; row++) sums[row][vector] = cancelled;
    }
#ifdef ADDS_IN_16_BITS
    if (matrix->narrow)
        for (; first < inputs; first += TR_RUN) add_run(panel, codes, inputs, first, sums);
#endif
    for (; first < inputs; first += 4 * GROUPS) add_groups(panel, codes, inputs, first, sums);
    UNROLLED for (int row = 0; row < TR_TILE_ROWS; row++)
        UNROLLED for (int vector = 0; vector < TILE_VECTORS; vector++) out[row][vector] = sums[row][vector];
}

INLINE void multiply_as(const tr_matrix *matrix, const uint8_t *codes, const tr_range *ranges, int rows,
                        tr_epilogue epilogue, float *out) {
    const int outputs = matrix->outputs;
    /* Columns outermost: their weights come from memory once, and then serve every tile from the cache. */
    for (int column = 0; column < outputs; column += TILE_COLUMNS)
        for (int first = 0; first < rows; first += TR_TILE_ROWS) {
            tile sums;
            sum_tile(matrix, codes + (size_t)first * matrix->inputs, column, sums);
            for (int vector = 0; vector < TILE_VECTORS; vector++) {
                int at = column + vector * LANES;
                floats totals = to_floats(*(const loose_ints *)(matrix->sums + at));
                floats scales = load(matrix->scales + at), biases = load(matrix->biases + at);
                UNROLLED for (int row = 0; row < TR_TILE_ROWS; row++) {
                    float *to = out + (size_t)(first + row) * outputs + at;
                    tr_range range = ranges[first + row];
                    floats values = (to_floats(sums[row][vector]) * range.step + totals * range.middle) * scales + biases;
                    store(to, epilogue == TR_RAW_SUMS   ? (floats)sums[row][vector]
                              : epilogue == TR_ACTIVATE ? soft_relu(values)
                              : epilogue == TR_ADD      ? values + load(to)
                                                        : values);
                }
            }
        }
}

KERNEL void multiply(const tr_matrix *matrix, const uint8_t *codes, const tr_range *ranges, int rows,
                     tr_epilogue epilogue, void *out) {
    switch (epilogue) {
    case TR_RAW_SUMS: multiply_as(matrix, codes, ranges, rows, TR_RAW_SUMS, out); break;
    case TR_STORE: multiply_as(matrix, codes, ranges, rows, TR_STORE, out); break;
    case TR_ACTIVATE: multiply_as(matrix, codes, ranges, rows, TR_ACTIVATE, out); break;
    case TR_ADD: multiply_as(matrix, codes, ranges, rows, TR_ADD, out); break;
    }
}

KERNEL void multiply_tile(const float *left, int left_stride, const float *right, int right_stride, int depth,
                          int columns, float *out, int out_stride) {
    for (int column = 0; column < columns; column += FLOAT_VECTORS * LANES) {
        floats sums[TR_TILE_ROWS][FLOAT_VECTORS] = {0};
        for (ptrdiff_t inner = 0; inner < depth; inner++)
            UNROLLED for (int row = 0; row < TR_TILE_ROWS; row++)
                UNROLLED for (int vector = 0; vector < FLOAT_VECTORS; vector++)
                    sums[row][vector] += left[row * left_stride + inner] * load(right + inner * right_stride + column + vector * LANES);
        UNROLLED for (int row = 0; row < TR_TILE_ROWS; row++)
            UNROLLED for (int vector = 0; vector < FLOAT_VECTORS; vector++)
                store(out + row * out_stride + column + vector * LANES, sums[row][vector]);
    }
}

KERNEL void multiply_row(const float *row, const float *matrix, int depth, int columns, float *out) {
    enum { VECTORS = TR_SPAN / LANES > 8 ? 8 : TR_SPAN / LANES, CHAINS = 8 / VECTORS }; /* eight sums hide the latency */
    for (int column = 0; column < columns; column += VECTORS * LANES) {
        floats sums[CHAINS][VECTORS] = {0};
        const float *from = matrix + column;
        int inner = 0;
        for (; inner + CHAINS <= depth; inner += CHAINS)
            UNROLLED for (int chain = 0; chain < CHAINS; chain++, from += columns)
                UNROLLED for (int vector = 0; vector < VECTORS; vector++)
                    sums[chain][vector] += row[inner + chain] * load(from + vector * LANES);
        for (; inner < depth; inner++, from += columns)
            UNROLLED for (int vector = 0; vector < VECTORS; vector++) sums[0][vector] += row[inner] * load(from + vector * LANES);
        UNROLLED for (int vector = 0; vector < VECTORS; vector++) {
            UNROLLED for (int chain = 1; chain < CHAINS; chain++) sums[0][vector] += sums[chain][vector];
            store(out + column + vector * LANES, sums[0][vector]);
        }
    }
}

KERNEL void add_products(const float *left, const float *right, int size, float *out) {
    for (int at = 0; at < size; at += LANES) store(out + at, load(out + at) + load(left + at) * load(right + at));
}

KERNEL void normalise(const float *row, const float *gains_and_shifts, int size, float *out) {
    floats sums = {0}, squares = {0};
    for (int at = 0; at < size; at += LANES) {
        sums += load(row + at);
        squares += load(row + at) * load(row + at);
    }
    float mean = sum_of(sums) / size, inverse = 1 / sqrtf(fabsf(sum_of(squares) / size - mean * mean) + 1e-5f);
    for (int at = 0; at < size; at += LANES)
        store(out + at, (load(row + at) - mean) * inverse * load(gains_and_shifts + at) + load(gains_and_shifts + size + at));
}

KERNEL void softmax(float *row, const float *bias, int size) {
    floats high = all(-INFINITY), sums = {0};
    for (int at = 0; at < size; at += LANES) high = greater(high, load(row + at) + load(bias + at));
    float greatest = greatest_of(high);
    for (int at = 0; at < size; at += LANES) {
        floats powers = exponential(load(row + at) + load(bias + at) - greatest);
        store(row + at, powers);
        sums += powers;
    }
    float inverse = 1 / sum_of(sums);
    for (int at = 0; at < size; at += LANES) store(row + at, load(row + at) * inverse);
}

KERNEL void logarithm(float *row, float floor, int size) {
    for (int at = 0; at < size; at += LANES) store(row + at, natural_log(load(row + at) + floor));
}

KERNEL void gaussians(const float *spread, const tr_gaussians *blocks, const int32_t *chosen, int count, int stride, float *out) {
    enum { VECTORS = TR_SPAN / LANES, SIZE = (TR_FEATURES + 1) * TR_COMPONENTS };
    for (int index = 0; index < count; index++) {
        const float *block = (const float *)&blocks[chosen[index]];
        floats sums[VECTORS] = {0};
        for (int first = 0; first < SIZE; first += TR_SPAN)
            UNROLLED for (int vector = 0; vector < VECTORS; vector++) {
                const int at = first + vector * LANES;
                floats distance = load(spread + at) * load(block + at) + load(block + SIZE + at);
                sums[vector] -= distance * distance;
            }
        for (int half = VECTORS / 2; half * LANES >= TR_COMPONENTS; half /= 2)
            UNROLLED for (int vector = 0; vector < half; vector++) sums[vector] += sums[vector + half];
        if (LANES > TR_COMPONENTS) sums[0] += __builtin_shuffle(sums[0], lane_numbers() ^ TR_COMPONENTS);
        UNROLLED for (int one = 0; one < TR_COMPONENTS; one++) out[one * stride + index] = sums[one / LANES][one % LANES];
    }
}

KERNEL void log_sum(const float *rows, int count, int size, float *out) {
    for (int at = 0; at < size; at += LANES) {
        floats high = load(rows + at), sums = {0};
        for (int row = 1; row < count; row++) high = greater(high, load(rows + row * size + at));
        for (int row = 0; row < count; row++) sums += exponential(load(rows + row * size + at) - high);
        store(out + at, high + natural_log(sums));
    }
}

KERNEL void add_byte_rows(const uint8_t *const *rows, const float *weights, int count, int size, float *out) {
    for (int first = 0; first < size; first += TR_SPAN) {
        floats sums[TR_SPAN / LANES] = {0};
        for (int row = 0; row < count; row++)
            UNROLLED for (int vector = 0; vector < TR_SPAN / LANES; vector++)
                sums[vector] += weights[row] * to_floats(load_bytes(rows[row] + first + vector * LANES));
        UNROLLED for (int vector = 0; vector < TR_SPAN / LANES; vector++)
            store(out + first + vector * LANES, load(out + first + vector * LANES) + sums[vector]);
    }
}

KERNEL float greatest_in(const float *values, int size) {
    floats high = all(-INFINITY);
    int at = 0;
    for (; at + LANES < size; at += LANES) high = greater(high, load(values + at));
    ints inside = lane_numbers() < size - at;
    return greatest_of(greater(high, (floats)(((ints)load(values + at) & inside) | ((ints)high & ~inside))));
}

KERNEL int count_above(const float *values, int size, float bar) {
    ints counts = {0};
    for (int at = 0; at < size; at += LANES) counts -= load(values + at) >= bar;
    return (int)sum_of(to_floats(counts));
}

const tr_kernels KERNELS = {
    .name = NAME,
    .code_offset = CODE_OFFSET,
    .quantise = quantise,
    .multiply = multiply,
    .multiply_tile = multiply_tile,
    .multiply_row = multiply_row,
    .add_products = add_products,
    .normalise = normalise,
    .softmax = softmax,
    .logarithm = logarithm,
    .gaussians = gaussians,
    .log_sum = log_sum,
    .add_byte_rows = add_byte_rows,
    .greatest = greatest_in,
    .count_above = count_above,
};
