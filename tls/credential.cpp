#include "tls/credential.h"

#include <fmt/chrono.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "core/base/text.h"
#include "tls/pointers.h"

namespace velocity::tls {
namespace {

constexpr int kSecurityBitsMin = 112;  // RSA with 2048 bits.

// Joined files have a byte order mark in the middle, or lack a line end between two blocks.
std::string tidy_pem(std::string text) {
  const auto replace = [&text](std::string_view from, std::string_view to) {
    for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
      text.replace(at, from.size(), to);
    }
  };
  replace("-----BEGIN ", "\n-----BEGIN ");
  std::string tidy;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = trim(take_until(rest, '\n'), " \t\r\xEF\xBB\xBF");
    if (!line.empty()) tidy.append(line).push_back('\n');
  }
  return tidy;
}

Owned<BIO, BIO_free> open_pem(const Pem& pem) {
  const std::string text = tidy_pem(pem.text);
  Owned<BIO, BIO_free> bio{BIO_new(BIO_s_mem())};
  BIO_write(bio.get(), text.data(), static_cast<int>(text.size()));
  return bio;
}

bool holds(const Pem& pem, std::string_view text) {
  return pem.text.find(text) != std::string::npos;
}

tl::unexpected<Error> fail_for_lack(const Pem& pem, std::string_view wanted) {
  ERR_clear_error();
  if (pem.text.empty()) return fail("{} is empty, and should hold a {}", pem.file, wanted);
  if (holds(pem, {"\0", 1})) {
    return fail("{} is binary, as DER, PKCS#12 and UTF-16 are; save the {} as PEM", pem.file,
                wanted);
  }
  return fail("{} holds no {} in PEM", pem.file, wanted);
}

// Without one, OpenSSL would ask at the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*argument*/) {
  return -1;
}

Result<> read_chain(const Pem& pem, KeyPair& pair) {
  const auto bio = open_pem(pem);
  pair.issuers.reset(sk_X509_new_null());
  while (X509* next = PEM_read_bio_X509(bio.get(), nullptr, no_passphrase, nullptr)) {
    sk_X509_push(pair.issuers.get(), next);
  }
  const bool is_at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  // OpenSSL takes a block that is cut within its first line for a comment.
  const std::string_view text = trim(pem.text, " \t\r\n");
  const std::string_view last_line = text.substr(text.rfind('\n') + 1);
  const bool is_cut = last_line.starts_with('-') && !last_line.starts_with("-----END ");
  ERR_clear_error();
  if (!is_at_end || is_cut) return fail("{} is damaged or cut short", pem.file);
  pair.leaf.reset(sk_X509_shift(pair.issuers.get()));
  if (!pair.leaf) return fail_for_lack(pem, "certificate");
  return {};
}

std::time_t to_time(const ASN1_TIME* time) {
  std::tm parts{};
  return ASN1_TIME_to_tm(time, &parts) == 1 ? ::timegm(&parts) : 0;
}

}  // namespace

Result<OwnedKey> parse_key(const Pem& pem) {
  if (holds(pem, "BEGIN ENCRYPTED PRIVATE KEY") || holds(pem, "Proc-Type: 4,ENCRYPTED")) {
    return fail("the key in {} is encrypted; `openssl pkey` saves it without the passphrase",
                pem.file);
  }
  if (!holds(pem, "PRIVATE KEY-----")) return fail_for_lack(pem, "private key");
  OwnedKey key{PEM_read_bio_PrivateKey(open_pem(pem).get(), nullptr, no_passphrase, nullptr)};
  ERR_clear_error();
  if (!key) return fail("the key in {} is damaged or cut short", pem.file);
  return key;
}

Result<KeyPair> parse(const Credential& credential) {
  const auto& [chain, key] = credential;
  KeyPair pair;
  ERR_clear_error();
  if (auto read = read_chain(chain, pair); !read) return fail(read.error());
  auto own_key = parse_key(key);
  if (!own_key) return fail(own_key.error());
  pair.key = std::move(*own_key);
  if (X509_check_private_key(pair.leaf.get(), pair.key.get()) != 1) {
    ERR_clear_error();
    return fail("the key in {} does not match the {}certificate in {}", key.file,
                sk_X509_num(pair.issuers.get()) > 0 ? "first " : "", chain.file);
  }
  if (EVP_PKEY_get_security_bits(pair.key.get()) < kSecurityBitsMin) {
    return fail("the key in {} is too weak, with {} bits", key.file,
                EVP_PKEY_get_bits(pair.key.get()));
  }
  return pair;
}

Validity validity_of(const KeyPair& pair) {
  return {to_time(X509_get0_notBefore(pair.leaf.get())),
          to_time(X509_get0_notAfter(pair.leaf.get()))};
}

Result<Validity> read_validity(const Credential& credential) {
  return parse(credential).map(validity_of);
}

std::string describe_time(std::time_t time) {
  return fmt::format("{:%F %T} UTC", fmt::gmtime(time));
}

}  // namespace velocity::tls
