// SPDX-License-Identifier: MIT OR GPL-2.0-only
// One step along PHP's list of frames. src/runtime/php/walk.rs is its twin, and
// src/runtime/php/symbolize.rs reads the copies.

struct php_layout {
	u32 frame_position;
	u32 frame_function;
	u32 frame_object;
	u32 frame_previous;
	u32 generator_frame;
	u32 generator_delegate;
	u32 function_name;
	u32 function_class;
	u32 function_length;
	u32 function_code;
	u32 function_file;
	u32 function_first_line;
	u32 instruction_size;
	u32 instruction_line;
	u32 instruction_opcode;
	u32 instruction_extra;
	u32 frameless_functions;
	u32 class_name;
	u32 string_length;
	u32 string_bytes;
};

// What a walk keeps. Its cursor is the frame that it reads.
struct php_walk {
	u64 next;
	u64 waiting_generator;
	u64 callee;
};

#define PHP_INTERNAL_FUNCTION 1
#define PHP_OBJECT 8
#define PHP_DELEGATES 1ULL
#define PHP_FIRST_FRAMELESS_CALL 204
#define PHP_FRAMELESS_CALLS 4

INLINE void copy_php_string(struct walk *walk, const struct php_layout *at, u64 string)
{
	if (string && is_new(walk, string))
		copy(walk, string + at->string_bytes, copy_word(walk, string + at->string_length), LONGEST_NAME);
}

// A function in C is a smaller struct, which has no file.
INLINE void copy_php_function(struct walk *walk, const struct php_layout *at, u64 function, int is_internal)
{
	u32 size = is_internal ? at->function_class + 8 : at->function_first_line + 4;
	u8 *fields = copy(walk, function, size, SMALL_OBJECT);
	u64 name = COPIED(u64, fields, at->function_name), class = COPIED(u64, fields, at->function_class);

	if (!is_internal)
		copy_php_string(walk, at, COPIED(u64, fields, at->function_file));
	copy_php_string(walk, at, name);
	if (class)
		copy_php_string(walk, at, copy_word(walk, class + at->class_name));
}

// Gives the function that an instruction calls with no frame, or 0.
INLINE u64 php_frameless_callee(struct walk *walk, const struct php_layout *at, u64 instruction)
{
	u64 table;

	if (!at->frameless_functions ||
	    peek(instruction + at->instruction_opcode, 1) - PHP_FIRST_FRAMELESS_CALL >= PHP_FRAMELESS_CALLS)
		return 0;
	table = peek(walk->plan.bias + at->frameless_functions, 8);
	return peek(table + 8 * peek(instruction + at->instruction_extra, 4), 8);
}

INLINE enum step begin_php(struct walk *walk)
{
	*(struct php_walk *)walk->kept = (struct php_walk){ .next = walk->cursor };
	return STEP_ON;
}

INLINE enum step step_php(struct walk *walk)
{
	const struct php_layout *at = (void *)walk->plan.offsets;
	struct php_walk *kept = (void *)walk->kept;
	u64 generator = kept->waiting_generator, function, position = 0;
	int is_internal;

	if (!generator && !kept->next)
		return stop(walk, WHOLE);
	walk->cursor = generator ? peek(generator + at->generator_frame, 8) : kept->next;
	if (read_record(walk, at->frame_previous + 8))
		return stop(walk, BROKEN);
	if (generator) {
		u64 delegate = peek(generator + at->generator_delegate, 8);

		kept->waiting_generator = peek(delegate + at->generator_delegate, 8) ? delegate : 0;
	} else {
		kept->next = FIELD(u64, walk, at->frame_previous);
	}
	function = FIELD(u64, walk, at->frame_function);
	if (!function) {
		if (FIELD(u8, walk, at->frame_object + 8) == PHP_OBJECT)
			kept->waiting_generator = FIELD(u64, walk, at->frame_object);
		return STEP_ON;
	}
	is_internal = peek(function, 1) == PHP_INTERNAL_FUNCTION;
	if (!is_internal)
		position = FIELD(u64, walk, at->frame_position) & ~PHP_DELEGATES;
	else if (!peek(function + at->function_name, 8))
		return STEP_ON;
	if (position && kept->callee && !generator) {
		u64 frameless = php_frameless_callee(walk, at, position);

		if (frameless && frameless != kept->callee && push(walk, frameless, 0) == STEP_ON && has_room(walk))
			copy_php_function(walk, at, frameless, 1);
	}
	kept->callee = function;
	if (push(walk, function, position | (generator ? PHP_DELEGATES : 0)) == STEP_STOP)
		return STEP_STOP;
	if (!has_room(walk))
		return STEP_ON;
	if (position && is_new(walk, position + at->instruction_line))
		copy(walk, position + at->instruction_line, 4, SMALL_OBJECT);
	if (is_new(walk, function))
		copy_php_function(walk, at, function, is_internal);
	return STEP_ON;
}
