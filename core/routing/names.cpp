#include "core/routing/names.h"

#include <algorithm>
#include <array>

#include "core/http/syntax.h"

namespace velocity {
namespace {

constexpr auto kSourceExtensions =
    std::to_array<std::string_view>({"php", "phps", "phpt", "pht", "phtm", "phtml", "phar", "inc"});

// Nobody names a copy of a script so, while "mode.php.js" and "acme.inc.png" are real assets.
constexpr auto kAssetExtensions = std::to_array<std::string_view>(
    {"avif", "css", "gif", "ico", "jpeg", "jpg", "js", "map", "mjs", "pdf", "png", "svg", "webp"});

// "php" from "php5", "php~" and "php_old".
std::string_view leading_letters(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_letter)};
}

}  // namespace

bool is_php_source_name(std::string_view path) {
  std::string_view extensions = path.substr(path.rfind('/') + 1);
  take_until(extensions, '.');
  const std::string_view last = extensions.substr(extensions.rfind('.') + 1);
  if (contains_ignoring_case(kAssetExtensions, last)) return false;
  if (starts_with_ignoring_case(last, "php")) return true;
  while (!extensions.empty()) {
    const std::string_view extension = leading_letters(take_until(extensions, '.'));
    if (contains_ignoring_case(kSourceExtensions, extension)) return true;
  }
  return false;
}

bool is_hidden_path(std::string_view path) {
  constexpr std::string_view kWellKnown = "/.well-known";
  if (path.substr(0, path.find('/', 1)) == kWellKnown) path.remove_prefix(kWellKnown.size());
  return path.find("/.") != std::string_view::npos;
}

}  // namespace velocity
