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

// A count, or "auto" for one for each core that this process may run on.
struct NumberOrCores : Number {
  [[nodiscard]] std::string allowed() const { return Number::allowed() + ", or auto"; }
  [[nodiscard]] Result<Type> read(const Value& value, const std::string& base) const;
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

struct Symlinks {
  using Type = SymlinkPolicy;
  std::string_view placeholder;

  static std::string allowed() { return "true, false or a list of directories"; }
  static Result<SymlinkPolicy> read(const Value& value, const std::string& base);
  static std::string show(const SymlinkPolicy& policy);
};

}  // namespace velocity::settings
