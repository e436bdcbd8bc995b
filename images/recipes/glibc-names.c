/* What Rust's standard library and GCC's unwinder ask of glibc, and musl lacks. Only a panic of
 * YJIT would come here, and that aborts. */

const char *gnu_get_libc_version(void) { return "2.99"; }

int _dl_find_object(void *address, void *result) { return -1; }
