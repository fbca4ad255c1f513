// The kinds of value that settings take. Each kind has
//   Type         what it yields;
//   placeholder  what stands for it in --help, or nothing for a flag that needs no value;
//   allowed()    what it accepts, as a phrase for errors and the reference page;
//   read()       the value, checked; a relative path counts from `base`;
//   show()       the value as a user would write it, or "" for none.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/result.h"
#include "core/settings/settings.h"
#include "core/settings/value.h"

namespace velocity::settings {

// Always "VALUE is not ALLOWED".
tl::unexpected<Error> refuse(const Value& value, std::string_view allowed);

std::vector<Value> items_of(const Value& value, char separator);

struct Switch {
  using Type = bool;
  std::string_view placeholder;

  static std::string allowed() { return "true or false"; }
  static Result<bool> read(const Value& value, const std::string& base);
  static std::string show(bool on) { return on ? "true" : "false"; }
};

struct Number {
  using Type = std::uint64_t;
  Type least = 0;
  Type most = 1'000'000'000;
  std::string_view placeholder = "N";

  [[nodiscard]] std::string allowed() const;
  [[nodiscard]] Result<Type> read(const Value& value, const std::string& base) const;
  static std::string show(Type number) { return std::to_string(number); }
};

// A count, or "auto" for one for each usable core, which is 0 until the server is planned.
struct NumberOrCores : Number {
  [[nodiscard]] std::string allowed() const { return Number::allowed() + ", or auto"; }
  [[nodiscard]] Result<Type> read(const Value& value, const std::string& base) const;
  static std::string show(Type number) { return number == 0 ? "auto" : Number::show(number); }
};

struct Seconds {
  using Type = Duration;
  unsigned most = 1'000'000'000;  // Far from where adding it to a Time overflows.
  std::string_view placeholder = "SECONDS";

  [[nodiscard]] std::string allowed() const;
  [[nodiscard]] Result<Duration> read(const Value& value, const std::string& base) const;
  static std::string show(Duration duration);
};

struct Text {
  using Type = std::string;
  std::string_view placeholder = "TEXT";
  std::string_view phrase = "text";

  [[nodiscard]] std::string allowed() const { return std::string{phrase}; }
  [[nodiscard]] Result<std::string> read(const Value& value, const std::string& base) const;
  static std::string show(const std::string& text) { return text; }
};

// Never shown, not even in an error.
struct Secret {
  using Type = std::string;
  static constexpr std::size_t kBytesMax = 512;
  std::string_view placeholder = "TOKEN";

  static std::string allowed();
  static Result<std::string> read(const Value& value, const std::string& base);
  static std::string show(const std::string& secret) { return secret.empty() ? "" : "(hidden)"; }
};

// Yields "127.0.0.1:9000" or "[::1]:9000".
struct AddressAndPort {
  using Type = std::string;
  std::string_view placeholder = "ADDRESS:PORT";

  static std::string allowed() { return "ADDRESS:PORT, or a port on 127.0.0.1"; }
  static Result<std::string> read(const Value& value, const std::string& base);
  static std::string show(const std::string& address) { return address; }
};

// Yields the bare address: "[::1]" becomes "::1", and "localhost" 127.0.0.1.
struct IpAddress {
  using Type = std::string;
  std::string_view placeholder = "ADDRESS";

  static std::string allowed() { return "an IPv4 or IPv6 address"; }
  static Result<std::string> read(const Value& value, const std::string& base);
  static std::string show(const std::string& address) { return address; }
};

// Yields an absolute path whose links are still unresolved.
struct Path {
  using Type = std::string;
  enum class Must { kNothing, kExist, kBeDirectory };
  Must must = Must::kNothing;
  std::string_view placeholder = must == Must::kBeDirectory ? "DIR" : "FILE";

  [[nodiscard]] std::string allowed() const;
  [[nodiscard]] Result<std::string> read(const Value& value, const std::string& base) const;
  static std::string show(const std::string& path) { return path; }
};

// Names with values: a map, one NAME=VALUE, or a list of those.
struct Pairs {
  using Type = std::map<std::string, std::string>;
  std::string_view true_text = "true";  // What JSON's booleans become.
  std::string_view false_text = "false";
  std::string_view placeholder = "NAME=VALUE";

  static std::string allowed() { return "a map of names to text, numbers or booleans"; }
  [[nodiscard]] Result<Type> read(const Value& value, const std::string& base) const;
  static std::string show(const Type& pairs);
};

// A list of another kind's values, or one of them alone. With a separator, text is split at it.
template <class Kind>
struct ListOf {
  using Type = std::vector<typename Kind::Type>;
  Kind kind;
  char separator = '\0';
  std::string_view placeholder = "A,B";

  [[nodiscard]] std::string allowed() const { return "a list, each " + kind.allowed(); }
  [[nodiscard]] Result<Type> read(const Value& value, const std::string& base) const {
    if (value.shape == Value::Shape::kMap) return refuse(value, allowed());
    Type list;
    for (const Value& item : items_of(value, separator)) {
      auto checked = kind.read(item, base);
      if (!checked) return fail(checked.error());
      list.push_back(std::move(*checked));
    }
    return list;
  }
  static std::string show(const Type& list) {
    std::string text;
    for (const auto& item : list) text.append(text.empty() ? "" : ", ").append(Kind::show(item));
    return text;
  }
};

struct Expression {
  using Type = Pattern;

  static std::string allowed() { return "a regular expression without delimiters"; }
  static Result<Pattern> read(const Value& value, const std::string& base);
  static std::string show(const Pattern& pattern) { return pattern.text(); }
};

struct UrlPath {
  using Type = std::string;
  std::string_view placeholder = "PATH";

  static std::string allowed() { return "a path that starts with /, with any query, or none"; }
  static Result<std::string> read(const Value& value, const std::string& base);
  static std::string show(const std::string& path) { return path; }
};

// The name of a ready warm-up, or else a path.
struct WarmupScript {
  using Type = std::string;
  std::string_view placeholder = "SCRIPT";

  static std::string allowed() {
    return "auto, laravel, symfony, composer, wordpress, none or an existing file";
  }
  static Result<std::string> read(const Value& value, const std::string& base);
  static std::string show(const std::string& script) { return script; }
};

struct PhpSeries {
  using Type = std::string;
  std::string_view placeholder = "SERIES";

  static std::string allowed() { return "a series of PHP such as 8.4"; }
  static Result<std::string> read(const Value& value, const std::string& base);
  static std::string show(const std::string& series) { return series; }
};

struct FileMode {
  using Type = unsigned;
  std::string_view placeholder = "MODE";

  static std::string allowed() { return "an octal mode such as 0660"; }
  static Result<unsigned> read(const Value& value, const std::string& base);
  static std::string show(unsigned mode) { return fmt::format("{:04o}", mode); }
};

struct Cpus {
  using Type = Pinning;
  std::string_view placeholder;

  static std::string allowed() { return "true, false or CPUs such as 0-3,8"; }
  static Result<Pinning> read(const Value& value, const std::string& base);
  static std::string show(const Pinning& pinning);
};

struct LoopName {
  using Type = EventLoop;
  std::string_view placeholder = "LOOP";

  static std::string allowed() { return "auto, io_uring or epoll"; }
  static Result<EventLoop> read(const Value& value, const std::string& base);
  static std::string show(EventLoop loop);
};

struct KernelTlsUse {
  using Type = KernelTls;
  std::string_view placeholder = "WHEN";

  static std::string allowed() { return "auto, on or off"; }
  static Result<KernelTls> read(const Value& value, const std::string& base);
  static std::string show(KernelTls use);
};

struct ProbeName {
  using Type = ProbeUse;
  std::string_view placeholder = "HOW";

  static std::string allowed() { return "auto, proc or off"; }
  static Result<ProbeUse> read(const Value& value, const std::string& base);
  static std::string show(ProbeUse use);
};

// URL prefixes, which gain their last slash, with a directory for each.
struct PrefixMap {
  using Type = std::map<std::string, std::string>;
  std::string_view placeholder;

  static std::string allowed() { return "a map of paths such as /protected/ to directories"; }
  static Result<Type> read(const Value& value, const std::string& base);
  static std::string show(const Type& map) { return Pairs::show(map); }
};

struct Symlinks {
  using Type = SymlinkPolicy;
  std::string_view placeholder;

  static std::string allowed() { return "true, false or a list of directories"; }
  static Result<SymlinkPolicy> read(const Value& value, const std::string& base);
  static std::string show(const SymlinkPolicy& policy);
};

}  // namespace velocity::settings
