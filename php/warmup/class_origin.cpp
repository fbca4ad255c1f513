#include "php/warmup/class_origin.h"

#include <filesystem>

#include "core/base/text.h"

namespace velocity {
namespace {

// Set once, in the zygote.
std::filesystem::path origin_root;

}  // namespace

void set_origin_root(const std::string& document_root) {
  std::error_code ignored;
  origin_root = std::filesystem::canonical(document_root + "/", ignored);
}

std::string origin_of(const zend_class_entry& type, std::string_view name) {
  if (type.type != ZEND_USER_CLASS || !equals_ignoring_case(view_of(type.name), name)) return {};
  return std::filesystem::path{view_of(type.info.user.filename)}.lexically_proximate(origin_root);
}

}  // namespace velocity
