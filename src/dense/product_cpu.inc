/* A matrix product that needs no BLAS, for the scalar type REAL. The includer defines COLUMN_GROUP as 4, and undefines
 * LANES and ROW_GROUP. */

typedef REAL TYPED(vector) __attribute__((vector_size(32), aligned(sizeof(REAL)), may_alias));
#define LANES ((int)(sizeof(TYPED(vector)) / sizeof(REAL)))
#define ROW_GROUP (2 * LANES)

/* C -= A B' for small matrices. Rows are taken in whole groups, so A is read, and C is written, a little past row m. B
 * is read a little past row n. Unless `diagonal_row` is negative, rows above diagonal_row + j are not needed in column
 * j. */
CORRIE_VECTORISED static void TYPED(subtract_small)(int m, int n, int k, corrie_operand a, corrie_operand b, REAL *c,
                                                    int pitch, int diagonal_row) {
    for (int j = 0; j < n; j += COLUMN_GROUP) {
        for (int i = diagonal_row < 0 ? 0 : (diagonal_row + j) / ROW_GROUP * ROW_GROUP; i < m; i += ROW_GROUP) {
            TYPED(vector) sums[COLUMN_GROUP][2] = {{{0}}};
            const REAL *left = (const REAL *)a.data + i, *right = (const REAL *)b.data + j;
            for (int p = 0; p < k; p++, left += a.stride, right += b.stride) {
                const TYPED(vector) *pair = (const TYPED(vector) *)left;
#pragma GCC unroll 4
                for (int q = 0; q < COLUMN_GROUP; q++) {
                    sums[q][0] += pair[0] * right[q];
                    sums[q][1] += pair[1] * right[q];
                }
            }
#pragma GCC unroll 4
            for (int q = 0; q < COLUMN_GROUP; q++) {
                if (j + q < n) {
                    TYPED(vector) *pair = (TYPED(vector) *)(c + (size_t)(j + q) * pitch + i);
                    pair[0] -= sums[q][0];
                    pair[1] -= sums[q][1];
                }
            }
        }
    }
}
