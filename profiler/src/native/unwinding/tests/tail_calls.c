/* An interpreter with the shape of CPython's tail-calling one. Its function `a` calls `b`, which
 * calls C, which enters the loop again for `c`. That calls C once more, and waits to be looked at.
 *
 * With TABLE_AS_ARGUMENT the dispatch table is passed along, as in 3.15. Without, only the handlers
 * mention it, as in 3.14. The optimiser turns each `return` of a handler into a jump. */

#include <stdio.h>

#define APART __attribute__((noinline, noipa))

enum { RETURN, CALL_INLINED, CALL_C, WAIT };

struct frame {
    const unsigned char *next;
    struct frame *previous;
};

#ifdef TABLE_AS_ARGUMENT
#define PARAMETERS struct frame *frame, const void *table
#define ARGUMENTS frame, table
#define TABLE ((handler *const *)table)
#else
#define PARAMETERS struct frame *frame
#define ARGUMENTS frame
#define TABLE instruction_table
#endif

typedef long handler(PARAMETERS);
static handler *const instruction_table[256];
#define DISPATCH() return TABLE[*frame->next++](ARGUMENTS)

static const unsigned char a[] = {CALL_INLINED, RETURN}, b[] = {CALL_C, RETURN}, c[] = {WAIT, RETURN};
static volatile long calls;

long _PyEval_EvalFrameDefault(const unsigned char *code);

/* Tells where its caller is. */
static APART void report_and_wait(void) {
    printf("%lu %lu\n", (unsigned long)__builtin_return_address(0), (unsigned long)__builtin_dwarf_cfa());
    fflush(stdout);
    calls += getchar();
}

static APART void inner_c(void) {
    report_and_wait();
    calls++;
}

static APART void outer_c(void) { calls += _PyEval_EvalFrameDefault(c); }

static APART long _TAIL_CALL_error(PARAMETERS) { return frame->next[-1]; }

static APART long _TAIL_CALL_start_frame(PARAMETERS) { DISPATCH(); }

static APART long _TAIL_CALL_UNKNOWN_OPCODE(PARAMETERS) {
    calls++;
    return _TAIL_CALL_error(ARGUMENTS);
}

static APART long _TAIL_CALL_RETURN(PARAMETERS) {
    if (!(frame = frame->previous))
        return 0;
    DISPATCH();
}

static APART long _TAIL_CALL_CALL_INLINED(PARAMETERS) {
    static struct frame callee;
    callee = (struct frame){b, frame};
    frame = &callee;
    return _TAIL_CALL_start_frame(ARGUMENTS);
}

static APART long _TAIL_CALL_CALL_C(PARAMETERS) {
    outer_c();
    DISPATCH();
}

static APART long _TAIL_CALL_WAIT(PARAMETERS) {
    inner_c();
    DISPATCH();
}

static handler *const instruction_table[256] = {
    _TAIL_CALL_RETURN, _TAIL_CALL_CALL_INLINED, _TAIL_CALL_CALL_C, _TAIL_CALL_WAIT,
    [WAIT + 1 ... 255] = _TAIL_CALL_UNKNOWN_OPCODE,
};

/* The entry frame lies on this function's stack, so the first handler is called and not jumped to. */
APART long _PyEval_EvalFrameDefault(const unsigned char *code) {
    struct frame entry = {code, NULL}, *frame = &entry;
#ifdef TABLE_AS_ARGUMENT
    const void *table = instruction_table;
#endif
    return _TAIL_CALL_start_frame(ARGUMENTS);
}

int main(void) { return _PyEval_EvalFrameDefault(a) != 0; }
