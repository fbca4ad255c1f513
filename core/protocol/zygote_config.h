// How the supervisor starts velocity-php: with no arguments, the control channel as descriptor 3
// and this configuration, encoded in a memfd, as descriptor 4. If it is to leave a master behind,
// descriptor 5 is the master's channel.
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
inline constexpr int kMasterChannelFd = 5;

// Whether it names one of the built-in warm-ups, and not a script of the user's own.
inline bool is_ready_warmup(std::string_view script) {
  return !script.empty() && !script.starts_with('/');
}

struct WarmupConfig {
  enum class Notes { kNone, kSampled, kAll };  // See notes.h. Only kAll names files.

  std::string script;  // An absolute path, or the name of a ready one.
  std::string preload;
  std::string document_root;
  std::vector<std::string> trusted_classes;
  std::vector<std::string> data_files;  // Requests keep rewriting these, so they are outside state.
  bool as_user = true;
  double timeout_seconds = 0;
  Notes notes = Notes::kNone;
  std::vector<std::string> learned_classes;
  std::vector<std::string> learned_patterns;

  // Empty without a warm-up.
  [[nodiscard]] const std::string& name() const { return script.empty() ? preload : script; }
  explicit operator bool() const { return !name().empty(); }
};

struct ZygoteSite {
  std::string preset;
  bool reads_htaccess = false;
};

struct ZygoteHost {
  std::vector<std::string> names;  // Its own and then its aliases, in lower case.
  std::uint16_t site = 0;
};

struct ZygoteConfig {
  pid_t supervisor = 0;
  std::string application;  // Its name in the log. Empty when it is the only one.
  Identity identity;
  bool shares_machine = false;  // Other applications run as other users.
  bool debug = false;
  bool logs_json = false;
  std::string root;        // A real path.
  std::string named_root;  // As in the settings, so it may be a link.
  std::string ini_path;    // Empty for PHP's own search.
  std::map<std::string, std::string> ini_values;
  std::map<std::string, std::string> ini_admin_values;
  std::map<std::string, std::string> environment;
  std::vector<std::map<std::string, std::string>> host_variables;  // For the sites from 1 on.
  std::vector<ZygoteSite> sites;                                   // From the application's own on.
  std::vector<ZygoteHost> hosts;
  std::vector<std::string> foreign_hosts;  // The names and aliases of other applications' hosts.
  bool serves_unknown_hosts = true;        // False for the application of a host.

  std::int64_t memory_ceiling_mb = -1;  // Negative to derive it from memory_limit, 0 for none.
  bool fork_per_request = false;
  bool keep_connections = false;
  std::vector<std::string> keep_globals;
  double stat_ttl_seconds = 0;
  double slow_log_seconds = 0;
  std::string cgi_binary;  // Empty when no path is run by it.
  WarmupConfig warmup;
  std::string script_socket_address;  // Empty without a cache or a hub.
  bool has_cache = false;
  std::string
      cgi_extension;  // The path of what lets php-cgi purge and publish, if it is to load that.
};

std::string encode_zygote_config(const ZygoteConfig& config);
Result<ZygoteConfig> decode_zygote_config(std::string_view bytes);

}  // namespace velocity
