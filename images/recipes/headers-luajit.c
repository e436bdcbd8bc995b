/* LuaJIT installs only its public headers, so these come from its source. */

#include "lj_obj.h"
#include "lj_jit.h"
#include "lj_dispatch.h"
