#include "instances/shared/config/access_log_table.h"

#include <unordered_map>

namespace velocity {

AccessLogTable::AccessLogTable(const EdgeConfig& config) {
  std::unordered_map<std::string_view, std::uint32_t> indexes;
  const auto add = [&](const AccessLogConfig& log, std::string_view application) {
    if (log.path.empty()) return std::optional<Destination>{};
    const auto [entry, is_new] =
        indexes.try_emplace(log.path, static_cast<std::uint32_t>(files_.size()));
    if (is_new) {
      files_.push_back({log.path, application.empty(), std::string{application}});
    } else {
      files_[entry->second].application.clear();
    }
    return std::optional{Destination{entry->second, log.format}};
  };

  top_level_ = add(config.access_log, "");
  const bool is_only = config.applications.size() == 1;
  for (const EdgeApplication& each : config.applications)
    destinations_.push_back(add(each.access_log, is_only ? "" : std::string_view{each.name}));
}

std::string AccessLogTable::describe(std::uint32_t file) const {
  return files_[file].is_essential ? "the access log" : "the access log " + files_[file].path;
}

}  // namespace velocity
