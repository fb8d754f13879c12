#include "model/operation.h"

#include <math.h>

/* lgamma() itself writes a global variable. */
static double log_gamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

static float log_gamma_single(float x) {
    int sign;
    return lgammaf_r(x, &sign);
}

#define UNARY(function) .operand_count = 1, .name = #function, .unary_double = (function), .unary_single = function##f
#define BINARY(function)                                                                                               \
    .operand_count = 2, .name = #function, .binary_double = (function), .binary_single = function##f

const corrie_op_info corrie_ops[OP_COUNT] = {
    [OP_FROZEN] = {.operand_count = 1, .flat = true},
    [OP_CHAIN] = {.operand_count = 3},
    [OP_QUOTIENT] = {.operand_count = 3},
    [OP_ADD] = {.operand_count = 2, .formula = "A + B", .commutes = true},
    [OP_SUB] = {.operand_count = 2, .formula = "A - B"},
    [OP_MUL] = {.operand_count = 2, .formula = "A * B", .commutes = true},
    [OP_DIV] = {.operand_count = 2, .formula = "A / B"},
    [OP_NEG] = {.operand_count = 1, .formula = "-A"},
    [OP_STRONG_MUL] = {.operand_count = 2, .formula = "A == 0 || B == 0 ? R(0) : A * B", .commutes = true},
    [OP_LESS] = {.operand_count = 2, .formula = "R(A < B)", .flat = true},
    [OP_LESS_EQUAL] = {.operand_count = 2, .formula = "R(A <= B)", .flat = true},
    [OP_EQUAL] = {.operand_count = 2, .formula = "R(A == B)", .flat = true, .commutes = true},
    [OP_NOT_EQUAL] = {.operand_count = 2, .formula = "R(A != B)", .flat = true, .commutes = true},
    [OP_AND] = {.operand_count = 2, .formula = "R(A != 0 && B != 0)", .flat = true, .commutes = true},
    [OP_OR] = {.operand_count = 2, .formula = "R(A != 0 || B != 0)", .flat = true, .commutes = true},
    [OP_SELECT] = {.operand_count = 3, .formula = "A != 0 ? B : C"},
    [OP_SIN] = {UNARY(sin)},
    [OP_COS] = {UNARY(cos)},
    [OP_COS_ROOT] = {.operand_count = 1, .flat = true}, /* these three are differentiated by OP_CHAIN */
    [OP_SINC_ROOT] = {.operand_count = 1, .flat = true},
    [OP_SINC_ROOT_SLOPE] = {.operand_count = 1, .flat = true},
    [OP_SQRT] = {UNARY(sqrt)},
    [OP_CBRT] = {UNARY(cbrt)},
    [OP_EXP] = {UNARY(exp)},
    [OP_EXP2] = {UNARY(exp2)},
    [OP_EXPM1] = {UNARY(expm1)},
    [OP_LOG] = {UNARY(log)},
    [OP_LOG2] = {UNARY(log2)},
    [OP_LOG10] = {UNARY(log10)},
    [OP_LOG1P] = {UNARY(log1p)},
    [OP_TAN] = {UNARY(tan)},
    [OP_ASIN] = {UNARY(asin)},
    [OP_ACOS] = {UNARY(acos)},
    [OP_ATAN] = {UNARY(atan)},
    [OP_SINH] = {UNARY(sinh)},
    [OP_COSH] = {UNARY(cosh)},
    [OP_TANH] = {UNARY(tanh)},
    [OP_ASINH] = {UNARY(asinh)},
    [OP_ACOSH] = {UNARY(acosh)},
    [OP_ATANH] = {UNARY(atanh)},
    [OP_ERF] = {UNARY(erf)},
    [OP_ERFC] = {UNARY(erfc)},
    [OP_TGAMMA] = {UNARY(tgamma)},
    [OP_LGAMMA] = {.operand_count = 1, .name = "lgamma", .unary_double = log_gamma, .unary_single = log_gamma_single},
    [OP_FABS] = {UNARY(fabs)},
    [OP_FLOOR] = {UNARY(floor), .flat = true},
    [OP_CEIL] = {UNARY(ceil), .flat = true},
    [OP_ROUND] = {UNARY(round), .flat = true},
    [OP_TRUNC] = {UNARY(trunc), .flat = true},
    [OP_POW] = {BINARY(pow)},
    [OP_ATAN2] = {BINARY(atan2)},
    [OP_HYPOT] = {BINARY(hypot)},
    [OP_FMOD] = {BINARY(fmod)},
    [OP_REMAINDER] = {BINARY(remainder)},
    [OP_COPYSIGN] = {BINARY(copysign)},
    [OP_MUL_ADD] = {.operand_count = 3, .formula = "A * B + C"},
    [OP_MUL_SUB] = {.operand_count = 3, .formula = "A * B - C"},
    [OP_SUB_MUL] = {.operand_count = 3, .formula = "C - A * B"},
    [OP_MUL_ADD_MUL] = {.operand_count = 4, .formula = "A * B + C * D"},
    [OP_MUL_SUB_MUL] = {.operand_count = 4, .formula = "A * B - C * D"},
};
