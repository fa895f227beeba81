/* V8 gives Deno's TypeScript the lines of the JavaScript that Deno has made of it. Deno keeps that
 * script in its cache, with an inline source map. This part of set-up copies both to the side file.
 */
#ifndef RUNTIMES_DENO_EMITTED_SCRIPTS_H
#define RUNTIMES_DENO_EMITTED_SCRIPTS_H

/* Call it after setup_divert_files(). `deno` is an address in Deno's binary. */
void deno_copy_source_maps(const void *deno);

#endif
