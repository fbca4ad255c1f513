#include "instances/site/site_config.h"

#include <sys/stat.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "core/system/files.h"

namespace velocity {
namespace {

std::string cache_control_for(Duration max_age) {
  if (max_age == Duration::zero()) return "";
  return fmt::format("public, max-age={}",
                     std::chrono::ceil<std::chrono::seconds>(max_age).count());
}

Result<std::string> resolve_directory(const std::string& path, std::string_view role) {
  std::array<char, PATH_MAX> buffer{};
  struct stat status {};
  if (::realpath(path.c_str(), buffer.data()) == nullptr || ::stat(buffer.data(), &status) != 0) {
    return fail_errno("cannot use {} as {}", path, role);
  }
  if (!S_ISDIR(status.st_mode)) return fail("cannot use {} as {}: not a directory", path, role);
  std::string real = buffer.data();
  if (real == "/") real.clear();
  return real;
}

}  // namespace

Result<SiteConfig> resolve_site(const Settings& settings) {
  const auto root = resolve_directory(settings.root, "the document root (--root)");
  if (!root) return fail(root.error());

  SymlinkPolicy links{.anywhere = settings.follow_symlinks.anywhere};
  for (const std::string& directory : settings.follow_symlinks.directories) {
    const auto real = resolve_directory(directory, "an entry of Q.webserver.followSymlinks");
    if (!real) return fail(real.error());
    links.directories.push_back(*real);
  }

  std::map<std::string, std::string> mappings;
  for (const auto& [prefix, directory] : settings.accel_mappings) {
    const auto real = resolve_directory(directory, "an entry of Q.webserver.accel.mappings");
    if (!real) return fail(real.error());
    mappings[prefix] = *real;
  }

  const auto types = read_file("/etc/mime.types");
  if (!types) return fail("{}; the package media-types provides it", types.error().message);
  return SiteConfig{*root,
                    std::move(links),
                    MediaTypes{*types},
                    settings.cgi_patterns,
                    std::move(mappings),
                    settings.admin_listen.empty(),
                    settings,
                    0,
                    settings.headers,
                    settings.hsts,
                    cache_control_for(settings.static_max_age)};
}

}  // namespace velocity
