#include "tls/acme.h"

#include <openssl/core_names.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>

#include "tls/errors.h"
#include "tls/pointers.h"

namespace velocity::tls {
namespace {

constexpr int kCoordinateBytes = 32;
constexpr std::size_t kCommonNameBytesMax = 64;  // RFC 5280, appendix A.1.

const unsigned char* as_octets(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

unsigned char* as_room(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

// `encode` is one of OpenSSL's i2d functions. Empty on failure.
std::string to_der(auto encode, const auto* object) {
  std::string der(std::max(encode(object, nullptr), 0), '\0');
  unsigned char* end = as_room(der);
  if (!der.empty()) encode(object, &end);
  return der;
}

// Empty if it does not fit.
std::string to_coordinate(const BIGNUM* number) {
  std::string bytes(kCoordinateBytes, '\0');
  return BN_bn2binpad(number, as_room(bytes), kCoordinateBytes) > 0 ? bytes : "";
}

std::string coordinate_of(const EVP_PKEY* key, const char* name) {
  BIGNUM* found = nullptr;
  EVP_PKEY_get_bn_param(key, name, &found);
  const Owned<BIGNUM, BN_free> number{found};
  return number ? to_coordinate(number.get()) : "";
}

void free_extensions(STACK_OF(X509_EXTENSION) * list) {
  sk_X509_EXTENSION_pop_free(list, X509_EXTENSION_free);
}

// Some authorities want a common name, and none can take a long one.
bool ask_for_name(X509_REQ* request, const std::string& name) {
  const std::string alternative = "DNS:" + name;
  const Owned<STACK_OF(X509_EXTENSION), free_extensions> extensions{sk_X509_EXTENSION_new_null()};
  X509_EXTENSION* extension =
      X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, alternative.c_str());
  return extension != nullptr && sk_X509_EXTENSION_push(extensions.get(), extension) == 1 &&
         X509_REQ_add_extensions(request, extensions.get()) == 1 &&
         (name.size() > kCommonNameBytesMax ||
          X509_NAME_add_entry_by_txt(X509_REQ_get_subject_name(request), "CN", MBSTRING_ASC,
                                     as_octets(name), -1, -1, 0) == 1);
}

std::string renewal_id_of(X509* certificate) {
  const ASN1_OCTET_STRING* issuer = X509_get0_authority_key_id(certificate);
  const std::string serial = to_der(i2d_ASN1_INTEGER, X509_get0_serialNumber(certificate));
  constexpr std::size_t kTagAndLengthBytes = 2;  // A serial number has at most 20 bytes.
  if (issuer == nullptr || serial.size() <= kTagAndLengthBytes) return "";
  return base64url({reinterpret_cast<const char*>(ASN1_STRING_get0_data(issuer)),
                    static_cast<std::size_t>(ASN1_STRING_length(issuer))}) +
         '.' + base64url(serial.substr(kTagAndLengthBytes));
}

}  // namespace

std::string base64url(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(as_room(text), as_octets(bytes), static_cast<int>(bytes.size())));
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

std::string sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(as_octets(bytes), bytes.size(), as_room(digest));
  return digest;
}

Result<std::string> make_key() {
  const OwnedKey key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")};
  const Owned<BIO, BIO_free> out{BIO_new(BIO_s_mem())};
  if (!key || !out ||
      PEM_write_bio_PrivateKey(out.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1) {
    return fail("cannot make a key: {}", take_error());
  }
  BUF_MEM* written = nullptr;
  BIO_get_mem_ptr(out.get(), &written);
  return std::string{written->data, written->length};
}

Result<std::string> make_signing_request(const Pem& key, const std::string& name) {
  const Result<OwnedKey> parsed = parse_key(key);
  if (!parsed) return fail(parsed.error());
  const Owned<X509_REQ, X509_REQ_free> request{X509_REQ_new()};
  if (!request || !ask_for_name(request.get(), name) ||
      X509_REQ_set_pubkey(request.get(), parsed->get()) != 1 ||
      X509_REQ_sign(request.get(), parsed->get(), EVP_sha256()) <= 0) {
    return fail("cannot make a signing request: {}", take_error());
  }
  return to_der(i2d_X509_REQ, request.get());
}

Result<std::string> public_jwk(const Pem& key) {
  const Result<OwnedKey> parsed = parse_key(key);
  if (!parsed) return fail(parsed.error());
  std::array<char, 64> curve{};
  EVP_PKEY_get_group_name(parsed->get(), curve.data(), curve.size(), nullptr);
  if (std::string_view{curve.data()} != SN_X9_62_prime256v1) {
    return fail("the key in {} is not on the curve P-256", key.file);
  }
  return fmt::format(R"({{"crv":"P-256","kty":"EC","x":"{}","y":"{}"}})",
                     base64url(coordinate_of(parsed->get(), OSSL_PKEY_PARAM_EC_PUB_X)),
                     base64url(coordinate_of(parsed->get(), OSSL_PKEY_PARAM_EC_PUB_Y)));
}

Result<std::string> sign(const Pem& key, std::string_view message) {
  const Result<OwnedKey> parsed = parse_key(key);
  if (!parsed) return fail(parsed.error());
  const Owned<EVP_MD_CTX, EVP_MD_CTX_free> signer{EVP_MD_CTX_new()};
  std::string der(EVP_PKEY_get_size(parsed->get()), '\0');
  std::size_t size = der.size();
  const bool is_signed =
      signer &&
      EVP_DigestSignInit(signer.get(), nullptr, EVP_sha256(), nullptr, parsed->get()) == 1 &&
      EVP_DigestSign(signer.get(), as_room(der), &size, as_octets(message), message.size()) == 1;

  const unsigned char* next = as_octets(der);
  const Owned<ECDSA_SIG, ECDSA_SIG_free> pair{
      is_signed ? d2i_ECDSA_SIG(nullptr, &next, static_cast<long>(size)) : nullptr};
  if (!pair) return fail("cannot sign with the key in {}: {}", key.file, take_error());
  return to_coordinate(ECDSA_SIG_get0_r(pair.get())) + to_coordinate(ECDSA_SIG_get0_s(pair.get()));
}

Result<IssuedFacts> read_issued(const Credential& credential, const std::string& name) {
  const Result<KeyPair> pair = parse(credential);
  if (!pair) return fail(pair.error());
  if (X509_check_host(pair->leaf.get(), name.data(), name.size(), 0, nullptr) != 1) {
    return fail("the certificate in {} is not for {}", credential.chain.file, name);
  }
  return IssuedFacts{validity_of(*pair), renewal_id_of(pair->leaf.get())};
}

}  // namespace velocity::tls
