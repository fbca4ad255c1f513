#include "core/settings/hosts_dir.h"

#include <filesystem>
#include <set>

#include "core/base/text.h"
#include "core/settings/hosts.h"
#include "core/settings/json.h"
#include "core/settings/text_file.h"

namespace velocity::settings {
namespace {

bool is_left_behind(const std::string& name) {
  static const Pattern kForm = *Pattern::compile(R"((?i)^[.#]|^readme|\.json.)");
  return kForm.is_found_in(name);
}

Result<HostEntry> read_host_file(const std::filesystem::path& path) {
  std::error_code error;
  // Opening a pipe would wait for good.
  if (!std::filesystem::is_regular_file(path, error)) {
    return fail("cannot read {}: {}", path.native(), error ? error.message() : "it is not a file");
  }
  const Result<std::string> text = read_text_file(path);
  if (!text) return fail(text.error());
  Result<Value> value = parse_json(*text);
  if (!value) return fail("{} is not valid JSON: {}", path.native(), value.error().message);

  value->name = path.stem();
  auto entry = read_host(*value, path.parent_path());
  if (!entry) return fail("{}: {}", path.native(), entry.error().message);
  locate_host(*entry, path);
  return entry;
}

}  // namespace

Result<std::vector<HostEntry>> read_hosts_dir(const std::string& directory,
                                              std::vector<std::string>& warnings) {
  std::set<std::filesystem::path> paths;
  std::error_code error;
  for (std::filesystem::directory_iterator entry{directory, error}, end; entry != end;
       entry.increment(error)) {
    if (paths.size() == 4 * kHostsMax)
      return fail("{} holds over {} files", directory, paths.size());
    paths.insert(entry->path());
  }
  if (error) return fail("cannot list {}: {}", directory, error.message());

  std::vector<HostEntry> hosts;
  for (const std::filesystem::path& path : paths) {
    const std::string name = path.filename();
    if (equals_ignoring_case(path.extension().native(), ".json") && !name.starts_with('.')) {
      auto entry = read_host_file(path);
      if (!entry) return fail(entry.error());
      hosts.push_back(std::move(*entry));
    } else if (!is_left_behind(name)) {
      warnings.push_back(
          fmt::format("{} is ignored: a host's file is named NAME.json", path.native()));
    }
  }
  return hosts;
}

}  // namespace velocity::settings
