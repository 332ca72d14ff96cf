/* functions.h: the functions of the rule language. */
#ifndef RULES_FUNCTIONS_H
#define RULES_FUNCTIONS_H

#include "base/suggestion.h"
#include "rules/expr.h"
#include "schema/plan.h"

enum { FUNCTION_MAX_ARGS = 3 };

struct call {
    struct value args[FUNCTION_MAX_ARGS]; /* Each of a type that the function accepts. */
    struct scratch *scratch;
    const struct event *event; /* Never NULL for a function that needs one. */
};

struct function {
    const char *name;
    struct value (*run)(const struct call *call);
    size_t arg_count;
    unsigned accepts[FUNCTION_MAX_ARGS]; /* Sets of TYPE_BIT. */
    enum type result;
    enum function_form {
        FUNCTION_PLAIN,
        FUNCTION_TAKES_LIST, /* For its second argument; it is then true if it is for any item. */
        FUNCTION_NEEDS_EVENT,
    } form;
};

/* NULL if there is none; all names have then been offered to `nearest`. */
const struct function *function_find(const char *name, struct suggestion *nearest);

#endif
