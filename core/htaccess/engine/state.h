// Where a request has got to on its way through the .htaccess files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/file_lookup.h"
#include "core/base/units.h"

namespace velocity::htaccess {

struct Section;

// Apache's environment variables, whose names ignore case.
class Variables {
 public:
  static constexpr std::size_t kCountMax = 500;
  static constexpr std::size_t kBytesMax = 64 * kKiB;

  struct Variable {
    std::string name;
    std::string value;
  };

  [[nodiscard]] const std::string* find(std::string_view name) const;
  // False at a limit.
  [[nodiscard]] bool set(std::string_view name, std::string_view value);
  void remove(std::string_view name);
  void clear();
  // As at an internal redirect: each name gets REDIRECT_ in front, and REDIRECT_STATUS is set.
  void redirect(int status);

  [[nodiscard]] const std::vector<Variable>& all() const { return all_; }

 private:
  std::vector<Variable> all_;
  std::size_t bytes_ = 0;
};

struct State {
  std::string root;
  std::string host;
  std::string_view method;

  std::string uri;  // A normalised path.
  std::string query;
  // The root, and the path up to its first segment that is no directory. While rules are tried, it
  // is what the last one has made.
  std::string filename;
  std::string path_info;
  FileKind kind = FileKind::kMissing;
  std::vector<const Section*> sections;  // Those that apply, the outermost first.
  bool is_subrequest = false;            // For an index or a fallback.
  bool is_admitted = false;              // The visitor has passed those sections' checks of access.
  std::string user;                      // Once a password has been needed, and was right.
  std::string media_type;                // From a rule.
  std::string handler;                   // Likewise.

  // These outlast an internal redirect.
  Variables variables;
  std::string previous_uri;
  int status = 200;      // Another on the way to an error document.
  bool rewrites = true;  // Until a rule says END.
  bool is_behind_password = false;
  std::vector<std::string> vary;
  std::vector<std::string> cookies;

  [[nodiscard]] std::string_view file() const {
    return std::string_view{filename}.substr(root.size());
  }
  [[nodiscard]] std::string_view basename() const {
    return std::string_view{filename}.substr(filename.rfind('/') + 1);
  }
};

// What is sent in place of any file.
struct Answer {
  int status = 0;
  std::string location;
  std::string complaint;  // For the error log.
  // Of a 401. With a file, the request's password has yet to be tried against that.
  std::optional<std::string> realm;
  std::string password_file;
};

}  // namespace velocity::htaccess
