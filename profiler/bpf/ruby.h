// SPDX-License-Identifier: MIT OR GPL-2.0-only
// One step along Ruby's array of control frames. src/runtime/ruby/walk.rs is its twin.

#include "ruby_names.h"

struct ruby_walk {
	u32 vm_stack;
	u32 vm_stack_size;
	u32 frame_size;
	u32 pc;
	u32 iseq;
	u32 ep;
	u32 definition;
	u32 original_id;
};

#define MAGIC_MASK 0x7fff0001
#define MAGIC_CFUNC 0x55550001
#define MAGIC_TOP 0x44440001
#define MAGIC_DUMMY 0x79990001
#define FLAG_FINISH 0x20
#define FLAG_CFRAME 0x80

// The three words that end at a frame's `ep`.
struct ruby_environment {
	u64 method_entry;
	u64 special;
	u64 flags;
};

INLINE enum step begin_ruby(struct walk *walk)
{
	const struct ruby_walk *at = (void *)walk->plan.offsets;
	u64 ec = walk->sample.thread_state, stack, words;

	if (read_user(&stack, 8, ec + at->vm_stack) || read_user(&words, 8, ec + at->vm_stack_size))
		return stop(walk, BROKEN);
	// The outermost frame is a dummy that no backtrace shows.
	walk->end = stack + 8 * words - at->frame_size;
	return STEP_ON;
}

// Gives the frame in the record, or STEP_STOP. A frame that no backtrace shows stays empty.
INLINE enum step read_ruby_frame(struct walk *walk, struct frame *frame)
{
	const struct ruby_walk *at = (void *)walk->plan.offsets;
	u64 iseq = FIELD(u64, walk, at->iseq), pc = FIELD(u64, walk, at->pc), definition, magic;
	struct ruby_environment environment;

	*frame = (struct frame){ iseq, pc };
	if (iseq && pc)
		return STEP_ON;
	*frame = (struct frame){};
	if (read_user(&environment, sizeof(environment), FIELD(u64, walk, at->ep) - 16))
		return stop(walk, BROKEN);
	magic = environment.flags & MAGIC_MASK;
	if (magic == MAGIC_CFUNC) {
		if (read_user(&definition, 8, environment.method_entry + at->definition) ||
		    read_user(&frame->position, 8, definition + at->original_id))
			return stop(walk, BROKEN);
	} else if (!(environment.flags & FLAG_CFRAME) && magic != MAGIC_DUMMY && magic != MAGIC_TOP) {
		// JIT code has not stored its pc yet.
		frame->code = iseq;
	}
	return STEP_ON;
}

INLINE enum step step_ruby(struct walk *walk)
{
	const struct ruby_walk *at = (void *)walk->plan.offsets;
	const struct ruby_names *names = (void *)(at + 1);
	struct frame frame;
	u64 flags;

	if (!walk->cursor || walk->cursor >= walk->end)
		return stop(walk, WHOLE);
	if (read_record(walk, at->frame_size))
		return stop(walk, BROKEN);
	walk->cursor += at->frame_size;
	if (read_ruby_frame(walk, &frame) == STEP_STOP)
		return STEP_STOP;
	if (!(frame.code | frame.position))
		return STEP_ON;
	if (push(walk, frame.code, frame.position) == STEP_STOP)
		return STEP_STOP;
	if (has_room(walk) && is_new(walk, frame.code ^ frame.position << 16))
		copy_ruby_names(walk, names, &frame);
	if (!walk->plan.is_native || !frame.code || !frame.position ||
	    read_user(&flags, 8, FIELD(u64, walk, at->ep)))
		return STEP_ON;
	return flags & FLAG_FINISH ? end_call(walk) : STEP_ON;
}
