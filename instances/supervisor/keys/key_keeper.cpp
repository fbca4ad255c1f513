#include "instances/supervisor/keys/key_keeper.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include "core/base/log.h"

namespace velocity {
namespace {

// Polling, unlike inotify, sees through swapped links, mounts and network file systems.
constexpr Duration kRenewalLookInterval = std::chrono::seconds{1};

// A reload may carry on with a certificate that is out of date, but never brings one in.
Result<> check_newcomers(const HttpsPlan& plan, const HttpsPlan& serving) {
  for (const Certificate& certificate : plan.certificates) {
    const auto is_same = [&certificate](const Certificate& other) {
      return other.credential().chain.text == certificate.credential().chain.text;
    };
    if (std::ranges::any_of(serving.certificates, is_same)) continue;
    if (auto dates = certificate.check_dates(); !dates) return dates;
  }
  return {};
}

}  // namespace

Result<std::unique_ptr<KeyKeeper>> KeyKeeper::start(uring::Loop& loop, const HttpsPlan& plan,
                                                    const KeyKeeper* predecessor,
                                                    std::function<void()> on_change) {
  // Workers may be the same user, and must not read the keys from this process.
  ::prctl(PR_SET_DUMPABLE, 0);
  auto keeper = std::make_unique<KeyKeeper>(loop, plan, std::move(on_change));
  auto room = tls::make_uninherited_ticket_keys();
  if (!room) return fail(room.error());
  keeper->ticket_keys_ = std::move(*room);
  if (predecessor != nullptr) {
    if (auto fit = check_newcomers(plan, predecessor->plan_); !fit) return fail(fit.error());
    *keeper->ticket_keys_ = *predecessor->ticket_keys_;
    keeper->next_rotation_ = predecessor->next_rotation_;
    return keeper;
  }
  // Twice, or anyone could forge a ticket with the previous key's zeros.
  auto made = keeper->rotate_ticket_keys().and_then([&] { return keeper->rotate_ticket_keys(); });
  if (!made) return fail(made.error());
  return keeper;
}

KeyKeeper::KeyKeeper(uring::Loop& loop, HttpsPlan plan, std::function<void()> on_change)
    : loop_{loop},
      plan_{std::move(plan)},
      on_change_{std::move(on_change)},
      next_look_{loop, [this] { look(); }} {
  next_look_.set_in(kRenewalLookInterval);
}

Result<> KeyKeeper::rotate_ticket_keys() {
  return tls::TicketKey::generate().map([this](const tls::TicketKey& key) {
    *ticket_keys_ = {.current = key, .previous = ticket_keys_->current};
    next_rotation_ = loop_.now() + tls::kTicketLifetime;
  });
}

void KeyKeeper::look() {
  next_look_.set_in(kRenewalLookInterval);
  if (loop_.now() >= next_rotation_ && rotate_ticket_keys()) has_news_ = true;
  for (Certificate& certificate : plan_.certificates) {
    if (certificate.refresh()) has_news_ = true;
  }
  if (std::exchange(has_news_, false)) on_change_();
}

Result<Fd> KeyKeeper::write_secrets(const IssuedCertificates& issued) const {
  tls::Secrets secrets{.ticket_keys = *ticket_keys_};
  for (const Certificate& certificate : plan_.certificates) {
    secrets.hosts.push_back({certificate.names, certificate.credential()});
  }
  for (const auto& [name, credential] : issued) secrets.hosts.push_back({{name}, credential});
  Fd file{::memfd_create("velocity-keys", MFD_CLOEXEC)};
  if (!file) return fail_errno("cannot create a file in memory");
  if (auto written = tls::write_secrets(file.borrow(), secrets); !written) {
    return fail(written.error());
  }
  ::lseek(file.borrow(), 0, SEEK_SET);
  return file;
}

bool KeyKeeper::send_keys(ManagedProcess& instance, const IssuedCertificates& issued) {
  auto file = write_secrets(issued);
  if (!file) {
    log::error("cannot pass the TLS keys to an instance: {}", file.error().message);
    has_news_ = true;
    return false;
  }
  instance.send(control::TlsKeys{.offloads = plan_.offloads ? 1U : 0U}, {std::move(*file)});
  return true;
}

}  // namespace velocity
