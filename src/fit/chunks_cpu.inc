/* One chunk of a slot's products, or of a pair product, for one scalar type.
 *
 * Blocks have any width, and are read in strips of three vectors. The last strip runs on into the next row, or into the
 * slack after the last; those lanes are multiplied by zero or thrown away. */

typedef REAL TYPED(vector) __attribute__((vector_size(VECTOR * sizeof(REAL)), aligned(sizeof(REAL)), may_alias));

/* A chunk's blocks are one tall matrix, `rows` x `cols`. image = matrix x. */
CORRIE_ALWAYS_INLINE void TYPED(multiply_rows)(const REAL *matrix, int64_t rows, int cols, const REAL *x, REAL *image) {
    for (int first = 0; first < cols; first += STRIP) {
        REAL padded[STRIP];
        for (int j = 0; j < STRIP; j++)
            padded[j] = first + j < cols ? x[first + j] : 0;
        const TYPED(vector) *factors = (const TYPED(vector) *)padded;
        for (int64_t row = 0; row < rows; row++) {
            const TYPED(vector) *strip = (const TYPED(vector) *)(matrix + row * cols + first);
            const TYPED(vector) terms = strip[0] * factors[0] + strip[1] * factors[1] + strip[2] * factors[2];
            const REAL sum = (terms[0] + terms[2]) + (terms[1] + terms[3]);
            image[row] = first == 0 ? sum : image[row] + sum;
        }
    }
}

/* result = matrix' image, followed if asked by the squared column norms. */
CORRIE_ALWAYS_INLINE void TYPED(transpose_rows)(const REAL *matrix, int64_t rows, int cols, const REAL *image,
                                                bool measure, double *result) {
    for (int first = 0; first < cols; first += STRIP) {
        TYPED(vector) sums[3] = {{0}}, squares[3] = {{0}};
        for (int64_t row = 0; row < rows; row++) {
            const TYPED(vector) *strip = (const TYPED(vector) *)(matrix + row * cols + first);
            for (int v = 0; v < 3; v++) {
                sums[v] += strip[v] * image[row];
                if (measure)
                    squares[v] += strip[v] * strip[v];
            }
        }
        REAL lanes[2][STRIP];
        memcpy(lanes[0], sums, sizeof sums);
        memcpy(lanes[1], squares, sizeof squares);
        for (int j = 0; j < STRIP && first + j < cols; j++)
            for (int part = 0; part <= measure; part++)
                result[part * cols + first + j] = lanes[part][j];
    }
}

CORRIE_VECTORISED static void TYPED(slot_chunk)(const corrie_slot_product *product, corrie_slot_step step,
                                                int64_t chunk) {
    const int cols = product->variable_size;
    const int64_t first = (int64_t)product->chunks.start[chunk] * product->residual_size;
    const int64_t rows = (int64_t)product->chunks.start[chunk + 1] * product->residual_size - first;
    const REAL *matrix = (const REAL *)product->jacobian + first * cols;
    REAL *image = (REAL *)product->image + first;
    if (step == CORRIE_SLOT_MULTIPLY)
        TYPED(multiply_rows)
    (matrix, rows, cols, (const REAL *)product->x + (int64_t)product->chunks.segment[chunk] * cols, image);
    else if (step == CORRIE_SLOT_TRANSPOSE)
        TYPED(transpose_rows)(matrix, rows, cols, image, false, product->partials + chunk * cols);
    else TYPED(transpose_rows)(matrix, rows, cols, image, true, product->partials + chunk * 2 * cols);
}

/* Pairs are gathered as rows of Fa and of (coupling) Fb, for one strip of Fb's columns. Their sum is then a product of
 * two tall matrices. */
typedef struct TYPED(pair_batch) {
    int count;
    const REAL *left[PAIR_BATCH_ROWS];
    TYPED(vector) right[PAIR_BATCH_ROWS][3];
} TYPED(pair_batch);

CORRIE_ALWAYS_INLINE void TYPED(gather_pair)(const corrie_pair_product *product, int item, int first_col, int rows_a,
                                             int rows_b, int depth, TYPED(pair_batch) * batch) {
    const corrie_pair_side *a = &product->a, *b = &product->b;
    const int *pair = product->pairs ? product->pairs + 2 * (ptrdiff_t)item : NULL;
    const int64_t i = pair ? pair[0] : permuted(product->row_at, item), j = pair ? pair[1] : i;
    const int64_t position_a = pair ? permuted(a->position, pair[0]) : item;
    const int64_t position_b = pair ? permuted(b->position, pair[1]) : item;
    const REAL *block_b = (const REAL *)b->jacobian + position_b * rows_b * b->variable_size + first_col;
    const REAL *whitened_a = a->whitened, *whitened_b = b->whitened;
    const bool is_one_row = product->same_table && i == j;
    for (int k = 0; k < rows_a; k++) {
        TYPED(vector) right[3] = {{0}};
        for (int l = 0; l < rows_b; l++) {
            REAL coupling = is_one_row && k == l;
            for (int e = 0; e < depth; e++)
                coupling -= whitened_a[(i * rows_a + k) * depth + e] * whitened_b[(j * rows_b + l) * depth + e];
            const TYPED(vector) *strip = (const TYPED(vector) *)(block_b + (ptrdiff_t)l * b->variable_size);
            for (int v = 0; v < 3; v++)
                right[v] += coupling * strip[v];
        }
        const REAL *left = (const REAL *)a->jacobian + (position_a * rows_a + k) * a->variable_size;
        __builtin_prefetch(left);
        __builtin_prefetch(left + a->variable_size - 1);
        batch->left[batch->count] = left;
        for (int v = 0; v < 3; v++)
            batch->right[batch->count][v] = right[v];
        batch->count++;
    }
}

/* block += left' right, three rows at a time. */
CORRIE_ALWAYS_INLINE void TYPED(add_batch)(const TYPED(pair_batch) * batch, int rows, int cols, int first_col,
                                           double *block) {
    for (int first_row = 0; first_row < rows; first_row += 3) {
        TYPED(vector) sums[3][3] = {{{0}}};
        for (int k = 0; k < batch->count; k++)
            for (int i = 0; i < 3; i++)
                for (int v = 0; v < 3; v++)
                    sums[i][v] += batch->left[k][first_row + i] * batch->right[k][v];
        REAL lanes[3][STRIP];
        memcpy(lanes, sums, sizeof sums);
        for (int i = 0; i < 3 && first_row + i < rows; i++)
            for (int j = 0; j < STRIP && first_col + j < cols; j++)
                block[(first_row + i) * cols + first_col + j] += lanes[i][j];
    }
}

CORRIE_ALWAYS_INLINE void TYPED(sum_pairs)(const corrie_pair_product *product, int64_t chunk, int rows_a, int rows_b,
                                           int depth) {
    const int rows = product->a.variable_size, cols = product->b.variable_size, end = product->chunks.start[chunk + 1];
    double *block = product->partials + chunk * rows * cols;
    memset(block, 0, (size_t)rows * cols * sizeof *block);
    for (int first_col = 0; first_col < cols; first_col += STRIP)
        for (int item = product->chunks.start[chunk]; item < end;) {
            TYPED(pair_batch) batch;
            for (batch.count = 0; item < end && batch.count + rows_a <= PAIR_BATCH_ROWS; item++)
                TYPED(gather_pair)(product, item, first_col, rows_a, rows_b, depth, &batch);
            TYPED(add_batch)(&batch, rows, cols, first_col, block);
        }
}

/* With the smallest sizes, loops cost more than the arithmetic in them, so those get code of their own. */
CORRIE_VECTORISED static void TYPED(pair_chunk)(const corrie_pair_product *product, int64_t chunk) {
    const int rows_a = product->a.residual_size, rows_b = product->b.residual_size, depth = product->eliminated_size;
    if (product->chunks.start[chunk] == product->chunks.start[chunk + 1])
        return;
    if (rows_a == 2 && rows_b == 2 && depth == 2)
        TYPED(sum_pairs)(product, chunk, 2, 2, 2);
    else if (rows_a == 2 && rows_b == 2 && depth == 3)
        TYPED(sum_pairs)(product, chunk, 2, 2, 3);
    else if (rows_a == 3 && rows_b == 3 && depth == 3)
        TYPED(sum_pairs)(product, chunk, 3, 3, 3);
    else
        TYPED(sum_pairs)(product, chunk, rows_a, rows_b, depth);
}
