#include "instances/server/panel/panel.h"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>
#include <string>

namespace velocity::panel {
namespace {

#include "panel_page.inc"  // kPage

// Names the content of the page's only element between these tags.
std::string hash_source(std::string_view opening, std::string_view closing) {
  const std::size_t start = kPage.find(opening) + opening.size();
  const std::string_view content = kPage.substr(start, kPage.find(closing, start) - start);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(content.data()), content.size(), digest.data());
  std::array<unsigned char, 2 * digest.size()> base64{};
  EVP_EncodeBlock(base64.data(), digest.data(), digest.size());
  return fmt::format("'sha256-{}'", reinterpret_cast<const char*>(base64.data()));
}

}  // namespace

std::string_view page() { return kPage; }

std::string_view content_security_policy() {
  static const std::string kPolicy = fmt::format(
      "default-src 'none'; script-src {}; style-src {}; connect-src 'self'; img-src data:; "
      "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
      "require-trusted-types-for 'script'",
      hash_source("<script type=\"module\">", "</script>"), hash_source("<style>", "</style>"));
  return kPolicy;
}

}  // namespace velocity::panel
