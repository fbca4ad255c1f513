#include "core/htaccess/parser/apache.h"

#include <array>

#include "core/htaccess/parser/syntax.h"
#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

constexpr auto kModules = std::to_array<std::string_view>({"access_compat",
                                                           "alias",
                                                           "auth_basic",
                                                           "authn_core",
                                                           "authn_file",
                                                           "authz_core",
                                                           "authz_groupfile",
                                                           "authz_host",
                                                           "authz_user",
                                                           "autoindex",
                                                           "brotli",
                                                           "core",
                                                           "deflate",
                                                           "dir",
                                                           "env",
                                                           "expires",
                                                           "filter",
                                                           "headers",
                                                           "mime",
                                                           "negotiation",
                                                           "php",
                                                           "rewrite",
                                                           "setenvif",
                                                           "ssl",
                                                           "version"});

constexpr std::string_view kApacheVersion = "2.4.62";

std::optional<std::array<unsigned, 3>> parse_version(std::string_view text) {
  std::array<unsigned, 3> version{};
  for (unsigned& number : version) {
    const auto read = text.empty() ? 0 : parse_number<unsigned>(take_until(text, '.'));
    if (!read) return std::nullopt;
    number = *read;
  }
  return text.empty() ? std::optional{version} : std::nullopt;
}

bool has_module(std::string_view name) {
  if (name.ends_with("_module")) {
    name.remove_suffix(std::string_view{"_module"}.size());
  } else if (name.ends_with(".c")) {
    name.remove_suffix(2);
    if (name.starts_with("mod_")) name.remove_prefix(4);
  } else {
    return false;
  }
  return contains_ignoring_case(kModules, name);
}

}  // namespace

bool meets_module_test(std::string_view argument) {
  const bool is_negated = argument.starts_with('!');
  argument = trim(argument.substr(is_negated ? 1 : 0));
  return has_module(take_word(argument)) != is_negated;
}

Result<bool> has_version(std::span<const std::string> words, PatternCompiler& patterns) {
  if (words.empty() || words.size() > 2) return fail("it needs an operator and a version");
  std::string_view name = words.size() == 2 ? std::string_view{words.front()} : "=";
  const std::string_view text = words.back();
  const bool is_negated = name.starts_with('!');
  if (is_negated) name.remove_prefix(1);

  const bool has_slashes = text.size() > 1 && text.starts_with('/') && text.ends_with('/');
  if (name == "~" || has_slashes) {
    return patterns.compile(has_slashes ? text.substr(1, text.size() - 2) : text)
        .map([&](const Pattern& pattern) {
          return pattern.is_found_in(kApacheVersion) != is_negated;
        });
  }
  const auto comparison = parse_comparison(name, Comparison::Order::kNumbers);
  const auto version = parse_version(text);
  if (!comparison || !version) return fail("it needs an operator and a version");
  return comparison->accepts(*parse_version(kApacheVersion) <=> *version) != is_negated;
}

bool is_needless(std::string_view name, std::string_view arguments) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"AuthBasicAuthoritative", "CGIPassAuth", "EnableMMAP", "EnableSendfile", "IndexIgnore",
       "IndexOptions", "ServerSignature"});
  if (contains_ignoring_case(kNames, name)) return true;
  const std::string filter = in_lower_case(take_word(arguments));
  return in_lower_case(name).find("outputfilter") != std::string::npos &&
         (filter.starts_with("deflate") || filter.starts_with("brotli_compress"));
}

bool may_restrict(std::string_view name, std::string_view arguments) {
  // Among them are those of modules for single sign-on, and for firewalls.
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"<Limit",  "<Require", "Allow",     "Anonymous", "Auth",  "CAS",        "Deny",
       "Gssapi",  "Krb",      "Mellon",    "OIDC",      "Order", "PerlAccess", "PerlAuth",
       "Require", "Satisfy",  "SecAction", "SecRule",   "Shib",  "SSLRequire", "SSLVerify"});
  // These give away a misspelt name.
  constexpr auto kArguments = std::to_array<std::string_view>(
      {"all denied", "from all", "valid-user", "allow,deny", "engine off"});
  // A garbled name may be any.
  const auto is_foreign = [](char c) {
    return is_control(c) || static_cast<unsigned char>(c) > '~';
  };

  constexpr auto kLookAlikes = std::to_array<std::string_view>({"AllowOverride", "SecRuleEngine"});
  if (contains_ignoring_case(kLookAlikes, name) ||
      starts_with_ignoring_case(name, "SecRuleRemove")) {
    return false;
  }
  return std::ranges::any_of(
             kStarts, [name](auto start) { return starts_with_ignoring_case(name, start); }) ||
         contains_ignoring_case(kArguments, arguments) || std::ranges::any_of(name, is_foreign);
}

}  // namespace velocity::htaccess
