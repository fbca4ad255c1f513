#include "core/routing/router.h"

#include <array>
#include <optional>

#include "core/routing/names.h"

namespace velocity {
namespace {

constexpr std::array<std::string_view, 2> kIndexNames{"index.php", "index.html"};
constexpr std::string_view kFrontController = "/index.php";

constexpr route::Status kForbidden{403};
constexpr route::Status kNotFound{404};
constexpr route::Status kUnavailable{503};

// Nothing unless `path` is a file, or something that must be refused.
std::optional<Route> route_file(std::string_view path, FileKind kind,
                                std::string_view path_info = {}) {
  if (kind == FileKind::kForbidden) return kForbidden;
  if (kind == FileKind::kUnavailable) return kUnavailable;
  if (kind != FileKind::kFile) return std::nullopt;
  if (is_script_name(path)) return route::Script{path, path_info};
  if (is_php_source_name(path)) return kForbidden;
  return route::File{path};
}

// The first segment that ends in .php and is no directory decides, whatever follows it.
std::optional<Route> route_named_script(std::string_view path, FileLookup& files) {
  for (std::size_t end = 0; end < path.size();) {
    end = std::min(path.find('/', end + 1), path.size());
    const std::string_view name = path.substr(0, end);
    if (!is_script_name(name)) continue;
    if (is_hidden_path(name)) return kForbidden;
    const FileKind kind = files.kind_of(name);
    if (kind == FileKind::kDirectory) continue;
    return route_file(name, kind, path.substr(end)).value_or(kNotFound);
  }
  return std::nullopt;
}

std::optional<Route> route_directory(std::string_view path, FileLookup& files,
                                     std::string& scratch) {
  if (path != "/") {
    const std::string_view directory = path.substr(0, path.size() - 1);
    const FileKind kind = files.kind_of(directory);
    if (kind == FileKind::kFile) return std::nullopt;
    if (kind != FileKind::kDirectory) return route_file(directory, kind);
  }
  for (const std::string_view name : kIndexNames) {
    scratch.assign(path).append(name);
    if (const auto index = route_file(scratch, files.kind_of(scratch))) return index;
  }
  return std::nullopt;
}

std::optional<Route> route_existing(std::string_view path, FileLookup& files,
                                    std::string& scratch) {
  if (path.ends_with('/')) return route_directory(path, files, scratch);
  const FileKind kind = files.kind_of(path);
  if (kind == FileKind::kDirectory) return route::AddSlash{};
  return route_file(path, kind);
}

}  // namespace

Route find_route(std::string_view path, FileLookup& files, std::string& scratch) {
  if (const auto script = route_named_script(path, files)) return *script;
  if (is_hidden_path(path)) return kForbidden;
  if (const auto existing = route_existing(path, files, scratch)) return *existing;
  return route_file(kFrontController, files.kind_of(kFrontController)).value_or(kNotFound);
}

}  // namespace velocity
