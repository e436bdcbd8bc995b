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

// src/runtime/cpython/symbolize.rs reads these fields of the copies.
struct cpython_names {
	u32 code_size;
	u32 name;
	u32 filename;
	u32 line_table;
	u32 thread_copies;
	u32 size;
	u32 bytes_data;
	u32 str_length;
	u32 str_state;
	u32 str_kind_bit;
	u32 str_ascii_data;
	u32 str_compact_data;
};

#define STR_WIDTH 7
#define STR_COMPACT 8
#define STR_ASCII 16
#define MOST_THREAD_COPIES 0x1fff
#define POINTER_TAGS 7ULL
#define NO_SHIMS 0xffffffff

INLINE void copy_str(struct walk *walk, const struct cpython_names *at, u64 object)
{
	u8 *header = copy(walk, object, at->str_ascii_data, SMALL_OBJECT);
	u64 state = COPIED(u32, header, at->str_state) >> (at->str_kind_bit & 31);
	u64 size = COPIED(u64, header, at->str_length) * (state & STR_WIDTH);
	u64 data = object + (state & STR_ASCII ? at->str_ascii_data : at->str_compact_data);

	if (!(state & STR_COMPACT))
		data = copy_word(walk, object + at->str_compact_data);
	copy(walk, data, size, LONGEST_NAME);
}

INLINE void copy_code(struct walk *walk, u64 code)
{
	const struct cpython_names *at = (void *)walk->plan.offsets + sizeof(struct cpython_walk);
	u8 *header = copy(walk, code, at->code_size, SMALL_OBJECT);
	u64 name = COPIED(u64, header, at->name), filename = COPIED(u64, header, at->filename);
	u64 table = COPIED(u64, header, at->line_table), copies = COPIED(u64, header, at->thread_copies);

	if (at->thread_copies)
		copy(walk, copies + 8, 8 * copy_word(walk, copies), MOST_THREAD_COPIES);
	copy(walk, table + at->bytes_data, copy_word(walk, table + at->size), LONGEST_TABLE);
	copy_str(walk, at, name);
	if (is_new(walk, filename))
		copy_str(walk, at, filename);
}

INLINE enum step begin_cpython(UNUSED struct walk *walk)
{
	return STEP_ON;
}

INLINE enum step step_cpython(struct walk *walk)
{
	const struct cpython_walk *at = (void *)walk->plan.offsets;
	u64 code, position;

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
	code = FIELD(u64, walk, at->code) & ~POINTER_TAGS;
	if (push(walk, code, position) == STEP_STOP)
		return STEP_STOP;
	if (has_room(walk) && is_new(walk, code))
		copy_code(walk, code);
	if (at->shim_owner == NO_SHIMS && (!at->is_entry || FIELD(u8, walk, at->is_entry)))
		return end_call(walk);
	return STEP_ON;
}
