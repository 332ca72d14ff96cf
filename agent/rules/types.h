/* types.h: works out the type of an expression for one source of fields. */
#ifndef RULES_TYPES_H
#define RULES_TYPES_H

#include "rules/program.h"

struct typing {
    const struct rule *rule;
    enum type fields[RULE_MAX_FIELDS];
    enum selector_kind source;
    bool is_loading;            /* Otherwise the rules are in use, and must not change. */
    const struct expr *missing; /* What made the last result TYPE_MISSING. */
    size_t steps;               /* Counts the terms that have been typed. */
    struct error *err;
};

bool type_of_expr(struct typing *typing, struct expr *expr, enum type *type);

/* The type that holds values of both, if there is one. Otherwise `*joined` is left alone. */
bool type_join(enum type a, enum type b, enum type *joined);

/* Whether a value of the type can be one of `bits`, a set of TYPE_BIT. */
bool type_fits(enum type type, unsigned bits);

const char *type_name(enum type type);

#endif
