#include "tls/self_signed.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "tls/acme.h"
#include "tls/errors.h"
#include "tls/pointers.h"

namespace velocity::tls {
namespace {

constexpr long kDaySeconds = 86400;
constexpr int kValidDays = 365;  // Browsers refuse more than 398.
constexpr int kSerialBits = 127;
constexpr const char* kAcmeIdentifier = "1.3.6.1.5.5.7.1.31";

bool add_extension(X509* certificate, const char* kind, const std::string& value) {
  const Owned<X509_EXTENSION, X509_EXTENSION_free> extension{
      X509V3_EXT_nconf(nullptr, nullptr, kind, value.c_str())};
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

// Firefox refuses two certificates with one issuer and serial number.
bool set_random_serial(X509* certificate) {
  const Owned<BIGNUM, BN_free> serial{BN_new()};
  return serial && BN_rand(serial.get(), kSerialBits, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
         BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) != nullptr;
}

bool fill_in(X509* certificate, EVP_PKEY* key, const std::string& alternative_names) {
  X509_NAME* subject = X509_get_subject_name(certificate);
  const auto* common_name = reinterpret_cast<const unsigned char*>("localhost");
  return X509_set_version(certificate, X509_VERSION_3) == 1 && set_random_serial(certificate) &&
         X509_gmtime_adj(X509_getm_notBefore(certificate), -kDaySeconds) != nullptr &&
         X509_gmtime_adj(X509_getm_notAfter(certificate), kValidDays * kDaySeconds) != nullptr &&
         X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, common_name, -1, -1, 0) == 1 &&
         X509_set_issuer_name(certificate, subject) == 1 &&
         X509_set_pubkey(certificate, key) == 1 &&
         add_extension(certificate, SN_subject_alt_name, alternative_names) &&
         add_extension(certificate, SN_basic_constraints, "critical,CA:FALSE") &&
         add_extension(certificate, SN_ext_key_usage, "serverAuth");
}

}  // namespace

Result<Credential> make_self_signed(std::span<const std::string> names) {
  std::string alternative_names = "DNS:localhost,IP:127.0.0.1,IP:::1";
  for (const std::string& name : names) alternative_names += ",DNS:" + name;

  const OwnedKey key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")};
  const Owned<X509, X509_free> certificate{X509_new()};
  const Owned<BIO, BIO_free> out{BIO_new(BIO_s_mem())};
  if (!key || !certificate || !out || !fill_in(certificate.get(), key.get(), alternative_names) ||
      X509_sign(certificate.get(), key.get(), EVP_sha256()) <= 0 ||
      PEM_write_bio_X509(out.get(), certificate.get()) != 1 ||
      PEM_write_bio_PrivateKey(out.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1) {
    return fail("cannot make a self-signed certificate: {}", take_error());
  }
  BUF_MEM* written = nullptr;
  BIO_get_mem_ptr(out.get(), &written);
  const Pem both{"memory", {written->data, written->length}};
  return Credential{both, both};
}

Result<KeyPair> make_challenge_certificate(const std::string& name,
                                           std::string_view key_authorization) {
  std::string proof = "critical,DER:0420";  // An OCTET STRING of 32 bytes.
  for (const char byte : sha256(key_authorization)) {
    proof += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  KeyPair pair;
  pair.leaf.reset(X509_new());
  pair.key.reset(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  if (!pair.leaf || !pair.key || !fill_in(pair.leaf.get(), pair.key.get(), "DNS:" + name) ||
      !add_extension(pair.leaf.get(), kAcmeIdentifier, proof) ||
      X509_sign(pair.leaf.get(), pair.key.get(), EVP_sha256()) <= 0) {
    return fail("cannot make the certificate for a challenge: {}", take_error());
  }
  return pair;
}

}  // namespace velocity::tls
