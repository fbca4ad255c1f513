#include "instances/shared/config/site_config.h"

#include <sys/stat.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "core/settings/hosts.h"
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

// Without a root of its own, the server borrows a host's for its figures, and serves nothing of it.
SiteSettings own_settings(const Settings& settings) {
  if (!settings.root.empty()) return settings;
  return {.rules = {{.ending = Rule::Ending::kStatus,
                     .status = 404,
                     .origin = "the rule for unknown hosts",
                     .text = R"({"status": 404})"}}};
}

}  // namespace

Result<SiteConfig> resolve_site(const Settings& settings) {
  const auto root = resolve_directory(settings::main_root(settings), "the document root (--root)");
  if (!root) return fail(root.error());

  SymlinkPolicy links = settings.follow_symlinks;
  for (std::string& directory : links.directories) {
    const auto real = resolve_directory(directory, "an entry of Q.webserver.followSymlinks");
    if (!real) return fail(real.error());
    directory = *real;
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
                    own_settings(settings),
                    0,
                    settings.headers,
                    settings.hsts,
                    cache_control_for(settings.static_max_age)};
}

Result<std::vector<SiteConfig>> resolve_host_sites(const Settings& settings,
                                                   const SiteConfig& own) {
  // Hosts that name one link must get one release, even if it is switched at this moment.
  std::map<std::string, std::string> real_roots{{settings::main_root(settings), own.root}};
  std::vector<SiteConfig> sites;
  for (const VirtualHost& host : settings.hosts) {
    if (!host.site) continue;
    const auto [root, is_new] = real_roots.try_emplace(host.site->root);
    if (is_new) {
      auto real = resolve_directory(root->first, "the root of " + host.names.front());
      if (!real) return fail(real.error());
      root->second = std::move(*real);
    }
    SiteConfig& site = sites.emplace_back(own);
    site.root = root->second;
    site.settings = *host.site;
    site.index = static_cast<std::uint16_t>(sites.size());
  }
  return sites;
}

}  // namespace velocity
