#include "core/htaccess/parser/condition.h"

#include <array>
#include <bit>

#include "core/http/syntax.h"

namespace velocity::htaccess {
namespace {

constexpr std::size_t kIpv4Parts = 4;

// Nothing unless its ones all come first.
std::optional<int> bits_of_netmask(std::string_view text) {
  const auto bytes = is_one_of(':', text) ? std::nullopt : parse_address(text);
  if (!bytes) return std::nullopt;
  std::uint32_t mask = 0;
  for (const std::uint8_t byte : std::span{*bytes}.last(kIpv4Parts)) mask = mask << 8 | byte;
  if (std::countl_one(mask) != std::popcount(mask)) return std::nullopt;
  return std::popcount(mask);
}

// "10.1" becomes "10.1.0.0/16", and leading zeros go. Empty if it is no such text.
std::string complete_network(std::string_view text) {
  std::array<unsigned, kIpv4Parts> parts{};
  std::size_t count = 0;
  while (!text.empty()) {
    const auto part = parse_number<std::uint8_t>(take_until(text, '.'));
    if (!part || count == kIpv4Parts) return "";
    parts[count++] = *part;
  }
  if (count == 0) return "";
  return fmt::format("{}.{}.{}.{}/{}", parts[0], parts[1], parts[2], parts[3], 8 * count);
}

}  // namespace

Result<Pattern> PatternCompiler::compile(std::string_view text, bool ignores_case) {
  if (bytes_ > kBytesMax) {
    return fail("the file's expressions take more than {} MB", kBytesMax / kMiB);
  }
  auto pattern = Pattern::compile(fmt::format("{}{}", ignores_case ? "(?i)" : "", text));
  if (!pattern) return fail("its expression is wrong: {}", pattern.error().message);
  bytes_ += pattern->compiled_bytes();
  return pattern;
}

Result<Condition> PatternCompiler::matching(Template subject, std::string_view text,
                                            bool ignores_case) {
  return compile(text, ignores_case).map([&](Pattern pattern) {
    return Condition{.test = Condition::Test::kMatches,
                     .subject = std::move(subject),
                     .pattern = std::move(pattern)};
  });
}

Condition negated(Condition condition) {
  condition.is_negated = !condition.is_negated;
  return condition;
}

Condition equal_to(Template subject, Template operand) {
  return {Condition::Test::kCompares, std::move(subject), std::move(operand)};
}

Condition variable_is_set(std::string_view name) {
  const bool is_negated = name.starts_with('!');
  return {.test = Condition::Test::kIsSet,
          .subject = literal(name.substr(is_negated ? 1 : 0)),
          .is_negated = is_negated};
}

Result<AddressRange> parse_network(std::string_view text) {
  std::string_view mask = text;
  const std::string_view address = take_until(mask, '/');
  std::string usual{text};
  if (const auto bits = bits_of_netmask(mask)) {
    usual = fmt::format("{}/{}", address, *bits);
  } else if (text.find_first_of(":/") == std::string_view::npos) {
    usual = complete_network(text);
  }
  auto range = AddressRange::parse(usual);
  if (!range) return fail("{} is no IP address or range, and names are not looked up", text);
  return std::move(*range);
}

Condition client_is_local() {
  const Template client{{Value::kClientAddress}};
  Condition loopback{.test = Condition::Test::kIsInNetworks,
                     .subject = client,
                     .networks = {*parse_network("127"), *parse_network("::1")}};
  // A Unix socket has no address of its own, and its client is a proxy.
  Condition own_address{.children = {equal_to(client, {{Value::kServerAddress}}),
                                     {.test = Condition::Test::kIsInNetworks,
                                      .subject = client,
                                      .networks = {*parse_network("::/0")}}}};
  return {.test = Condition::Test::kAny, .children = {std::move(loopback), std::move(own_address)}};
}

std::optional<Condition::Test> file_test(char letter) {
  using enum Condition::Test;
  switch (letter) {
    case 'f':
    case 'F': return kIsFile;
    case 'd': return kIsDirectory;
    case 'e': return kExists;
    case 's': return kHasContent;
    case 'x': return kIsExecutable;
    case 'h':
    case 'l':
    case 'L': return kIsLink;
    default: return std::nullopt;
  }
}

std::optional<Comparison> parse_comparison(std::string_view name, Comparison::Order order) {
  if (name == "=" || name == "==" || name == "eq") return Comparison{order, false, true, false};
  if (name == "!=" || name == "ne") return Comparison{order, true, false, true};
  if (name == "<" || name == "lt") return Comparison{order, true, false, false};
  if (name == "<=" || name == "le") return Comparison{order, true, true, false};
  if (name == ">" || name == "gt") return Comparison{order, false, false, true};
  if (name == ">=" || name == "ge") return Comparison{order, false, true, true};
  return std::nullopt;
}

std::string from_wildcards(std::string_view text, std::string_view any) {
  std::string expression = "^";
  const std::size_t last_bracket = text.rfind(']');
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '*' || c == '?') {
      expression.append(any).append(c == '*' ? "*" : "");
    } else if (c == '[' && last_bracket != std::string_view::npos && last_bracket >= at + 2) {
      const std::size_t end = text.find(']', at + 2);
      const bool is_negated = text[at + 1] == '!';
      at += is_negated ? 2 : 1;
      expression.append(is_negated ? "[^" : "[").append(text.substr(at, end + 1 - at));
      at = end;
    } else {
      if (c == '\\' && at + 1 < text.size()) ++at;
      expression += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[at]));
    }
  }
  return expression + '$';
}

}  // namespace velocity::htaccess
