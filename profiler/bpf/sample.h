// SPDX-License-Identifier: MIT OR GPL-2.0-only
// What the walkers share with each other and with user space. No kernel header is
// included, so one object serves both architectures and every kernel from 5.10.

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;

#define SEC(name) __attribute__((section(name), used))
#define INLINE static inline __attribute__((always_inline))
#define GLOBAL __attribute__((noinline))
#define UNUSED __attribute__((unused))
// Keeps the compiler from dropping a bound that only the verifier needs.
#define OPAQUE(variable) asm volatile("" : "+r"(variable))

static void *(*const map_lookup)(void *map, const void *key) = (void *)1;
static u32 (*const this_processor)(void) = (void *)8;
static long (*const tail_call)(void *context, void *programs, u32 index) = (void *)12;
static u64 (*const current_task)(void) = (void *)35;
static long (*const get_stack)(void *context, void *into, u32 size, u64 flags) = (void *)67;
static long (*const read_user)(void *into, u32 size, u64 address) = (void *)112;
static long (*const read_kernel)(void *into, u32 size, u64 address) = (void *)113;
static long (*const read_user_text)(void *into, u32 size, u64 address) = (void *)114;
static long (*const ids_in_namespace)(u64 device, u64 inode, void *ids, u32 size) = (void *)120;
static long (*const ring_output)(void *ring, void *data, u64 size, u64 flags) = (void *)130;

#define USER_STACK (1 << 8)
#define NO_WAKEUP 1

#define MAX_FRAMES 1024
#define MAX_LOADS 5
#define MAX_REGISTERS 34
// Their product is MAX_STEPS in src/frame.rs.
#define STEPS_PER_RUN 48
#define MAX_RUNS 44
// One read fetches a frame record of up to this many bytes.
#define RECORD_SIZE 256
// A sample has this many bytes for its copies. The verifier cannot tell that they are never all
// used, and wants room for one more copy, or for the frames, behind them.
#define COPY_ROOM (512 << 10)
#define SPARE_ROOM (65 << 10)

enum start { FROM_THREAD, FROM_MODULE, SEARCHED };
enum record { INTERPRETED, NATIVE };
enum ending { WHOLE, CUT, BROKEN };
enum step { STEP_ON, STEP_STOP };

struct route {
	u32 start;
	u32 length;
	u64 offsets[MAX_LOADS];
	u64 addend;
};

struct plan {
	u64 bias;
	struct route thread_state;
	struct route innermost;
	struct route gc;
	u64 gc_mask;
	struct route lock;
	u64 lock_mask;
	u64 thread_id;
	u32 is_native;
	u32 walker;
	u64 offsets[16];
};

struct frame {
	u64 code;
	u64 position;
};

struct sample {
	u64 record;
	u32 tid;
	u32 pid;
	u64 thread_state;
	u64 user_ip;
	u8 in_kernel;
	u8 in_gc;
	u8 ending;
	u8 unused;
	u32 count;
	u64 copied;
	// It has `copied` bytes of copies, and then `count` frames.
	u8 rest[COPY_ROOM + SPARE_ROOM];
};

struct seen {
	u64 object;
	u64 serial;
};

// A walk in progress, which all the programs and functions share.
struct walk {
	struct plan plan;
	u64 cursor;
	u64 end;
	// A walker keeps here what else it needs from one step to the next.
	u64 kept[4];
	// This outlasts the walk, and may be of another process.
	u64 remembered;
	// Only a walker that searches for its thread state is given the registers.
	u64 registers[MAX_REGISTERS];
	// This counts the samples, so that `seen` need not be emptied for each.
	u64 serial;
	u8 record[RECORD_SIZE + 8];
	struct seen seen[256];
	struct frame frames[MAX_FRAMES];
	struct sample sample;
};

INLINE enum step stop(struct walk *walk, enum ending ending)
{
	walk->sample.ending = ending;
	return STEP_STOP;
}

INLINE enum step push(struct walk *walk, u64 code, u64 position)
{
	u64 count = walk->sample.count;

	OPAQUE(count);
	if (count >= MAX_FRAMES)
		return stop(walk, CUT);
	walk->frames[count] = (struct frame){ code, position };
	walk->sample.count = count + 1;
	return STEP_ON;
}

// Beside a native stack, an empty frame follows the frames that one call of the eval loop runs.
INLINE enum step end_call(struct walk *walk)
{
	return walk->plan.is_native ? push(walk, 0, 0) : STEP_ON;
}

// Gives 0 if the memory cannot be read.
INLINE u64 peek(u64 address, u32 size)
{
	u64 value = 0;

	read_user(&value, size, address);
	return value;
}

INLINE long read_record(struct walk *walk, u32 size)
{
	return read_user(walk->record, size & (RECORD_SIZE - 1), walk->cursor);
}

#define FIELD(type, walk, offset) \
	(*(type *)&(walk)->record[(offset) & (RECORD_SIZE - sizeof(type))])
