// C between an interpreter's frames, which keeps its own record of being there. It needs no headers
// and no particular libc: what it calls is in the process that loads it.

typedef unsigned long word;
typedef word callback(word);

#define OPTIONAL __attribute__((weak))
OPTIONAL void Py_GetVersion(void);
OPTIONAL word rb_yield(word), rb_str_new_cstr(const char *), rb_ull2inum(word);
OPTIONAL void rb_define_global_function(const char *, word (*)(word), int);
void *mmap(word address, word length, int protection, int flags, int file, long offset);

static char record[64];
static char *volatile end;

static __attribute__((noinline)) void note(const char *name)
{
	while (*name)
		*end++ = *name++;
	*end++ = ' ';
	*end = 0;
}

// What follows each call keeps it from being a tail call.
static __attribute__((noipa)) word relay(callback *inner)
{
	note(__func__);
	inner(1);
	return *record;
}

// The functions of the latest crossing, outermost first.
const char *callers(void)
{
	return record;
}

word cross(callback *inner)
{
	end = record;
	note(__func__);
	return relay(inner) + 1;
}

// Room for trampolines, within a jump's reach of the interpreter. guest-tests/src/agent/hooks.rs fills it.
word reserve(void)
{
	enum { SIZE = 1 << 20, ANY_ACCESS = 7, PRIVATE_ANONYMOUS_EXACT = 0x100022 };
	const word near = (Py_GetVersion ? (word)Py_GetVersion : (word)rb_yield) & -SIZE;

	for (long step = 1; step < 200; step++) {
		const word wanted = near + (step % 2 ? -step : step) / 2 * SIZE;

		if (wanted && (word)mmap(wanted, SIZE, ANY_ACCESS, PRIVATE_ANONYMOUS_EXACT, -1, 0) == wanted)
			return wanted;
	}
	return 0;
}

static word cross_from_ruby(word self)
{
	end = record;
	note(__func__);
	relay(rb_yield);
	return self;
}

static word callers_for_ruby(__attribute__((unused)) word self)
{
	return rb_str_new_cstr(record);
}

static word reserve_for_ruby(__attribute__((unused)) word self)
{
	return rb_ull2inum(reserve());
}

void Init_bridge(void)
{
	rb_define_global_function("cross", cross_from_ruby, 0);
	rb_define_global_function("callers", callers_for_ruby, 0);
	rb_define_global_function("reserve", reserve_for_ruby, 0);
}
