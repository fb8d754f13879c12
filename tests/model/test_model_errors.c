/* Text that is wrong or too large, and memory that runs out. */
#include <string.h>

#include "model/evaluate.h"

#define HEAD "variable t: real[3]\nresidual r(v: t, s: real) {\n"
#define POSES "variable t: se3\nresidual r(a: t, q: so3, m: se2, v: real[3]) {\n"

/* The text holds a `$`, which is taken out, just before the place that the error must name. */
static void check_error(corrie_context *context, const char *marked, corrie_status status, const char *what) {
    const char *mark = strchr(marked, '$');
    int line = 1, column = 1;
    for (const char *c = marked; c < mark; c++) {
        line += *c == '\n';
        column = *c == '\n' ? 1 : column + 1;
    }
    char text[512], expected[256];
    corrie_format(text, sizeof text, "%.*s%s", (int)(mark - marked), marked, mark + 1);
    corrie_format(expected, sizeof expected, "file:%d:%d: %s", line, column, what);
    corrie_model *model;
    assert_fails(context, corrie_model_create(context, text, "file", &model), status, expected);
    assert_null(model);
}

static void each_mistake_is_named_at_its_place(void **state) {
    static const char *const cases[][2] = {
        {"$", "a model needs at least one residual"},
        {"$variables t: real", "expected 'variable', 'constant', 'residual', 'cost' or 'function', found 'variables'"},
        {"variable $: real", "expected a name, found ':'"},
        {"variable t $real", "expected ':' and a type"},
        {"variable t:$\n", "expected a type before the end of the line"},
        {"variable t: $float", "unknown type 'float'"},
        {"variable t: real[$n]", "expected a size"},
        {"variable t: real[$0]", "a size must be a whole number"},
        {"variable t: real[$1.5]", "a size must be a whole number"},
        {"variable t: real[1, 2$, 3]", "expected ']'"},
        {"variable t: real\nvariable $t: real", "'t' is already declared"},
        {"variable t: real\nresidual $t(a: t) { return a }", "'t' is already declared"},
        {"function f() { return 1 }\nfunction $f() { return 2 }", "'f' is already declared"},
        {"variable t: $unit", "a unit vector needs one size of 2 or more"},
        {"variable t: $unit[1]", "a unit vector needs one size of 2 or more"},
        {"variable t: $unit[2, 2]", "a unit vector needs one size of 2 or more"},
        {"variable t: $angle[2]", "the type 'angle' takes no size"},
        {"constant c: $se3[7]", "the type 'se3' takes no size"},
        {"variable t: real\nconstant c: $t", "unknown type 't'"},
        {"constant c: real\nvariable $c: real", "'c' is already declared"},
        {"constant c $= 1", "expected ':' and a type"},
        {POSES "return a $* a }", "rotations and poses are composed and applied by '@'"},
        {POSES "return q $* v }", "rotations and poses are composed and applied by '@'"},
        {POSES "return a $@ q }", "an se3 acts on another or on a real[3], not on so3"},
        {POSES "return q $@ m }", "an so3 acts on another or on a real[3], not on se2"},
        {POSES "return $relative(m, v) }", "an se2 acts on another or on a real[2], not on real[3]"},
        {POSES "return v $@ m }", "the rotation or pose goes on the left"},
        {POSES "return $inverse(a[:]) }", "argument 1 of 'inverse' must be so3, se2 or se3, not real[7]"},
        {POSES "return $relative(2 * q, q) }", "argument 1 of 'relative' must be so3, se2 or se3, not real[4]"},
        {POSES "return $inverse(where(v, m, m)) }", "argument 1 of 'inverse' must be so3, se2 or se3"},
        {POSES "return $translation(q) }", "argument 1 of 'translation' must be se2 or se3, not so3"},
        {POSES "return $rotation(v) }", "argument 1 of 'rotation' must be so3, se2 or se3"},
        {POSES "return $quaternion(m) }", "argument 1 of 'quaternion' must be so3 or se3"},
        {POSES "return $matrix(v) }", "argument 1 of 'matrix' must be an angle, so3, se2 or se3"},
        {POSES "return $rotate(m, v) }", "argument 1 of 'rotate' must be real[3], so3 or an angle, not se2"},
        {POSES "return $rotate(1, v) }", "argument 2 of 'rotate' must be real[2]"},
        {POSES "return $so3(v) }", "argument 1 of 'so3' must be real[4]"},
        {POSES "return $se2(v, 1) }", "argument 1 of 'se2' must be real[2]"},
        {POSES "return $se2(v[1:], q) }", "argument 2 of 'se2' must be an angle"},
        {POSES "return $se3(v, v) }", "argument 2 of 'se3' must be so3"},
        {POSES "return $se3_exp(v) }", "argument 1 of 'se3_exp' must be real[6]"},
        {POSES "return $se2_exp(m) }", "argument 1 of 'se2_exp' must be real[3], not se2"},
        {POSES "return $unit(1) }", "argument 1 of 'unit' must be a vector"},
        {POSES "return f($v) }\nfunction f(x: se2) { return x }", "argument 'x' must be se2, not real[3]"},
        {POSES "return f(m) }\nfunction f(x: real[3]) { return $inverse(x) }", "argument 1 of 'inverse' must be"},
        {"residual r ${", "expected '('"},
        {"residual r($1)", "expected an argument's name"},
        {"residual r(a$)", "expected ':' and a type"},
        {"residual r(a: real $b: real)", "expected ',' or ')'"},
        {"residual r(a: real, $a: real)", "there is already an argument 'a'"},
        {"residual r(a: real) $return a", "expected '{'"},
        {"residual $r(a: real) { return a }", "'r' needs an argument whose type is a variable's name"},
        {"variable t: real\nresidual r(a: $t[2]) { return a }", "an argument refers to one row of 't'"},
        {HEAD "a = 1\n$}", "expected an assignment or 'return', found '}'"},
        {HEAD "a $+ 1", "expected '='"},
        {HEAD "return v$", "expected '}' before the end of the text"},
        {HEAD "return v\n$+ 1 }", "expected '}' after the 'return'"},
        {HEAD "return v $s }", "expected an operator or the end of the line"},
        {HEAD "return v + $}", "expected a value"},
        {HEAD "return (v\n$}", "expected ')'"},
        {HEAD "return [s $s] }", "expected ',' or ']'"},
        {HEAD "return v[0 $}", "expected ']'"},
        {HEAD "return 0 < s $< 1 }", "comparisons do not chain"},
        {HEAD "return 2$s }", "a number cannot go on like this"},
        {HEAD "return 1.2$.3 }", "a number cannot go on like this"},
        {HEAD "return 0$x10 }", "a number cannot go on like this"},
        {HEAD "return $1e999 }", "this number is too large"},
        {HEAD "return s $% 2 }", "unexpected character '%'"},
        {HEAD "return s $&& s }", "unexpected '&'; tests are combined with 'and'"},
        {HEAD "return s $\xc3\x97 2 }", "unexpected character U+00D7"},
        {HEAD "return $\xe9 }", "the text is not UTF-8 here"},
        {HEAD "return $`s\n` }", "this back quote is not closed"},
        {HEAD "return $`` }", "a name cannot be empty"},
        {HEAD "return 1 + $w }", "unknown name 'w'"},
        {HEAD "return $t[0] }", "'t' is a table"},
        {HEAD "return $sin }", "'sin' is a function"},
        {HEAD "return $sine(s) }", "unknown function 'sine'"},
        {HEAD "return $sin(s, s) }", "'sin' takes 1 argument, not 2"},
        {HEAD "return $max() }", "'max' takes at least 1 argument, not 0"},
        {HEAD "return v $+ v[:2] }", "the shapes real[3] and real[2] do not match"},
        {HEAD "return [v, v] $@ [v, v] }", "the shapes real[2, 3] and real[2, 3] do not match"},
        {HEAD "return s $@ v }", "'@' multiplies vectors and matrices"},
        {HEAD "return $dot(v, s) }", "argument 2 of 'dot' must be a vector, not real"},
        {HEAD "return $rotate(v[1:], v) }", "argument 1 of 'rotate' must be real[3], so3 or an angle, not real[2]"},
        {HEAD "return $transpose(v) }", "argument 1 of 'transpose' must be a matrix"},
        {HEAD "return v[$3] }", "the index 3 is outside 0 to 2"},
        {HEAD "return v[$-1] }", "the index -1 is outside 0 to 2"},
        {HEAD "return v[$1:4] }", "the slice 1:4 is empty or outside 0:3"},
        {HEAD "return v[$2:2] }", "the slice 2:2 is empty"},
        {HEAD "return v[$s] }", "expected a whole number"},
        {HEAD "return v[$0.5] }", "expected a whole number"},
        {HEAD "return v[0, $0] }", "too many indices for a real[3]"},
        {HEAD "return s[$0] }", "too many indices for a real"},
        {HEAD "return $[] }", "a list cannot be empty"},
        {HEAD "return [v, $s] }", "a list holds scalars, or vectors of one length"},
        {HEAD "return [$[v, v]] }", "a list holds scalars"},
        {HEAD "return [s for i in $1:1] }", "the range 1:1 is empty"},
        {HEAD "return sum(s for i $= 0:3) }", "expected 'in'"},
        {HEAD "return sum(s for i in 3$) }", "expected ':' and the end of the range"},
        {HEAD "return sum(s for i in 0:3) + $i }", "unknown name 'i'"},
        {HEAD "return $f(s) }\nfunction f(a, b) { return a }", "'f' takes 2 arguments, not 1"},
        {HEAD "return f($s) }\nfunction f(a: t) { return a }", "argument 'a' must be real[3], not real"},
        {HEAD "return f(s) }\nfunction f(a) { return $v }", "unknown name 'v'"},
        {HEAD "return f(s) }\nfunction f(a) { return g(a) }\nfunction g(a) { return $f(a) }", "'f' calls itself"}};
    for (int k = 0; k < CORRIE_COUNT_OF(cases); k++)
        check_error(*state, cases[k][0], CORRIE_SYNTAX_ERROR, cases[k][1]);
}

static void the_caret_stands_under_the_mistake(void **state) {
    corrie_model *model;
    const char *text = "\xef\xbb\xbfvariable t: real\r\nresidual r(\xce\xb8: t) {\r\n\treturn \xce\xb8 + w\r\n}";
    assert_int_equal(corrie_model_create(*state, text, NULL, &model), CORRIE_SYNTAX_ERROR);
    assert_string_equal(corrie_context_message(*state), "model:3:13: unknown name 'w'\n"
                                                        "     return \xce\xb8 + w\n"
                                                        "                ^");
    assert_fails(*state, corrie_model_create(*state, NULL, NULL, &model), CORRIE_INVALID_ARGUMENT, "text");
}

/* `count` copies of `piece` between two texts. In a piece, # stands for its number and ~ for the next. */
static corrie_status create_repeating(corrie_context *context, const char *before, const char *piece, int count,
                                      const char *after) {
    corrie_arena arena = {.context = context};
    corrie_text text = {.arena = &arena};
    corrie_text_append(&text, "%s", before);
    for (int k = 0; k < count; k++) {
        for (const char *c = piece; *c;) {
            const int plain = (int)strcspn(c, "#~");
            if (plain > 0)
                corrie_text_append(&text, "%.*s", plain, c);
            else
                corrie_text_append(&text, "%d", k + (*c == '~'));
            c += plain > 0 ? plain : 1;
        }
    }
    corrie_text_append(&text, "%s", after);
    corrie_model *model;
    const corrie_status status = corrie_model_create(context, text.data, NULL, &model);
    corrie_model_destroy(model);
    corrie_arena_release(&arena);
    return status;
}

static void each_limit_is_enforced(void **state) {
    static const struct {
        const char *before, *piece;
        int count;
        const char *after, *message;
    } cases[] = {
        {HEAD, "                                ", 1 << 15, "return v }", "at most 1048576 bytes"},
        {HEAD "return ", "a", 201, "}", "at most 200 bytes"},
        {HEAD "return ", "(", 10000, "", "nested at most 100 deep"},
        {HEAD "return ", "-", 10000, "", "nested at most 100 deep"},
        {HEAD "return ", "not ", 10000, "", "nested at most 100 deep"},
        {HEAD "return ", "s^", 10000, "", "nested at most 100 deep"},
        {HEAD "return v", "[:]", 10000, "}", "nested at most 100 deep"},
        {"", "function f#() { return 1 }\n", 1001, "", "at most 1000 declarations"},
        {"function f(", "a#, ", 1101, ") { return 1 }", "at most 1100 arguments"},
        {"", "variable t#: real\n", 65, "", "at most 64 variable tables"},
        {"variable t: real\n", "residual r#(a: t) { return a }\n", 65, "", "at most 64 residual tables"},
        {"variable t: real\nresidual r(", "a#: t, ", 17, ") { return a0 }", "at most 16 variables"},
        {"variable t: real\nresidual r(a: t", ", d#: real[5]", 205, ") { return a }", "at most 1024 components of"},
        {"", "constant c#: real[5]\n", 205, "", "constants may have at most 1024 components"},
        {"variable t: real[65]", "", 0, "", "a variable may have at most 64 components"},
        {"variable t: real[1e30]", "", 0, "", "at most 4096 components"},
        {HEAD "return [", "s, ", 65, "] }", "a residual may have at most 64 components"},
        {HEAD, "v = concat(v, v)\n", 40, "return v }", "at most 4096 components"},
        {HEAD "return [s for i in -1e9:1e9] }", "", 0, "", "at most 4096 components"},
        {HEAD "return v[1e10] }", "", 0, "", "at most 1e9"},
        {HEAD "return sum(sin(i * v) for i in 0:1e9) }", "", 0, "", "at most 200000 operations"},
        {HEAD "y = sum(sin(i * v) for i in 0:12000); return y * y[0] }", "", 0, "", "with its derivatives"},
        {HEAD "return f0(v) }\n", "function f#(a) { return f~(f~(a)) }\n", 60, "function f60(a) { return a }",
         "more than 2000000 steps"},
        {HEAD "return f0(v) }\n", "function f#(a) { return f~(a) }\n", 500, "function f500(a) { return a }",
         "nested at most 400 deep"}};
    for (int k = 0; k < CORRIE_COUNT_OF(cases); k++)
        assert_fails(*state, create_repeating(*state, cases[k].before, cases[k].piece, cases[k].count, cases[k].after),
                     CORRIE_TOO_LARGE, cases[k].message);
}

static void large_models_within_the_limits_are_accepted(void **state) {
    assert_ok(*state, create_repeating(*state, HEAD "return v[0]", " + s * #", 20000, "}"));
    assert_ok(*state, create_repeating(*state, HEAD, "v = v * v + s\n", 2000, "return v }"));
    assert_ok(*state, create_repeating(*state, "variable t: real[64]\nresidual r(d: real[1024]", ", a#: t", 16,
                                       ") { return a0 * a15 - d[960:] }"));
}

/* Whatever one changed byte does to a model, the answer is a model or an error with a place. */
static void damaged_text_never_crashes(void **state) {
    static const char alphabet[] = "()[]{},:;=+-*/^@<>!`#.\n\r e019cq\xe2\x80";
    uint64_t seed = 6;
    for (int round = 0; round < 2000; round++) {
        char text[1024];
        const int length = corrie_format(text, sizeof text, "%s", strchr(test_bal_model, '\n'));
        text[test_random(&seed) % (uint64_t)length] = alphabet[test_random(&seed) % sizeof alphabet];
        corrie_model *model;
        if (corrie_model_create(*state, text, NULL, &model) != CORRIE_OK)
            assert_memory_equal(corrie_context_message(*state), "model:", strlen("model:"));
        corrie_model_destroy(model);
    }
}

static corrie_status create_model(corrie_context *context) {
    static char text[4096];
    int length = corrie_format(text, sizeof text,
                               "%sfunction f(a: point, i) { b = [a, a] @ a; return sin(i * b) }\n"
                               "residual long(p: point) { return sum(f(p, i) for i in 0:150) }\n"
                               "constant mount: se3\nvariable body: se3\n"
                               "residual posed(a: body) { return sum(log(a @ se3_exp(i * log(mount))) for i in 0:8) }\n"
                               "residual wordy(p: point) { return p",
                               test_bal_model);
    for (int k = 0; k < 600; k++) /* enough for the tree to need several blocks */
        length += corrie_format(text + length, sizeof text - (size_t)length, "+p");
    corrie_format(text + length, sizeof text - (size_t)length, "}");
    corrie_model *model;
    const corrie_status status = corrie_model_create(context, text, NULL, &model);
    corrie_model_destroy(model);
    return status;
}

static void each_allocation_may_fail(void **state) {
    test_fail_each_allocation(*state, create_model);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(each_mistake_is_named_at_its_place),
    cmocka_unit_test(the_caret_stands_under_the_mistake),
    cmocka_unit_test(each_limit_is_enforced),
    cmocka_unit_test(large_models_within_the_limits_are_accepted),
    cmocka_unit_test(damaged_text_never_crashes),
    cmocka_unit_test(each_allocation_may_fail),
};

const test_suite suite_model_errors = {TEST_SUITE(tests), .host_only = true};
