// Runs the seeds and the findings in inputs/ through the fuzz targets, without libFuzzer.
#include <gtest/gtest.h>

#include <filesystem>

#include "core/system/files.h"
#include "targets.h"

namespace velocity::fuzz {
namespace {

void replay(const char* folder, void (*target)(std::string_view)) {
  const std::filesystem::path inputs = std::filesystem::path{VELOCITY_FUZZ_INPUTS} / folder;
  ASSERT_FALSE(std::filesystem::is_empty(inputs));
  for (const auto& file : std::filesystem::directory_iterator{inputs}) {
    EXPECT_NO_THROW(target(read_file(file.path()).value())) << file.path();
  }
}

TEST(FuzzInputs, Acme) { replay("acme", fuzz_acme); }
TEST(FuzzInputs, Admin) { replay("admin", fuzz_admin); }
TEST(FuzzInputs, Cluster) { replay("cluster", fuzz_cluster); }
TEST(FuzzInputs, Fields) { replay("fields", fuzz_fields); }
TEST(FuzzInputs, Htaccess) { replay("htaccess", fuzz_htaccess); }
TEST(FuzzInputs, Passwords) { replay("passwords", fuzz_passwords); }
TEST(FuzzInputs, Proxy) { replay("proxy", fuzz_proxy); }
TEST(FuzzInputs, Push) { replay("push", fuzz_push); }
TEST(FuzzInputs, Pusher) { replay("pusher", fuzz_pusher); }
TEST(FuzzInputs, Records) { replay("records", fuzz_records); }
TEST(FuzzInputs, Requests) { replay("requests", fuzz_requests); }
TEST(FuzzInputs, Responses) { replay("responses", fuzz_responses); }
TEST(FuzzInputs, Routing) { replay("routing", fuzz_routing); }
TEST(FuzzInputs, Settings) { replay("settings", fuzz_settings); }
TEST(FuzzInputs, Worker) { replay("worker", fuzz_worker); }

}  // namespace
}  // namespace velocity::fuzz
