// The first line is an Authorization field, and also a realm, a Cookie field and a query. The rest
// is an htpasswd file.
#include "core/routing/conditions.h"
#include "instances/server/passwords/credentials.h"
#include "instances/server/passwords/htpasswd.h"
#include "instances/server/passwords/password_hash.h"
#include "support.h"
#include "targets.h"

namespace velocity::fuzz {
namespace {

void check_value_conditions(std::string_view text) {
  static const Pattern kOne = Pattern::compile("^1$").value();
  const std::vector<Field> fields{{"Cookie", text}};
  for (const auto source : {ValueCondition::Source::kCookie, ValueCondition::Source::kQuery}) {
    const Match plain = match({source, "a_b", kOne}, fields, text);
    const Match negated = match({source, "a_b", kOne, true}, fields, text);
    REQUIRE((plain == negated) == (plain == Match::kMixed));
    REQUIRE(plain == Match::kNo || match({source, "a_b"}, fields, text) == Match::kYes);
  }
}

std::string as_saved_on_windows(std::string_view text) {
  std::string saved = "\xEF\xBB\xBF";
  while (!text.empty()) saved.append(take_line(text)).append("\r\n");
  return saved;
}

}  // namespace

void fuzz_passwords(std::string_view input) {
  const std::string_view line = take_input_line(input);
  check_value_conditions(line);
  REQUIRE(is_field_value(basic_challenge(line)));

  const Htpasswd file{std::string{input}};
  REQUIRE(file.decoy().empty() || is_usable_hash(file.decoy()));
  const auto credentials = basic_credentials({.fields = {{"Authorization", line}}});
  if (!credentials || input.starts_with('\xEF')) return;
  REQUIRE(!is_one_of(':', credentials->user));

  const Htpasswd resaved{as_saved_on_windows(input)};
  const std::optional<std::string_view> hash = file.hash_of(credentials->user);
  REQUIRE(resaved.users() == file.users() && resaved.hash_of(credentials->user) == hash);

  // The other formats are libcrypt's, and may be slow.
  if (!hash || !is_usable_hash(*hash) || !(hash->starts_with("$apr1$") || hash->starts_with('{')))
    return;
  const std::string own{*hash};
  REQUIRE(!hashes_to(credentials->password, own) || !hashes_to(credentials->password + 'x', own));
}

}  // namespace velocity::fuzz
