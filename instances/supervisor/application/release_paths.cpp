#include "instances/supervisor/application/release_paths.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/routing/names.h"
#include "core/system/files.h"

namespace velocity {
namespace {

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

void add_alias(ServedDirectory& directory, const std::string& path) {
  std::string alias = std::filesystem::path{path}.lexically_normal();
  if (alias.ends_with('/')) alias.pop_back();
  if (alias != directory.path && std::ranges::count(directory.aliases, alias) == 0) {
    directory.aliases.push_back(std::move(alias));
  }
}

// What lies directly below the last closed directory above the root, such as /home/ada/shop. Empty
// if that is the root, or none is closed.
std::string top_of_open_way(const std::filesystem::path& root) {
  std::string top;
  for (auto above = root.parent_path(); above.has_relative_path(); above = above.parent_path()) {
    struct stat status {};
    if (::lstat(above.c_str(), &status) != 0 || (status.st_mode & S_IXOTH) == 0) return top;
    top = above;
  }
  return "";
}

// Whoever could fetch it could guess at its hashes in peace.
Result<> check_password_file(const std::string& file, const ReleasePaths& paths) {
  std::error_code error;
  const std::string real = std::filesystem::canonical(file, error);
  if (error) return fail("cannot use {} as a rule's password file: {}", file, error.message());
  const auto serves_it = [&real](const std::string& directory) {
    return real.starts_with(directory + '/') &&
           !is_hidden_path(std::string_view{real}.substr(directory.size()));
  };
  if (serves_it(paths.root) || std::ranges::any_of(paths.aliases, [&](const auto& alias) {
        return serves_it(alias.second);
      })) {
    return fail("visitors could fetch the password file {}; move it, or name it .htpasswd", file);
  }
  return {};
}

}  // namespace

Result<ReleasePaths> resolve_paths(const ApplicationSettings& settings, const Identity& reader) {
  const auto root = resolve_directory(settings.root, "the document root");
  if (!root) return fail(root.error());
  ReleasePaths paths{.root = *root,
                     .follow_symlinks = settings.follow_symlinks,
                     .directories = {{*root}},
                     .reader = reader};
  add_alias(paths.directories.front(), settings.root);
  // PHP's links could not be told from root's.
  if (reader.uid == 0) paths.follow_symlinks.made_by_root = false;

  const auto add = [&](const std::string& named, std::string_view role) {
    // One that is named from the root belongs to the same release, even if its link is switched
    // now.
    const bool is_from_root = named.starts_with(settings.root + '/');
    const std::string path = is_from_root ? *root + named.substr(settings.root.size()) : named;
    return resolve_directory(path, role).map([&](const std::string& real) {
      ServedDirectory& directory = paths.directories.emplace_back(ServedDirectory{real});
      add_alias(directory, path);
      add_alias(directory, named);
      return real;
    });
  };

  paths.follow_symlinks.directories.clear();
  for (const std::string& named : settings.follow_symlinks.directories) {
    const auto real = add(named, "an entry of Q.webserver.followSymlinks");
    if (real) paths.follow_symlinks.directories.push_back(*real);
    if (!real && !settings.follow_symlinks.is_from_preset) return fail(real.error());
  }
  for (const auto& [prefix, named] : settings.accel_mappings) {
    const auto real = add(named, "an entry of Q.webserver.accel.mappings");
    if (!real) return fail(real.error());
    paths.accel_mappings[prefix] = *real;
  }

  std::set<std::string> password_files;
  for (const SiteSettings& site : settings.sites) {
    for (const auto& rule : site.rules) {
      if (rule->auth) password_files.insert(rule->auth->file);
      // A closed directory may lie above a socket. Its service may yet have to make the way to it.
      if (const std::filesystem::path socket = rule->upstream ? rule->upstream->socket : "";
          !socket.empty() && !top_of_open_way(socket).empty()) {
        std::ignore = add(socket.parent_path(), "a socket's directory");
      }
      if (!rule->alias || paths.aliases.contains(rule->alias->directory)) continue;
      const auto real = add(rule->alias->directory, "the alias of " + rule->origin);
      if (!real) return fail(real.error());
      paths.aliases[rule->alias->directory] = *real;
    }
  }
  // A closed directory may lie above one of these too.
  for (const std::string& file : password_files) {
    if (auto checked = check_password_file(file, paths); !checked) return fail(checked.error());
    const std::string directory = std::filesystem::path{file}.parent_path();
    if (directory == "/") continue;
    const auto added = add(directory, "a password file's directory");
    if (!added) return fail(added.error());
  }

  // Links may pass through the rest of the project. A preset's are known by their aliases.
  const SymlinkPolicy& links = paths.follow_symlinks;
  if (links.anywhere || (!links.directories.empty() && !links.is_from_preset)) {
    if (std::string top = top_of_open_way(*root); !top.empty()) {
      paths.directories.push_back({std::move(top)});
    }
  }
  return paths;
}

Fd open_directory(const ServedDirectory& directory, const Identity& reader) {
  Fd opened;
  if (const FileAccessAs access{reader}; access) {
    opened = Fd{::open(directory.path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
  }
  // A link that has appeared in the path since could lead to one of this process's own descriptors.
  return opened && path_of(opened.borrow()) == directory.path ? std::move(opened) : Fd{};
}

}  // namespace velocity
