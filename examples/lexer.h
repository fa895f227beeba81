#ifndef EXAMPLES_LEXER_H
#define EXAMPLES_LEXER_H

#include <stdbool.h>
#include <stdint.h>

struct token {
	char text[64]; /* empty at the end of the file */
	uint32_t line;
};

struct lexer {
	const char *file;
	const char *rest;
	uint32_t line;
	struct token next;
};

struct lexer lexer_start(const char *file, const char *text);
struct token lexer_take(struct lexer *lexer);
struct token lexer_take_name(struct lexer *lexer);
/* Takes the next token if it is this one. */
bool lexer_accept(struct lexer *lexer, const char *text);
void lexer_expect(struct lexer *lexer, const char *text);
/* Exits with "FILE:LINE: problem 'token'". */
__attribute__((noreturn)) void lexer_reject(const struct lexer *lexer, const char *problem,
					    struct token token);

#endif
