// The native workloads. The argument names one.

#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

#include "stackproof.h"

typedef void step(void);

static volatile long sink = 1;

#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

// The values live across the call, in registers that it has to save first.
TRACED void pushes(step *inner)
{
	FRAME;
	const long a = sink, b = sink, c = sink, d = sink, e = sink, f = sink, g = sink;

	inner();
	sink = a, sink = b, sink = c, sink = d, sink = e, sink = f, sink = g;
}

// More than a page, so that Windows probes it, and the pages between are never touched on Linux.
TRACED void large(step *inner)
{
	FRAME;
	char frame[20000];

	KEEP(frame);
	pushes(inner);
}

// Only the frame pointer knows where this frame starts.
TRACED void realigned(step *inner)
{
	FRAME;
	_Alignas(64) char aligned[64];

	KEEP(aligned);
	KEEP(__builtin_alloca(100 * sink));
	large(inner);
}

TRACED void descend(int depth)
{
	FRAME;
	if (depth)
		descend(depth - 1);
	else
		realigned(park);
}

TRACED void count(void)
{
	FRAME;
	for (int i = 0; i < 4; i++)
		sink = 1;
}

TRACED void calls(void)
{
	FRAME;
	pushes(count);
	large(count);
	realigned(count);
}

#ifdef _WIN32
#define CALLS_PLACES "\"prologue\",\"epilogue\""
#else
#define CALLS_PLACES ""
// musl cannot call a vDSO that has no SysV hash table, as aarch64's has not.
#if defined __aarch64__ && !defined __GLIBC__
#define LIBRARY_PLACES "\"plt\""
#else
#define LIBRARY_PLACES "\"plt\",\"vdso\""
#endif

TRACED int compare(const void *left, const void *right)
{
	FRAME;
	count();
	return *(const int *)left - *(const int *)right;
}

TRACED void sort(void)
{
	FRAME;
	int numbers[] = { 3, 1, 2 };

	qsort(numbers, 3, sizeof(int), compare);
}

TRACED void read_clock(void)
{
	FRAME;
	struct timespec now;

	for (int i = 0; i < 3; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

TRACED void call_stubs(void)
{
	FRAME;
#ifdef __x86_64__
	// Here a stub is one jump. Some processors stop on it only after a call that they mispredicted.
	static unsigned long coin;
	register long (*stub)(long);

	for (int i = 0; i < 40; i++) {
		coin = coin * 6364136223846793005 + 1;
		__asm__("lea labs@PLT(%%rip), %0; test %1, %1; js 1f; lea llabs@PLT(%%rip), %0; 1:" : "=&r"(stub) : "r"(coin));
		stub(1);
	}
#else
	for (int i = 0; i < 160; i++)
		sink = labs(sink);
#endif
}

TRACED void library(void)
{
	FRAME;
	sort();
	read_clock();
	call_stubs();
}

static volatile sig_atomic_t is_waiting;

TRACED void on_user_signal(__attribute__((unused)) int number)
{
	FRAME;
	pushes(park);
}

// One signal interrupts the workload's own code, and the next a system call in the libc.
TRACED void on_alarm(__attribute__((unused)) int number)
{
	FRAME;
	if (is_waiting)
		raise(SIGUSR1);
}

TRACED void wait_for_alarm(void)
{
	FRAME;
	for (;;)
		is_waiting = 1;
}

TRACED void signals(void)
{
	FRAME;
	const struct itimerval soon = { { 0, 20000 }, { 0, 20000 } };

	signal(SIGUSR1, on_user_signal);
	signal(SIGALRM, on_alarm);
	setitimer(ITIMER_REAL, &soon, NULL);
	realigned(wait_for_alarm);
}
#endif

int main(int argc, char **argv)
{
	FRAME;
	const char *name = argc > 1 ? argv[1] : "";

	if (!strcmp(name, "chain"))
		descend(2);
	if (!strcmp(name, "calls"))
		churn(calls, "\"pushes\",\"large\",\"realigned\",\"count\"", CALLS_PLACES);
#ifndef _WIN32
	if (!strcmp(name, "library"))
		churn(library, "\"compare\",\"read_clock\",\"call_stubs\"", LIBRARY_PLACES);
	if (!strcmp(name, "signals"))
		signals();
#endif
	unsupported("this program has no such workload");
}
