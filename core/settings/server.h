// The settings that a server has only once, with their defaults. For a limit, 0 means none.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/address_range.h"
#include "core/base/units.h"
#include "core/settings/origin.h"

namespace velocity {

inline constexpr unsigned kInstancesMax = 256;
inline constexpr std::size_t kDomainsMax = 10'000;
inline constexpr const char* kTokenVariable = "VELOCITY_TOKEN";
inline constexpr const char* kClusterRedisVariable = "VELOCITY_CLUSTER_REDIS";
// No other process inherits these, and no file records them.
inline constexpr std::array kSecretVariables{kTokenVariable, kClusterRedisVariable};

struct ListenEntry {
  std::string address;
  std::optional<std::uint16_t> port;  // Without it, that of the settings.
};

struct ListenSettings {
  std::string host = "0.0.0.0";
  std::uint16_t port = 8080;
  std::vector<ListenEntry> listen;  // In place of the host.
  std::string socket;               // In place of the host and the port.
  unsigned socket_mode = 0660;
  bool reuse_port = false;
  std::optional<std::uint16_t> https_port;
  std::string admin_listen;  // "ADDRESS:PORT".
};

struct SpoolSettings {
  std::string spool_dir = "/var/tmp";
  std::uint64_t spool_memory_mb = 64;
  std::uint64_t spool_max_mb = 4096;
};

struct ConnectionSettings {
  bool http2 = true;
  std::vector<AddressRange> trusted_proxies;
  std::string proxy_header;  // In place of X-Forwarded-For.
  bool proxy_protocol = false;
  unsigned max_connections = 1024;
  unsigned max_subscribers = 100'000;
  unsigned keep_alive_max = 1000;
  Duration keep_alive_timeout = std::chrono::seconds{15};
  Duration read_timeout = std::chrono::seconds{30};
  Duration write_timeout = std::chrono::seconds{60};
  std::optional<std::uint64_t> max_body_mb;  // Without it 1024, or post_max_size if higher.
};

struct TransportSettings : ListenSettings, SpoolSettings, ConnectionSettings {};

enum class KernelTls { kAuto, kOn, kOff };

struct TlsSettings {
  std::string cert_file;
  std::string key_file;
  KernelTls ktls = KernelTls::kAuto;
};

struct DomainSettings {
  std::vector<std::string> domains;  // Whose certificates come by ACME. Sorted, in lower case.
};

struct AcmeSettings {
  std::string acme_email;
  std::string acme_directory = "https://acme-v02.api.letsencrypt.org/directory";
  std::string acme_ca;   // Empty for the system's roots.
  std::string acme_dir;  // Empty for the usual place.
};

struct ClusterSettings {
  std::string cluster_redis;  // A RedisUrl, with its password. Empty for a server on its own.
  std::string cluster_ca;     // Empty for the system's roots.
  std::string cluster_name = "default";
};

struct CompressionSettings {
  bool compress = true;
  std::string precompress_dir;
};

struct TokenSettings {
  std::string token;  // Empty until the server has made one.
  std::string metrics_token;
};

struct Pinning {
  bool enabled = false;
  std::vector<unsigned> cpus;  // Ascending. Empty for all that the server may use.
};

enum class EventLoop { kAuto, kIoUring, kEpoll };

struct InstanceSettings {
  unsigned instances = 1;  // 0 until "auto" is settled.
  Pinning pin;
  EventLoop event_loop = EventLoop::kAuto;
};

// A change to any of these takes new instances.
struct EdgeSettings : TransportSettings,
                      DomainSettings,
                      CompressionSettings,
                      TokenSettings,
                      InstanceSettings {};

struct StopSettings {
  Duration stop_delay{};
  Duration stop_timeout = std::chrono::seconds{30};
};

enum class ProbeUse { kAuto, kProc, kOff };

struct ServerSettings : EdgeSettings,
                        TlsSettings,
                        AcmeSettings,
                        ClusterSettings,
                        StopSettings,
                        Origins {
  std::string config_file;
  std::string conf_dir;
  std::string hosts_dir;
  std::string pid_file;
  ProbeUse probe = ProbeUse::kAuto;
  bool allow_root_workers = false;
  bool no_jobs = false;  // Skips tasks too.
};

}  // namespace velocity
