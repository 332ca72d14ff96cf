/* compiler.h: the few compiler extensions and macros that all code shares. */
#ifndef BASE_COMPILER_H
#define BASE_COMPILER_H

#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* For a rare path, so that the common one beside it does not pay for its registers and stack. */
#define NOT_INLINED __attribute__((noinline))

/* For a function of the common path that has several callers, each of which simplifies it. */
#define ALWAYS_INLINED __attribute__((always_inline))

#if defined(__MINGW32__)
#define PRINTF_LIKE(text, first) __attribute__((format(__MINGW_PRINTF_FORMAT, text, first)))
#elif defined(__GNUC__)
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#else
#define PRINTF_LIKE(text, first)
#endif

#endif
