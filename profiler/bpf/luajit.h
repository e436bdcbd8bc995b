// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Finds LuaJIT's running coroutine, and takes one step along its stack. search.rs and walk.rs in
// src/runtime/luajit/ are its twins, and symbolize.rs reads the copies.

struct luajit_layout {
	u32 global_register;
	u32 base_register;
	u32 kept_base_register;
	u32 position_register;
	u32 stack_register;
	u32 c_frame_state;
	u32 c_frame_position;
	u32 c_frame_previous;
	u32 global_in_register;
	u32 interpreter_start;
	u32 interpreter_size;
	u32 state_global;
	u32 state_base;
	u32 state_stack;
	u32 state_c_frame;
	u32 global_running;
	u32 global_vm_state;
	u32 global_jit_base;
	u32 function_kind;
	u32 function_code;
	u32 prototype_size;
	u32 prototype_length;
	u32 prototype_file;
	u32 prototype_first_line;
	u32 prototype_line_count;
	u32 prototype_lines;
	u32 string_length;
	u32 string_size;
};

// What a walk keeps. Its cursor is a frame's base, and its end the base below the outermost frame.
struct luajit_walk {
	u64 position;
	u64 c_frame;
	u64 is_moved;
};

enum { BY_REGISTER = 1, BY_C_FRAME = 2 };
enum { LUA_FROM_C = 1, LUA_FROM_METAMETHOD, LUA_FROM_OWN_START };
#define LUA_C_FRAME_FLAGS 3ULL
#define LUA_POINTER_BITS 47
#define LUA_POINTER(value) ((value) & ((1ULL << LUA_POINTER_BITS) - 1))
#define LUA_FUNCTION_TYPE 0x1fff7
#define LUA_IN_C 0xfffffffe
// Their product is SEARCHED_WORDS in search.rs.
#define LUA_WORDS_PER_BLOCK 32
#define LUA_BLOCKS 64
#define REGISTER(walk, index) ((walk)->registers[(index) & 31])

// Stops at the C frame, and at the end of the stack.
GLOBAL int try_as_c_frame(u64 c_frame)
{
	struct walk *walk = this_walk();
	const struct luajit_layout *at;
	u64 state;

	if (!walk)
		return STEP_STOP;
	at = (void *)walk->plan.offsets;
	if (read_user(&state, 8, c_frame + at->c_frame_state))
		return STEP_STOP;
	// A read that fails is slow, and most words are plainly no address.
	if (state < PAGE || state & 7 || state >> LUA_POINTER_BITS)
		return STEP_ON;
	if ((peek(state + at->state_c_frame, 8) & ~LUA_C_FRAME_FLAGS) != c_frame)
		return STEP_ON;
	walk->sample.thread_state = state;
	return STEP_STOP;
}

GLOBAL int try_block_of_stack(u64 start)
{
#pragma nounroll
	for (int i = 0; i < LUA_WORDS_PER_BLOCK; i++)
		if (try_as_c_frame(start + 8 * i) == STEP_STOP)
			return STEP_STOP;
	return STEP_ON;
}

// Gives the coroutine that runs in a universe, if its C frame lies within `reach` above `top`.
INLINE u64 running_coroutine(const struct luajit_layout *at, u64 global, u64 top, u64 reach)
{
	u64 state = peek(global + at->global_running, 8), c_frame = peek(state + at->state_c_frame, 8);

	return c_frame && c_frame - top < reach && peek(state + at->state_global, 8) == global ? state : 0;
}

INLINE void search_luajit(struct walk *walk, const struct luajit_layout *at)
{
	u64 search = walk->plan.thread_state.addend, top = REGISTER(walk, at->stack_register);
	u64 *state = &walk->sample.thread_state;

	if (search & BY_REGISTER)
		*state = running_coroutine(at, REGISTER(walk, at->global_register) - at->global_in_register, 0, ~0ULL);
	// A long search takes thousands of reads, and most often ends in the universe of the last sample.
	if (!*state && search == (BY_REGISTER | BY_C_FRAME))
		*state = running_coroutine(at, walk->remembered, top, 8 * LUA_WORDS_PER_BLOCK * LUA_BLOCKS);
	if (*state || !(search & BY_C_FRAME))
		return;
#pragma nounroll
	for (int i = 0; i < LUA_BLOCKS; i++)
		if (try_block_of_stack(top + 8 * LUA_WORDS_PER_BLOCK * i) == STEP_STOP)
			return;
}

// Tells whether there is a function at the cursor.
INLINE int lua_frame(struct walk *walk, const struct luajit_layout *at, struct frame *frame)
{
	u64 value = peek(walk->cursor - 16, 8), function = LUA_POINTER(value), code, index;

	*frame = (struct frame){ 0, 0 };
	if (value >> LUA_POINTER_BITS != LUA_FUNCTION_TYPE)
		return 0;
	if (peek(function + at->function_kind, 1)) {
		frame->position = 1;
		return 1;
	}
	code = peek(function + at->function_code, 8);
	index = (((struct luajit_walk *)walk->kept)->position - code) / 4;
	frame->code = code - at->prototype_size;
	if (index <= peek(frame->code + at->prototype_length, 4))
		frame->position = index + 1;
	return 1;
}

INLINE enum step follow_lua_link(struct walk *walk, const struct luajit_layout *at, u64 link)
{
	struct luajit_walk *kept = (void *)walk->kept;
	u8 slot;

	kept->is_moved = (link & 7) == LUA_FROM_OWN_START;
	if (!(link & 3)) {
		if (read_user(&slot, 1, link - 3))
			return stop(walk, BROKEN);
		walk->cursor -= 16 + 8 * slot;
		kept->position = link;
		return STEP_ON;
	}
	kept->position = 0;
	if ((link & 7) == LUA_FROM_METAMETHOD) {
		kept->position = peek(walk->cursor - 24, 8);
	} else if ((link & 3) == LUA_FROM_C) {
		kept->c_frame = peek(kept->c_frame + at->c_frame_previous, 8) & ~LUA_C_FRAME_FLAGS;
		kept->position = peek(kept->c_frame + at->c_frame_position, 8);
	}
	walk->cursor -= link & ~7ULL;
	return STEP_ON;
}

INLINE int has_lua_caller(struct walk *walk, const struct luajit_layout *at)
{
	struct luajit_walk *kept = (void *)walk->kept, before = *kept;
	u64 base = walk->cursor, link = peek(base - 8, 8);
	struct frame frame;
	int has_one = follow_lua_link(walk, at, link) == STEP_ON &&
		      (walk->cursor == walk->end || (lua_frame(walk, at, &frame) && (frame.position || link & 3)));

	walk->cursor = base;
	*kept = before;
	return has_one;
}

INLINE enum step begin_luajit(struct walk *walk)
{
	const struct luajit_layout *at = (void *)walk->plan.offsets;
	struct luajit_walk *kept = (void *)walk->kept;
	struct frame frame;
	u64 state, global;

	search_luajit(walk, at);
	state = walk->sample.thread_state;
	if (!state)
		return stop(walk, WHOLE);
	walk->remembered = global = peek(state + at->state_global, 8);
	*kept = (struct luajit_walk){ .c_frame = peek(state + at->state_c_frame, 8) & ~LUA_C_FRAME_FLAGS };
	walk->end = peek(state + at->state_stack, 8) + 16;
	walk->cursor = peek(global + at->global_jit_base, 8);
	if (walk->cursor)
		return STEP_ON;

	kept->position = REGISTER(walk, at->position_register);
	if (walk->sample.user_ip - walk->plan.bias - at->interpreter_start < at->interpreter_size &&
	    peek(global + at->global_vm_state, 4) != LUA_IN_C) {
		walk->cursor = REGISTER(walk, at->base_register);
		lua_frame(walk, at, &frame);
		return frame.position && has_lua_caller(walk, at) ? STEP_ON : follow_lua_link(walk, at, kept->position);
	}
	walk->cursor = REGISTER(walk, at->kept_base_register);
	lua_frame(walk, at, &frame);
	if (frame.position && (frame.code || peek(walk->cursor - 8, 8) == kept->position))
		return STEP_ON;
	walk->cursor = peek(state + at->state_base, 8);
	kept->position = peek(kept->c_frame + at->c_frame_position, 8);
	return STEP_ON;
}

INLINE void copy_lua_frame(struct walk *walk, const struct luajit_layout *at, struct frame frame)
{
	u64 count = peek(frame.code + at->prototype_line_count, 4), name;
	u64 width = count < 0x100 ? 1 : count < 0x10000 ? 2 : 4;

	if (frame.position >= 3)
		copy(walk, peek(frame.code + at->prototype_lines, 8) + width * (frame.position - 3), width, SMALL_OBJECT);
	if (!is_new(walk, frame.code))
		return;
	name = COPIED(u64, copy(walk, frame.code, at->prototype_size, SMALL_OBJECT), at->prototype_file);
	if (is_new(walk, name))
		copy(walk, name, at->string_size + peek(name + at->string_length, 4) + 1, LONGEST_NAME);
}

INLINE enum step step_luajit(struct walk *walk)
{
	const struct luajit_layout *at = (void *)walk->plan.offsets;
	struct luajit_walk *kept = (void *)walk->kept;
	struct frame frame;

	if (walk->cursor <= walk->end)
		return stop(walk, WHOLE);
	if (!kept->is_moved && LUA_POINTER(peek(walk->cursor - 16, 8)) != walk->sample.thread_state) {
		if (!lua_frame(walk, at, &frame))
			return stop(walk, BROKEN);
		if (push(walk, frame.code, frame.position) == STEP_STOP)
			return STEP_STOP;
		if (frame.code && has_room(walk))
			copy_lua_frame(walk, at, frame);
	}
	return follow_lua_link(walk, at, peek(walk->cursor - 8, 8));
}
