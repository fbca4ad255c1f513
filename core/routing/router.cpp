#include "core/routing/router.h"

#include <algorithm>
#include <array>

#include "core/http/syntax.h"
#include "core/routing/names.h"

namespace velocity {
namespace {

constexpr std::array<std::string_view, 2> kIndexNames{"index.php", "index.html"};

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

struct NamedScript {
  std::string_view name;
  FileKind kind;
};

// The first segment that ends in .php and is no directory decides, whatever follows it.
std::optional<NamedScript> find_named_script(std::string_view path, FileLookup& files) {
  for (std::size_t end = 0; end < path.size();) {
    end = std::min(path.find('/', end + 1), path.size());
    const std::string_view name = path.substr(0, end);
    if (!is_script_name(name)) continue;
    const FileKind kind = is_hidden_path(name) ? FileKind::kForbidden : files.kind_of(name);
    if (kind != FileKind::kDirectory) return NamedScript{name, kind};
  }
  return std::nullopt;
}

}  // namespace

FileKind kind_named_by(std::string_view path, FileLookup& files) {
  if (const auto script = find_named_script(path, files)) return script->kind;
  if (path == "/") return FileKind::kDirectory;
  if (!path.ends_with('/')) return files.kind_of(path);
  const FileKind kind = files.kind_of(path.substr(0, path.size() - 1));
  return kind == FileKind::kFile ? FileKind::kMissing : kind;
}

std::optional<Route> Router::by_name(std::string_view path, std::string& scratch) const {
  if (const auto script = find_named_script(path, files_)) {
    const auto [name, kind] = *script;
    if (is_hidden_path(name)) return kForbidden;
    if (!is_exposed(name)) return std::nullopt;
    return route_file(name, kind, path.substr(name.size())).value_or(kNotFound);
  }
  if (is_hidden_path(path)) return kForbidden;
  if (path.ends_with('/')) {
    const FileKind kind = kind_named_by(path, files_);
    return kind == FileKind::kDirectory ? to_index(path, scratch) : route_file(path, kind);
  }
  // What is not exposed is not there, and neither is a directory without an exposed index.
  if (!is_exposed(path)) {
    if (!to_index(path, scratch)) return std::nullopt;
    return route::AddSlash{};
  }
  const FileKind kind = files_.kind_of(path);
  return kind == FileKind::kDirectory ? route::AddSlash{} : route_file(path, kind);
}

std::optional<Route> Router::to_index(std::string_view directory, std::string& scratch) const {
  for (const std::string_view name : kIndexNames) {
    scratch.assign(directory).append(directory.ends_with('/') ? "" : "/").append(name);
    if (!is_exposed(scratch)) continue;
    if (const auto index = route_file(scratch, files_.kind_of(scratch))) return index;
  }
  return std::nullopt;
}

Route Router::to_static_file(std::string_view path, std::string& scratch) const {
  if (is_hidden_path(path)) return kForbidden;
  if (path.ends_with('/')) path = scratch.assign(path).append(kIndexNames.back());
  const FileKind kind = files_.kind_of(path);
  if (kind == FileKind::kDirectory) return route::AddSlash{};
  if (kind != FileKind::kFile) return route_file(path, kind).value_or(kNotFound);
  if (is_script_name(path)) return kForbidden;
  return route::File{path};
}

Route Router::to_script(std::string_view name) const {
  if (is_hidden_path(name)) return kForbidden;
  if (!is_exposed(name)) return kNotFound;
  return route_file(name, files_.kind_of(name)).value_or(kNotFound);
}

std::optional<Route> Router::to_front_controller(std::string_view path) const {
  for (const auto& [pattern, script] : site_.front_controllers) {
    const Pattern::Outcome outcome = pattern.search(path);
    if (outcome == Pattern::Outcome::kGaveUp) return route::Status{500, &pattern};
    if (outcome == Pattern::Outcome::kNotFound) continue;
    if (const auto found = route_file(script, files_.kind_of(script))) return found;
  }
  return route_file(kIndexScript, files_.kind_of(kIndexScript));
}

Route Router::to_fallback() const {
  if (site_.fallback.empty()) return kNotFound;
  return route_file(site_.fallback, files_.kind_of(site_.fallback)).value_or(kNotFound);
}

bool Router::is_spelt_out(std::string_view name) const {
  return target_.starts_with(name) && !is_one_of('$', name) &&
         (target_.size() == name.size() || is_one_of(target_[name.size()], "/?$"));
}

bool Router::is_exposed(std::string_view name) const {
  if (is_spelt_out(name)) return true;
  if (is_script_name(name)) {
    return site_.scripts.empty() || std::ranges::count(site_.scripts, name) > 0;
  }
  return site_.static_paths.empty() ||
         std::ranges::any_of(site_.static_paths,
                             [name](const Pattern& pattern) { return pattern.is_found_in(name); });
}

}  // namespace velocity
