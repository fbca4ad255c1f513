// What the readers of directives share. Each *_directives.cpp has a table of those of one subject.
#pragma once

#include <span>

#include "core/htaccess/parser/config.h"
#include "core/htaccess/parser/syntax.h"

namespace velocity::htaccess {

// Where a directive stands, and what it may change.
struct Scope {
  Config& config;
  PatternCompiler& patterns;
  Section& section;
  std::vector<RewriteCondition>& waiting_conditions;  // For the section's next rule.
  Requirement* container = nullptr;                   // The <RequireAll> or the like around it.
  MethodLimit methods;
};

struct Statement {
  const Scope& scope;
  std::string_view arguments;
  std::vector<std::string> words;  // Of the arguments. There are as many as the row allows.
  Origin origin;

  [[nodiscard]] Section& section() const { return scope.section; }
  // For a part of it that has no effect.
  void note(std::string_view reason) const;

  template <class T>
  Result<> set(Setting<T>& setting, std::type_identity_t<T> value) const {
    setting = Stated<T>{std::move(value), origin};
    return {};
  }
  // From On or Off.
  Result<> set_switch(Setting<bool>& setting) const;
};

// What becomes of a directive that is not understood.
enum class OnError { kSkip, kRefuseDirectory };

inline constexpr std::size_t kManyWords = SIZE_MAX;

struct DirectiveRow {
  std::string_view name;
  std::size_t words_min;
  std::size_t words_max;
  OnError on_error;
  Result<> (*read)(const Statement& statement);
};

std::span<const DirectiveRow> access_directives();
std::span<const DirectiveRow> file_directives();
std::span<const DirectiveRow> response_directives();
std::span<const DirectiveRow> rewrite_directives();
std::span<const DirectiveRow> variable_directives();

// Adds it to the container, or to the section's own. The result lasts until the next is added.
Result<Requirement*> add_requirement(const Scope& scope, Requirement requirement);

Result<bool> parse_switch(std::string_view word);
// A number from 200 to 599, or a word such as "permanent".
std::optional<int> parse_status(std::string_view word);
constexpr bool is_redirect(int status) { return status >= 300 && status < 400; }

}  // namespace velocity::htaccess
