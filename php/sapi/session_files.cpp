#include "php/sapi/session_files.h"

#include "core/base/text.h"
#include "php/sapi/ini_overrides.h"

namespace velocity {
namespace {

std::string_view session_ini_text(std::string_view name) {
  const zend_ini_entry* entry = find_ini_entry(name);
  return entry == nullptr || entry->value == nullptr ? "" : view_of(entry->value);
}

}  // namespace

control::SessionFiles find_session_files() {
  if (!equals_ignoring_case(session_ini_text("session.save_handler"), "files")) return {};
  const std::string_view path = session_ini_text("session.save_path");  // [DEPTH;[MODE;]]DIRECTORY
  const zend_long seconds = zend_ini_long(ZEND_STRL("session.gc_maxlifetime"), 0);
  return {decltype(control::SessionFiles::directory){path.substr(path.rfind(';') + 1)},
          static_cast<std::uint64_t>(std::max<zend_long>(seconds, 0))};
}

}  // namespace velocity
