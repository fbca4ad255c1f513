#include "instances/shared/config/encoding.h"

#include <gtest/gtest.h>

namespace velocity {
namespace {

using namespace std::chrono_literals;

EdgeConfig sample_edge() {
  const auto rule =
      std::make_shared<const Rule>(Rule{.path = Pattern::compile("^/old/").value(),
                                        .from = {AddressRange::parse("10.0.0.0/8").value()},
                                        .headers = {{"X", "1"}},
                                        .timeout = 3s});
  EdgeConfig config{.placements = {{}},
                    .media_types = std::string{"any\0\xff", 5},
                    .applications = {{"a", {{.rules = {rule}}}, {{.names = {"a.test"}}}},
                                     {"b", {{.rules = {rule}}}}}};
  config.settings.https_port = 443;
  CPU_SET(5, &config.placements[0].workers);
  return config;
}

template <class Config>
Config round_trip(const Config& config) {
  const std::string bytes = encode_config(config);
  Config decoded = decode_config<Config>(bytes).value();
  EXPECT_EQ(encode_config(decoded), bytes);
  return decoded;
}

TEST(ConfigEncoding, AnEdgeComesBackWithItsRulesShared) {
  const EdgeConfig edge = round_trip(sample_edge());
  EXPECT_EQ(edge.settings.https_port, 443);
  EXPECT_EQ(edge.media_types, sample_edge().media_types);
  EXPECT_TRUE(CPU_ISSET(5, &edge.placements.at(0).workers));
  const auto& rule = edge.applications.at(0).sites.at(0).rules.at(0);
  EXPECT_TRUE(rule->path.value().is_found_in("/old/page"));
  EXPECT_EQ(rule->from.at(0).text(), "10.0.0.0/8");
  EXPECT_EQ(rule->timeout, 3s);
  EXPECT_EQ(rule, edge.applications.at(1).sites.at(0).rules.at(0));
}

TEST(ConfigEncoding, AReleaseAndAStartComeBack) {
  const ReleaseConfig release =
      round_trip(ReleaseConfig{.paths = {.root = "/srv", .directories = {{"/srv", {"/current"}}}},
                               .pool = {{.workers = 3, .max_pending = 0}},
                               .idle_timeout = 9s});
  EXPECT_EQ(release.paths.directories.at(0).aliases.at(0), "/current");
  EXPECT_EQ(release.pool.settings.max_pending, 0U);
  EXPECT_EQ(release.idle_timeout, 9s);

  const InstanceStart start = round_trip(InstanceStart{encode_config(sample_edge()), 2});
  EXPECT_EQ(start.index, 2U);
  EXPECT_TRUE(decode_config<EdgeConfig>(start.edge));
}

TEST(ConfigEncoding, ACertificatesPathIsLeftOut) {
  EdgeConfig renewed = sample_edge();
  renewed.applications[0].hosts[0].cert_file = "/new.pem";
  EXPECT_EQ(encode_config(renewed), encode_config(sample_edge()));
}

TEST(ConfigEncoding, BytesThatAreCutShortAreRefused) {
  const std::string bytes = encode_config(sample_edge());
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(decode_config<EdgeConfig>(bytes.substr(0, size))) << size;
  }
}

}  // namespace
}  // namespace velocity
