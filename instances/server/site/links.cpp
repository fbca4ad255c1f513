#include "instances/server/site/links.h"

#include <sys/stat.h>

#include <deque>
#include <filesystem>
#include <set>

#include "core/base/text.h"
#include "core/htaccess/parser/compile.h"
#include "core/http/syntax.h"
#include "core/routing/names.h"
#include "core/system/root_control.h"

namespace velocity {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kSearchedEntriesMax = 500'000;
constexpr std::size_t kNamedLinksMax = 20;

bool is_listed(const std::string& root, const SymlinkPolicy& links, std::string_view real_path) {
  const auto holds_it = [real_path](std::string_view directory) {
    return lies_in(real_path, directory);
  };

  return links.anywhere || holds_it(root) || std::ranges::any_of(links.directories, holds_it);
}

class LinkSearch {
 public:
  void search(const ReleasePaths& site) {
    std::set<fs::path> seen{site.root};  // Real paths, since links can form loops.
    for (std::deque<fs::path> waiting{site.root + '/'}; !waiting.empty(); waiting.pop_front()) {
      std::error_code error;
      for (fs::directory_iterator entry{waiting.front(), error}; !error && entry != end(entry);
           entry.increment(error)) {
        if (++entries_ > kSearchedEntriesMax) return;
        if (entry->path().filename() == htaccess::kFileName) {
          const std::string& path = entry->path().native();
          survey_.htaccess_directories.push_back(
              path.substr(0, path.rfind('/')).substr(site.root.size()));
        }
        const auto directory = examine(site, *entry);
        if (directory && seen.insert(*directory).second) waiting.push_back(entry->path());
      }
    }
  }

  RootSurvey describe() && {
    if (refused_ > kNamedLinksMax) {
      survey_.refused_links.push_back(
          fmt::format("{} more links will get 403", refused_ - kNamedLinksMax));
    }
    if (entries_ > kSearchedEntriesMax) {
      survey_.refused_links.push_back(fmt::format(
          "the search for links that will get 403 ended after {} files", kSearchedEntriesMax));
    }
    return std::move(survey_);
  }

 private:
  // Returns the real path of a directory that requests can enter.
  std::optional<fs::path> examine(const ReleasePaths& site, const fs::directory_entry& entry) {
    const std::string& path = entry.path().native();
    std::error_code error;
    const bool is_directory = entry.is_directory(error);
    if (!is_directory && !entry.is_symlink(error)) return std::nullopt;
    if (is_hidden_path(std::string_view{path}.substr(site.root.size()))) return std::nullopt;
    fs::path real = fs::canonical(path, error);
    if (error) return std::nullopt;  // It leads nowhere, so it counts as missing.

    Result<> allowed = check_link(site.root, site.follow_symlinks, path, real.native());
    if (allowed && is_directory) return real;
    if (allowed) allowed = check_link_to_source(path, real.native());
    if (!allowed && ++refused_ <= kNamedLinksMax) {
      std::string line = fmt::format("{} will get 403: {}", path, allowed.error().message);
      std::ranges::replace_if(line, is_control, '?');  // PHP may have chosen the names.
      survey_.refused_links.push_back(std::move(line));
    }
    return std::nullopt;
  }

  std::size_t entries_ = 0;
  std::size_t refused_ = 0;
  RootSurvey survey_;
};

}  // namespace

Result<> check_link(const std::string& root, const SymlinkPolicy& policy, const std::string& path,
                    std::string_view real_path) {
  if (is_listed(root, policy, real_path)) return {};
  std::string reason;
  if (policy.made_by_root) {
    const auto resolved = resolve_if_only_root_controls(path);
    if (resolved && resolved->native() == real_path) return {};
    reason = ", and " + (resolved ? "it has just changed" : resolved.error().message);
  }
  return fail(Error{fmt::format("a link leads out of the document root, to {}{}; to allow it, list "
                                "its directory in Q.webserver.followSymlinks",
                                real_path, reason),
                    EACCES});
}

Result<> check_link_to_source(std::string_view path, std::string_view real_path) {
  if (is_script_name(path) || !is_php_source_name(real_path)) return {};
  // As from tool.phar to tool-1.2.phar.
  const bool is_of_one_kind =
      is_php_source_name(path) && fs::path{path}.extension() == fs::path{real_path}.extension();
  if (is_of_one_kind) return {};
  return fail(Error{fmt::format("it is a link to the PHP source {}", real_path), EACCES});
}

RootSurvey survey_root(const ReleasePaths& paths) {
  LinkSearch links;
  links.search(paths);
  ReleasePaths aliased = paths;
  for (const auto& [name, directory] : paths.aliases) {
    aliased.root = directory;
    links.search(aliased);
  }
  return std::move(links).describe();
}

}  // namespace velocity
