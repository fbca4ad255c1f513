#include "instances/supervisor/keys/https_plan.h"

#include <algorithm>
#include <set>

#include "core/base/log.h"
#include "instances/supervisor/users/accounts.h"
#include "tls/kernel.h"

namespace velocity {
namespace {

bool is_plain_port(const ListenSettings& settings, std::uint16_t port) {
  if (!settings.socket.empty()) return false;
  if (settings.listen.empty()) return settings.port == port;
  return std::ranges::any_of(settings.listen, [&](const ListenEntry& entry) {
    return entry.port.value_or(settings.port) == port;
  });
}

Result<> choose_encryption(const ServerSettings& settings, HttpsPlan& plan) {
  const std::string place = settings.origin_of("Q.web.https.ktls").place;
  if (settings.ktls == KernelTls::kOff) {
    plan.encryption = fmt::format("userspace encrypts, because {} is off", place);
    return {};
  }
  const Result<> kernel = tls::probe_kernel();
  if (!kernel && settings.ktls == KernelTls::kOn) {
    return fail("{}; set {} to auto or off", kernel.error().message, place);
  }
  plan.offloads = kernel.has_value();
  plan.encryption =
      kernel ? "the kernel encrypts" : "userspace encrypts, because " + kernel.error().message;
  return {};
}

Result<Certificate> load_default(const TlsSettings& settings, std::span<const Host> hosts,
                                 const HttpsPlan* serving) {
  std::vector<std::string> names;
  for (const Host& host : hosts) {
    if (host.cert_file.empty()) names.insert(names.end(), host.names.begin(), host.names.end());
  }
  auto certificate = settings.cert_file.empty()
                         ? Certificate::self_signed(
                               names, serving != nullptr ? serving->certificates.data() : nullptr)
                         : Certificate::load(settings.cert_file, settings.key_file);
  if (certificate) certificate->names = std::move(names);
  return certificate;
}

void warn_of_readable_keys(const HttpsPlan& plan, std::span<const Identity> users) {
  std::set<std::string> files;
  for (const Certificate& certificate : plan.certificates) {
    if (!certificate.is_self_signed()) files.insert(certificate.credential().key.file);
  }
  for (const std::string& file : files) {
    const auto reader =
        std::ranges::find_if(users, [&](const Identity& user) { return can_read(user, file); });
    if (reader == users.end()) continue;
    log::warning("PHP runs as {}, who can read the private key in {}; leave that file to root",
                 reader->user, file);
  }
}

}  // namespace

Result<std::optional<HttpsPlan>> plan_https(const ServerSettings& settings,
                                            std::span<const Host> hosts,
                                            std::span<const Identity> php_users,
                                            const HttpsPlan* serving) {
  if (!settings.https_port) {
    const auto has_cert = [](const auto& owner) { return !owner.cert_file.empty(); };
    if (has_cert(settings) || std::ranges::any_of(hosts, has_cert)) {
      log::warning("certificates have no effect without --https-port");
    }
    return std::nullopt;
  }
  if (*settings.https_port != 0 && is_plain_port(settings, *settings.https_port)) {
    return fail("{}: {} is the plain port already; give each its own",
                settings.origin_of("Q.web.https.port").place, *settings.https_port);
  }
  if (settings.cert_file.empty() && !settings.key_file.empty()) {
    return fail("the key in {} has no certificate; name one with --cert", settings.key_file);
  }

  HttpsPlan plan{.domains = settings.domains.size()};
  if (auto chosen = choose_encryption(settings, plan); !chosen) return fail(chosen.error());
  auto fallback = load_default(settings, hosts, serving);
  if (!fallback) return fail(fallback.error());
  plan.certificates.push_back(std::move(*fallback));
  for (const Host& host : hosts) {
    if (host.cert_file.empty()) continue;
    auto own = Certificate::load(host.cert_file, host.key_file);
    if (!own) return fail("{}: {}", host.names.front(), own.error().message);
    own->names = host.names;
    plan.certificates.push_back(std::move(*own));
  }
  // A refusal would take down the other hosts, and the plain port that a renewal's challenge needs.
  for (const Certificate& certificate : plan.certificates) {
    if (const auto dates = certificate.check_dates(); !dates) {
      log::warning("{}; clients will refuse it", dates.error().message);
    }
  }
  warn_of_readable_keys(plan, php_users);
  return plan;
}

std::string describe_https(const HttpsPlan& plan) {
  const Certificate& fallback = plan.certificates.front();
  std::string text = fallback.is_self_signed()
                         ? "a self-signed certificate, which browsers do not trust"
                         : "the certificate in " + fallback.credential().chain.file;
  if (plan.certificates.size() > 1) {
    text += fmt::format(", and {} for hosts", plan.certificates.size() - 1);
  }
  if (plan.domains > 0) {
    text = fmt::format("ACME for {} {}, and otherwise {}", plan.domains,
                       plan.domains == 1 ? "name" : "names", text);
  }
  return fmt::format("{}; {}", text, plan.encryption);
}

}  // namespace velocity
