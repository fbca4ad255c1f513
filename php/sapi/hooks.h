// The SAPI proper: the hooks by which PHP reads a request and writes its response.
#pragma once

#include "php/zend/api.h"

namespace velocity {

sapi_module_struct make_sapi();

}  // namespace velocity
