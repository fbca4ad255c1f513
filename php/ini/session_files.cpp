#include "php/ini/session_files.h"

#include "core/base/text.h"
#include "php/zend/ini_entries.h"

namespace velocity {

bool SavePath::has_levels() const {
  return parse_number<unsigned>(options.substr(0, options.find(';'))).value_or(0) > 0;
}

std::optional<SavePath> find_save_path() {
  if (!equals_ignoring_case(ini_text("session.save_handler"), "files")) return std::nullopt;
  const std::string_view path = ini_text("session.save_path");
  const std::size_t start = path.rfind(';') + 1;
  return SavePath{path.substr(0, start), path.substr(start)};
}

control::SessionFiles find_session_files() {
  const auto path = find_save_path();
  if (!path) return {};
  const zend_long seconds = zend_ini_long(ZEND_STRL("session.gc_maxlifetime"), 0);
  return {decltype(control::SessionFiles::directory){path->directory},
          static_cast<std::uint64_t>(std::max<zend_long>(seconds, 0))};
}

}  // namespace velocity
