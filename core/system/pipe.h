// A pipe whose ends are both closed on exec.
#pragma once

#include "core/base/result.h"
#include "core/system/fd.h"

namespace velocity {

struct Pipe {
  Fd reader;
  Fd writer;
};

Result<Pipe> make_pipe();

}  // namespace velocity
