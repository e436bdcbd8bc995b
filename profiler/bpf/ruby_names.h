// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Copies what src/runtime/ruby/symbolize.rs reads to name a frame. That file, objects.rs and
// lines.rs explain the objects.

struct ruby_names {
	u64 names;
	u32 last_operator_id;
	u32 body;
	u32 body_size;
	u32 encoded;
	u32 path;
	u32 label;
	u32 line_entries;
	u32 line_entry_size;
	u32 line_index;
	// It is 0 where an eval has a label of its own.
	u32 parent;
	u32 string_length;
	u32 string_pointer;
	u32 string_embedded;
	u32 array_pointer;
};

// No object has a smaller slot.
#define SLOT_SIZE 40
#define OBJECT_BODY 16
#define TYPE_MASK 0x1f
#define T_ARRAY 7
#define STORAGE_FLAG (1 << 13)

#define IDS_PER_PAGE 512
#define SLOTS_PER_ID 2
#define ID_SCOPE_BITS 4

#define RESCUE 4
#define EVAL 6
#define MAX_SCOPES 8

#define DIRECT_RANKS 54
#define BLOCK_BITS 512
#define BLOCK_BYTES 80

// Gives the element, or else `object` itself if that is no array.
INLINE u64 copy_element(struct walk *walk, const struct ruby_names *at, u64 object, u64 index)
{
	u8 *slot = copy(walk, object, SLOT_SIZE, SMALL_OBJECT);
	u64 flags = COPIED(u64, slot, 0);
	u64 elements = flags & STORAGE_FLAG ? object + OBJECT_BODY : COPIED(u64, slot, at->array_pointer);

	return (flags & TYPE_MASK) == T_ARRAY ? copy_word(walk, elements + 8 * index) : object;
}

INLINE void copy_string(struct walk *walk, const struct ruby_names *at, u64 object)
{
	u8 *slot = copy(walk, object, SLOT_SIZE, SMALL_OBJECT);
	u64 length = COPIED(u64, slot, at->string_length);

	// Where an embedded string starts at the object's body, the slot holds all of it.
	if (COPIED(u64, slot, 0) & STORAGE_FLAG)
		copy(walk, COPIED(u64, slot, at->string_pointer), length, LONGEST_NAME);
	else if (at->string_embedded != OBJECT_BODY)
		copy(walk, object + at->string_embedded, length, LONGEST_NAME);
}

// Gives how many line entries start at or before `position`.
INLINE u64 copy_rank(struct walk *walk, u64 index, u64 position)
{
	u64 word, before_word;
	u8 *block;

	if (position < DIRECT_RANKS)
		return copy_word(walk, index + position / 9 * 8) >> (position % 9 * 7) & 0x7f;
	position -= DIRECT_RANKS;
	block = copy(walk, index + DIRECT_RANKS / 9 * 8 + position / BLOCK_BITS * BLOCK_BYTES, BLOCK_BYTES,
		     SMALL_OBJECT);
	word = position % BLOCK_BITS / 64;
	// Nothing lies before the first word, and the shift for it leaves only a bit that is never set.
	before_word = COPIED(u64, block, 8) >> ((word + 7) % 8 * 9) & 0x1ff;
	return COPIED(u32, block, 0) + before_word +
	       __builtin_popcountll(COPIED(u64, block, 16 + 8 * word) << (63 - position % 64));
}

// Copies the bodies of an eval's scope, from its parent outwards, and gives the label of the last.
INLINE u64 copy_scope(struct walk *walk, const struct ruby_names *at, u64 iseq)
{
	u64 label = 0;

	for (int depth = 0; iseq && depth < MAX_SCOPES; depth++) {
		u8 *body = copy(walk, copy_word(walk, iseq + at->body), at->body_size, SMALL_OBJECT);

		label = COPIED(u64, body, at->label);
		// The kinds from a rescue clause to an eval have no label of their own.
		if (COPIED(u32, body, 0) - RESCUE > EVAL - RESCUE)
			break;
		iseq = COPIED(u64, body, at->parent);
	}
	return label;
}

// Copies all but the iseq's label, which it gives.
INLINE u64 copy_iseq(struct walk *walk, const struct ruby_names *at, const struct frame *frame)
{
	u8 *body = copy(walk, copy_word(walk, frame->code + at->body), at->body_size, SMALL_OBJECT);
	u64 label = COPIED(u64, body, at->label), path = COPIED(u64, body, at->path);
	u64 entries = COPIED(u64, body, at->line_entries), index = COPIED(u64, body, at->line_index);
	u64 words = (frame->position - COPIED(u64, body, at->encoded)) / 8, rank = 1;
	u64 scope = at->parent && COPIED(u32, body, 0) == EVAL ? COPIED(u64, body, at->parent) : 0;

	// An iseq with one entry has no index.
	if (index)
		rank = copy_rank(walk, index, words - (words != 0));
	copy(walk, entries + (rank - 1) * at->line_entry_size, 4, SMALL_OBJECT);
	if (is_new(walk, path))
		copy_string(walk, at, copy_element(walk, at, path, 0));
	return scope ? copy_scope(walk, at, scope) : label;
}

// Copies the way to the string that names the id, and gives that string.
INLINE u64 copy_id(struct walk *walk, const struct ruby_names *at, u64 id)
{
	u64 serial = id > at->last_operator_id ? id >> ID_SCOPE_BITS : id;
	u64 pages = copy_word(walk, walk->plan.bias + at->names);
	u64 page = copy_element(walk, at, pages, serial / IDS_PER_PAGE);

	return copy_element(walk, at, page, serial % IDS_PER_PAGE * SLOTS_PER_ID);
}

INLINE void copy_ruby_names(struct walk *walk, const struct ruby_names *at, const struct frame *frame)
{
	copy_string(walk, at, frame->code ? copy_iseq(walk, at, frame) : copy_id(walk, at, frame->position));
}
