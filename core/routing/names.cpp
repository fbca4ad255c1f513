#include "core/routing/names.h"

#include <algorithm>
#include <array>

#include "core/http/syntax.h"

namespace velocity {
namespace {

constexpr auto kSourceExtensions =
    std::to_array<std::string_view>({"php", "phps", "phpt", "pht", "phtm", "phtml", "phar", "inc"});

// Nobody names a copy of a script so, while "mode.php.js" and "acme.inc.docx" are real files.
constexpr auto kAssetExtensions = std::to_array<std::string_view>(
    {// Of pages.
     "css", "eot", "js", "map", "mjs", "otf", "ttf", "wasm", "woff", "woff2",
     // Images.
     "ai", "avif", "bmp", "eps", "gif", "heic", "ico", "jpeg", "jpg", "jxl", "png", "psd", "svg",
     "svgz", "tif", "tiff", "webp",
     // Sound and video.
     "aac", "avi", "flac", "m4a", "m4v", "mkv", "mov", "mp3", "mp4", "mpeg", "mpg", "oga", "ogg",
     "ogv", "opus", "srt", "vtt", "wav", "webm", "wmv",
     // Documents.
     "csv", "doc", "docm", "docx", "dotx", "dwg", "eml", "epub", "ics", "numbers", "odg", "odp",
     "ods", "odt", "pages", "pdf", "pps", "ppsx", "ppt", "pptx", "tsv", "vcf", "xls", "xlsb",
     "xlsm", "xlsx",
     // Installers, and what vouches for a download.
     "apk", "asc", "deb", "dmg", "exe", "iso", "md5", "msi", "pubkey", "rpm", "sha1", "sha256",
     "sha384", "sha512", "sig"});

// A copy of a script may be named so, as in "db.inc.txt". So may a company's file: "Acme.Inc.txt".
constexpr auto kTextAndArchiveExtensions = std::to_array<std::string_view>(
    {"7z", "gz", "htm", "html", "json", "md", "rar", "rtf", "tar", "tgz", "txt", "xml", "zip"});

// "php" from "php5", "php~" and "php_old".
std::string_view leading_letters(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_letter)};
}

}  // namespace

bool is_php_source_name(std::string_view path) {
  std::string_view extensions = path.substr(path.rfind('/') + 1);
  take_until(extensions, '.');
  const std::string_view last = extensions.substr(extensions.rfind('.') + 1);
  if (starts_with_ignoring_case(last, "php")) return true;
  while (!extensions.empty()) {
    const std::string_view extension = leading_letters(take_until(extensions, '.'));
    if (extension == "Inc" && contains_ignoring_case(kTextAndArchiveExtensions, last)) continue;
    if (contains_ignoring_case(kSourceExtensions, extension)) {
      return !contains_ignoring_case(kAssetExtensions, last);
    }
  }
  return false;
}

bool is_hidden_path(std::string_view path) {
  constexpr std::string_view kWellKnown = "/.well-known";
  if (path.substr(0, path.find('/', 1)) == kWellKnown) path.remove_prefix(kWellKnown.size());
  return path.find("/.") != std::string_view::npos;
}

}  // namespace velocity
