/* PHP installs all the headers of its engine. */

#define _GNU_SOURCE
#include <php.h>
#include <zend_generators.h>
