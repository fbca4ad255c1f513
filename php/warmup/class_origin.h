// Names the file that declared a class, in a way that is the same for each release of a site.
#pragma once

#include <string>

#include "php/sapi/api.h"

namespace velocity {

// Once, in the zygote.
void set_origin_root(const std::string& document_root);

// Relative to the resolved root. Empty if `name` is only an alias of the class.
std::string origin_of(const zend_class_entry& type, std::string_view name);

}  // namespace velocity
