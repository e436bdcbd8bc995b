/* Perl installs all its headers, and config.h says how it was built. */

#define _GNU_SOURCE
#define _REENTRANT
#include <EXTERN.h>
#include <perl.h>
