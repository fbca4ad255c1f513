#include "instances/supervisor/jobs/script_kind.h"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "core/base/text.h"
#include "core/base/units.h"

namespace velocity {
namespace {

constexpr std::size_t kInspectedBytes = 64 * kKiB;
constexpr std::string_view kElfMagic = "\177ELF";

// As "#!/usr/bin/php8.2 -q" and "#!/usr/bin/env php" do.
bool names_php(std::string_view shebang) {
  while (!shebang.empty()) {
    const std::string_view word = shebang.substr(0, shebang.find_first_of(" \t"));
    if (word.substr(word.find_last_of("/!") + 1).starts_with("php")) return true;
    shebang.remove_prefix(std::min(word.size() + 1, shebang.size()));
  }
  return false;
}

bool holds_php(std::string_view text) {
  const std::string_view code = trim(text, " \t\r\n");
  if (code.empty() || code.starts_with("<?")) return true;
  for (std::string_view rest = text; !rest.empty();) {
    take_until(rest, '<');
    if (starts_with_ignoring_case(rest, "?php") || rest.starts_with("?=")) return true;
  }
  return false;
}

std::string read_beginning(std::ifstream& file) {
  std::string text(kInspectedBytes, '\0');
  text.resize(file.read(text.data(), std::ssize(text)).gcount());
  return text;
}

// The kernel's own errors for these name no cause, or the wrong one.
Result<> check_shebang(std::string_view text) {
  if (!without_byte_order_mark(text).starts_with("#!"))
    return fail("it is no binary, and has no first line such as #!/bin/sh");
  if (!text.starts_with("#!")) return fail("a byte order mark stands before its #! line");
  const std::string_view shebang = take_until(text, '\n');
  if (shebang.ends_with('\r')) return fail("its #! line ends in CRLF; save it with LF");
  const std::string_view command = trim(shebang.substr(2));
  const std::string interpreter{command.substr(0, command.find_first_of(" \t"))};
  if (::access(interpreter.c_str(), X_OK) != 0)
    return fail_errno("its interpreter {}", interpreter);
  return {};
}

Result<ScriptKind> as_program(const std::string& path) {
  if (::access(path.c_str(), X_OK) == 0) return ScriptKind::kProgram;
  return fail("it is not PHP, and not executable; use chmod +x");
}

Result<ScriptKind> identify(const std::string& path, std::string_view beginning) {
  if (beginning.starts_with(kElfMagic)) return as_program(path);
  std::string_view text = without_byte_order_mark(beginning);
  if (!text.starts_with("#!")) {
    // A compressed archive shows no tag.
    if (holds_php(text) || path.find(".phar", path.rfind('/') + 1) != std::string::npos) {
      return ScriptKind::kPhp;
    }
    return fail("it has neither <?php nor a first line such as #!/bin/sh");
  }

  const std::string_view shebang = take_until(text, '\n');
  if (names_php(shebang) || starts_with_ignoring_case(trim(text, " \t\r\n"), "<?php")) {
    return ScriptKind::kPhp;
  }
  return check_shebang(beginning).and_then([&] { return as_program(path); });
}

}  // namespace

Result<ScriptKind> identify_script(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  if (!file) return fail_errno("cannot run the script {}", path);
  return identify(path, read_beginning(file)).map_error([&](const Error& error) {
    return Error{fmt::format("cannot run the script {}: {}", path, error.message)};
  });
}

Result<> check_program(const std::string& path) {
  std::ifstream file{path, std::ios::binary};
  if (!file) return {};  // A binary need not be readable.
  const std::string beginning = read_beginning(file);
  if (beginning.starts_with(kElfMagic)) return {};
  return check_shebang(beginning).map_error([&](const Error& error) {
    return Error{fmt::format("cannot run {}: {}", path, error.message)};
  });
}

}  // namespace velocity
