// Q.compat.statTtl: answers PHP's questions about files from the worker's FileFacts.
//
// No list of writes could be followed to its end: a library or a program writes when it likes. So
// the first step towards one, such as opening a file for writing, drops the facts, and the rest of
// that request goes to the kernel.
#pragma once

namespace velocity {

// Once PHP has started, and only if the setting is on.
void install_stat_cache();

}  // namespace velocity
