// SPDX-License-Identifier: MIT OR GPL-2.0-only
// Copies a thread's registers and the top of its stack, for src/native/ to unwind.

static void *(*const ring_reserve)(void *ring, u64 size, u64 flags) = (void *)131;
static void (*const ring_submit)(void *record, u64 flags) = (void *)132;
static void *(*const current_task_typed)(void) = (void *)158;
static u64 (*const task_registers)(void *task) = (void *)175;

#define PAGE 4096
#define STACK_PAGES 16
// In words: the start of `struct pt_regs`, and where it has the stack pointer.
#define X86_64_REGISTERS 21
#define X86_64_SP 19
#define AARCH64_REGISTERS 34
#define AARCH64_SP 31

struct native {
	u64 record;
	u32 tid;
	u32 length;
	u64 start;
	u64 registers[AARCH64_REGISTERS];
	u8 stack[STACK_PAGES * PAGE];
};

// The verifier skips the code that these rule out, which another kernel would refuse.
const volatile u64 is_aarch64;
const volatile u64 has_task_registers;

INLINE int has_registers(const struct sample *sample)
{
	return !sample->in_kernel || has_task_registers;
}

// Copies the registers that the thread has in user space.
INLINE void copy_registers(u64 *registers, void *context)
{
	const volatile u64 *interrupted = context;

	if (has_task_registers) {
		read_kernel(registers, 8 * (is_aarch64 ? AARCH64_REGISTERS : X86_64_REGISTERS),
			    task_registers(current_task_typed()));
		return;
	}
#pragma unroll
	for (int i = 0; i < AARCH64_REGISTERS; i++)
		if (i < X86_64_REGISTERS || is_aarch64)
			registers[i] = interrupted[i];
}

INLINE long emit_native(void *ring, void *context, const struct sample *sample)
{
	struct native *native;

	if (!has_registers(sample))
		return -1;
	native = ring_reserve(ring, sizeof(*native), 0);
	if (!native)
		return -1;
	copy_registers(native->registers, context);
	native->record = NATIVE;
	native->tid = sample->tid;
	native->length = 0;
	native->start = (is_aarch64 ? native->registers[AARCH64_SP] : native->registers[X86_64_SP]) & -PAGE;
	// A page that a large frame has never touched cannot be read, and is not the end.
#pragma unroll
	for (int i = 0; i < STACK_PAGES; i++)
		if (!read_user(native->stack + i * PAGE, PAGE, native->start + i * PAGE))
			native->length = (i + 1) * PAGE;
	ring_submit(native, NO_WAKEUP);
	return 0;
}
