/* Trees to typed expressions, with Spark's implicit casts, and constants worked out once. */
#include "core/text.h"
#include "mapping/expr/expr.h"

enum {
    MOST_STEPS = 1000000,
    ARGUMENTS_ON_STACK = 8
};

typedef struct owned {
    void *thing;
    GDestroyNotify destroy;
} owned;

static const dv_function *const tables[] = {
    dv_logic_functions,     dv_number_functions, dv_text_functions,
    dv_regex_functions,     dv_array_functions,  dv_time_functions,
    dv_time_text_functions, dv_byte_functions,   dv_json_functions,
};

void dv_compiler_init(dv_compiler *compiler, dv_casting casting)
{
    *compiler = (dv_compiler){.lock = PTHREAD_MUTEX_INITIALIZER,
                              .run.cast = casting,
                              .owned = g_array_new(false, false, sizeof(owned)),
                              .user_functions = g_ptr_array_new()};
    compiler->run.cast.arena = &compiler->arena;
}

void dv_compiler_own(dv_compiler *compiler, void *thing, GDestroyNotify destroy)
{
    g_array_append_vals(compiler->owned, &(owned){thing, destroy}, 1);
}

void dv_compiler_clear(dv_compiler *compiler)
{
    dv_run_clear(&compiler->run);
    for (size_t i = 0; i < compiler->owned->len; i++) {
        const owned *next = &g_array_index(compiler->owned, owned, i);
        next->destroy(next->thing);
    }
    g_array_unref(compiler->owned);
    g_ptr_array_unref(compiler->user_functions);
    dv_arena_clear(&compiler->arena);
}

dv_expr *dv_new_expr(dv_compiler *compiler, dv_expr made)
{
    dv_expr *kept = dv_arena_new(&compiler->arena, dv_expr, 1);
    *kept = made;
    kept->steps = 1;
    kept->args = dv_arena_new(&compiler->arena, dv_expr *, made.count);
    for (size_t i = 0; i < made.count; i++) {
        kept->args[i] = made.args[i];
        kept->varies |= made.args[i]->varies;
        kept->steps += made.args[i]->steps;
    }
    return kept;
}

dv_expr *dv_constant(dv_compiler *compiler, dv_spark_type type, dv_cell value)
{
    return dv_new_expr(compiler, (dv_expr){.type = type, .value = value, .is_constant = true});
}

const dv_cell *dv_constant_argument(const dv_expr *call, size_t index)
{
    const dv_expr *argument = index < call->count ? call->args[index] : NULL;
    return argument && argument->is_constant && argument->value.tag != DV_NULL ? &argument->value
                                                                               : NULL;
}

/* One that fails stays as it is, since it may be in a branch that no row takes. */
static dv_expr *fold(dv_compiler *compiler, dv_expr *expr)
{
    if (expr && !expr->varies && !expr->is_constant)
        expr->is_constant = expr->evaluate(expr, &compiler->run, &expr->value);
    return expr;
}

static bool evaluate_cast(const dv_expr *self, dv_run *run, dv_cell *out)
{
    const dv_expr *operand = self->args[0];
    return dv_evaluate(operand, run, out) &&
           (out->tag == DV_NULL || dv_spark_cast(&run->cast, operand->type, self->type, out) ||
            (self->flags & DV_TRIES && dv_give_null(out)));
}

static dv_expr *new_cast(dv_compiler *compiler, dv_expr *operand, dv_spark_type type,
                         unsigned flags)
{
    return fold(compiler,
                dv_new_expr(compiler, (dv_expr){evaluate_cast, .type = type, .flags = flags,
                                                .args = &operand, .count = 1}));
}

dv_expr *dv_cast_expr(dv_compiler *compiler, dv_expr *operand, dv_spark_type type)
{
    return dv_spark_same(operand->type, type) ? operand : new_cast(compiler, operand, type, 0);
}

dv_expr *dv_coerce(dv_compiler *compiler, dv_expr *operand, char letter)
{
    static const char letters[] = "sxbildnBDta";
    static const dv_spark_kind kinds[] = {DV_SPARK_STRING,    DV_SPARK_STRING,  DV_SPARK_BINARY,
                                          DV_SPARK_INT,       DV_SPARK_BIGINT,  DV_SPARK_DOUBLE,
                                          DV_SPARK_DOUBLE,    DV_SPARK_BOOLEAN, DV_SPARK_DATE,
                                          DV_SPARK_TIMESTAMP, DV_SPARK_ARRAY};
    dv_spark_type from = operand->type;
    if (letter == '?' || (letter == 'x' && from.kind == DV_SPARK_BINARY) ||
        (letter == 'n' && dv_spark_is_number(from)))
        return operand;
    dv_spark_type to = {.kind = kinds[strchr(letters, letter) - letters]};
    bool is_open =
        from.kind == DV_SPARK_STRING || from.kind == DV_SPARK_ANY || to.kind == DV_SPARK_STRING;
    bool allowed = from.kind == to.kind || from.kind == DV_SPARK_VOID ||
                   (is_open && from.kind != DV_SPARK_ARRAY && to.kind != DV_SPARK_ARRAY) ||
                   (dv_spark_is_number(from) && dv_spark_is_number(to)) ||
                   (dv_spark_is_time(from) && dv_spark_is_time(to));
    return allowed ? dv_cast_expr(compiler, operand, to) : NULL;
}

dv_expr *dv_refuse_types(dv_compiler *compiler, const dv_expr *call, dv_error *err)
{
    g_autoptr(GString) types = g_string_new("");
    for (size_t i = 0; i < call->count; i++)
        g_string_append_printf(types, "%s%s", i > 0 ? ", " : "",
                               dv_spark_type_name(call->args[i]->type, &compiler->arena));
    dv_fail(err, "%s does not take (%s); CAST gives a value another type", call->function->name,
            types->str);
    return NULL;
}

static bool is_among(const dv_expr *call, size_t index, size_t first, size_t step)
{
    return index + 1 == call->count || (index >= first && (index - first) % step == 0);
}

bool dv_unify(dv_compiler *compiler, dv_expr *call, size_t first, size_t step, dv_error *err)
{
    /* A value of any type cannot show that it has no zone, so beside one that has none it yields.
     */
    bool has_local = false;
    for (size_t i = 0; i < call->count; i++)
        has_local |=
            is_among(call, i, first, step) && call->args[i]->type.kind == DV_SPARK_TIMESTAMP_NTZ;
    dv_spark_type common = DV_SPARK(VOID);
    for (size_t i = 0; i < call->count; i++)
        if (is_among(call, i, first, step) &&
            !(has_local && call->args[i]->type.kind == DV_SPARK_ANY) &&
            !dv_spark_common_type(common, call->args[i]->type, &common))
            return dv_refuse_types(compiler, call, err);
    for (size_t i = 0; i < call->count; i++)
        if (is_among(call, i, first, step))
            call->args[i] = dv_cast_expr(compiler, call->args[i], common);
    return true;
}

void dv_narrow_literals(dv_compiler *compiler, dv_expr *call)
{
    for (size_t i = 0; i < 2; i++) {
        dv_expr *operand = call->args[i];
        if (!operand->is_literal || !dv_spark_is_integer(operand->type) ||
            operand->type.kind == DV_SPARK_TINYINT ||
            call->args[1 - i]->type.kind != DV_SPARK_DECIMAL)
            continue;
        int digits = 1;
        while (dv_magnitude(operand->value.integer) >= dv_powers_of_ten[digits])
            digits++;
        call->args[i] = dv_cast_expr(compiler, operand, dv_spark_decimal(digits, 0));
    }
}

static bool evaluate_call(const dv_expr *self, dv_run *run, dv_cell *out)
{
    dv_cell few[ARGUMENTS_ON_STACK];
    dv_cell *args = self->count <= ARGUMENTS_ON_STACK
                        ? few
                        : dv_arena_alloc(run->cast.arena, self->count * sizeof(dv_cell));
    for (size_t turn = 0; turn < self->count; turn++) {
        size_t i = self->flags & DV_LAST_FIRST ? self->count - 1 - turn : turn;
        if (!dv_evaluate(self->args[i], run, &args[i]))
            return false;
        if (args[i].tag == DV_NULL && !(self->flags & DV_TAKES_NULLS))
            return dv_give_null(out);
    }
    return self->apply(self, run, args, out) || (self->flags & DV_TRIES && dv_give_null(out));
}

/* Most calls are of these two kinds: one or two arguments, from the left, none of them null. */
static bool evaluate_one(const dv_expr *self, dv_run *run, dv_cell *out)
{
    dv_cell argument;
    return dv_evaluate(self->args[0], run, &argument) &&
           (argument.tag == DV_NULL ? dv_give_null(out) : self->apply(self, run, &argument, out));
}

static bool evaluate_two(const dv_expr *self, dv_run *run, dv_cell *out)
{
    dv_cell args[2];
    if (!dv_evaluate(self->args[0], run, &args[0]))
        return false;
    if (args[0].tag == DV_NULL)
        return dv_give_null(out);
    return dv_evaluate(self->args[1], run, &args[1]) &&
           (args[1].tag == DV_NULL ? dv_give_null(out) : self->apply(self, run, args, out));
}

static void choose_evaluation(dv_expr *call)
{
    if (call->evaluate == evaluate_call && (call->count == 1 || call->count == 2) &&
        !(call->flags & (DV_TAKES_NULLS | DV_TRIES | DV_LAST_FIRST)))
        call->evaluate = call->count == 1 ? evaluate_one : evaluate_two;
}

static bool check_count(const dv_function *function, size_t count, dv_error *err)
{
    const char *takes = function->takes;
    size_t least = strcspn(takes, "|*"), most = strlen(takes) - (takes[least] == '|');
    bool repeats = strchr(takes, '*');
    if (count >= least && (repeats || count <= most))
        return true;
    if (repeats || least == most)
        return dv_fail(err, "%s takes %s%zu argument%s", function->name, repeats ? "at least " : "",
                       least, least == 1 ? "" : "s");
    return dv_fail(err, "%s takes %zu to %zu arguments", function->name, least, most);
}

dv_expr *dv_compile_function(dv_compiler *compiler, const dv_function *function,
                             dv_expr *const *args, size_t count, dv_error *err)
{
    if (!check_count(function, count, err))
        return NULL;
    dv_expr *call =
        dv_new_expr(compiler, (dv_expr){function->evaluate ? function->evaluate : evaluate_call,
                                        function->apply,
                                        function,
                                        {.kind = function->gives},
                                        function->code,
                                        function->flags,
                                        (dv_expr **)args,
                                        .count = count});
    for (size_t i = 0; function->flags & DV_BY_TYPE && i < count; i++)
        if (args[i]->type.kind == DV_SPARK_ANY)
            return dv_compile_late(compiler, call, err);
    const char *letter = function->takes;
    for (size_t i = 0; i < count; i++) {
        letter += *letter == '|';
        dv_expr *cast = dv_coerce(compiler, args[i], *letter);
        if (!cast)
            return dv_refuse_types(compiler, call, err);
        call->args[i] = cast;
        letter += letter[1] != '*';
    }
    if (function->gives == DV_SPARK_VOID && count > 0)
        call->type = call->args[0]->type;
    dv_expr *made = function->prepare ? function->prepare(compiler, call, err) : call;
    choose_evaluation(call);
    return fold(compiler, made);
}

static const dv_function *find_function(const dv_compiler *compiler, const char *name,
                                        GPtrArray *others)
{
    for (size_t i = 0; i < compiler->user_functions->len; i++) {
        const dv_function *own = compiler->user_functions->pdata[i];
        if (strcmp(own->name, name) == 0)
            return own;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const dv_function *function = tables[i]; function->name; function++) {
            if (strcmp(function->name, name) == 0)
                return function;
            if (others)
                g_ptr_array_add(others, (char *)function->name);
        }
    return NULL;
}

const dv_function *dv_find_function(const dv_compiler *compiler, const char *name)
{
    return find_function(compiler, name, NULL);
}

/* Such as int(x), which is a cast. */
static bool names_type(const char *name, size_t count, dv_spark_type *type)
{
    const char *const *names =
        DV_CHOICES("boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "decimal",
                   "string", "binary", "date", "timestamp");
    return count == 1 && g_strv_contains(names, name) &&
           dv_spark_type_parse(dv_slice_of(name), type, &(dv_error){0});
}

dv_expr *dv_compile_cast(dv_compiler *compiler, dv_expr *operand, dv_spark_type type,
                         unsigned flags, dv_error *err)
{
    if (dv_spark_can_cast(operand->type, type))
        return new_cast(compiler, operand, type, flags);
    dv_fail(err, "%s cannot be cast to %s", dv_spark_type_name(operand->type, &compiler->arena),
            dv_spark_type_name(type, &compiler->arena));
    return NULL;
}

dv_expr *dv_compile_call(dv_compiler *compiler, const char *name, dv_expr *const *args,
                         size_t count, dv_error *err)
{
    const dv_function *function = dv_find_function(compiler, name);
    dv_spark_type type;
    if (function)
        return dv_compile_function(compiler, function, args, count, err);
    if (names_type(name, count, &type))
        return dv_compile_cast(compiler, args[0], type, 0, err);
    if (compiler->lacks_functions)
        return dv_new_expr(compiler, (dv_expr){.type = DV_SPARK(ANY), .varies = true});
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    find_function(compiler, name, names);
    const char *nearest = dv_nearest(name, (const char *const *)names->pdata, names->len);
    if (nearest)
        dv_fail(err, "there is no function %s; did you mean %s?", name, nearest);
    else
        dv_fail(err, "there is no function %s; schema.functions adds your own", name);
    return NULL;
}

static bool check_steps(size_t steps, dv_error *err)
{
    return steps <= MOST_STEPS ||
           dv_fail(err, "the expression has more than the limit of %d steps", MOST_STEPS);
}

/* BETWEEN, CASE, IN and nullif repeat an operand, so their work can double with each nesting. */
static dv_expr *compile(dv_compiler *compiler, const dv_phrase *phrase, dv_error *err)
{
    if (!check_steps(++compiler->steps, err))
        return NULL;
    if (phrase->kind == DV_PHRASE_FIELD)
        return dv_field_expr(compiler, phrase->input);
    if (phrase->kind == DV_PHRASE_LITERAL) {
        dv_expr *literal = dv_constant(compiler, phrase->type, phrase->value);
        literal->is_literal = true;
        return literal;
    }
    dv_expr **args = dv_arena_new(&compiler->arena, dv_expr *, phrase->count + 1);
    for (size_t i = 0; i < phrase->count; i++)
        if (!(args[i] = compile(compiler, phrase->parts[i], err)))
            return NULL;
    dv_expr *made = phrase->kind == DV_PHRASE_CALL
                        ? dv_compile_call(compiler, phrase->name, args, phrase->count, err)
                        : dv_compile_cast(compiler, args[0], phrase->type,
                                          phrase->kind == DV_PHRASE_TRY_CAST ? DV_TRIES : 0, err);
    return made && check_steps(made->steps, err) ? made : NULL;
}

dv_expr *dv_compile(dv_compiler *compiler, const dv_phrase *phrase, dv_error *err)
{
    compiler->steps = 0;
    dv_expr *expr = compile(compiler, phrase, err);
    if (!expr || fold(compiler, expr)->varies || expr->is_constant)
        return expr;
    dv_fail(err, "%s", compiler->run.cast.problem);
    return NULL;
}
