// Text with holes that a request fills. Apache's modules write such text in four ways, and all of
// them become this.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/pattern.h"
#include "core/base/result.h"

namespace velocity::htaccess {

inline constexpr unsigned kNestingMax = 32;  // Of sections, and of expressions.

enum class Value {
  kText,
  kRuleGroup,       // Of a RewriteRule's pattern.
  kConditionGroup,  // Of any other pattern, whichever matched last.

  // These follow from the path alone.
  kUri,
  kFilename,
  kBasename,
  kPathInfo,
  kDocumentRoot,

  // These are functions of their argument.
  kLowerCase,
  kUpperCase,
  kEscaped,
  kUnescaped,

  // The argument of these is a name.
  kField,
  kRewriteField,     // It goes into Vary, if the request has it.
  kExpressionField,  // It goes into Vary in any case.
  kFieldOrVariable,
  kResponseField,
  kVariable,

  kMatchingField,  // The last whose name the part's pattern matches.
  kTime,           // The part's text is a format of strftime().
  kQuery,
  kMethod,
  kScheme,
  kHttps,
  kHttp2,
  kIpv6,
  kProtocol,
  kRequestLine,
  kClientAddress,
  kClientPort,
  kServerName,
  kServerAddress,
  kServerPort,
  kUser,
  kAuthType,
  kIsSubrequest,
  kContentType,
  kStatus,
};

struct Part {
  Value value = Value::kText;
  std::string text;
  std::size_t group = 0;
  std::vector<Part> argument;
  std::shared_ptr<const Pattern> pattern;
};

using Template = std::vector<Part>;

Template literal(std::string_view text);
Template named_value(Value value, std::string_view name);
// Null unless it has no holes.
const std::string* constant_of(const Template& text);
// What stands before its first hole.
std::string_view leading_text(const Template& text);

// mod_rewrite's: $1, %1 and %{NAME}.
Result<Template> parse_rewrite_text(std::string_view text);
// That of expressions: $1, %{NAME} and %{function:argument}.
Result<Template> parse_expression_text(std::string_view text);
// mod_headers': %{NAME}e, or "expr=" and the above.
Result<Template> parse_header_text(std::string_view text);
// Only $1, as in RedirectMatch.
Template parse_replacement_text(std::string_view text);

// As in tolower(argument).
Result<Part> call_function(std::string_view name, Template argument);
// Where the brace that `text` begins with is closed, or npos.
std::size_t find_closing_brace(std::string_view text);

}  // namespace velocity::htaccess
