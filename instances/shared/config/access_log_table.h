// The distinct files that an edge's access logs go to. The supervisor and the instances each work
// it out from the config, and name a file by its index.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "instances/shared/config/edge_config.h"

namespace velocity {

// How many files an instance holds open, besides the essential ones.
inline constexpr unsigned kOpenAccessLogsMax = 64;

class AccessLogTable {
 public:
  struct File {
    std::string path;
    // The top level's, or the only application's. It must open, and stays open.
    bool is_essential = false;
    std::string application;  // For the error log. Empty unless it is one's alone, among several.
  };
  struct Destination {
    std::uint32_t file;
    LogFormat format;
  };

  AccessLogTable() = default;
  explicit AccessLogTable(const EdgeConfig& config);

  [[nodiscard]] const std::vector<File>& files() const { return files_; }
  // Nothing if that log is off. Any index that is no application's stands for the top level.
  [[nodiscard]] const std::optional<Destination>& destination_of(std::size_t application) const {
    return application < destinations_.size() ? destinations_[application] : top_level_;
  }
  // For the error log: "the access log", with its path unless it is essential.
  [[nodiscard]] std::string describe(std::uint32_t file) const;

 private:
  std::vector<File> files_;
  std::optional<Destination> top_level_;
  std::vector<std::optional<Destination>> destinations_;
};

}  // namespace velocity
