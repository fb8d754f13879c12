#include "model/lexer.h"

#include <math.h>

#include "core/text.h"

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Decodes one UTF-8 character and returns its length, or 0 if the bytes are not UTF-8. */
static int decode(const char *text, uint32_t *code) {
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 0;
    const int length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    *code &= 0x7fU >> length;
    for (int k = 1; k < length; k++) {
        if ((bytes[k] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[k] & 0x3fU);
    }
    return length;
}

/* Besides ASCII's, the blanks that come with pasted text. */
static bool is_space(uint32_t code) {
    return code == ' ' || code == '\t' || code == '\f' || code == '\v' || code == 0xa0 ||
           (code >= 0x2000 && code <= 0x200b) || code == 0x202f || code == 0x3000 || code == 0xfeff;
}

/* Outside ASCII, everything but the blocks of punctuation and mathematical signs counts as a letter. */
static bool is_letter(uint32_t code) {
    if (code < 0xc0)
        return ((code | 0x20) >= 'a' && (code | 0x20) <= 'z') || code == '_' || code == 0xb5;
    return code != 0xd7 && code != 0xf7 && !(code >= 0x2000 && code <= 0x303f) && !(code >= 0xfe00 && code <= 0xff65);
}

static const char *skip_blanks(const char *c) {
    for (;;) {
        uint32_t code;
        const int length = decode(c, &code);
        if (length == 0 || !is_space(code))
            return *c == '#' ? c + strcspn(c, "\r\n") : c;
        c += length;
    }
}

static const char *skip_word(const char *c) {
    for (;;) {
        uint32_t code;
        const int length = decode(c, &code);
        if (length == 0 || !(is_letter(code) || is_digit(*c)))
            return c;
        c += length;
    }
}

static const char *skip_digits(const char *c) {
    while (is_digit(*c))
        c++;
    return c;
}

static corrie_status read_number(corrie_source *source, corrie_token *token) {
    const char *c = skip_digits(token->at);
    if (*c == '.')
        c = skip_digits(c + 1);
    if (*c == 'e' || *c == 'E') {
        const char *digits = c + 1 + (c[1] == '+' || c[1] == '-');
        if (is_digit(*digits))
            c = skip_digits(digits);
    }
    if (*c == '.' || skip_word(c) != c)
        return SYNTAX_ERROR(source, c, "a number cannot go on like this; a product needs a '*'");
    token->kind = TOKEN_NUMBER;
    token->end = c;
    token->number = corrie_strtod(token->at, NULL);
    return isfinite(token->number) ? CORRIE_OK : SYNTAX_ERROR(source, token->at, "this number is too large");
}

static corrie_status read_name(corrie_source *source, corrie_token *token) {
    const bool quoted = *token->at == '`';
    const char *first = token->at + quoted;
    const char *end = quoted ? first + strcspn(first, "`\r\n") : skip_word(first);
    if (quoted && *end != '`')
        return SYNTAX_ERROR(source, token->at, "this back quote is not closed on its line");
    if (end == first)
        return SYNTAX_ERROR(source, token->at, "a name cannot be empty");
    if (end - first > CORRIE_MAX_NAME)
        return LIMIT_ERROR(source, token->at, "a name may have at most %d bytes", CORRIE_MAX_NAME);
    token->kind = TOKEN_NAME;
    token->end = end + quoted;
    token->name = (corrie_name){.text = first, .length = (int)(end - first), .at = token->at};
    for (const char *c = first; c < end; c++)
        token->name.hash = (token->name.hash ^ (unsigned char)*c) * 16777619U;
    return CORRIE_OK;
}

static corrie_status read_sign(corrie_source *source, corrie_token *token) {
    static const struct {
        const char *text;
        int kind;
    } long_signs[] = {{"**", '^'},         {"<=", TOKEN_LESS_EQUAL}, {">=", TOKEN_GREATER_EQUAL},
                      {"==", TOKEN_EQUAL}, {"!=", TOKEN_NOT_EQUAL},  {"\r\n", '\n'},
                      {"\r", '\n'},        {"\xe2\x88\x92", '-'} /* the typeset minus sign */};
    const char *at = token->at;
    for (int k = 0; k < CORRIE_COUNT_OF(long_signs); k++) {
        const size_t length = strlen(long_signs[k].text);
        if (strncmp(at, long_signs[k].text, length) == 0) {
            token->kind = long_signs[k].kind;
            token->end = at + length;
            return CORRIE_OK;
        }
    }
    if (strchr("+-*/^@~<>=()[]{},:;\n", *at)) {
        token->kind = (unsigned char)*at;
        token->end = at + 1;
        return CORRIE_OK;
    }
    uint32_t code;
    if (decode(at, &code) == 0)
        return SYNTAX_ERROR(source, at, "the text is not UTF-8 here; save it in that encoding");
    if (*at == '&' || *at == '|' || *at == '!')
        return SYNTAX_ERROR(source, at, "unexpected '%c'; tests are combined with 'and', 'or' and 'not'", *at);
    if (code > ' ' && code < 0x7f)
        return SYNTAX_ERROR(source, at, "unexpected character '%c'", *at);
    return SYNTAX_ERROR(source, at, "unexpected character U+%04X", (unsigned)code);
}

corrie_token corrie_read_token(corrie_source *source, const char *from) {
    const char *at = skip_blanks(from);
    const corrie_token end = {.kind = TOKEN_END, .at = at, .end = at};
    if (*at == '\0' || source->status != CORRIE_OK)
        return end;
    corrie_token token = end;
    corrie_status status;
    if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
        status = read_number(source, &token);
    else if (*at == '`' || skip_word(at) != at)
        status = read_name(source, &token);
    else
        status = read_sign(source, &token);
    return status == CORRIE_OK ? token : end;
}
