// How the supervisor starts velocity-php: with no arguments, the control channel as descriptor 3
// and this configuration, encoded in a memfd, as descriptor 4.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "core/system/privileges.h"

namespace velocity {

inline constexpr int kZygoteChannelFd = 3;
inline constexpr int kZygoteConfigFd = 4;

struct ZygoteConfig {
  pid_t supervisor = 0;
  Identity identity;
  bool debug = false;
  std::string ini_path;  // Empty for PHP's own search.
  std::map<std::string, std::string> ini_values;
  std::map<std::string, std::string> ini_admin_values;
  std::map<std::string, std::string> environment;

  std::int64_t memory_ceiling_mb = -1;  // Negative to derive it from memory_limit, 0 for none.
  bool fork_per_request = false;
  std::vector<std::string> keep_globals;
  double stat_ttl_seconds = 0;
  std::string cgi_binary;  // Empty when no path is run by it.
};

std::string encode_zygote_config(const ZygoteConfig& config);
Result<ZygoteConfig> decode_zygote_config(std::string_view bytes);

}  // namespace velocity
