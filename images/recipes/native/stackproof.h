// Lets a C program with one thread keep its own record of its callers, and report it to the agent.
// A function that is to be in the record is TRACED, and starts with FRAME. So does main.

#include <stdio.h>
#include <stdlib.h>

#define TRACED static __attribute__((noinline, unused))
#define STACKPROOF_INLINE static inline __attribute__((always_inline))
// The clean-up also keeps the compiler from making a tail call, which would leave no frame.
#define FRAME __attribute__((cleanup(stackproof_leave), unused)) const int stackproof_outer = stackproof_enter(__func__)

static const char *volatile stackproof_names[256];
static volatile int stackproof_depth;
static volatile char stackproof_is_ready;
static FILE *volatile stackproof_trace;
// As JSON, what the clocks of a churning workload are of.
static const char *stackproof_shares = "null";

#ifdef _WIN32
// Wine's pids are its own, so this asks Linux.
static long stackproof_pid(void)
{
	long long result = 39;

	__asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
	return (long)result;
}
#else
#include <unistd.h>
#define stackproof_pid() (long)getpid()
#endif

STACKPROOF_INLINE FILE *stackproof_open(void)
{
	const char *path = getenv("STACKPROOF_REPORTS");
	FILE *reports = path ? fopen(path, "ab") : NULL;

	if (!reports)
		abort();
	return reports;
}

static void stackproof_write_frames(FILE *reports)
{
	fputs("\"frames\":[", reports);
	for (int i = 0; i < stackproof_depth; i++)
		fprintf(reports, "%s{\"function\":\"%s\"}", i ? "," : "", stackproof_names[i]);
	fputs("]", reports);
}

TRACED void stackproof_write_path(const char *separator)
{
	fprintf(stackproof_trace, "%s{\"cut\":false,\"gc\":false,", separator);
	stackproof_write_frames(stackproof_trace);
	fputs("}", stackproof_trace);
}

STACKPROOF_INLINE int stackproof_enter(const char *name)
{
	const int outer = stackproof_depth;

	if (outer == sizeof(stackproof_names) / sizeof(*stackproof_names))
		abort();
	stackproof_names[outer] = name;
	stackproof_depth = outer + 1;
	if (stackproof_trace)
		stackproof_write_path(",");
	return outer;
}

STACKPROOF_INLINE void stackproof_leave(const int *outer)
{
	stackproof_depth = *outer;
}

TRACED void stackproof_report(const char *places)
{
	FILE *reports = stackproof_open();

	fprintf(reports, "{\"ready\":{\"threads\":1,\"flag\":%llu,\"places\":[%s],\"thread\":{",
		(unsigned long long)(size_t)&stackproof_is_ready, places);
	fprintf(reports, "\"name\":\"main\",\"pid\":%ld,\"tid\":%ld,\"identity\":1,\"probes\":{},",
		stackproof_pid(), stackproof_pid());
	stackproof_write_frames(reports);
	fputs("}}}\n", reports);
	fclose(reports);
}

// Spins for ever.
TRACED void park(void)
{
	FRAME;
	stackproof_report("");
	for (;;)
		stackproof_is_ready = 1;
}

// Calls `step` for ever, and traces the first call. Samples have to show each of `leaves`, and land
// in each of `places`. Both are the items of a JSON list.
TRACED void churn(void (*step)(void), const char *leaves, const char *places)
{
	FRAME;
	stackproof_trace = stackproof_open();
	fputs("{\"calls\":{\"paths\":[", stackproof_trace);
	stackproof_write_path("");
	step();
	fprintf(stackproof_trace, "],\"leaves\":[%s],\"shares\":%s}}\n", leaves, stackproof_shares);
	fclose(stackproof_trace);
	stackproof_trace = NULL;
	stackproof_report(places);
	for (stackproof_is_ready = 1;;)
		step();
}

TRACED void unsupported(const char *reason)
{
	fprintf(stackproof_open(), "{\"unsupported\":\"%s\"}\n", reason);
	exit(0);
}
