#include "instances/cli/doctor/php_checks.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "core/base/text.h"
#include "core/system/files.h"
#include "core/system/process.h"
#include "instances/cli/trial/trial_zygote.h"
#include "instances/supervisor/sizing/machine.h"

namespace velocity::doctor {
namespace {

constexpr Duration kScriptPatience = std::chrono::seconds{20};

// Prints three lines: about PHP, the state of OPcache, and its size.
constexpr std::string_view kScript = R"php(<?php
$loaded = extension_loaded('Zend OPcache');
$on = $loaded && (opcache_get_status(false)['opcache_enabled'] ?? false);
printf("%s, with %s\n%s\n%d MB for up to %d scripts",
    PHP_VERSION, php_ini_loaded_file() ?: 'no php.ini', $on ? 'on' : ($loaded ? 'off' : 'missing'),
    ini_get('opcache.memory_consumption'), ini_get('opcache.max_accelerated_files'));
)php";

// Takes away what would run the application's code, or hinder the script.
void clear_the_way(ZygoteConfig& config) {
  config.warmup = {};
  for (const char* name :
       {"auto_prepend_file", "auto_append_file", "user_ini.filename", "opcache.preload",
        "open_basedir", "disable_functions", "opcache.restrict_api"}) {
    config.ini_values.erase(name);
    config.ini_admin_values[name] = "";
  }
}

Result<trial::Answer> run_script(trial::Worker& worker) {
  // Not in TMPDIR, which the workers' user may be unable to enter.
  std::string path = "/tmp/velocity-doctor-XXXXXX";
  const Fd file{::mkstemp(path.data())};
  if (!file) return fail_errno("cannot create a script in /tmp");
  ::fchmod(file.borrow(), 0444);
  const std::string name = "/" + std::filesystem::path{path}.filename().native();
  auto answer = write_all(file.borrow(), kScript).and_then([&] {
    return worker.ask({.target = name, .document_root = "/tmp", .script_name = name},
                      kScriptPatience);
  });
  ::unlink(path.c_str());
  if (answer && answer->status != 200) return fail("a script got status {}", answer->status);
  return answer;
}

Finding judge_opcache(std::string_view state, std::string_view size) {
  constexpr std::string_view kTopic = "OPcache";
  if (state == "on") return {Verdict::kOk, kTopic, fmt::format("on, with {}", size)};
  return {Verdict::kWarning, kTopic,
          fmt::format("{}, so every request compiles its scripts", state),
          state == "off" ? "set opcache.enable=1 in php.ini"
                         : "install it (php-opcache), and load it with zend_extension=opcache"};
}

}  // namespace

PhpFindings check_php(const Program& program, ZygoteConfig config) {
  constexpr std::string_view kTopic = "PHP";
  clear_the_way(config);
  const auto zygote = trial::Zygote::start(program, config);
  if (!zygote) return {{{Verdict::kFailure, kTopic, zygote.error().message}}};
  PhpFindings php;
  for (const pid_t child : children_of(::getpid())) php.zygote_bytes += resident_bytes(child);

  auto worker = (*zygote)->spawn();
  if (!worker) return {{{Verdict::kFailure, kTopic, worker.error().message}}};
  if (const auto answer = run_script(**worker)) {
    std::string_view lines = answer->body;
    php.findings.push_back({Verdict::kOk, kTopic, std::string{take_until(lines, '\n')}});
    const std::string_view state = take_until(lines, '\n');
    php.findings.push_back(judge_opcache(state, lines));
  } else {
    php.findings.push_back(
        {Verdict::kWarning, kTopic, "it starts, but cannot be asked: " + answer.error().message});
  }
  return php;
}

}  // namespace velocity::doctor
