#include "instances/supervisor/cluster/cluster_plan.h"

#include <openssl/sha.h>
#include <unistd.h>

#include "core/settings/redis_url.h"
#include "core/settings/text_file.h"

namespace velocity {
namespace {

std::uint64_t digest_of_keys(std::string_view first, std::string_view second) {
  const std::string text = fmt::format("velocity-cluster {} {}{}", first.size(), first, second);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> bytes{};
  ::SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data());
  std::uint64_t digest = 0;
  for (std::size_t i = 0; i < sizeof digest; ++i) digest = digest << 8 | bytes[i];
  return digest;
}

std::vector<ClusterSpace> spaces_of(const EdgeApplication& application) {
  std::vector<ClusterSpace> spaces;
  const auto add = [&](PushFace face, std::uint64_t space, std::string_view first_key,
                       std::string_view second_key) {
    const bool is_known = std::ranges::any_of(
        spaces, [&](const ClusterSpace& each) { return each.face == face && each.space == space; });
    if (!is_known) spaces.push_back({face, space, digest_of_keys(first_key, second_key)});
  };
  for (const SiteSettings& site : application.sites) {
    const auto& [mercure, pusher] = site.push;
    if (mercure.is_on())
      add(PushFace::kMercure, mercure.space, mercure.publisher_key, mercure.subscriber_key);
    if (pusher.is_on()) add(PushFace::kPusher, pusher.space, pusher.key, pusher.secret);
  }
  return spaces;
}

Result<std::string> read_cluster_roots(const ServerSettings& settings) {
  if (settings.cluster_ca.empty()) return "";
  const std::string place = settings.origin_of("Q.webserver.cluster.ca").place;
  if (!RedisUrl::parse(settings.cluster_redis).value().secure)
    return fail("{}: a redis:// URL has no TLS, and so no certificate; write rediss://", place);
  std::string roots = settings::read_text_file(settings.cluster_ca).value_or("");
  if (roots.find("-----BEGIN CERTIFICATE-----") == std::string::npos)
    return fail("{}: {} cannot be read as certificates in PEM", place, settings.cluster_ca);
  return roots;
}

}  // namespace

Result<std::optional<ClusterPlan>> plan_cluster(const ServerSettings& settings,
                                                const EdgeConfig& edge) {
  if (settings.cluster_redis.empty()) return std::nullopt;
  auto roots = read_cluster_roots(settings);
  if (!roots) return fail(roots.error());
  auto program = open_cluster_program();
  if (!program) return fail(program.error());

  ClusterConfig config{.access = {settings.cluster_redis, std::move(*roots), settings.cluster_name},
                       .identity = edge.identity,
                       .supervisor = ::getpid(),
                       .logs_json = edge.logs_json()};
  config.identity.groups.clear();  // It reads no application's files.
  for (const EdgeApplication& each : edge.applications)
    config.applications.push_back({each.name, each.cache.cache_enabled, spaces_of(each)});
  return ClusterPlan{std::move(config), std::move(*program)};
}

}  // namespace velocity
