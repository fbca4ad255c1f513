// Every setting with its default. For a limit, 0 means none.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/pattern.h"
#include "core/base/units.h"
#include "core/routing/site.h"
#include "core/settings/background.h"

namespace velocity {

inline constexpr unsigned kInstancesMax = 256;
inline constexpr unsigned kWorkersMax = 32768;  // For each instance.
inline constexpr const char* kTokenVariable = "VELOCITY_TOKEN";

struct SymlinkPolicy {
  bool anywhere = false;
  std::vector<std::string> directories;  // Besides the root, where a link may lead.
  bool made_by_root = true;              // Whether a link that only root controls leads anywhere.
};

struct Pinning {
  bool enabled = false;
  std::vector<unsigned> cpus;  // Ascending. Empty for all that the server may use.
};

struct VirtualHost {
  std::vector<std::string> names;  // Its own and then its aliases, in lower case.
  std::string cert_file;
  std::string key_file;
  std::optional<SiteSettings> site;  // Without it, the server's own.
};

enum class LogFormat { kCommon, kCombined, kJson };

enum class KernelTls { kAuto, kOn, kOff };

enum class ProbeUse { kAuto, kProc, kOff };

enum class EventLoop { kAuto, kIoUring, kEpoll };

// Where a setting's value came from.
struct Origin {
  enum class Source { kDefault, kEnvironment, kFile, kFlag };  // The later one wins.
  Source source = Source::kDefault;
  std::string place = "default";  // "--port", "VELOCITY_PORT" or "Q.webserver.port in FILE".
};

// After loading, every path is absolute.
struct Settings : SiteSettings {
  std::string config_file;
  std::string conf_dir;

  std::string host = "0.0.0.0";
  std::uint16_t port = 8080;
  std::string socket;  // In place of the host and the port.
  unsigned socket_mode = 0660;
  unsigned instances = 1;
  Pinning pin;
  EventLoop event_loop = EventLoop::kAuto;
  bool reuse_port = false;
  SymlinkPolicy follow_symlinks;

  std::map<std::string, std::string> accel_mappings;  // From "/prefix/" to a directory.

  std::vector<AddressRange> trusted_proxies;
  std::vector<ConfiguredField> headers;
  std::string hsts;  // The field's value.
  Duration static_max_age{};

  bool compress = true;
  std::string precompress_dir;

  bool cache_enabled = false;
  Duration cache_default_ttl{};
  Duration cache_stale_while_revalidate{};
  std::vector<std::string> cache_ignore_cookies;
  bool cache_ignore_no_cache = false;
  std::uint64_t cache_memory_mb = 128;
  std::string cache_dir;

  std::string access_log;  // A path, "-" for standard output, or empty.
  std::string log_dir;
  LogFormat log_format = LogFormat::kCombined;

  std::optional<std::uint16_t> https_port;
  std::string cert_file;
  std::string key_file;
  std::vector<VirtualHost> hosts;
  KernelTls ktls = KernelTls::kAuto;
  bool http2 = true;

  std::string pid_file;
  std::string health_path;

  std::string token;  // Empty until the server has made one.
  std::string metrics_token;
  std::string admin_listen;  // "ADDRESS:PORT".
  Duration slow_log{};
  ProbeUse probe = ProbeUse::kAuto;

  unsigned workers = 0;  // 0 until the automatic size is known.
  unsigned spare_workers = 0;
  Duration idle_worker_timeout = std::chrono::seconds{60};
  std::uint64_t max_requests = 1000;
  Duration request_timeout = std::chrono::seconds{30};
  std::optional<std::uint64_t> worker_memory_ceiling_mb;  // Without it 256, or 3/4 of memory_limit.
  std::optional<unsigned> max_pending;                    // Without it 4 times max_connections.
  Duration queue_timeout{};
  bool zygote = true;

  std::string warmup;  // A path, or the name of a ready one.
  std::string preload;
  std::vector<std::string> warmup_trust;
  bool warmup_as_user = true;
  std::optional<bool> warmup_learn;  // Without it, only a ready warm-up learns.
  Duration warmup_timeout = std::chrono::seconds{60};

  bool fork_per_request = false;
  std::vector<std::string> keep_globals;
  Duration stat_ttl{};
  std::vector<Pattern> cgi_patterns;
  std::string cgi_binary = "php-cgi";

  unsigned max_connections = 1024;
  unsigned sockets_max = 0;  // No setting: what the limit on open files leaves for clients.
  unsigned keep_alive_max = 1000;
  Duration keep_alive_timeout = std::chrono::seconds{15};
  Duration read_timeout = std::chrono::seconds{30};
  Duration write_timeout = std::chrono::seconds{60};
  Duration stop_delay{};
  Duration stop_timeout = std::chrono::seconds{30};
  std::optional<std::uint64_t> max_body_mb;  // Without it 1024, or post_max_size if higher.
  std::string spool_dir = "/var/tmp";
  std::uint64_t spool_memory_mb = 64;
  std::uint64_t spool_max_mb = 4096;

  std::string user;  // A name or a number; empty for the root's owner.
  std::string group;
  bool allow_root_workers = false;
  std::vector<std::string> writable;
  std::string app_cache_dir;

  std::vector<JobSettings> jobs;
  std::vector<TaskSettings> tasks;
  bool no_jobs = false;  // Skips both.
  std::string php_cli;   // Empty for the one that belongs to the embedded PHP.

  bool debug = false;
  std::string php_ini;
  std::map<std::string, std::string> php_values;
  std::map<std::string, std::string> php_admin_values;

  std::map<std::string, Origin> origins;  // By key, such as "Q.webserver.port"; no defaults.

  [[nodiscard]] Origin origin_of(const std::string& key) const {
    const auto found = origins.find(key);
    return found == origins.end() ? Origin{} : found->second;
  }
};

}  // namespace velocity
