// Who may have a file: Require, its forerunners from Apache 2.2, and passwords.
#include <array>

#include "core/htaccess/parser/directives.h"
#include "core/htaccess/parser/expression.h"
#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

using Words = std::span<const std::string>;

Condition client_in_no_network() {
  return {.test = Condition::Test::kIsInNetworks, .subject = {{Value::kClientAddress}}};
}

Result<Condition> read_provider(std::string_view provider, std::string_view arguments,
                                PatternCompiler& patterns) {
  const std::vector<std::string> words = split_words(arguments);
  if (provider == "local") return client_is_local();
  if (words.empty()) return fail("{} is unknown, or lacks its arguments", provider);
  if (provider == "expr") {
    const bool is_quoted =
        arguments.size() > 1 && arguments.starts_with('"') && arguments.ends_with('"');
    return parse_expression(is_quoted ? arguments.substr(1, arguments.size() - 2) : arguments,
                            patterns);
  }
  if (provider == "all") {
    if (equals_ignoring_case(arguments, "granted")) return Condition{};
    if (equals_ignoring_case(arguments, "denied")) return negated({});
    return fail("all must be followed by granted or denied, and nothing else");
  }

  Condition any = provider == "ip" ? client_in_no_network() : Condition{Condition::Test::kAny};
  for (const std::string& word : words) {
    if (provider == "ip") {
      auto network = parse_network(word);
      if (!network) return fail(network.error());
      any.networks.push_back(std::move(*network));
    } else if (provider == "env") {
      any.children.push_back({Condition::Test::kIsSet, literal(word)});
    } else if (provider == "method") {
      const bool is_get = word == "GET" || word == "HEAD";
      any.children.push_back(equal_to({{Value::kMethod}}, literal(is_get ? "GET" : word)));
      if (is_get) any.children.push_back(equal_to({{Value::kMethod}}, literal("HEAD")));
    } else if (provider == "host" && equals_ignoring_case(word, "localhost")) {
      any.children.push_back(client_is_local());
    } else {
      return provider == "host" ? fail("names are not looked up; give addresses")
                                : fail("{} is unknown", provider);
    }
  }
  return any;
}

Result<> read_require(const Statement& statement) {
  Requirement requirement{.origin = statement.origin, .methods = statement.scope.methods};
  std::string_view rest = statement.arguments;
  std::string provider = in_lower_case(take_word(rest));
  requirement.is_negated = provider == "not";
  if (requirement.is_negated) provider = in_lower_case(take_word(rest));

  if (provider == "valid-user") {
    requirement.kind = Requirement::Kind::kValidUser;
  } else if (provider == "user" || provider == "group") {
    if (rest.find("%{") != std::string_view::npos) return fail("the names must be fixed");
    requirement.kind = provider == "user" ? Requirement::Kind::kUsers : Requirement::Kind::kGroups;
    requirement.names = split_words(rest);
  } else {
    auto condition = read_provider(provider, rest, statement.scope.patterns);
    if (!condition) return fail(condition.error());
    requirement.kind = Requirement::Kind::kCondition;
    requirement.condition = std::move(*condition);
  }
  return add_requirement(statement.scope, std::move(requirement)).map([](Requirement*) {});
}

HostAccess& hosts_of(const Statement& statement) {
  auto& hosts = statement.section().access.hosts;
  return hosts ? *hosts : hosts.emplace();
}

Result<> read_order(const Statement& statement) {
  const std::string order = in_lower_case(statement.words.front());
  if (order != "deny,allow" && order != "allow,deny" && order != "mutual-failure") {
    return fail("it must be allow,deny or deny,allow");
  }
  hosts_of(statement).allows_by_default.push_back(
      {order == "deny,allow", statement.scope.methods, statement.origin});
  return {};
}

Result<> read_satisfy(const Statement& statement) {
  const std::string word = in_lower_case(statement.words.front());
  if (word != "all" && word != "any") return fail("it must be All or Any");
  hosts_of(statement).satisfies_any.push_back(
      {word == "any", statement.scope.methods, statement.origin});
  return {};
}

// Apache takes "10.1.*", "10.0.0.1," and "10.0.0.1-10.0.0.9" for names, which no client has.
bool names_no_client(std::string_view word) {
  return word.find_first_not_of("0123456789.*,-") == std::string_view::npos &&
         word.find_first_of("*,-") != std::string_view::npos;
}

// Leaving out a client that is to be allowed opens nothing, so that is only noted.
template <bool kAllows>
Result<> read_clients(const Statement& statement) {
  if (!equals_ignoring_case(statement.words.front(), "from")) return fail("it lacks its from");
  Condition any{.test = Condition::Test::kAny, .children = {client_in_no_network()}};
  for (const std::string& word : Words{statement.words}.subspan(1)) {
    if (starts_with_ignoring_case(word, "env=")) {
      any.children.push_back(variable_is_set(word.substr(4)));
    } else if (equals_ignoring_case(word, "all")) {
      any.children.emplace_back();
    } else if (equals_ignoring_case(word, "localhost")) {
      any.children.push_back(client_is_local());
    } else if (equals_ignoring_case(word, "none")) {
      continue;  // To Apache it is a host's name, which no client has.
    } else if (auto network = parse_network(word)) {
      any.children.front().networks.push_back(std::move(*network));
    } else if (names_no_client(word)) {
      statement.note(fmt::format("{:.40} matches no client; write a range as 10.1.0.0/16", word));
    } else if (kAllows && !is_one_of('#', word)) {
      statement.note(network.error().message);
    } else {
      return fail(network.error());
    }
  }
  HostAccess& hosts = hosts_of(statement);
  (kAllows ? hosts.allowed : hosts.denied)
      .push_back({std::move(any), statement.scope.methods, statement.origin});
  return {};
}

Result<> read_auth_type(const Statement& statement) {
  const std::string type = in_lower_case(statement.words.front());
  if (type != "basic" && type != "none") return fail("only Basic is supported");
  return statement.set(statement.section().access.asks_for_password, type == "basic");
}

template <Setting<std::string> AccessSettings::*kSetting>
Result<> read_auth_file(const Statement& statement) {
  const std::string& path = statement.words.front();
  Section& section = statement.section();
  return statement.set(section.access.*kSetting,
                       path.starts_with('/') ? path : '.' + section.directory + path);
}

// For a directive that is understood only where it states what is done anyway.
Result<> expect_only(const Statement& statement, std::string_view word) {
  if (equals_ignoring_case(statement.words.front(), word)) return {};
  return fail("only {} is supported", word);
}

Result<> read_body_limit(const Statement& statement) {
  const auto bytes = parse_number<std::uint64_t>(statement.words.front());
  if (!bytes) return fail("it must be a number of bytes");
  return statement.set(statement.section().access.body_bytes_max, *bytes);
}

}  // namespace

Result<Requirement*> add_requirement(const Scope& scope, Requirement requirement) {
  auto& own = scope.section.access.requirement;
  if (!own) own.emplace();
  Requirement& container = scope.container != nullptr ? *scope.container : *own;
  if (requirement.is_negated && container.kind == Requirement::Kind::kAny) {
    return fail("a negation has no effect outside <RequireAll>");
  }
  return &container.children.emplace_back(std::move(requirement));
}

std::span<const DirectiveRow> access_directives() {
  using enum OnError;
  using S = const Statement&;
  static constexpr auto kRows = std::to_array<DirectiveRow>({
      {"Require", 1, kManyWords, kRefuseDirectory, read_require},
      {"Order", 1, 1, kRefuseDirectory, read_order},
      {"Allow", 2, kManyWords, kRefuseDirectory, read_clients<true>},
      {"Deny", 2, kManyWords, kRefuseDirectory, read_clients<false>},
      {"Satisfy", 1, 1, kRefuseDirectory, read_satisfy},
      {"AuthType", 1, 1, kRefuseDirectory, read_auth_type},
      {"AuthName", 1, 1, kRefuseDirectory,
       [](S s) { return s.set(s.section().access.realm, s.words.front()); }},
      {"AuthUserFile", 1, 1, kRefuseDirectory, read_auth_file<&AccessSettings::user_file>},
      {"AuthGroupFile", 1, 1, kRefuseDirectory, read_auth_file<&AccessSettings::group_file>},
      {"AuthBasicProvider", 1, 1, kRefuseDirectory, [](S s) { return expect_only(s, "file"); }},
      {"AuthMerging", 1, 1, kRefuseDirectory, [](S s) { return expect_only(s, "Off"); }},
      {"AuthzSendForbiddenOnFailure", 1, 1, kRefuseDirectory,
       [](S s) { return s.set_switch(s.section().access.forbids_other_users); }},
      {"SSLRequireSSL", 0, 0, kRefuseDirectory,
       [](S s) { return s.set(s.section().access.needs_https, true); }},
      {"LimitRequestBody", 1, 1, kSkip, read_body_limit},
  });
  return kRows;
}

}  // namespace velocity::htaccess
