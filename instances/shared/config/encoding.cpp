#include "instances/shared/config/encoding.h"

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/chrono.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "instances/shared/config/cluster_config.h"

namespace velocity {

std::string save_minimal(const cereal::BinaryOutputArchive& /*archive*/, const Pattern& pattern) {
  return pattern.text();
}

// Sites with one preset have the same expressions, and each takes kilobytes once it is compiled.
void load_minimal(const cereal::BinaryInputArchive& /*archive*/, Pattern& pattern,
                  const std::string& text) {
  static std::map<std::string, Pattern> compiled;
  const auto [found, is_new] = compiled.try_emplace(text);
  if (is_new) found->second = Pattern::compile(text).value();
  pattern = found->second;
}

std::string save_minimal(const cereal::BinaryOutputArchive& /*archive*/,
                         const AddressRange& range) {
  return range.text();
}

void load_minimal(const cereal::BinaryInputArchive& /*archive*/, AddressRange& range,
                  const std::string& text) {
  range = AddressRange::parse(text).value();
}

void serialize(auto& archive, Placement& placement) {
  archive(cereal::binary_data(&placement, sizeof placement));
}

void serialize(auto& archive, EdgeSettings& all) {
  serialize_part(archive, static_cast<ListenSettings&>(all));
  serialize_part(archive, static_cast<SpoolSettings&>(all));
  serialize_part(archive, static_cast<ConnectionSettings&>(all));
  serialize_part(archive, static_cast<DomainSettings&>(all));
  serialize_part(archive, static_cast<CompressionSettings&>(all));
  serialize_part(archive, static_cast<TokenSettings&>(all));
  serialize_part(archive, static_cast<InstanceSettings&>(all));
}

// Certificates reach instances by another way, which needs no new ones.
void serialize(auto& archive, Host& host) { archive(host.names, host.site); }

// With a binding, a field that is added to a struct but not here fails the build.

void serialize(auto& archive, ListenEntry& all) {
  auto& [address, port] = all;
  archive(address, port);
}

void serialize_part(auto& archive, ListenSettings& all) {
  auto& [host, port, listen, socket, mode, reuse_port, https_port, admin] = all;
  archive(host, port, listen, socket, mode, reuse_port, https_port, admin);
}

void serialize_part(auto& archive, SpoolSettings& all) {
  auto& [directory, memory, most] = all;
  archive(directory, memory, most);
}

void serialize_part(auto& archive, ConnectionSettings& all) {
  auto& [http2, proxies, proxy_header, proxy_protocol, most, subscribers, requests, idle, read,
         write, body] = all;
  archive(http2, proxies, proxy_header, proxy_protocol, most, subscribers, requests, idle, read,
          write, body);
}

void serialize_part(auto& archive, DomainSettings& all) {
  auto& [domains] = all;
  archive(domains);
}

void serialize_part(auto& archive, CompressionSettings& all) {
  auto& [is_on, directory] = all;
  archive(is_on, directory);
}

void serialize_part(auto& archive, TokenSettings& all) {
  auto& [token, metrics_token] = all;
  archive(token, metrics_token);
}

void serialize_part(auto& archive, InstanceSettings& all) {
  auto& [instances, pin, loop] = all;
  archive(instances, pin, loop);
}

void serialize(auto& archive, Pinning& all) {
  auto& [enabled, cpus] = all;
  archive(enabled, cpus);
}

void serialize(auto& archive, Identity& all) {
  auto& [uid, gid, groups, user, group, home] = all;
  archive(uid, gid, groups, user, group, home);
}

void serialize(auto& archive, ConfiguredField& all) {
  auto& [name, value] = all;
  archive(name, value);
}

void serialize(auto& archive, ValueCondition& all) {
  auto& [source, name, value, is_negated] = all;
  archive(source, name, value, is_negated);
}

void serialize(auto& archive, BasicAuth& all) {
  auto& [file, realm, users] = all;
  archive(file, realm, users);
}

void serialize(auto& archive, RateLimit& all) {
  auto& [interval, burst] = all;
  archive(interval, burst);
}

void serialize(auto& archive, Alias& all) {
  auto& [prefix, directory] = all;
  archive(prefix, directory);
}

void serialize(auto& archive, Upstream& all) {
  auto& [name, socket, host, port, headers] = all;
  archive(name, socket, host, port, headers);
}

void serialize(auto& archive, Rule& all) {
  auto& [path, missing, secure, from, not_from, methods, not_methods, values, ending, status,
         target, upstream, headers, timeout, cache, log, auth, limit, alias, is_from_preset, origin,
         text] = all;
  archive(path, missing, secure, from, not_from, methods, not_methods, values, ending, status,
          target, upstream, headers, timeout, cache, log, auth, limit, alias, is_from_preset,
          origin, text);
}

void serialize(auto& archive, FrontController& all) {
  auto& [path, script] = all;
  archive(path, script);
}

void serialize(auto& archive, MercureSettings& all) {
  auto& [publisher_key, subscriber_key, anonymous, origins, space] = all;
  archive(publisher_key, subscriber_key, anonymous, origins, space);
}

void serialize(auto& archive, PusherSettings& all) {
  auto& [id, key, secret, origins, space, client_events, members] = all;
  archive(id, key, secret, origins, space, client_events, members);
}

void serialize(auto& archive, PushSettings& all) {
  auto& [mercure, pusher] = all;
  archive(mercure, pusher);
}

void serialize(auto& archive, SiteSettings& all) {
  auto& [preset, htaccess, rules, controllers, fallback, error_pages, scripts, static_paths,
         cgi_patterns, headers, hsts, max_age, cookies, variables, push] = all;
  archive(preset, htaccess, rules, controllers, fallback, error_pages, scripts, static_paths,
          cgi_patterns, headers, hsts, max_age, cookies, variables, push);
}

void serialize(auto& archive, CacheSettings& all) {
  auto& [is_on, ttl, stale, cookies, ignores_no_cache, memory, directory, query, purgers] = all;
  archive(is_on, ttl, stale, cookies, ignores_no_cache, memory, directory, query, purgers);
}

void serialize(auto& archive, AccessLogConfig& all) {
  auto& [path, format] = all;
  archive(path, format);
}

void serialize(auto& archive, EdgeApplication& all) {
  auto& [name, sites, hosts, cache, shares_cache_memory, access_log, heartbeat] = all;
  archive(name, sites, hosts, cache, shares_cache_memory, access_log, heartbeat);
}

void serialize(auto& archive, EdgeConfig& all) {
  auto& [settings, loop_place, identity, isolates, placements, has_spare_cores, media_types,
         applications, serves_unknown_hosts, unknown_hosts, access_log, cache_memory] = all;
  archive(settings, loop_place, identity, isolates, placements, has_spare_cores, media_types,
          applications, serves_unknown_hosts, unknown_hosts, access_log, cache_memory);
}

void serialize(auto& archive, ApplicationCounts& all) {
  auto& [responses, latency_sum, cache_hits, cache_misses, replacements, delivered, drops] = all;
  archive(responses, latency_sum, cache_hits, cache_misses, replacements, delivered, drops);
}

void serialize(auto& archive, Scoreboard::Layout::Size& all) {
  auto& [instances, applications] = all;
  archive(instances, applications);
}

void serialize(auto& archive, PushLayout::Log& all) {
  auto& [application, block, index] = all;
  archive(application, block, index);
}

void serialize(auto& archive, PushLayout& all) {
  auto& [server, block_bytes, logs] = all;
  archive(server, block_bytes, logs);
}

void serialize(auto& archive, Scoreboard::Layout& all) {
  auto& [rows, size, earlier, ended, purge_blocks, purge_tables, push] = all;
  archive(rows, size, earlier, ended, purge_blocks, purge_tables, push);
}

void serialize(auto& archive, InstanceStart& all) {
  auto& [edge, index, supervisor, scoreboard, has_log_buffer] = all;
  archive(edge, index, supervisor, scoreboard, has_log_buffer);
}

void serialize(auto& archive, ClusterAccess& all) {
  auto& [redis, roots, name] = all;
  archive(redis, roots, name);
}

void serialize(auto& archive, ClusterSpace& all) {
  auto& [face, space, key_digest] = all;
  archive(face, space, key_digest);
}

void serialize(auto& archive, ClusterApplication& all) {
  auto& [name, has_cache, spaces, positions] = all;
  archive(name, has_cache, spaces, positions);
}

void serialize(auto& archive, ClusterConfig& all) {
  auto& [access, identity, supervisor, earlier, logs_json, applications, scoreboard] = all;
  archive(access, identity, supervisor, earlier, logs_json, applications, scoreboard);
}

void serialize(auto& archive, SymlinkPolicy& all) {
  auto& [anywhere, directories, made_by_root, is_from_preset] = all;
  archive(anywhere, directories, made_by_root, is_from_preset);
}

void serialize(auto& archive, ServedDirectory& all) {
  auto& [path, aliases] = all;
  archive(path, aliases);
}

void serialize(auto& archive, ReleasePaths& all) {
  auto& [root, links, mappings, aliases, directories, reader, all_roots] = all;
  archive(root, links, mappings, aliases, directories, reader, all_roots);
}

void serialize(auto& archive, PoolSettings& all) {
  auto& [workers, spare, idle, requests, timeout, pending, queue_timeout, zygote, forks] = all;
  archive(workers, spare, idle, requests, timeout, pending, queue_timeout, zygote, forks);
}

void serialize(auto& archive, PoolConfig& all) {
  auto& [settings, timeout_is_set, start_limit, lifetime_min] = all;
  archive(settings, timeout_is_set, start_limit, lifetime_min);
}

void serialize(auto& archive, HealthConfig& all) {
  auto& [path, host, is_inherited] = all;
  archive(path, host, is_inherited);
}

void serialize(auto& archive, ReleaseConfig& all) {
  auto& [paths, pool, health, idle_timeout] = all;
  archive(paths, pool, health, idle_timeout);
}

template <class Config>
std::string encode_config(const Config& config) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive{bytes}(config);
  return std::move(bytes).str();
}

template <class Config>
Result<Config> decode_config(std::string_view bytes) try {
  std::istringstream stream{std::string{bytes}};
  Config config;
  cereal::BinaryInputArchive{stream}(config);
  return config;
} catch (const std::exception& error) {
  return fail("the configuration from the supervisor is not understood: {}", error.what());
}

template std::string encode_config(const EdgeConfig&);
template std::string encode_config(const EdgeApplication&);
template std::string encode_config(const InstanceStart&);
template std::string encode_config(const ReleaseConfig&);
template std::string encode_config(const ClusterConfig&);
template Result<ClusterConfig> decode_config(std::string_view);
template Result<EdgeConfig> decode_config(std::string_view);
template Result<InstanceStart> decode_config(std::string_view);
template Result<ReleaseConfig> decode_config(std::string_view);

}  // namespace velocity
