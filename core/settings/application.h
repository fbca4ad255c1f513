// The settings that each application has, with their defaults. For a limit, 0 means none.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/routing/site.h"
#include "core/settings/background.h"
#include "core/settings/origin.h"

namespace velocity {

inline constexpr unsigned kWorkersMax = 32768;  // For each instance.

struct UserSettings {
  std::string user;  // A name or a number; empty for the root's owner.
  std::string group;
};

struct SymlinkPolicy {
  bool anywhere = false;
  std::vector<std::string> directories;  // Besides the root, where a link may lead.
  bool made_by_root = true;              // Whether a link that only root controls leads anywhere.
  bool is_from_preset = false;           // Then some of the directories may not exist.
};

struct DirectorySettings {
  std::string root;  // May still be a link.
  SymlinkPolicy follow_symlinks;
  std::map<std::string, std::string> accel_mappings;  // From "/prefix/" to a directory.
  std::vector<std::string> writable;
  std::string app_cache_dir;
};

struct PoolSettings {
  unsigned workers = 0;  // 0 for an automatic size.
  unsigned spare_workers = 0;
  Duration idle_worker_timeout = std::chrono::seconds{60};
  std::uint64_t max_requests = 1000;
  Duration request_timeout = std::chrono::seconds{30};
  std::optional<unsigned> max_pending;  // Without it 4 times max_connections.
  Duration queue_timeout{};
  bool zygote = true;
  bool fork_per_request = false;
};

struct PhpSettings {
  std::string php_version;  // Such as "8.4"; empty for the default build.
  std::string php_ini;
  std::string php_cli;  // Empty for the one that belongs to the embedded PHP.
  std::map<std::string, std::string> php_values;
  std::map<std::string, std::string> php_admin_values;
  std::map<std::string, std::string> env;
  bool debug = false;
  std::optional<std::uint64_t> worker_memory_ceiling_mb;  // Without it 256, or 3/4 of memory_limit.
  bool keep_connections = false;
  std::vector<std::string> keep_globals;
  Duration stat_ttl{};
  Duration slow_log{};
  std::string cgi_binary = "php-cgi";
};

struct WarmupSettings {
  std::string warmup;  // A path, or the name of a ready one.
  std::string preload;
  std::vector<std::string> warmup_trust;
  bool warmup_as_user = true;
  std::optional<bool> warmup_learn;  // Without it, only a ready warm-up learns.
  Duration warmup_timeout = std::chrono::seconds{60};
};

struct CacheSettings {
  bool cache_enabled = false;
  Duration cache_default_ttl{};
  Duration cache_stale_while_revalidate{};
  std::vector<std::string> cache_ignore_cookies;
  bool cache_ignore_no_cache = false;
  std::uint64_t cache_memory_mb = 128;
  std::string cache_dir;
  std::vector<std::string> cache_ignore_query;
  std::vector<AddressRange> cache_purge_from;
};

enum class LogFormat { kCommon, kCombined, kJson };

struct LogSettings {
  // A path, "-" for standard output, "true" for the usual place, or "" for off.
  std::optional<std::string> access_log;
  std::string log_dir;
  LogFormat log_format = LogFormat::kCombined;
};

struct Host {
  std::vector<std::string> names;  // Its own and then its aliases, in lower case.
  std::string cert_file;
  std::string key_file;
  std::uint16_t site = 0;  // Among those of its application.
};

struct ApplicationSettings : UserSettings,
                             DirectorySettings,
                             PoolSettings,
                             PhpSettings,
                             WarmupSettings,
                             CacheSettings,
                             LogSettings,
                             Origins {
  std::string health_path;
  std::optional<Duration> idle_timeout;
  // Below the 30 s after which the least patient proxies close a quiet connection.
  unsigned push_heartbeat_seconds = 25;
  std::vector<JobSettings> jobs;
  std::vector<TaskSettings> tasks;

  // The rest are no settings, but what loading makes of the hosts.
  std::string name;
  std::vector<SiteSettings> sites;  // Its own, then those of hosts that have no root.
  std::vector<Host> hosts;
  // These settings bind it less when they are the top level's.
  bool inherits_warmup = false;
  bool inherits_health_path = false;
  bool inherits_cache_memory = true;
  bool inherits_cache_dir = false;

  // Otherwise it is the top level's.
  [[nodiscard]] bool is_host() const {
    return !hosts.empty() && hosts.front().names.front() == name;
  }
};

}  // namespace velocity
