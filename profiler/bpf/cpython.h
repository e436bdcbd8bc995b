// SPDX-License-Identifier: MIT OR GPL-2.0-only
// One step along CPython's list of frames. src/runtime/cpython/walk.rs is its twin.

struct cpython_walk {
	u32 record_size;
	u32 previous;
	u32 code;
	u32 position;
	u32 position_is_int;
	u32 owner;
	u32 shim_owner;
	u32 is_entry;
};

#define POINTER_TAGS 7ULL
#define NO_SHIMS 0xffffffff

INLINE enum step step_cpython(struct walk *walk)
{
	const struct cpython_walk *at = (void *)walk->plan.walk;
	u64 position;

	if (!walk->cursor)
		return stop(walk, WHOLE);
	if (read_record(walk, at->record_size))
		return stop(walk, BROKEN);
	walk->cursor = FIELD(u64, walk, at->previous);
	if (FIELD(u8, walk, at->owner) >= at->shim_owner)
		return end_call(walk);
	// With shims the outermost record is one, so this is a generator that is just leaving the stack.
	if (!walk->cursor && at->shim_owner != NO_SHIMS)
		return stop(walk, BROKEN);
	if (at->position_is_int)
		position = FIELD(u32, walk, at->position);
	else
		position = FIELD(u64, walk, at->position);
	if (push(walk, FIELD(u64, walk, at->code) & ~POINTER_TAGS, position) == STEP_STOP)
		return STEP_STOP;
	if (at->shim_owner == NO_SHIMS && (!at->is_entry || FIELD(u8, walk, at->is_entry)))
		return end_call(walk);
	return STEP_ON;
}
