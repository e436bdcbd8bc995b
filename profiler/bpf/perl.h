// SPDX-License-Identifier: MIT OR GPL-2.0-only
// One step along Perl's stacks of contexts. src/runtime/perl/walk.rs is its twin, and
// src/runtime/perl/symbolize.rs reads the copies.

struct perl_layout {
	u32 is_threaded;
	u32 interpreter_stack;
	u32 stack_contexts;
	u32 stack_previous;
	u32 stack_top;
	u32 context_size;
	u32 context_cop;
	u32 context_sub;
	u32 context_depth;
	u32 try_flag;
	u32 cop_line;
	u32 cop_file;
	u32 value_contents;
	u32 sub_stash;
	u32 sub_name;
	u32 sub_flags;
	u32 sub_depth;
	u32 glob_name;
	u32 glob_stash;
	u32 glob_effective;
	u32 hash_last_bucket;
	u32 hash_extra;
	u32 hash_name_count;
	u32 key_length;
	u32 key_bytes;
};

// What a walk keeps. Its cursor is the context that it reads.
struct perl_walk {
	u64 next_stack;
	u64 contexts;
	u64 contexts_left;
	u64 cop;
};

enum { PERL_EVAL_FRAME = 1, PERL_MAIN_FRAME };
enum { PERL_SUB = 9, PERL_FORMAT, PERL_EVAL };
#define PERL_TYPE_MASK 0xf
#define PERL_REENTERED 0x80
#define PERL_NAMED 0x8000

INLINE void copy_perl_key(struct walk *walk, const struct perl_layout *at, u64 key)
{
	u64 length = COPIED(u32, copy(walk, key, at->key_bytes, SMALL_OBJECT), at->key_length);

	copy(walk, key + at->key_bytes, length + 2, LONGEST_NAME);
}

INLINE void copy_perl_stash(struct walk *walk, const struct perl_layout *at, u64 stash)
{
	u64 body = copy_word(walk, stash), extra = body + at->hash_extra, name;
	u8 *fields;

	if (!at->hash_extra) {
		extra = copy_word(walk, stash + at->value_contents);
		extra += 8 * (copy_word(walk, body + at->hash_last_bucket) + 1);
	}
	fields = copy(walk, extra, at->hash_name_count + 4, SMALL_OBJECT);
	name = COPIED(u64, fields, 0);
	if (COPIED(u32, fields, at->hash_name_count))
		name = copy_word(walk, name);
	copy_perl_key(walk, at, name);
}

INLINE void copy_perl_sub(struct walk *walk, const struct perl_layout *at, u64 sub)
{
	u8 *fields = copy(walk, copy_word(walk, sub), at->sub_flags + 4, SMALL_OBJECT);
	u64 stash = COPIED(u64, fields, at->sub_stash), name = COPIED(u64, fields, at->sub_name);

	if (!(COPIED(u32, fields, at->sub_flags) & PERL_NAMED)) {
		u64 effective = copy_word(walk, copy_word(walk, name + at->value_contents) + at->glob_effective);
		u64 body = copy_word(walk, effective ? effective : name);

		stash = copy_word(walk, body + at->glob_stash);
		name = copy_word(walk, body + at->glob_name);
	}
	copy_perl_key(walk, at, name);
	if (is_new(walk, stash))
		copy_perl_stash(walk, at, stash);
}

INLINE void copy_perl_cop(struct walk *walk, const struct perl_layout *at, u64 cop)
{
	u64 file = COPIED(u64, copy(walk, cop, at->cop_file + 8, SMALL_OBJECT), at->cop_file);

	if (!is_new(walk, file))
		return;
	if (at->is_threaded)
		copy_text(walk, file);
	else
		copy_perl_key(walk, at, copy_word(walk, copy_word(walk, file) + at->glob_name));
}

INLINE enum step begin_perl(struct walk *walk)
{
	const struct perl_layout *at = (void *)walk->plan.offsets;
	u64 stack = walk->sample.thread_state;

	if (at->is_threaded)
		stack = peek(stack + at->interpreter_stack, 8);
	*(struct perl_walk *)walk->kept = (struct perl_walk){ .next_stack = stack, .cop = walk->cursor };
	return STEP_ON;
}

// Whether the innermost context, which is the walk's record, has become a frame.
INLINE int has_perl_begun(struct walk *walk, const struct perl_layout *at, u32 type, u64 cop)
{
	int has_moved_on = FIELD(u64, walk, at->context_cop) != cop;
	u64 before = FIELD(u32, walk, at->context_depth);

	if (type != PERL_SUB)
		return has_moved_on;
	if (peek(peek(FIELD(u64, walk, at->context_sub), 8) + at->sub_depth, 4) != before + 1)
		return 0;
	return has_moved_on || before;
}

INLINE enum step step_perl(struct walk *walk)
{
	const struct perl_layout *at = (void *)walk->plan.offsets;
	struct perl_walk *kept = (void *)walk->kept;
	u64 cop = kept->cop, code = PERL_MAIN_FRAME, callers_cop = 0;

	if (!cop)
		return stop(walk, WHOLE);
	if (kept->contexts_left) {
		u32 flags, type;

		walk->cursor = kept->contexts + --kept->contexts_left * at->context_size;
		if (read_record(walk, at->context_size))
			return stop(walk, BROKEN);
		flags = FIELD(u8, walk, 0);
		type = flags & PERL_TYPE_MASK;
		if ((type == PERL_SUB && !(flags & PERL_REENTERED)) || type == PERL_FORMAT)
			code = FIELD(u64, walk, at->context_sub);
		else if (type == PERL_EVAL && !(flags & at->try_flag))
			code = PERL_EVAL_FRAME;
		else
			return STEP_ON;
		callers_cop = FIELD(u64, walk, at->context_cop);
		if (!walk->sample.count && !has_perl_begun(walk, at, type, cop)) {
			// A sub that has just ended may still have its last statement as the current one.
			if (callers_cop)
				kept->cop = callers_cop;
			return STEP_ON;
		}
	} else if (kept->next_stack) {
		walk->cursor = kept->next_stack;
		if (read_record(walk, at->stack_top + 4))
			return stop(walk, BROKEN);
		kept->next_stack = FIELD(u64, walk, at->stack_previous);
		kept->contexts = FIELD(u64, walk, at->stack_contexts);
		kept->contexts_left = FIELD(u32, walk, at->stack_top) + 1;
		return STEP_ON;
	}
	kept->cop = callers_cop;
	if (push(walk, code, cop) == STEP_STOP)
		return STEP_STOP;
	if (!has_room(walk))
		return STEP_ON;
	if (is_new(walk, cop))
		copy_perl_cop(walk, at, cop);
	if (code > PERL_MAIN_FRAME && is_new(walk, code))
		copy_perl_sub(walk, at, code);
	return STEP_ON;
}
