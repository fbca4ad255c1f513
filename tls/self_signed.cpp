#include "tls/self_signed.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "tls/errors.h"
#include "tls/pointers.h"

namespace velocity::tls {
namespace {

constexpr long kDaySeconds = 86400;
constexpr int kValidDays = 365;  // Browsers refuse more than 398.
constexpr int kSerialBits = 127;

bool add_extension(X509* certificate, int kind, const std::string& value) {
  const Owned<X509_EXTENSION, X509_EXTENSION_free> extension{
      X509V3_EXT_conf_nid(nullptr, nullptr, kind, value.c_str())};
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
         add_extension(certificate, NID_subject_alt_name, alternative_names) &&
         add_extension(certificate, NID_basic_constraints, "critical,CA:FALSE") &&
         add_extension(certificate, NID_ext_key_usage, "serverAuth") &&
         X509_sign(certificate, key, EVP_sha256()) > 0;
}

}  // namespace

Result<Credential> make_self_signed(std::span<const std::string> names) {
  std::string alternative_names = "DNS:localhost,IP:127.0.0.1,IP:::1";
  for (const std::string& name : names) alternative_names += ",DNS:" + name;

  const Owned<EVP_PKEY, EVP_PKEY_free> key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")};
  const Owned<X509, X509_free> certificate{X509_new()};
  const Owned<BIO, BIO_free> out{BIO_new(BIO_s_mem())};
  if (!key || !certificate || !out || !fill_in(certificate.get(), key.get(), alternative_names) ||
      PEM_write_bio_X509(out.get(), certificate.get()) != 1 ||
      PEM_write_bio_PrivateKey(out.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1) {
    return fail("cannot make a self-signed certificate: {}", take_error());
  }
  BUF_MEM* written = nullptr;
  BIO_get_mem_ptr(out.get(), &written);
  const Pem both{"memory", {written->data, written->length}};
  return Credential{both, both};
}

}  // namespace velocity::tls
