/* A program that loads libpython once it runs, so that its thread-locals are in no static block. */

#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    /* Extension modules are not linked against libpython, and look for it in the global scope. */
    void *library = dlopen(LIBPYTHON, RTLD_NOW | RTLD_GLOBAL);
    int (*run)(int, char **) = library ? dlsym(library, "Py_BytesMain") : NULL;

    if (!run) {
        fprintf(stderr, "%s: %s\n", argv[0], dlerror());
        return 127;
    }
    return run(argc, argv);
}
