// PHP's interrupt stops running code between two operations, where its line is exact, without a
// signal. Both the slow log and a timeout use it.
#pragma once

#include <atomic>

#include "core/base/result.h"

namespace velocity {

// While PHP's modules start: the JIT builds the handler's address into its code soon after.
void install_interrupt_handler();

// Once PHP has started. The flag turns false, in all workers, once they may share code that would
// not go on as it should after an interrupt.
Result<const std::atomic<bool>*> watch_whether_interrupts_are_harmless();

}  // namespace velocity
