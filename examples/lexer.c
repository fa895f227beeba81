#include "examples/lexer.h"
#include "examples/support.h"

#include <ctype.h>
#include <string.h>

void lexer_reject(const struct lexer *lexer, const char *problem, struct token token)
{
	die("%s:%u: %s '%s'", lexer->file, token.line, problem,
	    *token.text ? token.text : "end of file");
}

static void skip_blanks_and_comments(struct lexer *lexer)
{
	while (isspace((unsigned char)*lexer->rest) || *lexer->rest == '#') {
		if (*lexer->rest == '#')
			lexer->rest += strcspn(lexer->rest, "\n");
		else if (*lexer->rest++ == '\n')
			lexer->line++;
	}
}

struct token lexer_take(struct lexer *lexer)
{
	struct token taken = lexer->next;
	size_t length = 0;

	skip_blanks_and_comments(lexer);
	const char *text = lexer->rest;
	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	if (!length && *text)
		length = strchr("=!", *text) && text[1] == '=' ? 2 : 1;
	if (length >= sizeof(lexer->next.text))
		die("%s:%u: a word is too long", lexer->file, lexer->line);
	lexer->next = (struct token){.line = lexer->line};
	memcpy(lexer->next.text, text, length);
	lexer->rest += length;
	return taken;
}

struct lexer lexer_start(const char *file, const char *text)
{
	struct lexer lexer = {.file = file, .rest = text, .line = 1};

	lexer_take(&lexer);
	return lexer;
}

struct token lexer_take_name(struct lexer *lexer)
{
	if (!isalpha((unsigned char)*lexer->next.text) && *lexer->next.text != '_')
		lexer_reject(lexer, "expected a name before", lexer->next);
	return lexer_take(lexer);
}

bool lexer_accept(struct lexer *lexer, const char *text)
{
	if (strcmp(lexer->next.text, text) != 0)
		return false;
	lexer_take(lexer);
	return true;
}

void lexer_expect(struct lexer *lexer, const char *text)
{
	if (!lexer_accept(lexer, text))
		lexer_reject(lexer, "unexpected", lexer->next);
}
