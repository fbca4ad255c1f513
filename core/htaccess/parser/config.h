// One .htaccess file, compiled. It never changes, and requests share it.
#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/htaccess/parser/condition.h"

namespace velocity::htaccess {

// Such as "/blog/.htaccess:3: Require all denied".
using Origin = std::string;

template <class T>
struct Stated {
  T value;
  Origin origin;
};

// Of these, the last one that applies to a request counts.
template <class T>
using Setting = std::optional<Stated<T>>;

// Access

// What <Limit> and <LimitExcept> make of the directives in them.
struct Methods {
  std::vector<std::string> names;
  bool are_exceptions = true;
};
using MethodLimit = std::shared_ptr<const Methods>;  // Null for all methods.

struct Requirement {
  enum class Kind { kAny, kAll, kCondition, kValidUser, kUsers, kGroups };

  Kind kind = Kind::kAny;
  Origin origin;
  MethodLimit methods;
  bool is_negated = false;
  Condition condition;
  std::vector<std::string> names;
  std::vector<Requirement> children;
};

// Order, Allow, Deny and Satisfy. Any of them replaces all that an outer section has.
struct HostAccess {
  template <class T>
  struct Limited {
    T value;
    MethodLimit methods;
    Origin origin;
  };

  std::vector<Limited<bool>> allows_by_default;
  std::vector<Limited<bool>> satisfies_any;
  std::vector<Limited<Condition>> allowed;
  std::vector<Limited<Condition>> denied;
};

struct AccessSettings {
  std::optional<Requirement> requirement;
  std::optional<HostAccess> hosts;
  Setting<bool> asks_for_password;
  Setting<std::string> realm;
  Setting<std::string> user_file;  // A relative one has become "." and a path below the root.
  Setting<std::string> group_file;
  Setting<bool> forbids_other_users;
  Setting<bool> needs_https;
  Setting<std::uint64_t> body_bytes_max;
};

// Rewriting

struct RewriteCondition {
  Condition condition;
  bool is_alternative = false;  // To the next.
  bool varies = true;
  Origin origin;
};

struct GroupEscaping {
  bool is_on = false;
  bool spares_visible = false;  // But for those of `only`.
  std::string only;
  std::string never;
  bool writes_plus = true;
};

struct RewriteRule {
  enum class Action { kNone, kSubstitute, kRedirect, kAnswer };
  enum class Then { kGoOn, kStop, kEnd, kRestart };
  enum class Query { kReplace, kAppend, kDiscard };

  Origin origin;
  Pattern pattern;
  bool is_negated = false;
  std::vector<RewriteCondition> conditions;

  Action action = Action::kSubstitute;
  Template substitution;
  int status = 302;
  Query query = Query::kReplace;
  bool splits_at_last_mark = false;
  bool allows_mark_in_groups = false;
  bool escapes_url = true;
  GroupEscaping group_escaping;
  bool discards_path_info = false;
  std::vector<Template> variables;  // "NAME:VALUE" or "!NAME"
  std::vector<Template> cookies;
  Template media_type;
  Template handler;

  Then then = Then::kGoOn;
  std::size_t skipped = 0;
  unsigned rounds_max = 10'000;
  bool is_chained = false;
  bool skips_subrequests = false;
};

struct RewriteOptions {
  enum class Order { kNone, kOwnFirst, kInheritedFirst };

  Order inherits = Order::kNone;
  Order hands_down = Order::kNone;
  bool ignores_handed_down = false;
  bool allows_no_slash = false;
  bool merges_base = false;
};

// A section with any of these directives hides the rules of outer ones.
struct Rewriting {
  std::optional<bool> is_on;
  std::optional<RewriteOptions> options;
  std::optional<std::string> base;
  std::vector<RewriteRule> rules;
};

struct Redirection {
  Origin origin;
  Condition condition;
  int status = 302;
  Template target;
  bool escapes_target = false;
};

// Variables and headers

struct Assignment {
  std::string name;
  std::optional<Template> value;  // None removes it.
};

struct VariableRule {
  Origin origin;
  Condition condition;
  std::vector<Assignment> assignments;
};

struct HeaderRule {
  enum class Action { kSet, kSetIfEmpty, kAdd, kAppend, kMerge, kUnset, kEdit, kEditAll };

  Origin origin;
  Action action = Action::kSet;
  std::string name;
  Template value;
  std::optional<Pattern> pattern;
  Condition condition;
  bool is_for_errors_too = false;
};

struct Expiry {
  bool counts_from_change = false;
  std::chrono::seconds period{};
};

// What a name's extension says about its file.
struct ExtensionRule {
  enum class Property { kType, kHandler, kEncoding, kCharset };

  Origin origin;
  Property property = Property::kType;
  std::string value;                    // Empty removes it.
  std::vector<std::string> extensions;  // In lower case, without the dot.
};

struct ErrorDocument {
  enum class Kind { kDefault, kText, kPath, kUrl };

  Kind kind = Kind::kDefault;
  Template text;
};

struct IniValue {
  Origin origin;
  std::string name;
  std::string value;
};

// The directives of a file, or those of one <Files> or <If> in it.
struct Section {
  enum class Kind { kDirectory, kFiles, kIf, kElse };  // <ElseIf> is the last, with a condition.

  Kind kind = Kind::kDirectory;
  Origin origin;
  std::string directory;  // Of the file: below the root, with both slashes.
  Condition condition;
  std::vector<Section> sections;

  AccessSettings access;
  std::optional<Rewriting> rewriting;
  std::vector<Redirection> redirections;

  std::vector<VariableRule> early_variables;  // SetEnvIf
  std::vector<VariableRule> late_variables;   // SetEnv, which rules and Require do not see.
  std::vector<HeaderRule> request_headers;
  std::vector<HeaderRule> response_headers;
  Setting<bool> expires;
  std::map<std::string, Stated<Expiry>, std::less<>> expiries;  // By type, and "" for the rest.
  Setting<bool> sends_etag;
  std::map<int, Stated<ErrorDocument>> error_documents;

  Setting<std::vector<std::string>> index_names;
  Setting<bool> adds_slash;
  Setting<std::string> fallback;  // Empty if it is disabled.
  Setting<bool> accepts_path_info;
  Setting<bool> lists_directories;
  Setting<bool> follows_links;
  Setting<bool> follows_owners_links;

  std::vector<ExtensionRule> extension_rules;
  Setting<std::string> forced_type;
  Setting<std::string> handler;
  Setting<std::string> default_charset;
  Setting<bool> runs_php;
  std::vector<IniValue> ini_values;
};

struct Config {
  Section top;
  // Why nothing in the directory may be served, if that is so. It begins with the file's name.
  std::string fault;
  bool is_unavailable = false;           // The fault is the system's, and may pass.
  std::vector<std::string> notes;        // On what has been skipped. They begin likewise.
  std::set<std::string> variable_names;  // Those that it may set.
  std::size_t bytes = 0;                 // Roughly what it takes.
};

}  // namespace velocity::htaccess
