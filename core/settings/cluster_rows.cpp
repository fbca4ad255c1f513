#include "core/settings/cluster_rows.h"

#include <cctype>

#include "core/base/text.h"
#include "core/settings/redis_url.h"
#include "core/settings/row.h"

namespace velocity::settings {
namespace {

struct RedisAddress {
  using Type = std::string;
  std::string_view placeholder = "URL";

  static std::string allowed() {
    return "redis://USER:PASSWORD@HOST:PORT/DB, rediss://... or none";
  }
  static Result<std::string> read(const Value& value, const std::string& /*base*/) {
    const std::string_view text = trim(value.text, " \t\r\n");
    if (value.shape != Value::Shape::kText) return fail("the value is not {}", allowed());
    if (text.empty() || text == "none") return "";
    return RedisUrl::parse(text).map([&](const RedisUrl& /*url*/) { return std::string{text}; });
  }
  static std::string show(const std::string& text) {
    return RedisUrl::parse(text).map(&RedisUrl::shown).value_or("");
  }
};

struct ClusterName {
  using Type = std::string;
  static constexpr std::size_t kBytesMax = 64;
  std::string_view placeholder = "NAME";

  static std::string allowed() {
    return fmt::format("up to {} letters, digits, dots, dashes and underscores", kBytesMax);
  }
  static Result<std::string> read(const Value& value, const std::string& /*base*/) {
    const std::string_view name = trim(value.text, " \t\r\n");
    const bool is_plain = std::ranges::all_of(
        name, [](unsigned char c) { return std::isalnum(c) || c == '.' || c == '-' || c == '_'; });
    if (value.shape != Value::Shape::kText || !is_plain || name.empty() || name.size() > kBytesMax)
      return fail("the value is not {}", allowed());
    return std::string{name};
  }
  static std::string show(const std::string& name) { return name; }
};

}  // namespace

// The URL has no flag, since ps would show its password.
std::vector<Setting> cluster_rows() {
  return {
      row(&ClusterSettings::cluster_redis, RedisAddress{},
          {.key = "W.cluster.redis",
           .help = "The Redis or Valkey through which messages and purges reach other servers.",
           .own_variable = kClusterRedisVariable}),
      row(&ClusterSettings::cluster_ca, kFile,
          {.key = "W.cluster.ca",
           .help = "The authorities, in PEM, that may have issued its certificate.",
           .default_phrase = "the system's",
           .own_variable = "VELOCITY_CLUSTER_CA"}),
      row(&ClusterSettings::cluster_name, ClusterName{},
          {.key = "W.cluster.name",
           .help = "Keeps this cluster apart from others in the same database.",
           .own_variable = "VELOCITY_CLUSTER_NAME"}),
  };
}

}  // namespace velocity::settings
