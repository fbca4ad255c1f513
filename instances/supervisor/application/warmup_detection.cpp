#include "instances/supervisor/application/warmup_detection.h"

#include <filesystem>

namespace velocity {
namespace {

bool has(const std::filesystem::path& directory, const char* name) {
  std::error_code ignored;
  return std::filesystem::exists(directory / name, ignored);
}

}  // namespace

// The nearest project decides, so that a site in a folder of another is not taken for that one.
std::string detect_warmup(const std::string& root) {
  // WordPress reads the request at once.
  if (root.empty() || !has(root, "index.php") || has(root, "wp-config.php") ||
      has(root, "wp-settings.php")) {
    return "";
  }
  std::filesystem::path project = root;
  for (int levels = 0; levels <= 2; ++levels, project = project.parent_path()) {
    if (!has(project, "vendor/autoload.php")) continue;
    if (has(project, "bootstrap/app.php")) return "laravel";
    if (has(project, "config/bundles.php")) return "symfony";
    if (has(project, "composer.json")) return "composer";
  }
  return "";
}

bool suits_ready_warmup(const std::string& root, const std::string& name) {
  if (name == "wordpress") return has(root, "wp-config.php") || has(root, "wp-settings.php");
  const std::string found = detect_warmup(root);
  return found == name || (name == "composer" && !found.empty());
}

}  // namespace velocity
