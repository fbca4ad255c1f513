// A test of a request. Expressions, RewriteCond, Allow, SetEnvIf, <Files> and the like all become
// this.
#pragma once

#include <compare>
#include <optional>
#include <vector>

#include "core/base/address_range.h"
#include "core/base/units.h"
#include "core/htaccess/parser/template.h"

namespace velocity::htaccess {

struct Comparison {
  enum class Order { kBytes, kBytesIgnoringCase, kLengthFirst, kNumbers };

  Order order = Order::kBytes;
  bool accepts_less = false;
  bool accepts_equal = true;
  bool accepts_greater = false;

  [[nodiscard]] bool accepts(std::weak_ordering found) const {
    return std::is_eq(found) ? accepts_equal : std::is_lt(found) ? accepts_less : accepts_greater;
  }
};

struct Condition {
  enum class Test {
    kAll,  // Of the children, so that it holds without any.
    kAny,
    kMatches,
    kLiesBelow,  // The operand is a path, and the rest of the subject becomes group 1.
    kCompares,
    kIsOneOf,  // Of the operands of the children.
    kIsInNetworks,
    kIsSet,  // The subject names a variable.
    kIsTrue,
    kExists,
    kIsFile,
    kIsDirectory,
    kHasContent,
    kIsLink,
    kIsExecutable,
  };

  Test test = Test::kAll;
  Template subject;
  Template operand;
  std::optional<Pattern> pattern;
  Comparison comparison;
  std::vector<AddressRange> networks;
  std::vector<Condition> children;
  bool is_negated = false;
};

// Compiles the patterns of one file, of which a short one can take much memory.
class PatternCompiler {
 public:
  static constexpr std::size_t kBytesMax = 32 * kMiB;

  Result<Pattern> compile(std::string_view text, bool ignores_case = false);
  Result<Condition> matching(Template subject, std::string_view text, bool ignores_case = false);
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::size_t bytes_ = 0;
};

Condition negated(Condition condition);
Condition equal_to(Template subject, Template operand);
// "NAME" or "!NAME".
Condition variable_is_set(std::string_view name);
// In any of Apache's forms: 10.1, 10.1.0.0/16, 10.1.0.0/255.255.0.0 or IPv6.
Result<AddressRange> parse_network(std::string_view text);
Condition client_is_local();
// By the letter of -f and its kin.
std::optional<Condition::Test> file_test(char letter);
// "<=" or "le", and so on. "Not equal" accepts both less and greater.
std::optional<Comparison> parse_comparison(std::string_view name, Comparison::Order order);

// A regular expression for a whole text. `any` is what a ? stands for.
std::string from_wildcards(std::string_view text, std::string_view any = ".");

}  // namespace velocity::htaccess
