/* Recursive descent; docs/models.md gives the grammar. Only `not` is reserved: `and`, `for` and the rest are known by
 * their place. After a failure every token is TOKEN_END, so the descent unwinds by itself and its tree is dropped. */
#include <math.h>

#include "model/syntax.h"

typedef struct parser {
    corrie_source *source;
    corrie_token token;
    int open_brackets; /* inside them, lines run on */
    int depth;
    corrie_expression stand_in; /* for nodes that could not be made */
} parser;

static void advance(parser *p) {
    do
        p->token = corrie_read_token(p->source, p->token.end);
    while (p->token.kind == '\n' && p->open_brackets > 0);
}

static bool failed(parser *p) {
    if (p->source->status != CORRIE_OK)
        p->token.kind = TOKEN_END;
    return p->source->status != CORRIE_OK;
}

static void unexpected(parser *p, const char *wanted) {
    const corrie_token *t = &p->token;
    if (t->kind == TOKEN_END || t->kind == '\n')
        (void)SYNTAX_ERROR(p->source, t->at, "expected %s before the end of the %s", wanted, t->kind ? "line" : "text");
    else
        (void)SYNTAX_ERROR(p->source, t->at, "expected %s, found '%.*s'", wanted,
                           (int)corrie_min(t->end - t->at, CORRIE_MAX_NAME + 2), t->at);
    p->token.kind = TOKEN_END;
}

static bool accept(parser *p, int kind) {
    if (p->token.kind != kind)
        return false;
    p->open_brackets += (kind == '(' || kind == '[') - (kind == ')' || kind == ']');
    advance(p);
    return true;
}

static void expect(parser *p, int kind, const char *wanted) {
    if (!accept(p, kind))
        unexpected(p, wanted);
}

static void skip_line_ends(parser *p) {
    while (p->token.kind == '\n')
        advance(p);
}

static void skip_separators(parser *p) {
    while (p->token.kind == '\n' || p->token.kind == ';')
        advance(p);
}

static bool at_word(const parser *p, const char *word) {
    return p->token.kind == TOKEN_NAME && *p->token.at != '`' && corrie_name_is(p->token.name, word);
}

static bool accept_word(parser *p, const char *word) {
    return at_word(p, word) && accept(p, TOKEN_NAME);
}

static int kind_of_next_token(const parser *p) {
    return corrie_read_token(p->source, p->token.end).kind;
}

static corrie_name expect_name(parser *p, const char *wanted) {
    const corrie_name name = p->token.name;
    expect(p, TOKEN_NAME, wanted);
    return name;
}

static corrie_expression *make(parser *p, corrie_expression_kind kind, const char *at, corrie_expression *parts) {
    corrie_expression *e = corrie_source_alloc(p->source, sizeof *e);
    if (failed(p) || !e)
        return &p->stand_in;
    *e = (corrie_expression){.kind = kind, .at = at, .parts = parts};
    return e;
}

static corrie_expression *append(corrie_expression *last, corrie_expression *next) {
    last->next = next;
    return next;
}

/* Goes a level deeper; the caller restores `depth`. */
static void descend(parser *p) {
    if (++p->depth <= CORRIE_MAX_NESTING)
        return;
    (void)LIMIT_ERROR(p->source, p->token.at, "an expression may be nested at most %d deep", CORRIE_MAX_NESTING);
    p->token.kind = TOKEN_END;
}

static corrie_expression *parse_expression(parser *p);

/* `for NAME in START:END`, after its element. */
static corrie_expression *parse_for(parser *p, corrie_expression *element) {
    corrie_expression *e = make(p, EXPRESSION_FOR, element->at, element);
    e->name = expect_name(p, "a name after 'for'");
    if (!accept_word(p, "in"))
        unexpected(p, "'in'");
    corrie_expression *start = append(element, parse_expression(p));
    expect(p, ':', "':' and the end of the range");
    append(start, parse_expression(p));
    return e;
}

/* Expressions between commas, or one `for`, and the closing bracket. */
static corrie_expression *parse_list(parser *p, int closer) {
    corrie_expression head = {0}, *last = &head;
    while (p->token.kind != closer) {
        last = append(last, parse_expression(p));
        if (last == head.next && accept_word(p, "for")) {
            head.next = parse_for(p, last);
            expect(p, closer, closer == ')' ? "')'" : "']'");
            return head.next;
        }
        if (!accept(p, ','))
            break;
    }
    expect(p, closer, closer == ')' ? "',' or ')'" : "',' or ']'");
    return head.next;
}

static corrie_expression *parse_primary(parser *p) {
    const corrie_token token = p->token;
    corrie_expression *e = &p->stand_in;
    if (accept(p, TOKEN_NUMBER)) {
        e = make(p, EXPRESSION_NUMBER, token.at, NULL);
        e->number = token.number;
    } else if (accept(p, TOKEN_NAME)) {
        const bool call = accept(p, '(');
        e = make(p, call ? EXPRESSION_CALL : EXPRESSION_NAME, token.at, call ? parse_list(p, ')') : NULL);
        e->name = token.name;
    } else if (accept(p, '(')) {
        e = parse_expression(p);
        expect(p, ')', "')'");
    } else if (accept(p, '[')) {
        e = make(p, EXPRESSION_LIST, token.at, parse_list(p, ']'));
    } else {
        unexpected(p, "a value");
    }
    return e;
}

static corrie_expression *parse_subscript(parser *p) {
    const char *at = p->token.at;
    corrie_expression *start = p->token.kind == ':' ? make(p, EXPRESSION_OMITTED, at, NULL) : parse_expression(p);
    if (!accept(p, ':'))
        return start;
    const bool open = p->token.kind == ']' || p->token.kind == ',';
    append(start, open ? make(p, EXPRESSION_OMITTED, p->token.at, NULL) : parse_expression(p));
    return make(p, EXPRESSION_SLICE, at, start);
}

static corrie_expression *parse_indexed(parser *p) {
    corrie_expression *e = parse_primary(p);
    while (accept(p, '[')) {
        descend(p);
        corrie_expression *last = append(e, parse_subscript(p));
        while (accept(p, ','))
            last = append(last, parse_subscript(p));
        expect(p, ']', "']'");
        e = make(p, EXPRESSION_INDEX, e->at, e);
    }
    return e;
}

/* Consumes an operator, after which the line may break, and joins the operand that follows to a chain. */
static corrie_expression *join(parser *p, corrie_expression *last, int joiner, corrie_expression *(*parse)(parser *)) {
    const char *at = p->token.at;
    advance(p);
    skip_line_ends(p);
    corrie_expression *operand = append(last, parse(p));
    operand->joiner = joiner;
    operand->joiner_at = at;
    return operand;
}

/* A power binds tighter than a sign on its left, and takes one on its right: -a^-b is -(a^(-b)). */
static corrie_expression *parse_signed(parser *p) {
    const int depth = p->depth;
    descend(p);
    const char *at = p->token.at;
    corrie_expression *e;
    if (accept(p, '-')) {
        e = make(p, EXPRESSION_NEGATE, at, parse_signed(p));
    } else if (accept(p, '+')) {
        e = parse_signed(p);
    } else {
        e = parse_indexed(p);
        if (p->token.kind == '^') {
            join(p, e, '^', parse_signed);
            e = make(p, EXPRESSION_CHAIN, at, e);
        }
    }
    p->depth = depth;
    return e;
}

typedef enum precedence {
    NOT_AN_OPERATOR,
    DISJUNCTION,
    CONJUNCTION,
    COMPARISON,
    SUM,
    PRODUCT
} precedence;

static int operator_here(const parser *p) {
    if (at_word(p, "and"))
        return TOKEN_AND;
    return at_word(p, "or") ? TOKEN_OR : p->token.kind;
}

static precedence precedence_of(int kind) {
    switch (kind) {
    case TOKEN_OR:
        return DISJUNCTION;
    case TOKEN_AND:
        return CONJUNCTION;
    case '<':
    case '>':
    case TOKEN_LESS_EQUAL:
    case TOKEN_GREATER_EQUAL:
    case TOKEN_EQUAL:
    case TOKEN_NOT_EQUAL:
        return COMPARISON;
    case '+':
    case '-':
        return SUM;
    case '*':
    case '/':
    case '@':
        return PRODUCT;
    default:
        return NOT_AN_OPERATOR;
    }
}

/* A run of operators of one precedence is a single node, so that a long sum makes no deep tree. */
static corrie_expression *parse_chain(parser *p, precedence level, corrie_expression *(*parse)(parser *)) {
    corrie_expression *first = parse(p), *last = first;
    while (precedence_of(operator_here(p)) == level) {
        if (level == COMPARISON && last != first)
            (void)SYNTAX_ERROR(p->source, p->token.at, "comparisons do not chain; write a < b and b < c");
        last = join(p, last, operator_here(p), parse);
    }
    return last == first ? first : make(p, EXPRESSION_CHAIN, first->at, first);
}

static corrie_expression *parse_product(parser *p) {
    return parse_chain(p, PRODUCT, parse_signed);
}

static corrie_expression *parse_sum(parser *p) {
    return parse_chain(p, SUM, parse_product);
}

static corrie_expression *parse_test(parser *p) {
    const char *at = p->token.at;
    if (!accept_word(p, "not"))
        return parse_chain(p, COMPARISON, parse_sum);
    descend(p);
    corrie_expression *e = make(p, EXPRESSION_NOT, at, parse_test(p));
    p->depth--;
    return e;
}

static corrie_expression *parse_conjunction(parser *p) {
    return parse_chain(p, CONJUNCTION, parse_test);
}

static corrie_expression *parse_expression(parser *p) {
    return parse_chain(p, DISJUNCTION, parse_conjunction);
}

static int parse_dimension(parser *p) {
    const corrie_token token = p->token;
    expect(p, TOKEN_NUMBER, "a size");
    if (token.number < 1 || token.number != floor(token.number))
        (void)SYNTAX_ERROR(p->source, token.at, "a size must be a whole number from 1 up");
    if (token.number > CORRIE_MAX_COMPONENTS)
        (void)LIMIT_ERROR(p->source, token.at, "a value may have at most %d components", CORRIE_MAX_COMPONENTS);
    return failed(p) ? 1 : (int)token.number;
}

static corrie_type_syntax parse_type(parser *p) {
    expect(p, ':', "':' and a type");
    corrie_type_syntax type = {expect_name(p, "a type"), {0, 1, 1}};
    if (!accept(p, '['))
        return type;
    type.shape = (corrie_shape){1, parse_dimension(p), 1};
    if (accept(p, ','))
        type.shape = (corrie_shape){2, type.shape.rows, parse_dimension(p)};
    expect(p, ']', "']'");
    return type;
}

static void parse_parameters(parser *p, corrie_declaration *d) {
    expect(p, '(', "'('");
    for (corrie_parameter **link = &d->parameters; p->token.kind != ')'; link = &(*link)->next) {
        const corrie_name name = expect_name(p, "an argument's name");
        for (const corrie_parameter *other = d->parameters; other && !failed(p); other = other->next) {
            if (corrie_names_equal(other->name, name))
                (void)SYNTAX_ERROR(p->source, name.at, "there is already an argument '%.*s'", NAME_ARGUMENTS(name));
        }
        if (++d->parameter_count > CORRIE_MAX_PARAMETERS)
            (void)LIMIT_ERROR(p->source, name.at, "there may be at most %d arguments", CORRIE_MAX_PARAMETERS);
        *link = corrie_source_alloc(p->source, sizeof **link);
        if (!*link)
            return;
        (*link)->name = name;
        if (d->kind == DECLARATION_RESIDUAL || p->token.kind == ':')
            (*link)->type = parse_type(p);
        if (!accept(p, ','))
            break;
    }
    expect(p, ')', "',' or ')'");
}

static void end_statement(parser *p) {
    if (p->token.kind != '\n' && p->token.kind != ';' && p->token.kind != '}')
        unexpected(p, p->token.kind == TOKEN_END ? "'}'" : "an operator or the end of the line");
    skip_separators(p);
}

static void parse_body(parser *p, corrie_declaration *d) {
    skip_line_ends(p);
    expect(p, '{', "'{'");
    skip_separators(p);
    for (corrie_assignment **link = &d->assignments; !at_word(p, "return") || kind_of_next_token(p) == '=';
         link = &(*link)->next) {
        *link = corrie_source_alloc(p->source, sizeof **link);
        if (!*link)
            return;
        (*link)->name = expect_name(p, "an assignment or 'return'");
        expect(p, '=', "'='");
        skip_line_ends(p);
        (*link)->value = parse_expression(p);
        end_statement(p);
    }
    advance(p);
    d->result = parse_expression(p);
    end_statement(p);
    expect(p, '}', "'}' after the 'return'");
}

static void parse_declaration(parser *p, corrie_declaration *d) {
    d->is_cost = at_word(p, "cost");
    if (accept_word(p, "variable"))
        d->kind = DECLARATION_VARIABLE;
    else if (accept_word(p, "constant"))
        d->kind = DECLARATION_CONSTANT;
    else if (accept_word(p, "residual") || accept_word(p, "cost"))
        d->kind = DECLARATION_RESIDUAL;
    else if (accept_word(p, "function"))
        d->kind = DECLARATION_FUNCTION;
    else
        unexpected(p, "'variable', 'constant', 'residual', 'cost' or 'function'");
    d->name = expect_name(p, "a name");
    if (d->kind == DECLARATION_VARIABLE || d->kind == DECLARATION_CONSTANT) {
        d->type = parse_type(p);
    } else {
        parse_parameters(p, d);
        parse_body(p, d);
    }
}

const corrie_declaration *corrie_find_declaration(const corrie_declaration *declarations, corrie_declaration_kind kind,
                                                  corrie_name name) {
    while (declarations && !(declarations->kind == kind && corrie_names_equal(declarations->name, name)))
        declarations = declarations->next;
    return declarations;
}

/* Tables and constants share one set of names, and functions another. */
static bool is_declared(const corrie_declaration *declarations, const corrie_declaration *d) {
    if (d->kind == DECLARATION_FUNCTION)
        return corrie_find_declaration(declarations, DECLARATION_FUNCTION, d->name);
    return corrie_find_declaration(declarations, DECLARATION_VARIABLE, d->name) ||
           corrie_find_declaration(declarations, DECLARATION_CONSTANT, d->name) ||
           corrie_find_declaration(declarations, DECLARATION_RESIDUAL, d->name);
}

corrie_status corrie_parse(corrie_source *source, corrie_declaration **declarations) {
    parser p = {.source = source, .token = {.end = source->text}};
    *declarations = NULL;
    advance(&p);
    skip_separators(&p);
    corrie_declaration **link = declarations;
    for (int count = 0; p.token.kind != TOKEN_END; count++) {
        if (count == CORRIE_MAX_DECLARATIONS)
            return LIMIT_ERROR(source, p.token.at, "a model may have at most %d declarations", count);
        corrie_declaration *d = corrie_source_alloc(source, sizeof *d);
        if (d)
            parse_declaration(&p, d);
        if (!d || failed(&p))
            break;
        if (is_declared(*declarations, d))
            return SYNTAX_ERROR(source, d->name.at, "'%.*s' is already declared", NAME_ARGUMENTS(d->name));
        *link = d;
        link = &d->next;
        skip_separators(&p);
    }
    return source->status;
}

corrie_status corrie_parse_cost(corrie_source *source, corrie_expression **cost) {
    parser p = {.source = source, .token = {.end = source->text}, .open_brackets = 1};
    advance(&p);
    corrie_expression *only = parse_expression(&p);
    if (p.token.kind != TOKEN_END)
        unexpected(&p, "an operator or the end of the formula");
    *cost = source->status == CORRIE_OK ? only : NULL;
    return source->status;
}

corrie_status corrie_parse_formula(corrie_source *source, corrie_expression **left, corrie_expression **right) {
    parser p = {.source = source, .token = {.end = source->text}, .open_brackets = 1};
    advance(&p);
    corrie_expression *first = parse_expression(&p);
    const char *at = p.token.at;
    expect(&p, '~', "an operator or the '~' of 'y ~ formula'");
    corrie_expression *second = parse_expression(&p);
    if (p.token.kind != TOKEN_END)
        unexpected(&p, "an operator or the end of the formula");
    CORRIE_TRY(source->status);
    second->joiner_at = at;
    *left = first;
    *right = second;
    return CORRIE_OK;
}
