#include "instances/supervisor/warmup_detection.h"

#include <algorithm>
#include <filesystem>
#include <initializer_list>

namespace velocity {
namespace {

bool has_all(const std::filesystem::path& directory, std::initializer_list<const char*> names) {
  return std::ranges::all_of(names, [&](const char* name) {
    std::error_code ignored;
    return std::filesystem::exists(directory / name, ignored);
  });
}

}  // namespace

// The nearest project decides, so that a site in a folder of another is not taken for that one.
std::string detect_warmup(const std::string& root, bool has_several_roots) {
  // A ready warm-up's classes would be every root's, and WordPress reads the request at once.
  if (root.empty() || has_several_roots || has_all(root, {"wp-config.php"}) ||
      has_all(root, {"wp-settings.php"})) {
    return "";
  }
  const bool has_front_controller = has_all(root, {"index.php"});
  std::filesystem::path project = root;
  for (int levels = 0; levels <= 2; ++levels, project = project.parent_path()) {
    if (has_front_controller && has_all(project, {"bootstrap/app.php"})) return "laravel";
    if (has_front_controller && has_all(project, {"config/bundles.php"})) return "symfony";
    if (has_all(project, {"composer.json", "vendor/autoload.php"})) return "composer";
  }
  return "";
}

}  // namespace velocity
