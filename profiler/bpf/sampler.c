// SPDX-License-Identifier: MIT OR GPL-2.0-only
// On each clock tick: finds the running thread's state and walks its frames.
// Everything that depends on a version comes from the plan.

#include "sample.h"

#include "copies.h"

#include "native.h"

char licence[] SEC("license") = "Dual MIT/GPL";

#define NUMBER(name, value) int (*name)[value]
#define MAP(name, kind, entries, key_bytes, value_bytes) \
	struct {                                         \
		NUMBER(type, kind);                      \
		NUMBER(max_entries, entries);            \
		NUMBER(key_size, key_bytes);             \
		NUMBER(value_size, value_bytes);         \
	} name SEC(".maps")

enum { HASH = 1, ARRAY = 2, PROGRAMS = 3, PER_CPU_ARRAY = 6, RING = 27 };

MAP(plans, HASH, 1024, 4, sizeof(struct plan));
MAP(walkers, PROGRAMS, 8, 4, 4);
// A walk is too large for a per-CPU array, so the loader gives this one an entry for each processor.
MAP(walks, ARRAY, 1, 4, sizeof(struct walk));
MAP(samples, RING, 16 << 20, 0, 0);
MAP(dropped, PER_CPU_ARRAY, 1, 4, 8);

const volatile u64 tpbase;
const volatile u64 namespace_device;
const volatile u64 namespace_inode;

INLINE struct walk *this_walk(void)
{
	u32 processor = this_processor();

	return map_lookup(&walks, &processor);
}

#include "cpython.h"
#include "luajit.h"
#include "perl.h"
#include "php.h"
#include "ruby.h"

INLINE u64 follow(const struct route *route, u64 thread, u64 bias)
{
	u64 value = route->start == FROM_MODULE ? bias : thread;

	// A failed read leaves 0.
	for (u32 i = 0; i < MAX_LOADS && i < route->length; i++)
		if (read_user(&value, 8, value + route->offsets[i]))
			break;
	return route->length && !value ? 0 : value + route->addend;
}

INLINE int drop(void)
{
	u32 zero = 0;
	u64 *count = map_lookup(&dropped, &zero);

	if (count)
		++*count;
	return 0;
}

INLINE int emit(struct walk *walk)
{
	u64 copied = walk->sample.copied & (COPY_ROOM - 8);
	u64 frames = (walk->sample.count & (2 * MAX_FRAMES - 1)) * sizeof(struct frame);

	if (read_kernel(&walk->sample.rest[copied], frames, (u64)walk->frames) ||
	    ring_output(&samples, &walk->sample, __builtin_offsetof(struct sample, rest) + copied + frames,
			NO_WAKEUP))
		return drop();
	return 0;
}

// Tells whether the thread holds the interpreter's lock, and moves on to the state with which it
// does. src/lock.rs is its twin.
INLINE int consult_lock(struct walk *walk)
{
	const struct plan *plan = &walk->plan;
	u64 state = walk->sample.thread_state, own_id, holders_id;
	u64 value = follow(&plan->lock, state, plan->bias);

	if (plan->lock_mask)
		return (value & plan->lock_mask) != 0;
	if (value == state)
		return 1;
	if (!value || !plan->thread_id || read_user(&own_id, 8, state + plan->thread_id) ||
	    read_user(&holders_id, 8, value + plan->thread_id) || own_id != holders_id)
		return 0;
	walk->sample.thread_state = value;
	return 1;
}

// Follows the plan's routes, and tells whether the thread has a state.
INLINE int find_innermost(struct walk *walk)
{
	const struct plan *plan = &walk->plan;
	u64 thread_pointer;

	read_kernel(&thread_pointer, 8, current_task() + tpbase);
	walk->sample.thread_state = follow(&plan->thread_state, thread_pointer, plan->bias);
	if (!walk->sample.thread_state)
		return 0;
	if (consult_lock(walk))
		walk->sample.in_gc = !!(follow(&plan->gc, walk->sample.thread_state, plan->bias) & plan->gc_mask);
	walk->cursor = follow(&plan->innermost, walk->sample.thread_state, plan->bias);
	return 1;
}

SEC("perf_event") int sample(void *context)
{
	struct { u32 tid, pid; } ids;
	u64 kernel_ip;
	const struct plan *plan;
	struct walk *walk;

	if (ids_in_namespace(namespace_device, namespace_inode, &ids, sizeof(ids)))
		return 0;
	plan = map_lookup(&plans, &ids.pid);
	walk = this_walk();
	if (!plan || !walk)
		return 0;

	walk->plan = *plan;
	walk->serial++;
	walk->sample.copied = 0;
	walk->sample.in_gc = 0;
	walk->sample.tid = ids.tid;
	walk->sample.pid = ids.pid;
	walk->sample.count = 0;
	walk->sample.ending = WHOLE;
	// Unlike the registers in the context, these read the same on both architectures.
	walk->sample.in_kernel = get_stack(context, &kernel_ip, 8, 0) > 0;
	get_stack(context, &walk->sample.user_ip, 8, USER_STACK);

	if (plan->is_native && emit_native(&samples, context, &walk->sample))
		return drop();

	if (plan->thread_state.start == SEARCHED) {
		walk->sample.thread_state = 0;
		if (!has_registers(&walk->sample))
			return drop();
		copy_registers(walk->registers, context);
	} else if (!find_innermost(walk)) {
		return emit(walk);
	}
	tail_call(context, &walkers, plan->walker);
	stop(walk, BROKEN);
	return emit(walk);
}

// Defines the program that walks one runtime's frames. The verifier goes through a loop once for
// each round, but through a global function only once. So the step is such a function, and so is
// a run of steps. Kernels before 6.0 let no such program make a tail call, but it can be the target
// of one.
#define WALKER(runtime)                                                      \
	GLOBAL int take_step_of_##runtime(void)                              \
	{                                                                    \
		struct walk *walk = this_walk();                             \
                                                                             \
		return walk ? step_##runtime(walk) : STEP_STOP;              \
	}                                                                    \
                                                                             \
	GLOBAL int take_run_of_##runtime(void)                               \
	{                                                                    \
		_Pragma("nounroll") for (int i = 0; i < STEPS_PER_RUN; i++)  \
			if (take_step_of_##runtime() == STEP_STOP)           \
				return STEP_STOP;                            \
		return STEP_ON;                                              \
	}                                                                    \
                                                                             \
	SEC("perf_event") int walk_##runtime(UNUSED void *context)           \
	{                                                                    \
		struct walk *walk = this_walk();                             \
                                                                             \
		if (!walk)                                                   \
			return 0;                                            \
		if (begin_##runtime(walk) == STEP_STOP)                      \
			return emit(walk);                                   \
		_Pragma("nounroll") for (int i = 0; i < MAX_RUNS; i++)       \
			if (take_run_of_##runtime() == STEP_STOP)            \
				return emit(walk);                           \
		stop(walk, CUT);                                             \
		return emit(walk);                                           \
	}

WALKER(cpython)
WALKER(ruby)
WALKER(php)
WALKER(perl)
WALKER(luajit)
