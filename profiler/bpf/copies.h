// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Copies the objects that name a sample's frames into the sample, while they are sure to be alive.
// src/sampler/copied.rs reads the copies.
//
// A read that fails gives zeros, and the reads that depend on it then fail too.

// The most bytes that one copy has. Each is one less than a power of two, so that it is a mask.
#define SMALL_OBJECT 0xff
#define LONGEST_NAME 0x3fff
#define LONGEST_TABLE 0xffff

struct copy {
	u64 address;
	u64 size;
	u8 bytes[];
};

// Whether all that one frame may need still fits.
INLINE int has_room(struct walk *walk)
{
	return walk->sample.copied < COPY_ROOM - LONGEST_TABLE - 3 * LONGEST_NAME;
}

// Whether this sample has not yet asked for the object. Two objects that share a slot are merely
// copied more than once.
INLINE int is_new(struct walk *walk, u64 object)
{
	struct seen *slot = &walk->seen[(object * 0x9e3779b97f4a7c15) >> 56];

	if (slot->object == object && slot->serial == walk->serial)
		return 0;
	*slot = (struct seen){ object, walk->serial };
	return 1;
}

// Gives the bytes as they lie in the sample.
INLINE u8 *copy(struct walk *walk, u64 address, u64 size, u64 limit)
{
	u64 start = walk->sample.copied & (COPY_ROOM - 8);
	struct copy *copy = (void *)&walk->sample.rest[start];

	if (size > limit)
		size = limit;
	OPAQUE(size);
	size &= limit;
	*copy = (struct copy){ address, size };
	if (!read_user(copy->bytes, size, address))
		walk->sample.copied += (sizeof(*copy) + size + 7) & ~7ULL;
	return copy->bytes;
}

// Copies a C string with its zero.
INLINE void copy_text(struct walk *walk, u64 address)
{
	struct copy *copy = (void *)&walk->sample.rest[walk->sample.copied & (COPY_ROOM - 8)];
	long size = read_user_text(copy->bytes, LONGEST_NAME, address);

	if (size <= 0)
		return;
	*copy = (struct copy){ address, size };
	walk->sample.copied += (sizeof(*copy) + size + 7) & ~7ULL;
}

// A field of a small object. Read it before the next copy, which takes the place of a failed one.
#define COPIED(type, bytes, offset) (*(volatile type *)&(bytes)[(offset) & (SMALL_OBJECT + 1 - sizeof(type))])

INLINE u64 copy_word(struct walk *walk, u64 address)
{
	return COPIED(u64, copy(walk, address, 8, SMALL_OBJECT), 0);
}
