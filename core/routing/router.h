// Decides what answers a path, from the path and the files that exist. It does no I/O itself.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "core/base/file_lookup.h"
#include "core/routing/site.h"

namespace velocity {

namespace route {

struct File {
  std::string_view path;
  bool operator==(const File&) const = default;
};

struct Script {
  std::string_view name;
  std::string_view path_info;
  bool operator==(const Script&) const = default;
};

// A directory that was asked for without its slash.
struct AddSlash {
  bool operator==(const AddSlash&) const = default;
};

struct Redirect {
  int status;
  std::string_view location;
  bool operator==(const Redirect&) const = default;
};

// One of the hub's paths.
struct Push {
  PushFace face;
  bool operator==(const Push&) const = default;
};

struct Status {
  int code;
  const Pattern* gave_up = nullptr;  // The cause of a 500.
  bool operator==(const Status&) const = default;
};

struct Proxy {
  const Upstream* upstream;
  std::string_view target;  // The path and the query, as the upstream gets them.
  // If the rule replaces the start of the path: what the visitor sent there, decoded, and what the
  // upstream gets instead.
  std::string_view prefix;
  std::string_view replacement;
  bool operator==(const Proxy&) const = default;
};

}  // namespace route

using Route = std::variant<route::File, route::Script, route::AddSlash, route::Push,
                           route::Redirect, route::Status, route::Proxy>;

// Of the file, the directory, or the script before a PATH_INFO.
FileKind kind_named_by(std::string_view path, FileLookup& files);

// The steps of routing, for one request. Paths come from normalise_path(), and a route points into
// its path, the scratch or the settings.
class Router {
 public:
  // `target` is that of the rule that made the path, if one did.
  Router(const SiteSettings& site, FileLookup& files, std::string_view target)
      : site_{site}, files_{files}, target_{target} {}

  // Nothing when the path names nothing that `scripts` and `static.paths` expose.
  std::optional<Route> by_name(std::string_view path, std::string& scratch) const;
  // For a `static` rule: whatever file the path names, unless that is a script.
  [[nodiscard]] Route to_static_file(std::string_view path, std::string& scratch) const;
  [[nodiscard]] Route to_script(std::string_view name) const;
  [[nodiscard]] std::optional<Route> to_front_controller(std::string_view path) const;
  [[nodiscard]] Route to_fallback() const;

  // Whether the operator chose this file, in the target, and not the visitor.
  [[nodiscard]] bool is_spelt_out(std::string_view name) const;
  // By `scripts` and `static.paths`.
  [[nodiscard]] bool is_exposed(std::string_view name) const;

 private:
  std::optional<Route> to_index(std::string_view directory, std::string& scratch) const;

  const SiteSettings& site_;
  FileLookup& files_;
  std::string_view target_;
};

}  // namespace velocity
