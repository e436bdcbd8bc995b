// The outline of an interpreter or a libc: enough for `inspect` to reach its evaluator.
struct state { long padding; struct state *next, *self; int key, busy; };
__thread struct state *current;
struct state _PyRuntime, *vm;
extern void *pthread_getspecific(int);

#if defined cpython
const unsigned long Py_Version = 0x030c00f0;
const char *Py_GetVersion(void) { return "3.12.0"; }
void *PyGILState_GetThisThreadState(void) { return pthread_getspecific(_PyRuntime.key); }
void *PyThreadState_Get(void) { return current; }
void *PyThreadState_GetInterpreter(struct state *state) { return state->next; }
void PyGC_Collect(void) { current->next->busy = 1; }
void _PyEval_EvalFrameDefault(void) { while (pthread_getspecific(0)) {} }
#elif defined ruby
const char ruby_version[] = "3.3.0";
void *rb_thread_current(void) { return current->next->self; }
void *rb_thread_main(void) { return current->next->next->self->self; }
long rb_gc_count(void) { return vm->next->padding; }
int rb_during_gc(void) { return vm->next->busy >> 5 & 1; }
#else
void *__tls_get_addr(long *index) { return (*(char ***)__builtin_thread_pointer())[index[0]] + index[1]; }
#endif
