#include "php/cache/destination.h"

#include <filesystem>

#include "core/base/text.h"
#include "core/protocol/script_socket.h"
#include "php/zend/api.h"

namespace velocity {
namespace {

std::optional<std::string> worker_address;

// Empty outside WordPress.
std::string wordpress_directory() {
  const zval* path = zend_get_constant_str(ZEND_STRL("ABSPATH"));
  if (path == nullptr || Z_TYPE_P(path) != IS_STRING) return "";
  std::error_code ignored;
  return std::filesystem::canonical(Z_STRVAL_P(path), ignored);
}

// The script's Composer project, or else its directory.
std::string project_directory() {
  std::error_code ignored;
  const char* script = SG(request_info).path_translated;
  std::string start = std::filesystem::canonical(script != nullptr ? script : "", ignored);
  start = start.empty() ? std::filesystem::current_path(ignored)
                        : std::filesystem::path{start}.parent_path();
  start.resize(std::min(start.size(), start.find("/vendor/")));
  for (std::filesystem::path each = start; each.has_relative_path(); each = each.parent_path()) {
    if (std::filesystem::exists(each / "composer.json", ignored)) return each;
  }
  return start;
}

}  // namespace

void use_worker_address(std::string address) { worker_address = std::move(address); }

bool has_worker_address() { return worker_address.has_value(); }

std::optional<Destination> find_destination() {
  Destination destination;
  std::string_view address;
  if (worker_address) {
    address = *worker_address;
    if (address.empty()) return std::nullopt;
  } else {
    if (const char* variable = std::getenv(kScriptSocketVariable)) address = variable;
    destination.directory = wordpress_directory();  // A job may run WP-CLI for another site.
  }
  if (address.empty() && destination.directory.empty()) destination.directory = project_directory();
  destination.socket_name = take_until(address, ' ');
  destination.application = address;
  return destination;
}

}  // namespace velocity
