#include "core/settings/kinds.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>
#include <sys/stat.h>

#include <algorithm>
#include <initializer_list>
#include <set>

#include "core/base/text.h"

namespace velocity::settings {
namespace {

using Shape = Value::Shape;

std::string_view word_of(const Value& value) { return trim(value.text, " \t\r\n"); }

bool is_any_word(const Value& value, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return equals_ignoring_case(word_of(value), word); });
}

// The system would silently cut the text at a NUL.
bool has_nul(std::string_view text) { return text.find('\0') != std::string_view::npos; }

bool is_text(const Value& value) { return value.shape == Shape::kText && !has_nul(value.text); }

// Keeps "..", whose meaning depends on the links before it.
std::string make_absolute(std::string_view path, std::string_view base) {
  const std::string joined = fmt::format("{}/{}", path.starts_with('/') ? "" : base, path);
  std::string clean;
  for (std::string_view rest = joined; !rest.empty();) {
    const std::string_view part = take_until(rest, '/');
    if (!part.empty() && part != ".") clean.append("/").append(part);
  }
  return clean.empty() ? "/" : clean;
}

// From NAME=VALUE to an item of a map. A bare name is switched on, as with php -d.
Value split_pair(std::string_view text) {
  const bool bare = text.find('=') == std::string_view::npos;
  const std::string_view name = trim(take_until(text, '='));
  Value item = bare ? Value{Shape::kBoolean, "true"} : text_value(std::string{trim(text)});
  item.name = name;
  return item;
}

void append_item(std::string& list, std::string_view item) {
  list.append(list.empty() ? "" : ", ").append(item);
}

}  // namespace

tl::unexpected<Error> refuse(const Value& value, std::string_view allowed) {
  return fail("{} is not {}", describe(value), allowed);
}

std::vector<Value> items_of(const Value& value, char separator) {
  if (value.shape == Shape::kList) return value.items;
  if (value.shape != Shape::kText || separator == '\0') return {value};
  std::vector<Value> items;
  for (std::string_view rest = word_of(value); !rest.empty();) {
    const std::string_view item = trim(take_until(rest, separator));
    if (!item.empty()) items.push_back(text_value(std::string{item}));
  }
  return items;
}

Result<bool> Switch::read(const Value& value, const std::string& /*base*/) {
  if (is_any_word(value, {"true", "on", "yes", "enabled", "1"})) return true;
  if (is_any_word(value, {"false", "off", "no", "disabled", "0"})) return false;
  return refuse(value, allowed());
}

std::string Number::allowed() const {
  return fmt::format("a whole number from {} to {}", least, most);
}

Result<Number::Type> Number::read(const Value& value, const std::string& /*base*/) const {
  const auto number = parse_number<Type>(word_of(value));
  if (!number || *number < least || *number > most) return refuse(value, allowed());
  return *number;
}

Result<Number::Type> NumberOrCores::read(const Value& value, const std::string& base) const {
  if (is_any_word(value, {"auto"})) return 0;
  if (auto number = Number::read(value, base)) return number;
  return refuse(value, allowed());
}

std::string Seconds::allowed() const {
  return fmt::format("a number of seconds from 0 to {}", most);
}

Result<Duration> Seconds::read(const Value& value, const std::string& /*base*/) const {
  const auto seconds = parse_number<double>(word_of(value));
  const bool in_range = seconds && *seconds >= 0 && *seconds <= most;  // False for NaN too.
  if (!in_range) return refuse(value, allowed());
  const auto duration = std::chrono::round<Duration>(std::chrono::duration<double>{*seconds});
  // A tiny limit must not round to zero, which lifts it.
  return *seconds > 0 ? std::max(duration, Duration{1}) : duration;
}

std::string Seconds::show(Duration duration) { return fmt::format("{}", in_seconds(duration)); }

Result<std::string> Text::read(const Value& value, const std::string& /*base*/) const {
  if (!is_text(value)) return refuse(value, allowed());
  return std::string{word_of(value)};
}

std::string Secret::allowed() {
  return fmt::format("up to {} ASCII letters, digits and signs, without spaces", kBytesMax);
}

// It must survive the way through an Authorization header.
Result<std::string> Secret::read(const Value& value, const std::string& /*base*/) {
  const std::string_view secret = word_of(value);
  const bool is_visible = std::ranges::all_of(secret, [](char c) { return c > ' ' && c <= '~'; });
  if (value.shape != Shape::kText || !is_visible || secret.size() > kBytesMax) {
    return fail("the value is not {}", allowed());
  }
  return std::string{secret};
}

Result<std::string> AddressAndPort::read(const Value& value, const std::string& base) {
  const std::string text{word_of(value)};
  const std::size_t colon = text.rfind(':');
  const bool is_port = colon == std::string::npos;
  const std::string host = is_port ? "127.0.0.1" : text.substr(0, colon);
  const auto address = IpAddress::read(text_value(host), base);
  const auto port = parse_number<std::uint16_t>(is_port ? text : text.substr(colon + 1));
  if (!is_text(value) || !address || !port) return refuse(value, allowed());
  if (address->find(':') == std::string::npos) return fmt::format("{}:{}", *address, *port);
  if (!host.starts_with('[')) return refuse(value, "[ADDRESS]:PORT, as IPv6 is written");
  return fmt::format("[{}]:{}", *address, *port);
}

Result<std::string> IpAddress::read(const Value& value, const std::string& /*base*/) {
  if (is_any_word(value, {"localhost"})) return "127.0.0.1";
  std::string address{word_of(value)};
  if (address.starts_with('[') && address.ends_with(']')) {
    address = address.substr(1, address.size() - 2);
  }
  in6_addr bytes{};
  const int family = address.find(':') == std::string::npos ? AF_INET : AF_INET6;
  if (!is_text(value) || ::inet_pton(family, address.c_str(), &bytes) != 1) {
    return refuse(value, allowed());
  }
  return address;
}

std::string Path::allowed() const {
  if (must == Must::kNothing) return "a path";
  return must == Must::kBeDirectory ? "an existing directory" : "an existing file";
}

Result<std::string> Path::read(const Value& value, const std::string& base) const {
  if (!is_text(value) || word_of(value).empty()) return refuse(value, allowed());
  std::string path = make_absolute(value.text, base);
  if (must == Must::kNothing || value.may_name_missing_file) return path;

  const std::string refusal = refuse(value, allowed()).value().message;
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return fail_errno("{}: {}", refusal, path);
  if (must == Must::kBeDirectory && !S_ISDIR(status.st_mode)) {
    return fail("{}: {} is a file", refusal, path);
  }
  return path;
}

Result<Pairs::Type> Pairs::read(const Value& value, const std::string& base) const {
  if (value.shape == Shape::kText) return read({.shape = Shape::kList, .items = {value}}, base);
  if (value.shape == Shape::kList && std::ranges::all_of(value.items, is_text)) {
    Value map{Shape::kMap};
    for (const Value& item : value.items) map.items.push_back(split_pair(item.text));
    return read(map, base);
  }
  if (value.shape != Shape::kMap) return refuse(value, allowed());

  Type pairs;
  for (const Value& item : value.items) {
    if (item.name.empty() || has_nul(item.name) ||
        item.name.find_first_of("= \t\r\n") != std::string::npos) {
      return refuse(text_value(item.name), "a name: one is needed, without blanks or \"=\"");
    }
    if (item.shape == Shape::kBoolean) {
      pairs[item.name] = item.text == "true" ? true_text : false_text;
    } else if (is_text(item)) {
      pairs[item.name] = item.text;
    } else if (item.shape != Shape::kNull) {
      return fail("{}: {}", item.name, refuse(item, "text, a number or a boolean").value().message);
    }
  }
  return pairs;
}

std::string Pairs::show(const Type& pairs) {
  std::string list;
  for (const auto& [name, text] : pairs) append_item(list, fmt::format("{}={}", name, text));
  return list;
}

Result<Pattern> Expression::read(const Value& value, const std::string& /*base*/) {
  if (!is_text(value)) return refuse(value, allowed());
  auto pattern = Pattern::compile(value.text);
  if (pattern) return pattern;
  return fail("{}: {}", refuse(value, allowed()).value().message, pattern.error().message);
}

Result<std::string> UrlPath::read(const Value& value, const std::string& /*base*/) {
  if (is_any_word(value, {"none", "false"})) return "";
  const std::string_view path = word_of(value);
  const bool is_printable = std::ranges::all_of(path, [](char c) { return c > ' ' && c < 127; });
  if (!is_text(value) || !path.starts_with('/') || !is_printable) return refuse(value, allowed());
  return std::string{path};
}

Result<std::string> WarmupScript::read(const Value& value, const std::string& base) {
  for (const char* name : {"auto", "laravel", "symfony", "composer", "wordpress"}) {
    if (is_any_word(value, {name})) return name;
  }
  if (is_any_word(value, {"none", "false"})) return "";
  if (value.text.find_first_of("./") != std::string::npos)
    return Path{Path::Must::kExist}.read(value, base);

  // A bare word is more likely a misspelt name than a file that is missing.
  auto path = Path{Path::Must::kExist}.read({value.shape, value.text}, base);
  return path ? path : refuse(value, allowed());
}

Result<std::string> PhpSeries::read(const Value& value, const std::string& /*base*/) {
  static const Pattern kForm = *Pattern::compile(R"(^\d{1,2}\.\d{1,2}\z)");
  if (!kForm.is_found_in(word_of(value))) return refuse(value, allowed());
  return std::string{word_of(value)};
}

Result<unsigned> FileMode::read(const Value& value, const std::string& /*base*/) {
  const std::string_view digits = word_of(value);
  unsigned mode = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), mode, 8);
  if (error != std::errc{} || end != digits.end() || mode > 0777) return refuse(value, allowed());
  return mode;
}

// A bare 0 or 1 is a CPU here, not a switch.
Result<Pinning> Cpus::read(const Value& value, const std::string& base) {
  if (const auto on = Switch::read(value, base); on && !is_any_word(value, {"0", "1"})) {
    return Pinning{*on};
  }
  std::set<unsigned> cpus;
  for (const Value& item : items_of(value, ',')) {
    std::string_view rest = word_of(item);
    const bool is_range = rest.find('-') != std::string_view::npos;
    const auto first = parse_number<unsigned>(take_until(rest, '-'));
    const auto last = is_range ? parse_number<unsigned>(rest) : first;
    if (!first || !last || *first > *last || *last >= CPU_SETSIZE) return refuse(value, allowed());
    for (unsigned cpu = *first; cpu <= *last; ++cpu) cpus.insert(cpu);
  }
  if (cpus.empty()) return refuse(value, allowed());
  return Pinning{true, {cpus.begin(), cpus.end()}};
}

std::string Cpus::show(const Pinning& pinning) {
  if (pinning.cpus.empty()) return Switch::show(pinning.enabled);
  return fmt::format("{}", fmt::join(pinning.cpus, ","));
}

Result<EventLoop> LoopName::read(const Value& value, const std::string& /*base*/) {
  if (is_any_word(value, {"io_uring"})) return EventLoop::kIoUring;
  if (is_any_word(value, {"epoll"})) return EventLoop::kEpoll;
  // The last three are loops of Exponential Velocity.
  if (is_any_word(value, {"auto", "select", "revolt", "iopoll"})) return EventLoop::kAuto;
  return refuse(value, allowed());
}

std::string LoopName::show(EventLoop loop) {
  if (loop == EventLoop::kAuto) return "auto";
  return loop == EventLoop::kIoUring ? "io_uring" : "epoll";
}

Result<KernelTls> KernelTlsUse::read(const Value& value, const std::string& base) {
  if (is_any_word(value, {"auto"})) return KernelTls::kAuto;
  if (const auto on = Switch::read(value, base)) return *on ? KernelTls::kOn : KernelTls::kOff;
  return refuse(value, allowed());
}

std::string KernelTlsUse::show(KernelTls use) {
  if (use == KernelTls::kAuto) return "auto";
  return use == KernelTls::kOn ? "on" : "off";
}

Result<ProbeUse> ProbeName::read(const Value& value, const std::string& base) {
  if (is_any_word(value, {"auto"})) return ProbeUse::kAuto;
  if (is_any_word(value, {"proc"})) return ProbeUse::kProc;
  if (const auto on = Switch::read(value, base)) return *on ? ProbeUse::kAuto : ProbeUse::kOff;
  return refuse(value, allowed());
}

std::string ProbeName::show(ProbeUse use) {
  if (use == ProbeUse::kAuto) return "auto";
  return use == ProbeUse::kProc ? "proc" : "off";
}

Result<PrefixMap::Type> PrefixMap::read(const Value& value, const std::string& base) {
  if (value.shape != Shape::kMap) return refuse(value, allowed());
  Type map;
  for (const Value& item : value.items) {
    if (!item.name.starts_with('/'))
      return refuse(text_value(item.name), "a path that starts with /");
    auto directory = Path{Path::Must::kBeDirectory}.read(item, base);
    if (!directory) return fail("{}: {}", item.name, directory.error().message);
    const std::string prefix = make_absolute(item.name, "");
    map[prefix == "/" ? prefix : prefix + "/"] = std::move(*directory);
  }
  return map;
}

Result<SymlinkPolicy> Symlinks::read(const Value& value, const std::string& base) {
  if (const auto on = Switch::read(value, base)) {
    return SymlinkPolicy{.anywhere = *on, .made_by_root = *on};
  }
  if (value.shape != Shape::kList) return refuse(value, allowed());

  SymlinkPolicy policy;
  for (const Value& item : value.items) {
    // It need not exist yet: an application may create its upload directory later.
    auto directory = Path{}.read(item, base);
    if (!directory) return fail(directory.error());
    policy.directories.push_back(std::move(*directory));
  }
  return policy;
}

std::string Symlinks::show(const SymlinkPolicy& policy) {
  if (policy.anywhere || !policy.made_by_root) return Switch::show(policy.anywhere);
  std::string list;
  for (const std::string& directory : policy.directories) append_item(list, directory);
  return list;
}

}  // namespace velocity::settings
