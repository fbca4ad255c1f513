// A reload keeps the instances exactly when their encoded configuration stays the same.
#include "instances/supervisor/lifecycle/plan.h"

#include <gtest/gtest.h>

#include <set>

#include "core/settings/assignments.h"
#include "core/settings/inheritance.h"
#include "core/settings/json.h"
#include "instances/shared/config/encoding.h"

namespace velocity::settings {
namespace {

// With a top level, and a host that is an application.
Scopes two_applications() {
  Scopes scopes;
  std::vector<std::string> warnings;
  const auto assignments =
      from_json(R"({"W": {"root": "/", "hosts": {"a.test": {"root": "/"}}}})", "/v.json", warnings);
  for (const Assignment& each : assignments.value()) EXPECT_TRUE(assign(each, scopes));
  return scopes;
}

std::string edge_bytes(Scopes scopes) {
  const Settings settings = make_applications(std::move(scopes)).value();
  const Machine machine{.cpus = {0, 1, 2, 3}};
  return encode_config(
      plan_instances(settings, place_instances(settings.server, machine).value()).value());
}

// Any value that the row takes, other than its default.
std::optional<Assignment> change_of(const Setting& setting) {
  static const Value kValues = parse_json(R"([
      true, false, 3, "/usr", "/usr/bin/env", "a.php", "^/a", "::1", "127.0.0.1:1", "8.4", "off",
      "epoll", "json", "laravel", "0123456789abcdef0123456789abcdef", [{"status": 403}],
      {"/a/": "/usr"}, {"a": "a.php"}, {"b.test": {}}, {"a": {"script": "/usr/bin/env"}},
      {"a": {"script": "/usr/bin/env", "every": 1}}, {"404": "/a.html"}, "a.test", "a@a.test",
      "redis://a.test", "https://a.test/"])")
                                   .value();
  const Scopes usual = two_applications();
  for (const Value& value : kValues.items) {
    Assignment change{&setting, value, {}, "/"};
    Scopes scopes = usual;
    if (assign(change, scopes) && setting.show(scopes) != setting.show(usual)) return change;
  }
  return std::nullopt;
}

bool concerns_instances(const Setting& setting) {
  static const std::set<std::string_view> kOfSupervisor{
      "Q.web.https.cert", "Q.web.https.key", "Q.web.https.ktls", "W.allowRootWorkers",
      "W.hostsDir",       "W.pidFile",       "W.probe",          "W.stopDelay",
      "W.stopTimeout",    "W.acme.ca",       "W.acme.dir",       "W.acme.directory",
      "W.acme.email",     "W.cluster.redis", "W.cluster.ca",     "W.cluster.name"};
  if (setting.scope == Scope::kApplication) {
    return setting.key.starts_with("Q.web.cache.") || setting.key.starts_with("W.log.") ||
           setting.key.starts_with("W.push.");
  }
  return !setting.key.empty() && !kOfSupervisor.contains(setting.key);
}

TEST(EdgeConfigBytes, ChangeWithEachSettingThatInstancesHoldAndWithNoOther) {
  const std::string usual = edge_bytes(two_applications());
  for (const Setting* setting : all_settings()) {
    SCOPED_TRACE(setting->name());
    const std::optional<Assignment> change = change_of(*setting);
    EXPECT_TRUE(change) << "change_of() needs a value for it";
    if (!change) continue;

    Scopes at_top = two_applications();
    ASSERT_TRUE(assign(*change, at_top));
    EXPECT_EQ(edge_bytes(at_top) != usual, concerns_instances(*setting));

    if (setting->scope == Scope::kServer) continue;
    Scopes in_host = two_applications();
    in_host.hosts.front().assignments.push_back(*change);
    EXPECT_EQ(edge_bytes(in_host) != usual, concerns_instances(*setting)) << "in a host";
  }
}

TEST(EdgeConfigBytes, DoNotDependOnTheSpellingOrTheFileOfTheSettings) {
  const auto bytes_from = [](std::string_view json, const std::string& path) {
    Scopes scopes = two_applications();
    std::vector<std::string> warnings;
    const Assignments assignments = from_json(json, path, warnings).value();
    for (const Assignment& each : assignments) EXPECT_TRUE(assign(each, scopes));
    return edge_bytes(scopes);
  };
  EXPECT_EQ(bytes_from(R"({"W": {"port": 81, "preset": "laravel", "rules": [{"log": false}]}})",
                       "/a.json"),
            bytes_from(R"({"Q.webserver": {"rules": [ {"log":false} ], "PRESET": "Laravel",
                                           "port": "81", "compress": true}})",
                       "/b.json"));
}

}  // namespace
}  // namespace velocity::settings
