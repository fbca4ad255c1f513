// Loads settings from real files.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "core/settings/load.h"

namespace velocity::settings {

using Map = std::map<std::string, std::string>;
using Lines = std::vector<std::string>;

// A working directory with public/ and etc/ in it.
class Load : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(::mkdtemp(home.data()), nullptr);
    std::filesystem::create_directory(home + "/public");
    std::filesystem::create_directory(home + "/etc");
    invocation.directory = home;
  }
  void TearDown() override { std::filesystem::remove_all(home); }

  void write(const std::string& name, std::string_view text) const {
    std::ofstream{home + "/" + name} << text;
  }
  void flag(std::string_view name, std::string text) {
    invocation.flags.push_back(
        {*std::ranges::find(all_settings(), name, &Setting::flag), std::move(text)});
  }
  void config(std::string_view text) {
    write("etc/v.json", text);
    invocation.environment["VELOCITY_CONFIG"] = "etc/v.json";
  }

  Settings loaded() {
    const Result<Settings> settings = load(invocation, warnings);
    EXPECT_TRUE(settings) << settings.error().message;
    return settings.value_or(Settings{});
  }
  // With "~" for the working directory.
  std::string error() {
    const Result<Settings> settings = load(invocation, warnings);
    return settings ? "no error" : shorten(settings.error().message);
  }
  [[nodiscard]] std::string shorten(std::string text) const {
    while (text.find(home) != std::string::npos) text.replace(text.find(home), home.size(), "~");
    return text;
  }

  std::string home = testing::TempDir() + "velocity-settings-XXXXXX";
  Invocation invocation;
  Lines warnings;
};

}  // namespace velocity::settings
