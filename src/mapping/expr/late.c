/* Calls on values that have no type until a row brings them, such as a JSON document's. */
#include <stdatomic.h>

#include "mapping/expr/expr.h"

enum {
    MOST_ARGUMENTS = 3
};

typedef struct variant {
    dv_spark_type types[MOST_ARGUMENTS];
    const dv_expr *call;
    const char *problem; /* Where there is no call. */
    const struct variant *next;
} variant;

typedef struct late_call {
    dv_compiler *compiler;
    _Atomic(const variant *) variants;
} late_call;

static bool read_settled(const dv_expr *self, dv_run *run, dv_cell *out)
{
    return dv_give(out, run->settled[self->code]);
}

static const variant *find_variant(late_call *late, const dv_spark_type *types)
{
    const variant *known = late->variants;
    while (known && memcmp(known->types, types, sizeof known->types) != 0)
        known = known->next;
    return known;
}

static const variant *add_variant(const dv_expr *self, late_call *late, const dv_spark_type *types)
{
    dv_compiler *compiler = late->compiler;
    dv_expr *args[MOST_ARGUMENTS];
    for (size_t i = 0; i < self->count; i++)
        args[i] = self->args[i]->type.kind != DV_SPARK_ANY
                      ? self->args[i]
                      : dv_new_expr(compiler, (dv_expr){read_settled, .type = types[i],
                                                        .code = (int)i, .varies = true});
    variant *made = dv_arena_new(&compiler->arena, variant, 1);
    dv_error err;
    memcpy(made->types, types, sizeof made->types);
    dv_expr *call = dv_compile_function(compiler, self->function, args, self->count, &err);
    bool is_local = call && self->type.kind == DV_SPARK_TIMESTAMP_NTZ;
    if (!(made->call = is_local ? dv_compile_cast(compiler, call, self->type, 0, &err) : call))
        made->problem = dv_arena_copy(&compiler->arena, dv_slice_of(err.text));
    made->next = late->variants;
    late->variants = made;
    return made;
}

static bool evaluate_late(const dv_expr *self, dv_run *run, dv_cell *out)
{
    dv_cell values[MOST_ARGUMENTS];
    dv_spark_type types[MOST_ARGUMENTS] = {0};
    for (size_t i = 0; i < self->count; i++) {
        if (self->args[i]->type.kind != DV_SPARK_ANY)
            continue;
        if (!dv_evaluate(self->args[i], run, &values[i]) ||
            !dv_spark_settle(&run->cast, &values[i], &types[i]))
            return false;
        if (values[i].tag == DV_NULL && !(self->flags & DV_TAKES_NULLS))
            return dv_give_null(out);
    }
    late_call *late = (late_call *)self->data;
    const variant *chosen = find_variant(late, types);
    if (!chosen) {
        pthread_mutex_lock(&late->compiler->lock);
        chosen = find_variant(late, types);
        chosen = chosen ? chosen : add_variant(self, late, types);
        pthread_mutex_unlock(&late->compiler->lock);
    }
    if (!chosen->call)
        return dv_run_fail(run, chosen->problem);
    const dv_cell *outer = run->settled;
    run->settled = values;
    bool ok = dv_evaluate(chosen->call, run, out);
    run->settled = outer;
    return ok;
}

/* Of a result that follows its arguments. As in dv_unify, a timestamp with no zone stays one. */
static dv_spark_type open_type(const dv_expr *call)
{
    for (size_t i = 0; i < call->count; i++)
        if (call->args[i]->type.kind == DV_SPARK_TIMESTAMP_NTZ)
            return call->args[i]->type;
    return DV_SPARK(ANY);
}

dv_expr *dv_compile_late(dv_compiler *compiler, dv_expr *call, dv_error *err)
{
    /* Halves keep the combinations of types few. */
    if (call->count > MOST_ARGUMENTS) {
        size_t half = call->count / 2;
        dv_expr *halves[] = {dv_compile_function(compiler, call->function, call->args, half, err),
                             dv_compile_function(compiler, call->function, call->args + half,
                                                 call->count - half, err)};
        return halves[0] && halves[1]
                   ? dv_compile_function(compiler, call->function, halves, 2, err)
                   : NULL;
    }
    /* What is wrong whatever the types are is found now, since null goes with any of them. */
    dv_expr *nulls[MOST_ARGUMENTS];
    for (size_t i = 0; i < call->count; i++)
        nulls[i] = call->args[i]->type.kind == DV_SPARK_ANY
                       ? dv_constant(compiler, DV_SPARK(VOID), (dv_cell){.tag = DV_NULL})
                       : call->args[i];
    if (call->flags & DV_CHECKS_CONSTANTS &&
        !dv_compile_function(compiler, call->function, nulls, call->count, err))
        return NULL;
    late_call *late = dv_arena_new(&compiler->arena, late_call, 1);
    late->compiler = compiler;
    call->data = late;
    call->evaluate = evaluate_late;
    call->varies = true;
    if (call->function->gives == DV_SPARK_VOID)
        call->type = open_type(call);
    return call;
}
