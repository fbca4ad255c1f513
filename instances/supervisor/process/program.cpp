#include "instances/supervisor/process/program.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <vector>

#include "php_binary.h"

namespace velocity {
namespace {

constexpr std::string_view kPhpProgram = "velocity-php";

// Looked up once, because an upgrade can replace the running executable.
const std::filesystem::path& own_path() {
  static const auto kPath = [] {
    std::error_code ignored;
    return std::filesystem::read_symlink("/proc/self/exe", ignored);
  }();
  return kPath;
}

std::string php_path(std::string_view series) {
  return own_path().parent_path() / fmt::format("{}{}", kPhpProgram, series);
}

// The newest last.
std::vector<std::string> installed_series() {
  std::vector<std::string> series;
  std::error_code error;
  for (std::filesystem::directory_iterator entry{own_path().parent_path(), error}, end;
       entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with(kPhpProgram) && name.size() > kPhpProgram.size() &&
        name.find_first_not_of("0123456789.", kPhpProgram.size()) == std::string::npos) {
      series.push_back(name.substr(kPhpProgram.size()));
    }
  }
  std::ranges::sort(series, [](const std::string& one, const std::string& other) {
    return ::strverscmp(one.c_str(), other.c_str()) < 0;
  });
  return series;
}

}  // namespace

Result<std::shared_ptr<const Program>> Program::open(const std::string& path) {
  Fd file{::open(path.c_str(), O_PATH | O_CLOEXEC)};
  struct stat status {};
  if (!file || ::fstat(file.borrow(), &status) != 0) return fail_errno("cannot run {}", path);

  // A file that is held open keeps its inode's number.
  static std::map<std::pair<dev_t, ino_t>, std::weak_ptr<const Program>> opened;
  std::erase_if(opened, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<const Program>& known = opened[{status.st_dev, status.st_ino}];
  if (auto program = known.lock()) return program;
  auto program = std::make_shared<const Program>(path, std::move(file));
  known = program;
  return program;
}

Result<std::shared_ptr<const Program>> open_own_program() { return Program::open(own_path()); }

std::string php_extension_path(const std::string& series) {
  std::error_code ignored;
  const std::string program = php_path(series.empty() ? std::string{kPhpSeries} : series);
  return std::filesystem::weakly_canonical(program, ignored).string() + ".so";
}

Result<std::shared_ptr<const Program>> open_acme_program() {
  return Program::open(own_path().parent_path() / "velocity-acme");
}

Result<std::shared_ptr<const Program>> open_cluster_program() {
  return Program::open(own_path().parent_path() / "velocity-cluster");
}

Result<std::shared_ptr<const Program>> open_php_program(const std::string& series) {
  auto program = Program::open(php_path(series));
  if (program || program.error().code != ENOENT) return program;

  const std::vector<std::string> installed = installed_series();
  if (!series.empty()) {
    return fail(
        "PHP {0} is not installed for Velocity, which has {1}; add {2}, as the package {3}{0} does",
        series, installed.empty() ? "none" : fmt::to_string(fmt::join(installed, ", ")),
        php_path(series), kPhpProgram);
  }
  if (installed.empty()) return program;
  return Program::open(
      php_path(std::ranges::count(installed, kPhpSeries) > 0 ? kPhpSeries : installed.back()));
}

}  // namespace velocity
