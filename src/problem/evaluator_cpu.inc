/* Between the tables and the interpreter's registers, for one scalar type. */

static inline REAL *TYPED(lanes_of)(const batch_job *job, int number) {
    return (REAL *)job->registers + (ptrdiff_t)number * CORRIE_BATCH;
}

/* Lanes past `count` repeat the last row, so that they cannot be slow or trap. */
static inline void TYPED(gather)(REAL *inputs, const REAL *table, int size, const int *index, int64_t first,
                                 int count) {
    for (int lane = 0; lane < CORRIE_BATCH; lane++) {
        const int64_t row = first + corrie_min(lane, count - 1);
        const REAL *from = table + (index ? index[row] : row) * size;
        for (int j = 0; j < size; j++)
            inputs[j * CORRIE_BATCH + lane] = from[j];
    }
}

/* Stores one slot's blocks. probe[lane] stays 0 unless a derivative that is stored is not finite. */
static inline void TYPED(store_jacobian)(const batch_job *job, int s, const int32_t *outputs, int64_t first, int count,
                                         REAL *probe) {
    const corrie_evaluated_slot *slot = &job->arguments->slots[s];
    const int size = job->table->slots[s].size, block_size = job->table->size * size;
    const REAL *registers = job->registers;
    for (int lane = 0; lane < count; lane++) {
        const int64_t row = first + lane;
        REAL *block = (REAL *)slot->jacobian + (slot->position ? slot->position[row] : row) * block_size;
        for (int e = 0; e < block_size; e++)
            block[e] = registers[outputs[e] * CORRIE_BATCH + lane];
        if (!slot->fixed)
            continue;
        const unsigned char *fixed = slot->fixed + (int64_t)slot->index[row] * size;
        for (int e = 0; e < block_size; e++) {
            block[e] = fixed[e % size] ? 0 : block[e];
            probe[lane] += 0 * block[e];
        }
    }
    for (int e = 0; e < block_size && !slot->fixed; e++)
        for (int lane = 0; lane < CORRIE_BATCH; lane++)
            probe[lane] += 0 * TYPED(lanes_of)(job, outputs[e])[lane];
}

static inline void TYPED(store_outputs)(const batch_job *job, int64_t first, int count, REAL *probe) {
    const int size = job->table->size;
    const int32_t *outputs = job->program->output_registers;
    REAL *residuals = (REAL *)job->arguments->residuals + first * size;
    for (int k = 0; k < size; k++)
        for (int lane = 0; lane < count; lane++)
            residuals[lane * size + k] = TYPED(lanes_of)(job, outputs[k])[lane];
    outputs += size;
    for (int s = 0; s < job->table->slot_count; s++) {
        if (job->table->slots[s].active)
            TYPED(store_jacobian)(job, s, outputs, first, count, probe);
        outputs += (ptrdiff_t)size * job->table->slots[s].size;
    }
}

/* Twice the batch's cost. */
CORRIE_VECTORISED static double TYPED(evaluate_batch)(const batch_job *job, corrie_precision precision, int64_t first,
                                                      int count) {
    const corrie_evaluation *arguments = job->arguments;
    int input = 0;
    for (int s = 0; s < job->table->slot_count; input += job->table->slots[s++].size)
        TYPED(gather)
    (TYPED(lanes_of)(job, input), arguments->slots[s].values, job->table->slots[s].size, arguments->slots[s].index,
     first, count);
    TYPED(gather)
    (TYPED(lanes_of)(job, input), arguments->data, job->residual->data_size, arguments->given_row, first, count);
    corrie_program_run(job->program, precision, job->registers);

    double squares[CORRIE_BATCH] = {0};
    REAL probe[CORRIE_BATCH] = {0};
    for (int k = 0; k < job->table->size; k++) {
        const REAL *component = TYPED(lanes_of)(job, job->program->output_registers[k]);
        for (int lane = 0; lane < CORRIE_BATCH; lane++)
            squares[lane] += (double)component[lane] * component[lane];
    }
    if (job->with_jacobian)
        TYPED(store_outputs)(job, first, count, probe);

    double sum = 0;
    for (int lane = 0; lane < count; lane++)
        sum += squares[lane] + probe[lane];
    for (int lane = 0; lane < count && arguments->first_bad && !isfinite(sum); lane++) {
        const uint64_t row = arguments->given_row ? arguments->given_row[first + lane] : first + lane;
        if (!isfinite(squares[lane] + probe[lane]))
            corrie_atomic_lower((uint64_t *)arguments->first_bad, 2 * row + (isfinite(squares[lane]) != 0));
    }
    return sum;
}

static double TYPED(evaluate_rows)(const batch_job *job, corrie_precision precision, int64_t begin, int64_t end) {
    double sum = 0;
    for (int64_t first = begin; first < end; first += CORRIE_BATCH)
        sum += TYPED(evaluate_batch)(job, precision, first, (int)corrie_min(CORRIE_BATCH, end - first));
    return sum / 2;
}
