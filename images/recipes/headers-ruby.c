/* Ruby installs only its public headers. The VM's come from MJIT's header, or from the source. */

#if defined MJIT_HEADER_FILE
#include MJIT_HEADER_FILE

#elif __has_include("vm_core.h")
#define RUBY_EXPORT
#include "internal.h"
#include "vm_core.h"
#include "iseq.h"
#include "method.h"
#include "ractor_core.h"

#else
#include <ruby.h>
#endif
