// A ready warm-up's boot. Its pure part runs once, in the zygote, and the rest in each request.
#pragma once

#include <string>
#include <vector>

#include "core/protocol/zygote_config.h"
#include "php/request/request.h"

namespace velocity::warm_boot {

// In the zygote, with what the ready script returned. The result is sentences on how far it came.
// An error completes a sentence, as in attempt.h. Neither bails out.
Result<std::vector<std::string>> begin(zend_object* boot, const ZygoteConfig& config);
// Once the learned classes are loaded.
Result<> finish();

// Before a request starts. A warm boot is the front controller's alone, and holds only while its
// files are the same, so for any other request this throws the warm state away.
void discard_unless_it_fits(Request& request);

// Whether the request that has begun is to go on with the front controller.
bool is_suspended();
// In place of php_execute_script(), or else before it. Both may bail out.
void resume();
void repeat_preload_if_discarded();

}  // namespace velocity::warm_boot
