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

// One thread splits its processor time unevenly among these functions, and clocks each of them.
enum { SHALLOW, DEEP, CALLER, CALLEE, IN_LIBC, REST, CLOCKS };
static const char *const clock_names[CLOCKS] = { "shallow", "deep", "caller", "callee", "in_libc", "[rest]" };
static struct { long long count, total, squares, shortest; } clocks[CLOCKS];
static long long clocked;
static long turns_per_millisecond;
// A function that clocks itself misses the start of its first reading and the end of its last.
static long long cost_of_reading_clock;

STACKPROOF_INLINE long long microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

STACKPROOF_INLINE void add_to_clock(int function, long long time)
{
	if (function != REST)
		time += cost_of_reading_clock;
	if (!clocks[function].count++ || time < clocks[function].shortest)
		clocks[function].shortest = time;
	clocks[function].total += time;
	clocks[function].squares += time * time;
	clocked += time;
}

STACKPROOF_INLINE long long spin(long turns)
{
	const long long start = microseconds();

	while (turns--)
		sink = 1;
	return microseconds() - start;
}

TRACED void shallow(void)
{
	FRAME;
	add_to_clock(SHALLOW, spin(turns_per_millisecond * 13 / 10));
}

TRACED void deep(void)
{
	FRAME;
	add_to_clock(DEEP, spin(turns_per_millisecond * 6 / 10));
}

TRACED void dive(int depth)
{
	FRAME;
	if (depth)
		dive(depth - 1);
	else
		deep();
}

TRACED void callee(void)
{
	FRAME;
	add_to_clock(CALLEE, spin(turns_per_millisecond * 9 / 10));
}

TRACED void caller(void)
{
	FRAME;
	add_to_clock(CALLER, spin(turns_per_millisecond * 3 / 10));
	callee();
}

TRACED void in_libc(void)
{
	FRAME;
	static char text[1 << 16];

	// Each call is a stretch of its own, so that a stall of the machine shows as an uneven one.
	for (long turns = 0; turns < 4 * turns_per_millisecond; turns += sizeof(text)) {
		const long long start = microseconds();

		memset(text, 'x', sizeof(text) - 1);
		KEEP(text);
		sink = strspn(text, "xyz") > 0;
		add_to_clock(IN_LIBC, microseconds() - start);
	}
}

TRACED void share_time(void)
{
	FRAME;
	const long long start = microseconds();
	// The tracer writes to the same file, and has not finished its line.
	FILE *reports = stackproof_trace ? NULL : stackproof_open();

	clocked = 0;
	in_libc();
	for (int lap = stackproof_trace ? 1 : 12; lap > 0; lap--) {
		shallow();
		dive(30);
		caller();
	}
	if (!reports)
		return;
	fputs("{\"clocks\":{", reports);
	for (int i = 0; i < CLOCKS; i++)
		fprintf(reports, "%s\"%s\":[%lld,%lld,%lld,%lld]", i ? "," : "", clock_names[i],
			clocks[i].count, clocks[i].total, clocks[i].squares, clocks[i].shortest);
	fputs("}}\n", reports);
	fclose(reports);
	add_to_clock(REST, microseconds() - start - clocked);
}

// A stall of the machine makes one try longer, and never shorter.
STACKPROOF_INLINE void fit_turns_to_machine(void)
{
	enum { TURNS = 1 << 20, READINGS = 20 };

	for (int try = 0; try < 5; try++) {
		const long turns = TURNS * 1000LL / (spin(TURNS) + 1);
		long long cost = 0;

		for (int reading = 0; reading < READINGS; reading++)
			cost += spin(0);
		if (!try || cost / READINGS < cost_of_reading_clock)
			cost_of_reading_clock = cost / READINGS;
		if (turns > turns_per_millisecond)
			turns_per_millisecond = turns;
	}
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
	if (!strcmp(name, "shares")) {
		fit_turns_to_machine();
		stackproof_shares = "\"functions\"";
		churn(share_time, "\"shallow\",\"deep\",\"callee\",\"in_libc\"", "");
	}
#endif
	unsupported("this program has no such workload");
}
