#include "php/variables/root_htaccess.h"

#include <filesystem>

#include "core/htaccess/parser/compile.h"
#include "core/protocol/worker_messages.h"
#include "core/system/files.h"

namespace velocity::root_htaccess {
namespace {

// Set once, in the zygote.
struct Loaded {
  std::string ini_values;
  std::set<std::string, std::less<>> variables;
} loaded;

}  // namespace

std::string load(const ZygoteConfig& config) {
  if (std::ranges::none_of(config.sites, &ZygoteSite::reads_htaccess)) return "";
  std::string path = fmt::format("{}/{}", config.warmup.document_root, htaccess::kFileName);
  std::error_code error;
  // That fails for anything but a regular file.
  if (std::filesystem::file_size(path, error) > htaccess::kFileBytesMax) return path;

  const auto compiled = htaccess::compile(read_file(path).value_or(""), "/");
  loaded.variables.insert(compiled->variable_names.begin(), compiled->variable_names.end());
  for (const htaccess::IniValue& each : compiled->top.ini_values) {
    pack_field({each.name, each.value}, loaded.ini_values);
  }
  return path;
}

std::string_view ini_values() { return loaded.ini_values; }

bool may_set(std::string_view variable) {
  return variable.starts_with("REDIRECT_") || variable == "AUTH_TYPE" ||
         loaded.variables.contains(variable);
}

}  // namespace velocity::root_htaccess
