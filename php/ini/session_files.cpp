#include "php/ini/session_files.h"

#include "core/base/text.h"
#include "php/zend/ini_entries.h"

namespace velocity {

control::SessionFiles find_session_files() {
  if (!equals_ignoring_case(ini_text("session.save_handler"), "files")) return {};
  const std::string_view path = ini_text("session.save_path");  // [DEPTH;[MODE;]]DIRECTORY
  const zend_long seconds = zend_ini_long(ZEND_STRL("session.gc_maxlifetime"), 0);
  return {decltype(control::SessionFiles::directory){path.substr(path.rfind(';') + 1)},
          static_cast<std::uint64_t>(std::max<zend_long>(seconds, 0))};
}

}  // namespace velocity
